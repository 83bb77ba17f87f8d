package app

import (
	"context"
	"slices"
	"sync"
	"time"

	"locklab/runner/history"
)

// maxOps bounds the steps kept of one request; a long run of retries loses its middle.
const maxOps = 48

// Task is one goroutine's use of the servers: a worker's, or a background job's.
// Each step ends where the next begins, so a step costs one reading of the clock.
type Task struct {
	app     *App
	request int32 // or history.Nobody
	mark    time.Duration
	waited  time.Duration // of lock_wait

	// guards are the lives of locks: no statement is sent after one of them ends.
	guards []context.Context

	// mu lets a stalled trial see what the task is stuck on.
	mu      sync.Mutex
	waiting wait
	cost    history.Cost
	ops     []history.Op
	notable bool // a fault or a deadlock touched it
}

type wait struct {
	what string
	item int32 // of a lock outside Postgres, or history.Nobody
}

// What a task can be waiting for.
const (
	forPool     = "a pool connection"
	forLock     = "a lock"
	ForPostgres = "Postgres"
	forRedis    = "Redis"
	forBatch    = "its batch"
	forWork     = "its own work"
	forStall    = "its stall to end"
	forThaw     = "its frozen instance"
	forBackoff  = "its backoff to end"
)

func (a *App) newTask() *Task { return &Task{app: a, request: history.Nobody} }

func (t *Task) await(what string) { t.awaitItem(what, history.Nobody) }

func (t *Task) awaitItem(what string, item int32) {
	t.mu.Lock()
	t.waiting = wait{what, item}
	t.mu.Unlock()
}

// step is an op that has yet to be given its request and times.
func step(kind history.OpKind) history.Op {
	return history.Op{Kind: kind, Item: history.Nobody, Value: history.NoValue}
}

func itemStep(kind history.OpKind, item int32, value int64) history.Op {
	return history.Op{Kind: kind, Item: item, Value: value}
}

// lap books the time since the last step to a phase, and records op unless it has no kind.
func (t *Task) lap(phase history.Phase, op history.Op) {
	now := t.app.clock.Now()
	op.Start, op.End = t.mark, now
	t.mu.Lock()
	t.cost.Time[phase] += now - t.mark
	t.record(op)
	t.mu.Unlock()
	t.mark = now
}

// note records something that happened at one moment.
func (t *Task) note(op history.Op, at time.Duration) {
	op.Start, op.End = at, at
	t.mu.Lock()
	t.record(op)
	t.mu.Unlock()
}

func (t *Task) record(op history.Op) {
	if op.Kind == "" || t.request == history.Nobody || !t.app.Settings.Witness {
		return
	}
	if len(t.ops) == maxOps {
		t.ops = slices.Delete(t.ops, maxOps/4, maxOps/2)
	}
	op.Request = t.request
	t.ops = append(t.ops, op)
}

func (t *Task) spend(change func(*history.Cost)) {
	t.mu.Lock()
	change(&t.cost)
	t.mu.Unlock()
}

// Guard sends no statement once ctx has ended, as passing ctx to each would.
func (t *Task) Guard(ctx context.Context) { t.guards = append(t.guards, ctx) }
