package probe

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/redis/rueidis"

	"locklab/runner/history"
	"locklab/runner/target"
)

// maxSteps bounds the steps kept of one request; a long run of retries loses its middle.
const maxSteps = 48

// Task is one goroutine's use of the servers: a worker's, or a background job's.
// Each step ends where the next begins, so a step costs one reading of the clock.
type Task struct {
	*App

	ctx     context.Context
	db      Conn
	request int32 // or history.Nobody
	err     error // the first failure of this attempt
	mark    time.Duration
	waited  time.Duration // of lock_wait

	guards     []func() bool // no statement is sent once one of these locks is gone
	overran    bool          // statement_timeout has ended a statement of this attempt
	locking    bool          // its commands are part of a lock's step
	wrote      bool          // it has committed deferred orders
	reconnects bool          // a lost connection ends its round, and not the run
	handling   bool          // it is delivering an event to a hold
	uncounted  bool          // its commands are locklab's own

	// Under commit_latency: its request may have written, and one of its commits was slowed.
	changedRows, slowed bool

	// For a user's own strategy.
	onlyItem   Item          // of its request, or history.Nobody
	effects    bool          // the attempt has done something that no rollback undoes
	couldLose  bool          // a reply of the attempt has had its chance to be lost
	wideRow    target.Rows   // the latest that it read with several columns
	wideRead   time.Duration // when that step began
	dedicated  rueidis.DedicatedClient
	undedicate func()

	turns

	// Reused from step to step.
	value int
	into  [1]any
	words []string

	// mu lets a stalled trial see what the task is stuck on, and a library's goroutines record.
	mu      sync.Mutex
	waiting wait
	cost    history.Cost
	steps   []step
	notable bool // a fault or a deadlock touched it
	struck  bool // a fault did
	transcript
}

// step is an op, with its statement still in the form in which it is cheap to keep.
type step struct {
	history.Op
	sent
	reply []byte // of an OpSent
}

type wait struct {
	what string
	item Item // of a lock outside the database, or history.Nobody
}

// What a task can be waiting for, beside the database, which goes by its name.
const (
	forPool    = "a pool connection"
	forLock    = "a lock"
	forRedis   = "Redis"
	forService = "the service"
	forBatch   = "its batch"
	forWork    = "its own work"
	forStall   = "its stall to end"
	forThaw    = "its frozen instance"
	forBackoff = "its backoff to end"
)

type taskKey struct{}

func (a *App) newTask(ctx context.Context) *Task {
	t := &Task{App: a, request: history.Nobody}
	t.db.task = t
	t.ctx, t.into[0] = context.WithValue(ctx, taskKey{}, t), &t.value
	return t
}

func (a *App) ownTask() *Task {
	t := a.newTask(context.Background())
	t.uncounted = true
	return t
}

// Context is for a library: the commands that it sends with it are recorded as the task's.
func (t *Task) Context() context.Context { return t.ctx }

// Err returns the failure that has ended the attempt, or nil.
func (t *Task) Err() error { return t.err }

// Catch returns that failure and forgets it, so that the attempt can go on.
func (t *Task) Catch() (err error) {
	err, t.err = t.err, nil
	return err
}

// Fail ends the attempt with err, unless that is nil or another failure has ended it.
func (t *Task) Fail(err error) {
	if t.err == nil {
		t.err = err
	}
}

// leastWait is what is left to a request that has used up lock_wait. A request has that
// to spend on all its waits together: for the pool, a batch's queue, and locks anywhere.
const leastWait = time.Millisecond

func (t *Task) waitLeft() time.Duration { return max(leastWait, t.Settings.LockWait-t.waited) }

func (t *Task) await(what string) { t.locked(func() { t.waiting = wait{what, history.Nobody} }) }

// did is a step that has yet to be given its request and times.
func did(kind history.OpKind, item Item) step {
	return step{Kind: kind, Item: int32(item), Value: history.NoValue}
}

// withLast gives a step the latest statement or command.
func (t *Task) withLast(s step) step {
	t.mu.Lock()
	s.sent = t.last
	t.mu.Unlock()
	return s
}

// lap books the time since the last step to a phase, and records s unless it has no kind.
func (t *Task) lap(phase history.Phase, s step) {
	now := t.clock.Now()
	t.mu.Lock()
	t.cost.Time[phase] += now - t.mark
	t.record(s, t.mark, now)
	t.mu.Unlock()
	t.mark = now
}

// lapWaiting is lap for time that counts against lock_wait, but for the latency that was added to it.
func (t *Task) lapWaiting(phase history.Phase, s step, latency time.Duration) {
	since := t.mark
	t.lap(phase, s)
	t.waited += max(0, t.mark-since-latency)
}

func (t *Task) timedOut(phase history.Phase, what string, item Item, err error) {
	s := did(history.OpTimeout, item)
	s.Note = what
	t.lapWaiting(phase, s, 0)
	t.Fail(err)
}

// instant records something that happened at one moment.
func (t *Task) instant(s step, at time.Duration) {
	t.mu.Lock()
	t.record(s, at, at)
	t.mu.Unlock()
}

func (t *Task) record(s step, start, end time.Duration) {
	if s.Kind == "" || t.request == history.Nobody && !t.design.Layout.Own || !t.Settings.Witness {
		return
	}
	if len(t.steps) == maxSteps {
		t.steps = slices.Delete(t.steps, maxSteps/4, maxSteps/2)
	}
	s.Request, s.Start, s.End = t.request, start, end
	t.steps = append(t.steps, s)
}

// locked changes what mu guards.
func (t *Task) locked(change func()) {
	t.mu.Lock()
	change()
	t.mu.Unlock()
}
