package explore

import (
	"cmp"
	"context"
	"slices"

	"locklab/runner/audit"
	"locklab/runner/history"
	"locklab/runner/measure/witness"
	"locklab/runner/probe"
	"locklab/runner/record"
	"locklab/runner/words"
)

// The ways in which a schedule can fail to end.
const (
	allWait   = "Nobody can go on. Each request that is left waits until its time is up."
	neverEnds = "A request never ends: it tries again and again, and nothing that it waits for will change."
)

// outcome is a schedule that has been judged.
type outcome struct {
	*schedule
	history *history.Trial
	checked *audit.Report // nil if it did not end
	crash   error
	verdict audit.Verdict
}

// judge holds the answers against what the servers hold, as after any sale.
func (s *schedule) judge(ctx context.Context) (o outcome, err error) {
	o = outcome{schedule: s, verdict: audit.Stalled}
	actors := s.actors
	if len(actors) == 0 { // the purchase before the schedule has gone wrong
		actors = []*actor{s.holder}
	}
	for _, a := range actors {
		switch o.crash = a.Crash(); {
		case o.crash == nil:
		case s.rehearsing: // no race is needed for it
			return o, o.crash
		default:
			o.verdict = audit.Violated
			return o, nil
		}
	}
	if s.stuck != "" {
		return o, nil
	}
	settings := s.job.Settings
	h := &history.Trial{Sale: history.Sale{
		Items: settings.Items, Stock: s.sale.Stock, Quantity: settings.Quantity, Basket: settings.Basket, OnePerBuyer: settings.OnePerBuyer, Hold: settings.Hold,
	}}
	buyers := s.actors[len(s.sale.Events):]
	if h.Events = s.delivered(); s.holder != nil {
		buyers = slices.Concat([]*actor{s.holder}, buyers)
	}
	for i, arrival := range arrivals(s.sale, settings) {
		a := buyers[i]
		h.Requests = append(h.Requests, history.Request{Buyer: arrival.Buyer, Start: a.began, End: a.ended, Attempts: 1, Outcome: a.outcome})
		h.Baskets = append(h.Baskets, arrival.Items...)
	}
	if s.sale.Resent {
		first, resend := &h.Requests[0], s.actors[1]
		first.Start, first.End, first.Outcome = min(first.Start, resend.began), max(first.End, resend.ended), resend.outcome
	}
	if err := s.readBack(ctx, h); err != nil {
		return o, err
	}
	o.history, o.checked = h, audit.Check(h)
	// A buyer who is turned away by the fault itself is owed nothing.
	if v := s.victim; v != nil && v.request != history.Nobody && v.outcome != history.SoldOut && o.checked.Counts(v.request, audit.Unsold) {
		h.Requests[v.request].Outcome = history.Unknown
		o.checked = audit.Check(h)
	}
	if o.cameTooEarly() {
		o.checked.Findings.Unsold = 0
	}
	// A resend may well be told that its order is still under way, and it is the sale's only request.
	o.verdict = o.checked.Findings.Verdict(o.checked.Verdict == audit.Stalled && !s.sale.Resent)
	if o.verdict == audit.Held && o.deadlocked() {
		o.verdict = audit.Deadlocked
	}
	return o, nil
}

// cameTooEarly reports whether those who were refused came before the background job had supplied the stock, and are owed nothing.
func (o outcome) cameTooEarly() bool {
	if o.supply != suppliesOnce || o.struck { // a fault may have put that round off
		return o.supply != suppliesNothing
	}
	for id, r := range o.history.Requests {
		if o.checked.Counts(id, audit.Unsold) && o.supplied > 0 && r.Start > o.supplied {
			return false
		}
	}
	return true
}

func (s *schedule) deadlocked() bool {
	return slices.ContainsFunc(s.actors, func(a *actor) bool { return a.Deadlocks() > 0 })
}

func (o outcome) broke() bool { return o.verdict != audit.Held }

// gravest is the rank of its gravest finding, from 0.
func (o outcome) gravest() int {
	if o.checked == nil {
		return len(audit.AllFindings)
	}
	return slices.IndexFunc(audit.AllFindings, func(f audit.Finding) bool { return o.checked.Findings.Of(f) > 0 })
}

// before says which of two broken schedules to show: the graver, then the shorter, then the one that is easier to follow.
func (o outcome) before(other outcome) bool {
	if o.verdict != other.verdict {
		return o.verdict.WorseThan(other.verdict)
	}
	return cmp.Or(cmp.Compare(o.gravest(), other.gravest()), cmp.Compare(len(o.events), len(other.events)), cmp.Compare(o.preemptions, other.preemptions), slices.Compare(o.way, other.way)) < 0
}

// show makes the schedule a search's counterexample.
func (o outcome) show(search *record.Search) {
	search.Verdict, search.Harm, search.Damage, search.Counterexample = o.verdict, record.Hang, o.stuck, shortened(o.events)
	if o.crash != nil {
		search.Harm, search.Damage = record.Mistake, "Its code fails: "+probe.Shown(o.crash.Error())
	}
	if o.checked == nil {
		return
	}
	if search.Findings = o.checked.Findings; o.deadlocked() {
		search.Harm, search.Damage = record.Deadlocks, "The requests deadlock, and the database has to end one of them."
	}
	switch found := witness.Find(o.history, o.checked); {
	case len(found) == 0:
	case found[0].Subject == record.Stalled:
		search.Harm, search.Damage = record.NoAnswer, words.Sentences(search.Damage, "No request gets a definite answer.")
	default:
		search.Harm, search.Damage = audit.Finding(found[0].Subject), words.Sentences(search.Damage, found[0].Finding)
	}
	if search.Harm == audit.Drift && slices.Max(o.checked.Drifts) <= 0 {
		search.Harm = record.Miscount
	}
}
