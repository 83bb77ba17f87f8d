package probe

import (
	"container/heap"
	"math"
	"slices"
	"sync"
	"time"

	"locklab/runner/history"
	"locklab/runner/load"
	"locklab/runner/spec"
)

// Notice is an event that has yet to be delivered.
type Notice struct {
	Purchase load.Arrival
	Key      int64 // of its order
	Kind     history.EventKind
	Due      time.Duration
}

// notice is one that is on an instance's agenda.
type notice struct {
	Notice
	ended *bool // the hold has been paid or cancelled, so no sweeper would find it
}

// agenda is what is still to happen to an instance's holds. It stands for the buyers
// and their payment provider, and for the sweeper's list of holds and their deadlines.
type agenda struct {
	mu       sync.Mutex
	waiting  notices
	underWay map[*Request]notice
	wake     chan struct{} // after a change to either
}

// notices is a heap, the earliest first.
type notices []notice

func (n notices) Len() int           { return len(n) }
func (n notices) Less(i, j int) bool { return n[i].Due < n[j].Due }
func (n notices) Swap(i, j int)      { n[i], n[j] = n[j], n[i] }
func (n *notices) Push(x any)        { *n = append(*n, x.(notice)) }

func (n *notices) Pop() any {
	last := (*n)[len(*n)-1]
	*n = (*n)[:len(*n)-1]
	return last
}

// evenly gives each request a number from 0 to 1. Any run of requests covers that range
// evenly, so even a few holds have the shares that were asked for, which dice would not give.
func evenly(id int32, seed int, irrational float64) float64 {
	_, fraction := math.Modf(float64(int(id)+seed%1_000_003) * irrational)
	return fraction
}

// lateBy is the most by which a late payment misses the moment of expiry, on either side.
const lateBy = time.Millisecond

// noticesFor lists what follows a purchase that was answered at a time. A buyer who got
// no answer knows of no hold, and leaves. So does one whose earlier send had another key.
func noticesFor(s *spec.Settings, a load.Arrival, firstKey, key int64, sold bool, at time.Duration) (all []Notice) {
	a.Items = slices.Clone(a.Items)
	add := func(kind history.EventKind, key int64, after time.Duration) {
		n := Notice{a, key, kind, at + after}
		if all = append(all, n); evenly(a.ID, s.Seed, math.Sqrt2) < s.RepeatShare {
			all = append(all, n)
		}
	}
	when := evenly(a.ID, s.Seed, math.SqrtE)
	inGoodTime := time.Duration((0.1 + when/2) * float64(s.Hold))
	switch fate := evenly(a.ID, s.Seed, math.Phi); {
	case !sold:
	case fate < s.PayShare:
		add(history.Pay, key, inGoodTime)
	case fate < s.PayShare+s.LatePayShare:
		add(history.Pay, key, s.Hold+time.Duration((2*when-1)*float64(min(lateBy, s.Hold/10))))
	case fate < s.PayShare+s.LatePayShare+s.CancelShare:
		add(history.Cancel, key, inGoodTime)
	}
	for ; firstKey <= key; firstKey++ {
		add(history.Expire, firstKey, s.Hold)
	}
	return all
}

// add takes notices, of which those for one order stand together.
func (g *agenda) add(all []Notice) {
	g.change(func() {
		ended := map[int64]*bool{}
		for _, n := range all {
			if ended[n.Key] == nil {
				ended[n.Key] = new(bool)
			}
			heap.Push(&g.waiting, notice{n, ended[n.Key]})
		}
	})
}

func (g *agenda) change(change func()) {
	g.mu.Lock()
	change()
	g.mu.Unlock()
	select {
	case g.wake <- struct{}{}:
	default:
	}
}

// first returns the earliest notice that still has to be delivered. The caller holds mu.
func (g *agenda) first() (_ notice, found bool) {
	for len(g.waiting) > 0 && g.waiting[0].needless() {
		heap.Pop(&g.waiting)
	}
	if len(g.waiting) == 0 {
		return notice{}, false
	}
	return g.waiting[0], true
}

func (n notice) needless() bool { return n.Kind == history.Expire && *n.ended }

func (g *agenda) empty() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	_, found := g.first()
	return !found && len(g.underWay) == 0
}

// An instance delivers as many events at once as it has workers, within these bounds.
// The fewest lets a payment and an expiry, each sent twice, all meet.
const fewestHandlers, mostHandlers = 4, 64

// followHolds delivers each notice when it is due, until the trial is over.
func (a *App) followHolds(workers int) {
	g, free := &a.agenda, make(chan *Request, min(max(workers, fewestHandlers), mostHandlers))
	for i := range cap(free) {
		free <- a.newRequest(workers + i)
	}
	for r := range free {
		n, open := a.nextNotice(r)
		if !open {
			return
		}
		go func() {
			effect := r.deliver(n.Notice)
			a.log.noteEvent(r, n.Notice, effect, func() {
				g.change(func() {
					*n.ended = *n.ended || effect == history.TookEffect && n.Kind != history.Expire
					delete(g.underWay, r)
				})
			})
			free <- r
		}()
	}
}

// nextNotice waits until one is due, and gives it to r.
func (a *App) nextNotice(r *Request) (_ notice, open bool) {
	const closeBy = 2 * time.Millisecond // from here on, Go's timers are too coarse
	for g := &a.agenda; !a.halted.Load() && a.ctx.Err() == nil; {
		g.mu.Lock()
		n, found := g.first()
		now := a.clock.Now()
		if found && n.Due <= now && !a.halted.Load() {
			heap.Pop(&g.waiting)
			g.underWay[r] = n
			r.locked(func() { r.start = now })
			g.mu.Unlock()
			return n, true
		}
		g.mu.Unlock()
		var nearly <-chan time.Time
		if found && n.Due-now <= closeBy {
			load.Sleep(n.Due - now)
			continue
		} else if found {
			nearly = time.After(n.Due - now - closeBy)
		}
		select {
		case <-nearly:
		case <-g.wake:
		case <-a.ctx.Done():
		}
	}
	return notice{}, false
}

// Adopt takes on what was still to happen to the holds of an instance that has died.
func (s *Sale) Adopt(all []Notice) { s.app.agenda.add(all) }

// leaveHolds adds to the last report what was under way, and what is still owed. The caller holds the log's lock.
func (s *Sale) leaveHolds(report *Report) {
	a, g := s.app, &s.app.agenda
	now := a.clock.Now()
	g.mu.Lock()
	defer g.mu.Unlock()
	for r, n := range g.underWay {
		r.locked(func() {
			e := r.event(n.Notice, history.MayHaveTaken, now)
			e.Unfinished, e.Ops = true, withStatements(r.steps)
			report.Events = append(report.Events, e)
		})
		report.Owed = append(report.Owed, n.Notice)
	}
	for _, n := range g.waiting {
		if !n.needless() {
			report.Owed = append(report.Owed, n.Notice)
		}
	}
	for _, r := range s.requests {
		r.locked(func() {
			if r.busy && a.Settings.Hold > 0 {
				lastKey := r.keyOf(r.request)
				if !a.Settings.RequestKey {
					lastKey += int64(r.cost.Retries[history.CauseResend])
				}
				report.Owed = append(report.Owed, noticesFor(&a.Settings, r.arrival, r.keyOf(r.request), lastKey, false, now)...)
			}
		})
	}
}
