package witness

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"locklab/runner/history"
	"locklab/runner/record"
	"locklab/runner/words"
)

func (c *search) stallDamage() string {
	if !c.h.Stalled {
		return "No request got a definite answer."
	}
	unanswered := 0
	for _, r := range c.h.Requests {
		if r.Outcome == history.Unknown || r.Outcome == history.NotSent {
			unanswered++
		}
	}
	if unanswered == 0 && slices.ContainsFunc(c.h.Events, func(e history.Event) bool { return e.Unfinished }) {
		return "The trial was cut off " + at(c.h.Elapsed) + " with every buyer answered, but with payments, cancellations or expiries still under way."
	}
	if unanswered == 0 && c.h.WriteBehind {
		return "The trial was cut off with every buyer answered, but before the ledger had caught up."
	}
	return fmt.Sprintf("The trial was cut off %s, with %s of %s unanswered.",
		at(c.h.Elapsed), words.Count(unanswered), words.Plural(len(c.h.Requests), "request"))
}

func (c *search) stall() evidence {
	waits := slices.DeleteFunc(slices.Clone(c.h.Waits), func(w history.Wait) bool { return w.Deadlock })
	if len(waits) == 0 {
		return evidence{}
	}
	// Those who hold up the most others come first, then those who wait for them.
	blocks := heldUp(waits)
	slices.SortStableFunc(waits, func(a, b history.Wait) int {
		return cmp.Or(blocks[b.Request]-blocks[a.Request], blocks[b.Holder]-blocks[a.Holder])
	})
	e := evidence{proof: "At the cut-off, " + countWaits(waits) + ".", waits: waits}
	for _, wait := range waits[:min(len(waits), record.MaxLanes)] {
		e = e.with(wait.Holder).with(wait.Request)
	}
	if root := waits[0]; blocks[root.Request] > 0 && root.Holder == history.Nobody {
		e.cause = fmt.Sprintf("Request %d held up %s while it waited for %s.", root.Request, words.Plural(blocks[root.Request], "other"), root.For)
	}
	return e
}

// heldUp counts the requests that wait for each, directly or in the queue behind one that does.
func heldUp(waits []history.Wait) map[int32]int {
	holders := map[int32]int32{}
	for _, wait := range waits {
		if wait.Request != history.Nobody && wait.Holder != history.Nobody {
			holders[wait.Request] = wait.Holder
		}
	}
	const longestChain = 100 // also what ends a cycle
	blocks := map[int32]int{}
	for request := range holders {
		holder, waiting := holders[request]
		for step := 0; waiting && holder != request && step < longestChain; step++ {
			blocks[holder]++
			holder, waiting = holders[holder]
		}
	}
	return blocks
}

// countWaits is like "8 requests were waiting for a lock and 1 for its stall to end".
func countWaits(waits []history.Wait) string {
	waiting := map[string]int{}
	for _, wait := range waits {
		waiting[wait.For]++
	}
	var counts []string
	for i, what := range slices.SortedFunc(maps.Keys(waiting), func(a, b string) int { return cmp.Or(waiting[b]-waiting[a], cmp.Compare(a, b)) }) {
		n := waiting[what]
		who := words.Count(n)
		if i == 0 {
			who += words.Agree(n, " request was", " requests were") + " waiting"
		}
		if own, isOwn := strings.CutPrefix(what, "its "); isOwn {
			what = words.Agree(n, "its ", "their ") + own
		}
		counts = append(counts, who+" for "+what)
	}
	return words.List(counts)
}

func (c *search) poolTimeout() evidence {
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
				"while the pool was empty. "+c.database+" sees no deadlock in that, because the wait is in the application.", connect, lock)
		}
		if best.proof == "" {
			best = e
		}
	}
	return best
}

// starvedHolder adds a request that sat on a connection, waiting for the same lock, all through the holder's wait.
func (c *search) starvedHolder(e evidence, lock, timeout *history.Op) evidence {
	for _, t := range c.traces {
		connect := t.first(history.OpConnect)
		wait := t.find(func(op *history.Op) bool {
			return op.Item == lock.Item && (op.Kind == history.OpLock || op.Reason == history.Locked) &&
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
