package load

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"locklab/runner/history"
)

// Clock tells the time since the sale opened.
type Clock struct{ origin time.Time }

// ClockFrom makes a monotonic clock that starts at a wall-clock time, which is
// all that two processes have in common.
func ClockFrom(wall time.Time) Clock {
	now := time.Now()
	return Clock{now.Add(wall.Sub(now.Round(0)))}
}

// Now is negative until the sale opens.
func (c Clock) Now() time.Duration { return time.Since(c.origin) }

// Worker serves one request at a time.
type Worker interface {
	// Serve answers a request that was picked up at start.
	Serve(a Arrival, start time.Duration) (outcome history.Outcome, attempts int32)

	// Record is given the timed record of the request just served. Idle says
	// that the worker was free before it was due, so any delay was the generator's.
	Record(r history.Request, idle bool)
}

// Loop feeds a plan to workers.
type Loop struct {
	plan   *Plan
	clock  Clock
	next   atomic.Int64
	halted atomic.Bool
	open   chan struct{}
	done   sync.WaitGroup
}

// NewLoop starts a goroutine for each worker, ready for Run.
func NewLoop(plan *Plan, workers []Worker) *Loop {
	l := &Loop{plan: plan, open: make(chan struct{})}
	for _, w := range workers {
		l.done.Go(func() { l.work(w) })
	}
	return l
}

// Run releases the workers when the clock reaches zero, and returns once they have finished.
func (l *Loop) Run(clock Clock) {
	l.clock = clock
	if !l.plan.paced() { // paced workers each wait for their own request
		SleepUntil(clock, 0)
	}
	close(l.open)
	l.done.Wait()
}

// Halt lets no further request start, and returns the lowest id that certainly never did.
func (l *Loop) Halt(clock Clock) int {
	l.halted.Store(true)
	// Workers may have picked requests that they are still sleeping for.
	due, _ := slices.BinarySearch(l.plan.due, clock.Now()+1)
	return min(int(l.next.Load()), due)*l.plan.instances + l.plan.instance
}

func (p *Plan) paced() bool { return len(p.due) > 0 && p.due[len(p.due)-1] > 0 }

func (l *Loop) work(w Worker) {
	<-l.open
	for {
		i := int(l.next.Add(1)) - 1
		if i >= len(l.plan.due) {
			return
		}
		a := l.plan.at(i)
		start := l.clock.Now()
		idle := start < a.Due
		if idle {
			start = SleepUntil(l.clock, a.Due)
		}
		if l.halted.Load() {
			return
		}
		outcome, attempts := w.Serve(a, start)
		w.Record(history.Request{
			Due: a.Due, Start: start, End: l.clock.Now(),
			Buyer: a.Buyer, Attempts: attempts, Outcome: outcome, Instance: uint8(l.plan.instance),
		}, idle)
	}
}

// SleepUntil returns the time at which it woke, which is never early.
func SleepUntil(clock Clock, at time.Duration) time.Duration {
	for {
		now := clock.Now()
		if now >= at {
			return now
		}
		Sleep(at - now)
	}
}
