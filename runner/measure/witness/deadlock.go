package witness

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"locklab/runner/history"
	"locklab/runner/record"
	"locklab/runner/spec"
	"locklab/runner/words"
)

// cycle returns the edges of one deadlock: the shortest whose requests are all known, else the first.
func (c *search) cycle() []history.Wait {
	cycles := map[time.Duration][]history.Wait{}
	for _, wait := range c.h.Waits {
		if wait.Deadlock {
			cycles[wait.At] = append(cycles[wait.At], wait)
		}
	}
	var best []history.Wait
	for _, moment := range slices.Sorted(maps.Keys(cycles)) {
		if cycle := cycles[moment]; best == nil || c.allKnown(cycle) && (!c.allKnown(best) || len(cycle) < len(best)) {
			best = cycle
		}
	}
	return best
}

func (c *search) allKnown(waits []history.Wait) bool {
	return !slices.ContainsFunc(waits, func(w history.Wait) bool { return !c.exists(w.Request) || !c.exists(w.Holder) })
}

func (c *search) deadlock() evidence {
	e := evidence{waits: c.cycle()}
	if len(e.waits) < 2 || !c.allKnown(e.waits) {
		for _, t := range c.traces {
			if victim := t.failedWith(history.Deadlocked); victim != nil {
				e.proof = fmt.Sprintf("Request %d waited %s and was chosen as a victim (error %s).", t.request, lasted(victim), victim.Note)
				return e.with(t.request).because("", victim)
			}
		}
		return e
	}
	for _, wait := range e.waits {
		e = e.with(wait.Request)
	}
	slices.Sort(e.requests)
	var ids []string
	for _, request := range e.requests {
		ids = append(ids, fmt.Sprint(request))
	}
	e.proof = "Requests " + words.Some(ids, record.MaxLanes) + " waited for each other"
	moment := e.waits[0].At
	since := moment // the start of the victim's wait
	for _, request := range e.requests {
		if victim := c.trace(request).victimAt(moment); victim != nil {
			e.proof += fmt.Sprintf(" until %s ended request %d's transaction", c.database, request)
			since = victim.Start
			break
		}
	}
	e.proof += "."
	// A longer cycle is two requests at odds, with others queued between them.
	var members []blocked
	for _, request := range e.requests[:min(len(e.requests), record.MaxLanes)] {
		members = append(members, c.trace(request).blockedDuring(since, moment)...)
	}
	for i, a := range members {
		if i == 0 || members[i-1].request != a.request {
			e.key = append(e.key, a.wanted)
		}
		for _, b := range members[i+1:] {
			if explained := c.explainDeadlock(e, a, b); a.request != b.request && explained.cause != "" {
				return explained
			}
		}
	}
	return e
}

func (t trace) victimAt(moment time.Duration) *history.Op {
	return t.find(func(op *history.Op) bool { return op.Reason == history.Deadlocked && op.End == moment })
}

// blocked is a request in a deadlock. Steps that it did not take are nil.
type blocked struct {
	request int32
	wanted  *history.Op // the statement that waited
	held    *history.Op // an earlier one that locked an item
	order   *history.Op // an order inserted earlier
	read    *history.Op // a plain read
	missed  *history.Op // a look for a row that was not there
}

// blockedDuring lists the statements that may have waited while the victim did, the longest first. It can be
// more than one: MySQL breaks a deadlock at once, and by the time that the victim hears, the others have moved on.
func (t trace) blockedDuring(since, moment time.Duration) (found []blocked) {
	if victim := t.victimAt(moment); victim != nil {
		return []blocked{t.blockedIn(victim)}
	}
	for i := range t.ops {
		if op := &t.ops[i]; op.Start < moment && op.End > since && op.Item != history.Nobody {
			found = append(found, t.blockedIn(op))
		}
	}
	waited := func(b blocked) time.Duration { return min(b.wanted.End, moment) - b.wanted.Start }
	slices.SortStableFunc(found, func(a, b blocked) int { return cmp.Compare(waited(b), waited(a)) })
	return found
}

func (t trace) blockedIn(wanted *history.Op) blocked {
	b := blocked{request: t.request, wanted: wanted}
	before := t.attemptBefore(b.wanted)
	b.held = before.first(history.OpLock, history.OpLockRead, history.OpWrite, history.OpTake)
	b.order, b.read = before.first(history.OpOrder), before.first(history.OpRead)
	if check := before.first(history.OpCheck); check != nil && check.Value == 0 && strings.Contains(check.Statement, " FOR UPDATE") {
		b.missed = check
	}
	return b
}

// mayShare reports whether a step can have taken a lock that another holds too.
func mayShare(op *history.Op) bool {
	return op.Kind != history.OpWrite && op.Kind != history.OpTake && !strings.Contains(strings.ToUpper(op.Statement), " UPDATE")
}

func (c *search) explainDeadlock(e evidence, a, b blocked) evidence {
	bothHeld := a.held != nil && b.held != nil
	// On MySQL, what locks nothing on Postgres may lock too.
	unlocked := c.database == spec.MySQL.Name() && a.held == nil && b.held == nil
	switch {
	case bothHeld && a.held.Item != b.held.Item && a.held.Item == b.wanted.Item && b.held.Item == a.wanted.Item:
		return e.because(fmt.Sprintf("They locked in opposite orders: request %d held item %d and wanted item %d, and request %d the reverse.",
			a.request, a.held.Item, a.wanted.Item, b.request), a.held, a.wanted, b.held, b.wanted)
	case bothHeld && a.held.Item == b.held.Item && a.held.Item == a.wanted.Item && b.held.Item == b.wanted.Item && mayShare(a.held) && mayShare(b.held):
		return e.because("Both held a shared lock on the same row, and neither could write until the other let go.",
			a.held, a.wanted, b.held, b.wanted)
	case a.held == nil && b.held == nil && a.order != nil && b.order != nil:
		return e.because("Each had inserted its order before it locked the item, and that insert held a lock which the other's statement had to wait for.",
			a.order, a.wanted, b.order, b.wanted)
	case unlocked && a.missed != nil && b.missed != nil:
		return e.because("Each had locked a row that did not exist, which locks the gap where it would go. Both got the same gap, and neither could insert into it.",
			a.missed, a.wanted, b.missed, b.wanted)
	case unlocked && a.order == nil && b.order == nil && a.read != nil && b.read != nil && a.read.Item == b.wanted.Item && b.read.Item == a.wanted.Item:
		return e.because("At SERIALIZABLE a plain read takes a shared lock. Both had read the row, and neither could write until the other let go.",
			a.read, a.wanted, b.read, b.wanted)
	default:
		return e
	}
}
