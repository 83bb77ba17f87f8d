package queue

import (
	"context"
	"errors"

	"locklab/runner"
	"locklab/runner/record"
)

const nameLength = 20

// ErrNewerStore is what every write returns once a later release has migrated the store.
var ErrNewerStore = errors.New("a newer release of locklab has upgraded the store")

// Store keeps the runs and their queue.
//
// Each run in the queue names its executor. An executor is present for as long as
// a Session answers to its name, so a process that dies is noticed without a
// timeout. A suspended one stays present, but its heartbeat stops.
type Store interface {
	// Join opens a session that answers to the names: one or two, each of
	// at most nameLength letters and digits.
	Join(ctx context.Context, names ...string) (Session, error)

	// Enqueue stores a run at the end of the queue, or returns ErrFull if Limit runs are in it.
	Enqueue(ctx context.Context, run *record.Run, executor Executor) error
	// Entries lists the queued runs and the running one, in order.
	Entries(ctx context.Context) ([]Entry, error)
	// Claim starts a queued run and binds it to the executor. It returns nil
	// if the run has left the queue or another is running.
	Claim(ctx context.Context, id, executor string) (*record.Run, error)
	// Cancel ends a queued run, and asks the executor of a running one to stop.
	Cancel(ctx context.Context, id string) error
	// End records how a run ended and takes it out of the queue. It may be repeated.
	End(ctx context.Context, id string, status record.Status, reason string) error
	// Recover ends the abandoned runs.
	Recover(ctx context.Context) error

	Begin(ctx context.Context, run *record.Run) error
	SaveResult(ctx context.Context, run *record.Run, result int, records []byte) error
	runner.Memory
	SaveProgress(ctx context.Context, id string, progress record.Progress) error

	Get(ctx context.Context, id string) (*record.Run, error)
	// Statuses leaves out the runs that do not exist.
	Statuses(ctx context.Context, ids []string) (map[string]record.Status, error)
}

// Session is a process's presence at the store.
type Session interface {
	// Wait returns once the queue may have changed, and beats every BeatEvery
	// until then. After an error the session is lost.
	Wait(ctx context.Context) error
	Close()
}

// Executor says who may carry out a run.
type Executor struct {
	Name string
	// Bound is set if the name is one process's own, so the run ends with it.
	// Otherwise the run waits for a process of that name to come.
	Bound bool
}

// Entry is one run in the queue.
type Entry struct {
	ID        string
	Executor  string
	Bound     bool
	Present   bool
	Heartbeat string // changes whenever a session of the executor beats
	Running   bool
	Stopping  bool // it was cancelled or deleted while running
	Overdue   bool // it should have stopped long ago: its process is stuck
	Progress  record.Progress

	Suspended bool // its heartbeat has stopped, which takes several readings to see
}

// Abandoned reports whether the only process that could end the run never will.
func (e Entry) Abandoned() bool { return e.Bound && !e.Present || e.Overdue }

// Outcome is how the run ends if another process has to end it.
func (e Entry) Outcome() (status record.Status, reason string) {
	switch {
	case e.Stopping:
		return record.Cancelled, ""
	case e.Suspended:
		return record.Interrupted, suspendedReason
	}
	return record.Interrupted, ""
}

// attended reports whether a process is there and awake to execute the run.
func (e Entry) attended() bool { return e.Present && !e.Suspended }
