package queue

import (
	"context"
	"errors"

	"locklab/runner/record"
)

const nameLength = 20

// ErrNewerStore is what every write returns once a later release has migrated the store.
var ErrNewerStore = errors.New("a newer release of locklab has upgraded the store")

// Store keeps the runs and the line that they stand in.
//
// Each run in line names its executor. An executor is present for as long as
// a Session answers to its name, so a process that dies, however it dies,
// needs no timeout to be missed. One that is suspended stays present, and is
// told by its pulse.
type Store interface {
	// Join opens a session that answers to the names: one or two, each of
	// at most nameLength letters and digits.
	Join(ctx context.Context, names ...string) (Session, error)

	// Enqueue stores a run at the end of the line, or returns ErrFull if Limit runs stand in it.
	Enqueue(ctx context.Context, run *record.Run, executor Executor) error
	// Line lists the queued runs and the running one, in order.
	Line(ctx context.Context) ([]Place, error)
	// Claim starts a queued run and binds it to the executor. It returns nil
	// if the run has left the line or another is running.
	Claim(ctx context.Context, id, executor string) (*record.Run, error)
	// Cancel ends a queued run, and asks the executor of a running one to stop.
	Cancel(ctx context.Context, id string) error
	// End records how a run ended and takes it out of the line. It may be repeated.
	End(ctx context.Context, id string, status record.Status, reason string) error
	// Recover ends the abandoned runs.
	Recover(ctx context.Context) error

	Begin(ctx context.Context, run *record.Run) error
	SaveResult(ctx context.Context, run *record.Run, result int, records []byte) error
	SaveProgress(ctx context.Context, id string, progress record.Progress) error

	Get(ctx context.Context, id string) (*record.Run, error)
	// Statuses leaves out the runs that do not exist.
	Statuses(ctx context.Context, ids []string) (map[string]record.Status, error)
}

// Session is a process's presence at the store.
type Session interface {
	// Wait returns once the line may have changed, and beats every BeatEvery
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

// Place is one run in line.
type Place struct {
	ID       string
	Executor string
	Bound    bool
	Present  bool
	Pulse    string // changes whenever a session of the executor beats
	Running  bool
	Stopping bool // it was cancelled or deleted while running
	Overdue  bool // it should have stopped long ago: its process is stuck
	Progress record.Progress

	Suspended bool // its pulse has stood still; no single reading of the line shows that
}

// Abandoned reports whether the only process that could end the run never will.
func (p Place) Abandoned() bool { return p.Bound && !p.Present || p.Overdue }

// Fate is how the run ends if another process has to end it.
func (p Place) Fate() (status record.Status, reason string) {
	switch {
	case p.Stopping:
		return record.Cancelled, ""
	case p.Suspended:
		return record.Interrupted, lostTurn
	}
	return record.Interrupted, ""
}

// attended reports whether a process is there and awake to execute the run.
func (p Place) attended() bool { return p.Present && !p.Suspended }
