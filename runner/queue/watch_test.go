package queue_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"

	"go.uber.org/goleak"
	"golang.org/x/sync/errgroup"

	"locklab/runner/queue"
	"locklab/runner/record"
	"locklab/runner/testbed"
	"locklab/store/storetest"
)

func TestAnyProcessFollowsProgress(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	id, _ := f.process("shop").command(t.Context())
	running := f.next(id)
	other := f.process("elsewhere")
	for sold := range 2 {
		progress := record.Progress{Trials: 6, Stock: 2, Sold: sold}
		running.recorder.Progress(progress)
		until(t, other.Watch(t.Context(), id), queue.State{ID: id, Status: record.Running, Progress: progress})
	}
	const lingering = "pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid() AND backend_xmin IS NOT NULL"
	storetest.Eventually(t, "no snapshot is held", func() bool { return storetest.Count(t, f.url, lingering) == 0 })
}

func TestWatchOfAnEndedOrUnknownRunEndsAtOnce(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	server := f.server("shop")
	done := server.submit()
	f.complete(done)
	for id, want := range map[string]queue.State{done: {ID: done, Status: record.Done}, "missing": {}} {
		states := server.Watch(t.Context(), id)
		if first, second := receive(t, states), receive(t, states); first != want || second != (queue.State{}) {
			t.Errorf("%s: got %+v, then %+v", id, first, second)
		}
	}
}

// gated lets the queue be read only as often as the test allows.
type gated struct {
	queue.Store
	reads chan struct{}
}

func (g gated) Entries(ctx context.Context) ([]queue.Entry, error) {
	select {
	case <-g.reads:
	case <-ctx.Done():
	}
	return g.Store.Entries(ctx)
}

func TestOnePollServesAllWatchers(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	gate := gated{Store: f.store, reads: make(chan struct{})}
	p := f.processOn(gate, "shop")
	id := p.submit()
	var watches []<-chan queue.State
	for i := range 200 {
		watches = append(watches, p.Watch(t.Context(), id))
		if i == 100 { // the later ones come after the poll
			gate.reads <- struct{}{}
		}
	}
	for _, states := range watches {
		if state := receive(t, states); state.Status != record.Queued {
			t.Fatalf("got %+v", state)
		}
	}
}

// Not parallel, so that every goroutine is its own.
func TestManyClientsLoseNothingAndLeaveNoGoroutine(t *testing.T) {
	testbed.Servers(t)
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	t.Run("50 submissions, 200 watchers", func(t *testing.T) {
		f := newFixture(t)
		servers := []*process{f.server("shop"), f.server("shop")}
		var submitting errgroup.Group
		var watching sync.WaitGroup
		var sawDone atomic.Int32
		for i := range 50 {
			submitting.Go(func() error {
				run, err := servers[i%2].Submit(t.Context(), experiment())
				if err != nil {
					return err
				}
				for j := range 4 {
					states := servers[j%2].Watch(t.Context(), run.ID)
					watching.Go(func() {
						for state := range states {
							if state.Status == record.Done {
								sawDone.Add(1)
							}
						}
					})
				}
				return nil
			})
		}
		check(t, submitting.Wait())
		entries, err := f.store.Entries(t.Context())
		check(t, err)
		for _, entry := range entries {
			f.next(entry.ID).finish <- nil
		}
		watching.Wait()
		if done := storetest.Count(t, f.url, "locklab.runs WHERE status = 'done'"); done != 50 || sawDone.Load() != 200 {
			t.Errorf("%d runs are done, and %d watchers saw that", done, sawDone.Load())
		}
	})
}
