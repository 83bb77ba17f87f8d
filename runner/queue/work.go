package queue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"locklab/runner/record"
	"locklab/runner/spec"
)

const (
	retryPause = 250 * time.Millisecond

	// stopGrace is how long a process that is told to stop tries to record that.
	// If it cannot, the next process to open the store finds the run abandoned.
	stopGrace = 5 * time.Second

	// restartWait is how long a server that went away is given to come back.
	restartWait = 15 * time.Second
)

// Work executes submitted runs until ctx ends, which leaves the running one
// interrupted and the queued ones queued. It retries after any error of the store
// except ErrNewerStore, as it would then only block a newer server.
func (q *Queue) Work(ctx context.Context) error {
	q.tidy(ctx)
	warning := rate.Sometimes{Interval: time.Minute}
	for {
		err := q.serve(ctx)
		if ctx.Err() != nil {
			return nil
		}
		if errors.Is(err, ErrNewerStore) {
			return err
		}
		warning.Do(func() { slog.Warn("the queue is waiting for the store", "error", err) })
		pause(ctx, retryPause)
	}
}

// serve runs one worker. Any error ends the worker, as it may leave in doubt
// whether a run was claimed; that run is then abandoned and blocks nothing.
func (q *Queue) serve(ctx context.Context) error {
	w, err := q.join(ctx, q.servers())
	if err != nil {
		return err
	}
	defer w.leave()
	for {
		run, err := w.await("")
		if err != nil {
			return cmp.Or(context.Cause(w.ctx), err)
		}
		end := w.execute(run)
		if ctx.Err() != nil && end.status == record.Failed {
			end = ending{status: record.Interrupted}
		}
		if err := q.record(ctx, run.ID, end); err != nil {
			return err
		}
		if end.status != record.Done {
			q.logIfSuspended(ctx, run.ID)
		}
		if end.status == record.Failed {
			q.awaitServers(ctx)
		}
	}
}

// logIfSuspended asks the store, as the executor itself sees only a run that broke off.
func (q *Queue) logIfSuspended(ctx context.Context, id string) {
	if run, err := q.store.Get(ctx, id); err == nil && run.Error == suspendedReason {
		slog.Warn("a run was interrupted, and keeps its finished trials", "reason", suspendedReason)
	}
}

// awaitServers gives a server that went away the time to restart, so that it
// does not fail every queued run in turn, and clears what the failed run left on it.
func (q *Queue) awaitServers(ctx context.Context) {
	ctx, stop := context.WithTimeout(ctx, restartWait)
	defer stop()
	for q.lab.Tidy(ctx) != nil {
		if !pause(ctx, retryPause) {
			return
		}
	}
}

// RunNow queues an experiment for this process alone, waits for its turn and
// executes it, telling watch (which may be nil) how it goes. It returns the
// stored run however that ended: done, failed, cancelled if ctx ended, or
// interrupted if it lost its turn.
func (q *Queue) RunNow(ctx context.Context, experiment spec.Experiment, watch func(State)) (*record.Run, error) {
	w, err := q.join(ctx)
	if err != nil {
		return nil, err
	}
	defer w.leave()
	run, err := q.enqueue(ctx, experiment, Executor{Name: w.name, Bound: true})
	if err != nil {
		return nil, err
	}
	defer q.follow(ctx, run.ID, watch)()

	end := w.takeTurn(run.ID)
	if ctx.Err() != nil && end.status == record.Failed {
		end = ending{status: record.Cancelled}
	}
	limited, stop := context.WithTimeout(ctx, restartWait)
	defer stop()
	if err := q.record(limited, run.ID, end); err != nil {
		return nil, err
	}
	reading, stop := withGrace(ctx, restartWait)
	defer stop()
	stored, err := q.store.Get(reading, run.ID)
	if err != nil {
		return nil, fmt.Errorf("run %s ended (%s), and has been deleted or cannot be read: %w", run.ID, end, err)
	}
	return stored, nil
}

// takeTurn executes the one run that is bound to the worker.
func (w *worker) takeTurn(id string) ending {
	run, err := w.await(id)
	switch {
	case errors.Is(err, errStopped):
		return ending{status: record.Cancelled}
	case err != nil:
		return w.failure(err)
	}
	return w.execute(run)
}

// follow calls watch until the returned function is called, and not after.
func (q *Queue) follow(ctx context.Context, id string, watch func(State)) (stop func()) {
	if watch == nil {
		return func() {}
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var following sync.WaitGroup
	following.Go(func() {
		for state := range q.Watch(ctx, id) {
			watch(state)
		}
	})
	return func() {
		cancel()
		following.Wait()
	}
}

// record keeps trying until shortly after ctx ends: what failed the run, such as
// a Postgres that went away or a full disk, has often taken the store with it.
func (q *Queue) record(ctx context.Context, id string, end ending) error {
	defer q.poller.refresh()
	ctx, stop := withGrace(ctx, stopGrace)
	defer stop()
	for {
		err := q.store.End(ctx, id, end.status, end.reason)
		if err == nil {
			return nil
		}
		if errors.Is(err, ErrNewerStore) {
			return err
		}
		if !pause(ctx, retryPause) {
			return fmt.Errorf("run %s ended (%s), and the store could not record that: %w", id, end, err)
		}
	}
}

// tidy fails no run: if a server that the run needs is away, the run says so itself.
func (q *Queue) tidy(ctx context.Context) {
	if err := q.lab.Tidy(ctx); err != nil && ctx.Err() == nil {
		slog.Warn("could not clear what earlier runs left on the servers", "error", err)
	}
}

// pause reports whether it slept to the end.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// withGrace returns a context that ends a little later than ctx.
func withGrace(ctx context.Context, grace time.Duration) (context.Context, context.CancelFunc) {
	later, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		pause(later, grace)
		cancel()
	})
	return later, func() {
		stop()
		cancel()
	}
}
