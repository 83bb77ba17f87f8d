package audit

import (
	"slices"
	"time"

	"locklab/runner/history"
)

// life is what the events say of one request's hold.
type life struct {
	paid, mayBePaid   bool
	mayBeCancelled    bool
	tookEffect        [history.EventKinds]bool // of the releases
	mayBeReleased     bool
	turnedAway        bool // a payment that came in good time changed nothing
	overdue           bool // an expiry that came after the hold's time was seen through
	releaseUnderWay   bool // when the trial was cut off
	releases          int  // that took effect
	paidAt            time.Duration
	releaseFrom, free time.Duration // a release began no sooner than the one, and was over by the other
}

const never = time.Duration(1<<63 - 1)

// livesOf sums the events up by request. It is nil for a sale without holds.
func livesOf(h *history.Trial) []life {
	if h.Sale.Hold == 0 {
		return nil
	}
	lives := make([]life, len(h.Requests))
	for id, r := range h.Requests {
		// A checkout may watch the time itself, and its clock starts no sooner than the request.
		lives[id] = life{paidAt: never, releaseFrom: r.Start + h.Sale.Hold, free: never}
	}
	for _, e := range h.Events {
		if l := &lives[e.Request]; e.Releases() {
			l.addRelease(e, h)
		}
	}
	for _, e := range h.Events {
		if l := &lives[e.Request]; !e.Releases() {
			l.mayBePaid = l.mayBePaid || e.Possible()
			l.turnedAway = l.turnedAway || e.Effect == history.NoEffect && e.End+h.ClockError < l.releaseFrom
			if e.Effect == history.TookEffect {
				l.paid, l.paidAt = true, min(l.paidAt, e.End)
			}
		}
	}
	return lives
}

func (l *life) addRelease(e history.Event, h *history.Trial) {
	l.releaseFrom = min(l.releaseFrom, e.Start)
	l.mayBeReleased = l.mayBeReleased || e.Possible()
	l.mayBeCancelled = l.mayBeCancelled || e.Possible() && e.Kind == history.Cancel
	l.releaseUnderWay = l.releaseUnderWay || e.Unfinished && h.Stalled
	l.overdue = l.overdue || e.Kind == history.Expire && !e.Unfinished && e.Start+h.ClockError >= h.Requests[e.Request].End+h.Sale.Hold
	switch {
	case e.Effect == history.TookEffect && l.releases > 0:
		l.free = min(l.free, e.End)
	// One that changed nothing leaves the time open: the checkout's own sweeper may come at any time after it.
	case e.Effect == history.TookEffect, l.releases == 0 && e.Possible() && !e.Unfinished && (l.free == never || e.End > l.free):
		l.free = e.End
	}
	if e.Effect == history.TookEffect {
		l.releases++
		l.tookEffect[e.Kind] = true
	}
}

// fit says how well the events agree with a state at the end: 2 if they demand it, 1 if they allow it.
func (l *life) fit(state history.State, sold bool) int {
	switch {
	case state == history.Paid && l.paid:
		return 2
	case state == history.Paid && l.mayBePaid,
		state == history.Held && !l.paid && l.releases == 0 && (!sold || !l.overdue),
		state == history.Released && !l.paid:
		return 1
	default:
		return 0
	}
}

// Deleted reports whether a request's order may have been released by removing its rows.
func (r *Report) Deleted(id int) bool {
	if r.lives == nil || r.Ledger.states[id] != 0 {
		return false
	}
	// A checkout that expires holds by itself tells the sweeper that there was nothing to do.
	return r.lives[id].mayBeReleased || r.lives[id].overdue && r.h.Requests[id].Outcome == history.Sold
}

// Fate goes by the ledger for how a request's hold ended, and by the events for what released it.
func (r *Report) Fate(id int) history.Fate {
	switch {
	case r.lives == nil:
		return history.NoHold
	case r.Ledger.Has(id, history.Paid):
		return history.WasPaid
	case r.Ledger.Has(id, history.Held):
		return history.Kept
	case !r.Ledger.Has(id, history.Released) && !r.Deleted(id):
		return history.NoHold
	case r.lives[id].tookEffect[history.Cancel], r.lives[id].mayBeCancelled && !r.lives[id].tookEffect[history.Expire]:
		return history.WasCancelled
	default:
		return history.Expired
	}
}

// matchHold holds what the events were told against where the order stands.
func (r *Report) matchHold(id int) {
	l, sold := &r.lives[id], r.h.Requests[id].Outcome == history.Sold
	has := func(s history.State) bool { return r.Ledger.Has(id, s) }
	_, orders := r.Ledger.Orders(id)
	onlyPaid := has(history.Paid) && (orders > 1 || !has(history.Held) && !has(history.Released))

	// A paid order that its own buyer cancels is a refund.
	if (l.paid && !onlyPaid && !l.mayBeCancelled || l.turnedAway && !l.mayBePaid) && r.marks[id]&brokenPromise == 0 {
		r.breakPromise(id)
	}
	if has(history.Paid) && !l.mayBePaid && r.marks[id]&silentOrder == 0 {
		r.marks[id] |= silentOrder
		r.Findings.SilentOrders++
	}
	// The order of a request that got no answer may have landed after its expiry was tried.
	if has(history.Held) && (sold && l.overdue || l.releases >= orders) {
		r.marks[id] |= neverReleased
		r.Findings.NeverReleased++
	}
	// Only a counter that has gained shows that the second release did more than say so.
	gained := func(item int32) bool { return r.Drifts[item] < 0 }
	if l.releases > max(1, orders) && slices.ContainsFunc(r.h.Basket(id), gained) {
		r.marks[id] |= releasedTwice
		r.Findings.ReleasedTwice++
	}
}

// together reports whether two requests' orders were certainly both in force at one time.
func (r *Report) together(a, b int) bool {
	if r.lives == nil {
		return true
	}
	for _, x := range r.inForce(a) {
		for _, y := range r.inForce(b) {
			if max(x.from, y.from) < min(x.until, y.until) {
				return true
			}
		}
	}
	return false
}
