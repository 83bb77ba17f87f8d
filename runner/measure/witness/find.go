// Package witness picks the few real requests that prove a finding and says
// what they did. It claims only what a trial's records show.
package witness

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"locklab/runner/audit"
	"locklab/runner/history"
	"locklab/runner/record"
	"locklab/runner/spec"
	"locklab/runner/stats"
	"locklab/runner/words"
)

// Find returns the witnesses of a trial: one for each finding, the gravest
// first, then for a stall, deadlocks and pool timeouts.
func Find(h *history.Trial, checked *audit.Report) []record.Witness {
	stalled := h.Stalled || checked.Verdict == audit.Stalled
	if checked.Verdict == audit.Held && h.Tally.Deadlocks+h.Tally.PoolTimeouts == 0 {
		return nil
	}
	c := newSearch(h, checked)
	prove := map[audit.Finding]func() evidence{
		audit.Oversold: c.oversold, audit.Drift: c.drift, audit.BrokenPromises: c.brokenPromise,
		audit.SilentOrders: c.silentOrder, audit.Duplicates: c.duplicate, audit.Unsold: c.unsold,
		audit.ReleasedTwice: func() evidence { return c.counted(audit.ReleasedTwice, c.endedTwice) },
		audit.NeverReleased: func() evidence { return c.counted(audit.NeverReleased, c.neverReleased) },
		audit.OwnRules:      func() evidence { return evidence{} },
	}
	for _, f := range checked.Findings.Found() {
		e := prove[f]()
		if h.Snapshot.FalseStart != "" { // then the requests may have done nothing wrong
			e = evidence{cause: h.Snapshot.FalseStart}
		}
		c.add(record.Subject(f), c.damage(f), e)
	}
	if stalled {
		c.add(record.Stalled, c.stallDamage(), c.stall())
	}
	if n := h.Tally.Deadlocks; n > 0 {
		c.add(record.Deadlock, c.database+" broke "+words.Plural(n, "deadlock")+".", c.deadlock())
	}
	if n := h.Tally.PoolTimeouts; n > 0 {
		c.add(record.PoolTimeouts, words.Plural(n, "wait")+" for a pool connection timed out.", c.poolTimeout())
	}
	return c.witnesses
}

// search is the search of one trial's records.
type search struct {
	h        *history.Trial
	audit    *audit.Report
	database string  // its name
	traces   []trace // of the requests whose steps were recorded, by request
	sales    []sale  // that those requests committed, by the time of the commit

	holds        []holdOf
	wholeRelease int   // the steps that one takes
	background   trace // of a strategy file; its request is history.Nobody

	witnesses []record.Witness
}

func newSearch(h *history.Trial, checked *audit.Report) *search {
	c := &search{h: h, audit: checked, holds: groupEvents(h), wholeRelease: stepsOfARelease(h), database: cmp.Or(h.Database, spec.Postgres.Name())}
	c.background = trace{history.Nobody, slices.DeleteFunc(slices.Clone(h.Ops), func(op history.Op) bool { return op.Request != history.Nobody })}
	ops := slices.DeleteFunc(slices.Clone(h.Ops), func(op history.Op) bool { return !c.exists(op.Request) })
	slices.SortStableFunc(ops, func(a, b history.Op) int { return cmp.Or(cmp.Compare(a.Request, b.Request), cmp.Compare(a.End, b.End)) })
	for start, end := 0, 0; start < len(ops); start = end {
		for end < len(ops) && ops[end].Request == ops[start].Request {
			end++
		}
		t := trace{ops[start].Request, ops[start:end]}
		c.traces = append(c.traces, t)
		c.sales = append(c.sales, t.sales()...)
	}
	slices.SortStableFunc(c.sales, func(a, b sale) int { return cmp.Compare(a.commit.End, b.commit.End) })
	return c
}

func (c *search) exists(request int32) bool { return request >= 0 && int(request) < len(c.h.Requests) }

