package queue

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"locklab/runner/record"
)

// recheckEvery is how often a queue that is not empty is polled. Every change
// is notified, except that an executor has died or been suspended.
const recheckEvery = 500 * time.Millisecond

var errStopped = errors.New("the run was cancelled")

// worker executes runs for as long as one session lasts. Its context ends when the session is lost,
// since from then on another process may start a run.
type worker struct {
	*Queue
	ctx       context.Context
	end       context.CancelCauseFunc
	name      string   // no other worker has it
	names     []string // the executor names whose runs it may take
	session   Session
	changed   chan struct{}
	listening sync.WaitGroup
}

func (q *Queue) join(ctx context.Context, aliases ...string) (*worker, error) {
	name := rand.Text()[:nameLength]
	names := append([]string{name}, aliases...)
	session, err := q.store.Join(ctx, names...)
	if err != nil {
		return nil, err
	}
	w := &worker{Queue: q, name: name, names: names, session: session, changed: make(chan struct{}, 1)}
	w.ctx, w.end = context.WithCancelCause(ctx)
	w.listening.Go(w.listen)
	return w, nil
}

func (w *worker) leave() {
	w.end(nil)
	w.listening.Wait()
	w.session.Close()
}

func (w *worker) listen() {
	for {
		if err := w.session.Wait(w.ctx); err != nil {
			w.end(fmt.Errorf("lost the connection to the Postgres that stores the runs (was it stopped, or is its disk full?): %w", err))
			return
		}
		wake(w.changed)
		w.poller.refresh()
	}
}

// await claims the next run that is this worker's to execute. Given an id, it
// returns errStopped if that run leaves the queue first.
func (w *worker) await(id string) (*record.Run, error) {
	for {
		entries, err := w.reader.read(w.ctx)
		if err != nil {
			return nil, err
		}
		if id != "" && find(entries, id) < 0 {
			return nil, errStopped
		}
		if run, err := w.advance(entries); run != nil || err != nil {
			return run, err
		}
		var again <-chan time.Time
		if len(entries) > 0 {
			again = time.After(recheckEvery)
		}
		select {
		case <-w.changed:
		case <-again:
		case <-w.ctx.Done():
			return nil, context.Cause(w.ctx)
		}
	}
}

// advance takes the queue's next step, if that is up to this worker.
func (w *worker) advance(entries []Entry) (*record.Run, error) {
	if slices.ContainsFunc(entries, Entry.Abandoned) {
		defer w.tidy(w.ctx)
		return nil, w.store.Recover(w.ctx)
	}
	if found, err := w.finishStopping(w.ctx, entries); found {
		return nil, err
	}
	// The queued run of a suspended process is skipped, and keeps its place.
	next := slices.IndexFunc(entries, Entry.attended)
	if next < 0 || entries[next].Running || !slices.Contains(w.names, entries[next].Executor) {
		return nil, nil
	}
	if entries[0].Running {
		return nil, w.takeOver(w.ctx, entries[0])
	}
	return w.store.Claim(w.ctx, entries[next].ID, w.name)
}

// ending is how a run ended.
type ending struct {
	status record.Status
	reason string
}

func (e ending) String() string {
	if e.reason == "" {
		return string(e.status)
	}
	return string(e.status) + ": " + e.reason
}

func (w *worker) execute(run *record.Run) ending {
	ctx, stop := context.WithCancelCause(w.ctx)
	recorder := &recorder{store: w.store}
	var helpers sync.WaitGroup
	helpers.Go(func() { recorder.publish(ctx, run.ID) })
	helpers.Go(func() {
		if w.stopAsked(ctx, run.ID) {
			stop(errStopped)
		}
	})
	defer helpers.Wait()
	defer stop(nil)

	w.tidy(ctx)
	err := w.lab.Execute(ctx, run, recorder)
	switch {
	case err == nil:
		return ending{status: record.Done}
	case errors.Is(context.Cause(ctx), errStopped):
		return ending{status: record.Cancelled}
	}
	return w.failure(err)
}

// failure prefers the loss of the session to the bare cancellation that it causes.
func (w *worker) failure(err error) ending {
	if w.ctx.Err() != nil {
		err = context.Cause(w.ctx)
	}
	return ending{status: record.Failed, reason: err.Error()}
}

// stopAsked returns true once the run is to stop, and false if ctx ends first.
func (w *worker) stopAsked(ctx context.Context, id string) bool {
	// Cutting a query short costs its connection, and most runs end by themselves.
	reading, done := withGrace(ctx, saveGrace)
	defer done()
	var again <-chan time.Time
	for {
		select {
		case <-w.changed:
		case <-again:
		case <-ctx.Done():
			return false
		}
		again = nil
		entries, err := w.store.Entries(reading)
		if err != nil {
			again = time.After(retryPause)
		} else if at := find(entries, id); at < 0 || entries[at].Stopping {
			return true
		}
	}
}

func find(entries []Entry, id string) int {
	return slices.IndexFunc(entries, func(e Entry) bool { return e.ID == id })
}

// wake leaves a signal in a channel of capacity one, unless one is waiting.
func wake(signals chan<- struct{}) {
	select {
	case signals <- struct{}{}:
	default:
	}
}
