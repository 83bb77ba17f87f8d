package probe

import (
	"slices"
	"time"

	"locklab/runner/history"
	"locklab/runner/load"
	"locklab/runner/spec"
	"locklab/runner/target"
)

// Handle makes one attempt at a payment, a cancellation or an expiry. It answers [Changed] or [Unchanged].
type Handle func(r *Request, db *Conn, kind history.EventKind) Answer

// The answers to an event. They are those to a purchase under other names, so that an attempt at either takes one path.
const (
	Changed   = Sold
	Unchanged = SoldOut
)

// OnEvent says how the strategy handles what happens to a hold.
func (a *App) OnEvent(handle Handle) { a.handle = handle }

// An event that fails is delivered again, as a payment provider or a sweeper would, whatever the buyers' backoff.
var redelivery = spec.Settings{Backoff: spec.BackoffFullJitter, BackoffBase: 2 * time.Millisecond, BackoffCap: 100 * time.Millisecond, MaxAttempts: 100}

// deliver sends an event until it is answered.
func (r *Request) deliver(n Notice) history.Effect {
	r.locked(func() { r.request = n.Purchase.ID })
	r.takeUp(n.Purchase, r.clock.Now())
	r.Key, r.handling = n.Key, true
	r.act = func(r *Request, db *Conn) Answer { return r.handle(r, db, n.Kind) }
	defer func() { r.act, r.handling = r.buy, false }()

	inDoubt := false
	for failures := range redelivery.MaxAttempts {
		r.waited = 0
		answer, outcome := r.attempt(), history.Failed
		if err := r.Catch(); err == nil && answer < Conflict {
			outcome = finalAnswers[answer]
		} else if err != nil && !slices.ContainsFunc(r.design.RetryOn, target.RefusalOf(err).GoesBy) {
			outcome = r.outcomeOf(err)
		}
		switch outcome = r.answered(outcome); {
		case outcome == history.Sold:
			return history.TookEffect
		case outcome == history.Unknown:
			inDoubt = true
		case (outcome == history.SoldOut || outcome == history.Duplicate) && inDoubt:
			return history.MayHaveTaken
		case outcome == history.SoldOut || outcome == history.Duplicate:
			return history.NoEffect
		}
		if r.aborted.Load() || r.crash != nil {
			break
		}
		r.Note("The " + n.Kind.Noun() + " is delivered again")
		r.pause(backoff(&redelivery, failures, 0, r.Random))
		r.lap(history.PhaseBackoff, did(history.OpBackoff, history.Nobody))
	}
	if inDoubt {
		return history.MayHaveTaken
	}
	return history.Refused
}

// takeUp readies a worker for a purchase, or for an event that follows one.
func (r *Request) takeUp(a load.Arrival, start time.Duration) {
	r.mark, r.waited = start, 0
	r.Key, r.ID, r.Buyer, r.Items = r.keyOf(a.ID), a.ID, a.Buyer, r.Items[:0]
	for _, item := range a.Items {
		r.Items = append(r.Items, Item(item))
	}
	if len(r.Items) > 1 && r.Settings.LockOrder == spec.LockSorted {
		slices.Sort(r.Items)
	}
	if r.onlyItem = r.Items[0]; len(r.Items) > 1 {
		r.onlyItem = history.Nobody
	}
}

func (r *Request) event(n Notice, effect history.Effect, end time.Duration) history.Event {
	return history.Event{Due: n.Due, Start: r.start, End: end, Request: n.Purchase.ID, Kind: n.Kind, Effect: effect, Instance: uint8(r.Instance)}
}

// noteEvent records an event that is over. A last report comes before that and done, or after both.
func (l *log) noteEvent(r *Request, n Notice, effect history.Effect, done func()) {
	end := r.clock.Now()
	l.mu.Lock()
	defer l.mu.Unlock()
	r.locked(func() {
		if len(r.steps) > 0 && (l.eventSteps < earlySteps || r.notable && l.eventSteps < allSteps) {
			l.stepsOfEvents[len(l.report.Events)] = slices.Clone(r.steps)
			l.eventSteps += len(r.steps)
		}
		l.report.Events = append(l.report.Events, r.event(n, effect, end))
		l.report.Tally.Deadlocks += r.cost.Deadlocks
		if said := l.events[n.Kind]; effect == history.TookEffect && !r.partial && len(r.messages) > 0 && (said == nil || len(r.messages) < len(said)) {
			l.events[n.Kind] = slices.Clone(r.messages)
		}
		r.startAfresh()
	})
	done()
}
