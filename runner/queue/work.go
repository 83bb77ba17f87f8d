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

	// farewell is how long a process that is told to stop tries to record that.
	// If it cannot, the next process to open the store finds the run abandoned.
	farewell = 5 * time.Second

	// patience is how long a server that went away is given to come back.
	patience = 15 * time.Second
)

// Work executes submitted runs until ctx ends, which leaves the running one
// interrupted and the queued ones queued. It outlasts any trouble with the store
// but ErrNewerStore, after which it would only keep its place from a newer server.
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

// serve works for one shift. Any error ends the shift, as it may leave in doubt
// whether a run was claimed; that run is then abandoned and blocks nothing.
func (q *Queue) serve(ctx context.Context) error {
	s, err := q.join(ctx, q.servers())
	if err != nil {
		return err
	}
	defer s.leave()
	for {
		run, err := s.await("")
		if err != nil {
			return cmp.Or(context.Cause(s.ctx), err)
		}
		end := s.execute(run)
		if ctx.Err() != nil && end.status == record.Failed {
			end = ending{status: record.Interrupted}
		}
		if err := q.record(ctx, run.ID, end); err != nil {
			return err
		}
		if end.status != record.Done {
			q.tellOfLostTurn(ctx, run.ID)
		}
		if end.status == record.Failed {
			q.awaitServers(ctx)
		}
	}
}

// tellOfLostTurn asks the store, as the executor itself sees only a run that broke off.
func (q *Queue) tellOfLostTurn(ctx context.Context, id string) {
	if run, err := q.store.Get(ctx, id); err == nil && run.Error == lostTurn {
		slog.Warn("a run was interrupted, and keeps its finished trials", "reason", lostTurn)
	}
}

// awaitServers gives a server that went away the time to restart, so that it
// does not fail every queued run in turn, and clears what the failed run left on it.
func (q *Queue) awaitServers(ctx context.Context) {
	ctx, stop := context.WithTimeout(ctx, patience)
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
	s, err := q.join(ctx)
	if err != nil {
		return nil, err
	}
	defer s.leave()
	run, err := q.enqueue(ctx, experiment, Executor{Name: s.name, Bound: true})
	if err != nil {
		return nil, err
	}
	defer q.follow(ctx, run.ID, watch)()

	end := s.takeTurn(run.ID)
	if ctx.Err() != nil && end.status == record.Failed {
		end = ending{status: record.Cancelled}
	}
	limited, stop := context.WithTimeout(ctx, patience)
	defer stop()
	if err := q.record(limited, run.ID, end); err != nil {
		return nil, err
	}
	reading, stop := lingering(ctx, patience)
	defer stop()
	stored, err := q.store.Get(reading, run.ID)
	if err != nil {
		return nil, fmt.Errorf("run %s ended (%s), and has been deleted or cannot be read: %w", run.ID, end, err)
	}
	return stored, nil
}

// takeTurn executes the one run that is bound to the shift.
func (s *shift) takeTurn(id string) ending {
	run, err := s.await(id)
	switch {
	case errors.Is(err, errStopped):
		return ending{status: record.Cancelled}
	case err != nil:
		return s.failure(err)
	}
	return s.execute(run)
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
	defer q.board.refresh()
	ctx, stop := lingering(ctx, farewell)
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

// lingering returns a context that ends a grace after ctx does.
func lingering(ctx context.Context, grace time.Duration) (context.Context, context.CancelFunc) {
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
