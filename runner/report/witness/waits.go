package witness

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"locklab/runner/history"
	"locklab/runner/report/words"
)

// cycle returns the edges of one deadlock: the first whose requests are all known, else the first.
func (c *inquiry) cycle() []history.Wait {
	cycles := map[time.Duration][]history.Wait{}
	for _, wait := range c.h.Waits {
		if wait.Deadlock {
			cycles[wait.At] = append(cycles[wait.At], wait)
		}
	}
	var best []history.Wait
	for _, moment := range slices.Sorted(maps.Keys(cycles)) {
		if c.allKnown(cycles[moment]) {
			return cycles[moment]
		}
		if best == nil {
			best = cycles[moment]
		}
	}
	return best
}

func (c *inquiry) allKnown(waits []history.Wait) bool {
	return !slices.ContainsFunc(waits, func(w history.Wait) bool { return !c.exists(w.Request) || !c.exists(w.Holder) })
}

func (c *inquiry) deadlock() evidence {
	e := evidence{waits: c.cycle()}
	if len(e.waits) < 2 || !c.allKnown(e.waits) {
		for _, t := range c.traces {
			if victim := t.failedWith(deadlockDetected); victim != nil {
				e.proof = fmt.Sprintf("Request %d waited %s and was chosen as a victim (error 40P01).", t.request, lasted(victim))
				return e.with(t.request).because("", victim)
			}
		}
		return e
	}
	var ids []string
	for _, wait := range e.waits {
		e = e.with(wait.Request)
		ids = append(ids, fmt.Sprint(wait.Request))
	}
	e.proof = "Requests " + words.Some(ids, MaxLanes) + " waited for each other"
	for _, request := range e.requests {
		if victim := c.trace(request).failedWith(deadlockDetected); victim != nil && victim.End == e.waits[0].At {
			e.proof += fmt.Sprintf(" until Postgres ended request %d's transaction", request)
			break
		}
	}
	e.proof += "."
	if len(e.requests) > 2 {
		return e
	}
	return explainDeadlock(e, c.trace(e.requests[0]).blockedAt(e.waits[0].At), c.trace(e.requests[1]).blockedAt(e.waits[0].At))
}

// blocked is a request in a deadlock. Steps that it did not take are nil.
type blocked struct {
	request int32
	wanted  *history.Op // the statement that waited
	held    *history.Op // an earlier one that locked an item
	order   *history.Op // an order inserted earlier
}

// blockedAt takes the statement that waited to be the longest begun by then:
// when the victim hears of its end, the others may already have moved on.
func (t trace) blockedAt(moment time.Duration) blocked {
	b := blocked{request: t.request}
	for i := range t.ops {
		op := &t.ops[i]
		if op.Start < moment && op.Item != history.Nobody && (b.wanted == nil || min(op.End, moment)-op.Start > b.wanted.End-b.wanted.Start) {
			b.wanted = op
		}
	}
	before := t.attemptBefore(b.wanted)
	b.held = before.first(history.OpLock, history.OpLockRead, history.OpWrite, history.OpTake)
	b.order = before.first(history.OpOrder)
	return b
}

func explainDeadlock(e evidence, a, b blocked) evidence {
	if a.wanted == nil || b.wanted == nil {
		return e
	}
	bothHeld := a.held != nil && b.held != nil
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
	default:
		return e.because("", a.wanted, b.wanted)
	}
}

func (c *inquiry) stallDamage() string {
	if !c.h.Stalled {
		return "No request got a definite answer."
	}
	unanswered := 0
	for _, r := range c.h.Requests {
		if r.Outcome == history.Unknown || r.Outcome == history.NotSent {
			unanswered++
		}
	}
	text := "The trial was cut off " + at(c.h.Elapsed)
	if unanswered == 0 && c.h.WriteBehind {
		return "The trial was cut off with every buyer answered, but before the ledger had caught up."
	}
	return fmt.Sprintf("%s, with %s of %s unanswered.", text, words.Count(unanswered), words.Plural(len(c.h.Requests), "request"))
}

func (c *inquiry) stall() evidence {
	waits := slices.DeleteFunc(slices.Clone(c.h.Waits), func(w history.Wait) bool { return w.Deadlock })
	if len(waits) == 0 {
		return evidence{}
	}
	waiting, blocks := map[string]int{}, map[int32]int{}
	for _, wait := range waits {
		waiting[wait.For]++
		if c.exists(wait.Holder) {
			blocks[wait.Holder]++
		}
	}
	var counts []string
	for _, what := range slices.SortedFunc(maps.Keys(waiting), func(a, b string) int { return cmp.Or(waiting[b]-waiting[a], cmp.Compare(a, b)) }) {
		counts = append(counts, words.Count(waiting[what])+" for "+what)
	}
	// Those who hold others up come first, then those whose holder is known.
	slices.SortStableFunc(waits, func(a, b history.Wait) int {
		return cmp.Or(blocks[b.Request]-blocks[a.Request], blocks[b.Holder]-blocks[a.Holder])
	})
	e := evidence{proof: "At the cut-off, requests were waiting: " + words.List(counts) + ".", waits: waits}
	for _, wait := range waits[:min(len(waits), MaxLanes)] {
		e = e.with(wait.Holder).with(wait.Request)
	}
	if root := waits[0]; blocks[root.Request] > 0 && !c.exists(root.Holder) {
		e.cause = fmt.Sprintf("Request %d held up %s while it waited for %s.", root.Request, words.Plural(blocks[root.Request], "other"), root.For)
	}
	return e
}

func (c *inquiry) poolTimeout() evidence {
	var best evidence
	for _, t := range c.traces {
		timeout := t.find(func(op *history.Op) bool { return op.Kind == history.OpTimeout && strings.Contains(op.Note, "pool") })
		if timeout == nil {
			continue
		}
		e := evidence{
			proof:    fmt.Sprintf("Request %d waited %s for a connection and got none.", t.request, lasted(timeout)),
			requests: []int32{t.request}, key: []*history.Op{timeout},
		}
		before := t.attemptBefore(timeout)
		if connect, lock := before.first(history.OpConnect), before.first(history.OpLock); connect != nil && lock != nil {
			return c.starvedHolder(e, lock, timeout).because("It held the lock on one connection and needed a second for its work, "+
				"while the pool was empty. Postgres sees no deadlock in that, because the wait is in the application.", connect, lock)
		}
		if best.proof == "" {
			best = e
		}
	}
	return best
}

// starvedHolder adds a request that sat on a connection, waiting for the same lock, all through the holder's wait.
func (c *inquiry) starvedHolder(e evidence, lock, timeout *history.Op) evidence {
	for _, t := range c.traces {
		connect := t.first(history.OpConnect)
		wait := t.find(func(op *history.Op) bool {
			return op.Item == lock.Item && (op.Kind == history.OpLock || op.Note == lockNotAvailable) &&
				op.Start < timeout.End && op.End-timeout.Start > (timeout.End-timeout.Start)/2
		})
		if connect != nil && wait != nil && t.request != lock.Request {
			e.waits = []history.Wait{
				{At: timeout.End, Request: lock.Request, Holder: history.Nobody, For: timeout.Note},
				{At: timeout.End, Request: t.request, Holder: lock.Request, For: "the lock"},
			}
			return e.with(t.request).because("", connect, wait)
		}
	}
	return e
}