// trace returns a request's steps, of which there may be none.
func (c *search) trace(request int32) trace {
	if i, found := slices.BinarySearchFunc(c.traces, request, func(t trace, id int32) int { return cmp.Compare(t.request, id) }); found {
		return c.traces[i]
	}
	return trace{request: request}
}

func (c *search) orders(request int32) int {
	whole, _ := c.audit.Ledger.Orders(int(request))
	return whole
}

// evidence is a witness before it is drawn.
type evidence struct {
	proof, cause string
	requests     []int32
	events       []*history.Event
	background   bool          // its steps are part of the proof
	key          []*history.Op // within the search's traces; nil entries do no harm
	waits        []history.Wait
}

// because adds the mechanism, and the steps that show it.
func (e evidence) because(cause string, key ...*history.Op) evidence {
	e.cause, e.key = cause, append(slices.Clip(e.key), key...)
	return e
}

func (e evidence) with(request int32) evidence {
	e.requests = append(slices.Clip(e.requests), request)
	return e
}

// bestExample tells the story of a request counted in a finding: the first
// whose cause is known, else the first with steps, else the first.
func (c *search) bestExample(f audit.Finding, tell func(trace) evidence) evidence {
	// Telling one may search all the others, so only so many get their turn.
	const mostTried = 100
	var best evidence
	tried := 0
	for _, t := range c.traces {
		if !c.audit.Counts(int(t.request), f) {
			continue
		}
		e := tell(t)
		if e.cause != "" {
			return e
		}
		if tried++; tried == 1 {
			best = e
		} else if tried == mostTried {
			break
		}
	}
	for id := 0; tried == 0 && id < len(c.h.Requests); id++ {
		if c.audit.Counts(id, f) {
			return tell(trace{request: int32(id)})
		}
	}
	return best
}

func (c *search) add(subject record.Subject, finding string, e evidence) {
	w := record.Witness{Subject: subject, Finding: finding}
	if i := slices.IndexFunc(c.witnesses, func(earlier record.Witness) bool { return e.proof != "" && earlier.Proof == e.proof }); i >= 0 {
		w.SameAs = c.witnesses[i].Subject
		c.witnesses = append(c.witnesses, w)
		return
	}
	w.Proof, w.Cause = e.proof, e.cause
	for i, request := range e.requests {
		if c.exists(request) && slices.Index(e.requests, request) == i && len(w.Lanes) < record.MaxLanes {
			r := c.h.Requests[request]
			lane := c.lane(c.trace(request), r, e.key)
			whole, begun := c.audit.Ledger.Orders(int(request))
			lane.Orders, lane.Part = whole, whole == 0 && begun > 0
			lane.State = c.stateOf(request)
			w.Lanes = append(w.Lanes, lane)
		}
	}
	for _, event := range e.events[:min(len(e.events), record.MaxLanes-len(w.Lanes))] {
		w.Lanes = append(w.Lanes, c.eventLane(event))
	}
	if e.background {
		w.Lanes = append(w.Lanes, c.lane(c.background, history.Request{}, e.key))
	}
	for _, wait := range e.waits[:min(len(e.waits), record.MaxWaits)] {
		w.Waits = append(w.Waits, record.Wait{AtMS: stats.MS(wait.At), Request: int(wait.Request), Holder: int(wait.Holder), For: wait.For})
	}
	c.witnesses = append(c.witnesses, w)
}

// fault returns the first firing of a fault, or nil.
func (c *search) fault(kind history.FaultKind) *history.Fault {
	if i := slices.IndexFunc(c.h.Faults, func(f history.Fault) bool { return f.Kind == kind }); i >= 0 {
		return &c.h.Faults[i]
	}
	return nil
}

func at(d time.Duration) string { return "at " + record.Moment(stats.MS(d)) }

func lasted(op *history.Op) string { return words.Duration(op.End - op.Start) }

func pair(a, b int32) string { return fmt.Sprintf("%d and %d", min(a, b), max(a, b)) }
