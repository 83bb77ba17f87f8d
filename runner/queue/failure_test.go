package queue_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"

	"locklab/runner/queue"
	"locklab/runner/record"
	"locklab/store/storetest"
)

func (f *fixture) assertFailed(id, reason string) {
	f.t.Helper()
	if run := f.await(id, record.Failed); !strings.Contains(run.Error, reason) || !run.Results[0].Measured() {
		f.t.Errorf("failed with %q and %d trials, want %q and its trials", run.Error, len(run.Results[0].Trials), reason)
	}
}

func TestDeadProcessesRunsAreInterruptedAndTheQueueGoesOn(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	doomed, err := f.store.Join(t.Context(), "doomed")
	check(t, err)
	running, queued := record.NewRun(experiment()), record.NewRun(experiment())
	for _, run := range []*record.Run{running, queued} {
		check(t, f.store.Enqueue(t.Context(), run, queue.Executor{Name: "doomed", Bound: true}))
	}
	_, err = f.store.Claim(t.Context(), running.ID, "doomed")
	check(t, err)
	server := f.server("shop")
	next := server.submit()
	until(t, server.Watch(t.Context(), next), queue.State{ID: next, Status: record.Queued, Position: 2})

	doomed.Close()
	f.complete(next)
	f.await(running.ID, record.Interrupted)
	f.await(queued.ID, record.Interrupted)
}

func TestCancelFreesTheQueueOfAStuckProcess(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	server := f.server("shop")
	stuck := f.next(server.submit())
	stuck.cleaning.Add(1)
	defer stuck.cleaning.Done()
	other := f.server("shop")

	check(t, other.Cancel(t.Context(), stuck.run.ID))
	storetest.Exec(t, f.url, "UPDATE locklab.queue SET stop_by = stop_by - interval '1 hour'")
	f.await(stuck.run.ID, record.Cancelled)
	if entries, err := f.store.Entries(t.Context()); err != nil || len(entries) != 0 {
		t.Errorf("the queue is %+v, %v", entries, err)
	}
}

func TestARunThatReportsNothingKeepsItsTurnWhileItsProcessIsAwake(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	id, wait := f.process("shop").command(t.Context())
	busy := f.next(id)
	next := f.server("shop").submit()
	heartbeats := map[string]bool{}
	storetest.Eventually(t, "it has beaten for longer than a suspended one is given", func() bool {
		entries, err := f.store.Entries(t.Context())
		check(t, err)
		heartbeats[entries[0].Heartbeat] = true
		return len(heartbeats) > 14
	})
	f.await(id, record.Running)
	busy.finish <- nil
	if run, err := wait(); err != nil || run.Status != record.Done {
		t.Errorf("got %+v, %v", run, err)
	}
	f.complete(next)
}

func TestCancelDoesNotWaitForASaveThatIsStuck(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	server := f.server("shop")
	running := f.next(server.submit())
	release := storetest.Hold(t, f.url, "LOCK locklab.records")
	saved := make(chan error)
	go func() { saved <- running.trial() }()
	storetest.AwaitBlocked(t, f.url, 1)

	check(t, server.Cancel(t.Context(), running.run.ID))
	if receive(t, saved) == nil {
		t.Error("the save went through the lock")
	}
	release()
	if got := len(f.await(running.run.ID, record.Cancelled).Results[0].Trials); got != 1 {
		t.Errorf("%d trials, want the one that was saved whole", got)
	}
}

func TestLosingTheSessionStopsTheRun(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	server := f.server("shop")
	running := f.next(server.submit())
	next := server.submit()
	running.cleaning.Add(1)
	storetest.Exec(t, f.url, `SELECT pg_terminate_backend(pid, 30000) FROM pg_stat_activity
		WHERE datname = current_database() AND application_name LIKE 'locklab queue %'`)
	receive(t, running.ctx.Done())

	// Another process gets there first, and can only tell that the run broke off.
	storetest.Open(t, f.url)
	f.await(running.run.ID, record.Interrupted)
	running.cleaning.Done()
	f.assertFailed(running.run.ID, "lost the connection to the Postgres")
	f.complete(next)
}

// refusing counts the endings that the store could not record.
type refusing struct {
	queue.Store
	refused atomic.Int32
}

func (r *refusing) End(ctx context.Context, id string, status record.Status, reason string) error {
	err := r.Store.End(ctx, id, status, reason)
	if err != nil {
		r.refused.Add(1)
	}
	return err
}

func TestFullDiskFailsTheRunOnceThereIsRoomToSaySo(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	counted := &refusing{Store: f.store}
	server := f.processOn(counted, "shop")
	server.work()
	running := f.next(server.submit())
	next := server.submit()

	free := storetest.FillDisk(t, f.url, "documents", "true")
	running.finish <- running.trial()
	storetest.Eventually(t, "recording the failure has failed twice", func() bool { return counted.refused.Load() >= 2 })
	free()
	f.assertFailed(running.run.ID, "No space left on device")
	f.complete(next)
}

func TestNextRunWaitsForAServerToRestart(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	server := f.server("shop")
	running := f.next(server.submit())
	next := server.submit()
	server.away.Store(true)
	before := server.tidied.Load()
	running.finish <- errors.New("lost Postgres")
	storetest.Eventually(t, "the servers were tried twice", func() bool { return server.tidied.Load() >= before+2 })
	f.await(next, record.Queued)
	server.away.Store(false)
	f.complete(next)
}

func TestCommandReturnsItsFailedRun(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	id, wait := f.process("shop").command(t.Context())
	f.next(id).finish <- errors.New("no answer from Redis")
	if run, err := wait(); err != nil || run.Status != record.Failed || run.Error != "no answer from Redis" {
		t.Errorf("got %+v, %v", run, err)
	}
}

func TestAServerStopsOnceANewerReleaseHasMigratedTheStore(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	old := f.process("shop")
	stopped := make(chan error, 1)
	go func() { stopped <- old.Work(t.Context()) }()
	running := f.next(old.submit())

	storetest.Exec(t, f.url, "UPDATE locklab.version SET version = version + 1")
	running.finish <- running.trial()
	if err := receive(t, stopped); !errors.Is(err, queue.ErrNewerStore) {
		t.Errorf("the server ended with %v", err)
	}
	storetest.Eventually(t, "the run is left for the newer release to end", func() bool {
		entries, err := f.store.Entries(t.Context())
		return err == nil && len(entries) == 1 && entries[0].Abandoned()
	})
}
