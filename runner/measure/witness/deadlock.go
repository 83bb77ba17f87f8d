package witness

import (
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
	for _, request := range e.requests {
		if victim := c.trace(request).failedWith(history.Deadlocked); victim != nil && victim.End == e.waits[0].At {
			e.proof += fmt.Sprintf(" until %s ended request %d's transaction", c.database, request)
			break
		}
	}
	e.proof += "."
	// A longer cycle is two requests at odds, with others queued between them.
	var members []blocked
	for _, request := range e.requests[:min(len(e.requests), record.MaxLanes)] {
		members = append(members, c.trace(request).blockedAt(e.waits[0].At))
	}
	for i, a := range members {
		e.key = append(e.key, a.wanted)
		for _, b := range members[i+1:] {
			if explained := c.explainDeadlock(e, a, b); explained.cause != "" {
				return explained
			}
		}
	}
	return e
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

// blockedAt takes the statement that waited to be the last long one begun by then: when the
// victim hears of its end, the others may already have moved on. Added latency makes them all long.
func (t trace) blockedAt(moment time.Duration) blocked {
	b := blocked{request: t.request}
	var longest time.Duration
	for i := range t.ops {
		op := &t.ops[i]
		lasted := min(op.End, moment) - op.Start
		if op.Start < moment && op.Item != history.Nobody && (lasted > longest/2 || op.Reason == history.Deadlocked && op.End == moment) {
			b.wanted, longest = op, max(longest, lasted)
		}
	}
	before := t.attemptBefore(b.wanted)
	b.held = before.first(history.OpLock, history.OpLockRead, history.OpWrite, history.OpTake)
	b.order, b.read = before.first(history.OpOrder), before.first(history.OpRead)
	if check := before.first(history.OpCheck); check != nil && check.Value == 0 && strings.Contains(check.Statement, " FOR UPDATE") {
		b.missed = check
	}
	return b
}

func (c *search) explainDeadlock(e evidence, a, b blocked) evidence {
	if a.wanted == nil || b.wanted == nil {
		return e
	}
	bothHeld := a.held != nil && b.held != nil
	// On MySQL, what locks nothing on Postgres may lock too.
	unlocked := c.database == spec.MySQL.Name() && a.held == nil && b.held == nil
	switch {
	case bothHeld && a.held.Item != b.held.Item && a.held.Item == b.wanted.Item && b.held.Item == a.wanted.Item:
		return e.because(fmt.Sprintf("They locked in opposite orders: request %d held item %d and wanted item %d, and request %d the reverse.",
			a.request, a.held.Item, a.wanted.Item, b.request), a.held, a.wanted, b.held, b.wanted)
	case bothHeld && a.held.Item == b.held.Item && a.held.Item == a.wanted.Item && b.held.Item == b.wanted.Item:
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
