package load

import (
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

// lookAgain is the longest that a worker sleeps before it looks for requests that were handed over.
const lookAgain = 2 * time.Millisecond

// Loop feeds an instance's requests to its workers, in order of arrival.
type Loop struct {
	instance uint8
	clock    Clock
	open     chan struct{}
	handed   chan *Plan
	drained  chan struct{}
	left     atomic.Int64 // requests without an answer

	// front is held by the worker who is next in line, while it sleeps too. No
	// request is taken before it is due, so one that is handed over can still go first.
	front sync.Mutex
	plans []*Plan
}

// NewLoop starts a goroutine for each worker, ready for Start.
func NewLoop(instance int, plan *Plan, workers []Worker) *Loop {
	l := &Loop{
		instance: uint8(instance), plans: []*Plan{plan},
		open: make(chan struct{}), handed: make(chan *Plan, 1), drained: make(chan struct{}, 1),
	}
	l.left.Store(int64(len(plan.IDs)))
	for _, w := range workers {
		go l.work(w)
	}
	return l
}

// Start releases the workers, who each wait for a request to fall due.
func (l *Loop) Start(clock Clock) {
	l.clock = clock
	close(l.open)
}

// Hand adds requests that were meant for another instance.
func (l *Loop) Hand(plan *Plan) {
	l.left.Add(int64(len(plan.IDs)))
	l.handed <- plan
}

// Drained receives whenever the last request so far has been answered.
func (l *Loop) Drained() <-chan struct{} { return l.drained }

// Close ends the workers. All requests must have been answered.
func (l *Loop) Close() { close(l.handed) }

func (l *Loop) work(w Worker) {
	<-l.open
	for free := l.clock.Now(); ; {
		a, start, ok := l.next()
		if !ok {
			return
		}
		// Those due as the sale opens all start together, which is a rush and not lateness.
		idle := max(0, free) < a.Due
		outcome, attempts := w.Serve(a, start)
		free = l.clock.Now()
		w.Record(history.Request{
			Due: a.Due, Start: start, End: free,
			Buyer: a.Buyer, Attempts: attempts, Outcome: outcome, Instance: l.instance,
		}, idle)
		if l.left.Add(-1) == 0 {
			select {
			case l.drained <- struct{}{}:
			default:
			}
		}
	}
}

// next waits until the earliest request is due, or the loop is closed.
func (l *Loop) next() (a Arrival, start time.Duration, ok bool) {
	l.front.Lock()
	defer l.front.Unlock()
	for {
		plan := l.earliest()
		if plan == nil || len(l.handed) > 0 {
			if plan, ok = <-l.handed; !ok {
				return a, 0, false
			}
			l.plans = append(l.plans, plan)
			continue
		}
		now := l.clock.Now()
		if now >= plan.Due[0] {
			return plan.take(), now, true
		}
		Sleep(min(plan.Due[0]-now, lookAgain))
	}
}

func (l *Loop) earliest() (first *Plan) {
	for _, p := range l.plans {
		if len(p.IDs) > 0 && (first == nil || p.IDs[0] < first.IDs[0]) {
			first = p
		}
	}
	return first
}
