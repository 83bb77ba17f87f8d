// Package queue lets runs take turns: one at a time per store, in order,
// across all the processes that share it.
package queue

import (
	"context"
	"crypto/sha256"
	"fmt"

	"golang.org/x/sync/semaphore"

	"locklab/runner"
	"locklab/runner/record"
	"locklab/runner/spec"
)

// Limit is how many runs the queue holds, the running one included.
const Limit = 100

// ErrFull refuses a run while Limit others are in the queue.
var ErrFull = fmt.Errorf("the queue is full with %d runs: wait for one to end, or cancel one", Limit)

// A check connects to the servers on which a trial may be running, so few
// are made at once.
const checksAtOnce = 2

// Lab carries out experiments. It is what the queue needs of a *runner.Lab.
type Lab interface {
	Target() string
	Check(ctx context.Context, experiment spec.Experiment) error
	Tidy(ctx context.Context) error
	CutOff(ctx context.Context, run string, databases []spec.Database) error
	Execute(ctx context.Context, run *record.Run, recorder runner.Recorder) error
}

// Queue is one process's handle on a store's queue.
type Queue struct {
	store  Store
	lab    Lab
	checks *semaphore.Weighted
	reader *entryReader
	poller *poller
}

// New starts nothing: runs are executed by Work and RunNow. A queue that only
// cancels and watches may do without a lab.
func New(store Store, lab Lab) *Queue {
	q := &Queue{store: store, lab: lab, checks: semaphore.NewWeighted(checksAtOnce), reader: &entryReader{store: store}}
	q.poller = newPoller(q.states)
	return q
}

// Submit checks an experiment and queues it for any server that tests the same
// Postgres and Redis. The run does not depend on ctx once Submit has returned.
func (q *Queue) Submit(ctx context.Context, experiment spec.Experiment) (*record.Run, error) {
	return q.enqueue(ctx, experiment, Executor{Name: q.servers()})
}

// Cancel stops a queued or running run of any process; its finished trials are
// kept. A running run has ended when Watch says so. An ended run is left alone.
func (q *Queue) Cancel(ctx context.Context, id string) error {
	defer q.poller.refresh()
	return q.store.Cancel(ctx, id)
}

// servers is the name shared by all servers that test the same Postgres and Redis.
func (q *Queue) servers() string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(q.lab.Target())))[:nameLength]
}

func (q *Queue) enqueue(ctx context.Context, experiment spec.Experiment, executor Executor) (*record.Run, error) {
	if err := q.check(ctx, experiment); err != nil {
		return nil, err
	}
	run := record.NewRun(experiment)
	if err := q.store.Enqueue(ctx, run, executor); err != nil {
		return nil, err
	}
	return run, nil
}

func (q *Queue) check(ctx context.Context, experiment spec.Experiment) error {
	if err := q.checks.Acquire(ctx, 1); err != nil {
		return err
	}
	defer q.checks.Release(1)
	return q.lab.Check(ctx, experiment)
}
