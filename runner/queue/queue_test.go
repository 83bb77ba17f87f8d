package queue_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"locklab/runner/queue"
	"locklab/runner/record"
	"locklab/store"
)

func TestRunsOfAllProcessesTakeTurnsInOrder(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	a, b, cli := f.server("shop"), f.server("shop"), f.process("shop")
	first := a.submit()
	running := f.next(first)
	second := b.submit()
	third, wait := cli.command(t.Context())
	fourth := a.submit()

	states := b.Watch(t.Context(), fourth)
	until(t, states, queue.State{ID: fourth, Status: record.Queued, Position: 3})
	running.finish <- nil
	until(t, states, queue.State{ID: fourth, Status: record.Queued, Position: 2})
	if f.complete(second) == cli || f.complete(third) != cli || f.complete(fourth) == cli {
		t.Error("a run was executed by the wrong process")
	}
	until(t, states, queue.State{ID: fourth, Status: record.Done})
	if _, open := <-states; open {
		t.Error("the watch goes on after the end")
	}
	run, err := wait()
	if err != nil || run.Status != record.Done || !run.Results[0].Measured() || run.FinishedAt.Before(run.StartedAt) {
		t.Errorf("the command got %+v, %v", run, err)
	}
}

func TestRunWaitsForItsOwnServersAndBlocksNoOther(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	staging := f.process("staging")
	waiting := staging.submit()
	until(t, staging.Watch(t.Context(), waiting), queue.State{ID: waiting, Status: record.Queued, Unattended: true})
	f.complete(f.server("laptop").submit())
	if later := f.server("staging"); f.complete(waiting) != later {
		t.Error("a server of another target executed the run")
	}
}

func TestTidiesAtTheStartAndBeforeEachRun(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	server := f.server("shop")
	for want := int32(2); want <= 3; want++ {
		running := f.next(server.submit())
		if got := server.tidied.Load(); got != want {
			t.Errorf("tidied %d times, want %d", got, want)
		}
		running.finish <- nil
	}
}

func TestRefusedSubmissionsStoreNothing(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	p := f.process("shop")
	p.refusal = errors.New("the pool is too large")
	if _, err := p.Submit(t.Context(), experiment()); !errors.Is(err, p.refusal) {
		t.Errorf("got %v, want the check's error", err)
	}
	p.refusal = nil
	var last string
	for range queue.Limit {
		last = p.submit()
	}
	if _, err := p.Submit(t.Context(), experiment()); !errors.Is(err, queue.ErrFull) {
		t.Errorf("got %v, want a full queue", err)
	}
	if page, err := f.store.List(t.Context(), store.Query{}); err != nil || page.Total != queue.Limit {
		t.Errorf("%d runs are stored, %v", page.Total, err)
	}
	check(t, p.Cancel(t.Context(), last))
	p.submit()
}

func TestClosingTheTabStopsNothing(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	server := f.server("shop")
	tab, closeTab := context.WithCancel(t.Context())
	run, err := server.Submit(tab, experiment())
	check(t, err)
	states := server.Watch(tab, run.ID)
	closeTab()
	for state := range states {
		t.Log(state)
	}
	f.complete(run.ID)
}

func TestCancelFromAnotherProcess(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	server, other := f.server("shop"), f.process("elsewhere")
	running := f.next(server.submit())
	queued := server.submit()
	commanded, wait := f.process("shop").command(t.Context())
	last := server.submit()

	check(t, other.Cancel(t.Context(), queued))
	check(t, other.Cancel(t.Context(), commanded))
	if run, err := wait(); err != nil || run.Status != record.Cancelled {
		t.Errorf("the command got %+v, %v", run, err)
	}
	f.await(queued, record.Cancelled)

	running.cleaning.Add(1)
	check(t, other.Cancel(t.Context(), running.run.ID))
	receive(t, running.ctx.Done())
	// A trial that finishes just as the run is cancelled counts, unless the
	// machine is too slow to save it within the grace.
	want, began := 2, time.Now()
	if err := running.trial(); err != nil && time.Since(began) > 500*time.Millisecond {
		want = 1
	}
	running.cleaning.Done()
	if got := len(f.await(running.run.ID, record.Cancelled).Results[0].Trials); got < want {
		t.Errorf("%d trials were kept, want %d", got, want)
	}

	f.complete(last)
	check(t, other.Cancel(t.Context(), last))
	f.await(last, record.Done)
}

func TestDeletedRunIsStoppedBeforeTheNextStarts(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	server := f.server("shop")
	running := f.next(server.submit())
	other := f.server("elsewhere")
	deleted, next := other.submit(), other.submit()
	states := other.Watch(t.Context(), running.run.ID)
	receive(t, states)

	running.cleaning.Add(1)
	check(t, f.store.Delete(t.Context(), deleted))
	check(t, f.store.Delete(t.Context(), running.run.ID))
	receive(t, running.ctx.Done())
	if running.trial() == nil {
		t.Error("a deleted run took a trial")
	}
	if claimed, err := f.store.Claim(t.Context(), next, "anyone"); claimed != nil || err != nil {
		t.Errorf("the next run could start too early: %v", err)
	}
	running.cleaning.Done()
	f.complete(next)
	for state := range states {
		t.Log(state)
	}
	if _, err := f.store.Get(t.Context(), running.run.ID); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("the deleted run came back: %v", err)
	}
}

func TestCtrlCInterruptsAServersRunAndLeavesTheQueue(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	server := f.process("shop")
	stop := server.work()
	running := f.next(server.submit())
	queued := server.submit()
	stop()
	if !f.await(running.run.ID, record.Interrupted).Results[0].Measured() {
		t.Error("the finished trial was lost")
	}
	f.server("shop")
	f.complete(queued)
}

func TestCtrlCCancelsACommandsRun(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	ctx, ctrlC := context.WithCancel(t.Context())
	running, waitRunning := f.process("shop").command(ctx)
	f.next(running)
	_, waitQueued := f.process("shop").command(ctx)
	ctrlC()
	for _, wait := range []func() (*record.Run, error){waitRunning, waitQueued} {
		if run, err := wait(); err != nil || run.Status != record.Cancelled {
			t.Errorf("got %+v, %v", run, err)
		}
	}
}
