package witness

import (
	"fmt"
	"slices"

	"locklab/runner/audit"
	"locklab/runner/history"
	"locklab/runner/record"
	"locklab/runner/words"
)

// holdOf is one order's events, in order of their start.
type holdOf struct {
	request int32
	events  []*history.Event
}

func groupEvents(h *history.Trial) (holds []holdOf) {
	index := map[int32]int{}
	for i := range h.Events {
		e := &h.Events[i]
		if _, seen := index[e.Request]; !seen {
			index[e.Request], holds = len(holds), append(holds, holdOf{request: e.Request})
		}
		hold := &holds[index[e.Request]]
		hold.events = append(hold.events, e)
	}
	return holds
}

func (c *search) holdOf(request int32) holdOf {
	if i := slices.IndexFunc(c.holds, func(h holdOf) bool { return h.request == request }); i >= 0 {
		return c.holds[i]
	}
	return holdOf{request: request}
}

// effective lists the events of some kinds that took effect.
func (h holdOf) effective(kinds ...history.EventKind) []*history.Event {
	return slices.DeleteFunc(slices.Clone(h.events), func(e *history.Event) bool {
		return e.Effect != history.TookEffect || !slices.Contains(kinds, e.Kind)
	})
}

func (h holdOf) payments() []*history.Event { return h.effective(history.Pay) }
func (h holdOf) releases() []*history.Event { return h.effective(history.Cancel, history.Expire) }

// shown is evidence that rests on a request and some of its events.
func (h holdOf) shown(proof, cause string, events ...*history.Event) evidence {
	return evidence{proof: proof, cause: cause, requests: []int32{h.request}, events: events}
}

// firstHold tells the story of the first hold that has one, of an item or of any, and prefers one whose steps were recorded.
func (c *search) firstHold(item int, tell func(holdOf) evidence) (best evidence, found bool) {
	for _, h := range c.holds {
		if item != history.Nobody && !slices.Contains(c.h.Basket(int(h.request)), int32(item)) {
			continue
		}
		e := tell(h)
		if e.proof != "" && !slices.ContainsFunc(e.events, func(e *history.Event) bool { return e.Ops == nil }) {
			return e, true
		}
		if !found && e.proof != "" {
			best, found = e, true
		}
	}
	return best, found
}

// endedTwice finds a hold whose units came back once too often: it was released twice, or released and paid.
func (c *search) endedTwice(h holdOf) evidence {
	paid, released := h.payments(), h.releases()
	switch {
	case len(released) > max(1, c.orders(h.request)):
		return h.twice(released[0], released[1])
	case len(released) == 0 || len(paid) == 0:
		return evidence{}
	}
	first, second := released[0], paid[0]
	if !c.audit.Ledger.Has(int(h.request), history.Paid) {
		first, second = second, first
	}
	return h.twice(first, second)
}

// twice tells of two events that both ended one hold.
func (h holdOf) twice(first, second *history.Event) evidence {
	if second.End < first.Start || first.Kind == second.Kind && second.End < first.End {
		first, second = second, first
	}
	again := "its " + second.Kind.Noun()
	if first.Kind == second.Kind {
		again = "a second one"
	}
	proof := fmt.Sprintf("Request %d's %s took effect %s, and so did %s %s.", h.request, first.Kind.Noun(), at(first.End), again, at(second.End))
	cause := "The two were under way at once, and each answered that it had changed the order."
	if second.Start > first.End {
		cause = "The later one began after the hold had ended, and still answered that it had changed the order."
	}
	return h.shown(proof, cause, first, second)
}

// takenTwice finds a hold that was paid twice.
func takenTwice(h holdOf) evidence {
	if paid := h.payments(); len(paid) > 1 {
		return h.twice(paid[0], paid[1])
	}
	return evidence{}
}

// stepsBeforeFault counts what an event's first delivery got done.
func stepsBeforeFault(e *history.Event) int {
	ops := e.Ops
	if i := slices.IndexFunc(ops, func(op history.Op) bool { return op.Kind == history.OpReplyLost || op.Kind == history.OpBackoff }); i >= 0 {
		ops = ops[:i]
	}
	return trace{ops: ops}.count(history.OpSent, history.OpCommit, history.OpGiveBack)
}

// stepsOfARelease is the fewest in which one took effect undisturbed, or 0 if none was recorded.
func stepsOfARelease(h *history.Trial) (fewest int) {
	for i := range h.Events {
		e := &h.Events[i]
		if !e.Releases() || e.Effect != history.TookEffect || (trace{ops: e.Ops}).first(history.OpReplyLost, history.OpBackoff) != nil {
			continue
		}
		if n := stepsBeforeFault(e); n > 0 && (fewest == 0 || n < fewest) {
			fewest = n
		}
	}
	return fewest
}

// brokenOff finds a hold that was released by a delivery which got no further.
func (c *search) brokenOff(h holdOf) evidence {
	if len(h.releases()) > 0 || !c.audit.Ledger.Has(int(h.request), history.Released) {
		return evidence{}
	}
	for _, e := range h.events {
		if e.Releases() && e.Effect == history.MayHaveTaken && (c.wholeRelease == 0 || stepsBeforeFault(e) < c.wholeRelease) {
			how := map[bool]string{false: "lost a reply", true: "was broken off"}[e.Unfinished]
			return h.shown(fmt.Sprintf("Request %d's order is released, by a delivery of its %s that %s.", h.request, e.Kind.Noun(), how), "", e)
		}
	}
	return evidence{}
}

// keptUnits explains a counter that is short by exactly the units of all the events of some kinds.
func (c *search) keptUnits(item int) (evidence, bool) {
	for _, kinds := range [][]history.EventKind{{history.Cancel}, {history.Expire}, {history.Cancel, history.Expire}, {history.Pay}} {
		e, found := c.firstHold(item, func(h holdOf) evidence {
			if events := h.effective(kinds...); len(events) > 0 {
				return h.shown(fmt.Sprintf("Request %d's %s took effect %s.", h.request, events[0].Kind.Noun(), at(events[0].End)), "", events[0])
			}
			return evidence{}
		})
		orders := c.unitsOf(item, func(h holdOf) int { return min(1, len(h.effective(kinds...))) }) / int64(c.h.Sale.Quantity)
		if !found || orders*int64(c.h.Sale.Quantity) != c.audit.Drifts[item] {
			continue
		}
		state, fault := map[history.EventKind]string{history.Pay: "paid", history.Cancel: "cancelled", history.Expire: "expired"}[kinds[0]], "none had come back"
		if len(kinds) > 1 {
			state = "released"
		} else if kinds[0] == history.Pay {
			fault = "each had been taken with the hold, and again with the payment"
		}
		return e.because(fmt.Sprintf("The counter is short by exactly the units of the %s, as if %s.", words.Plural(orders, state+" order"), fault)), true
	}
	return evidence{}, false
}

// unitsOf counts an item's units in the holds, once for each time that count says.
func (c *search) unitsOf(item int, count func(holdOf) int) (units int64) {
	for _, h := range c.holds {
		if slices.Contains(c.h.Basket(int(h.request)), int32(item)) {
			units += int64(count(h) * c.h.Sale.Quantity)
		}
	}
	return units
}

// holdLeak finds what has left an item's counter too low after the purchase. A shop
// may answer yes to a repeated payment and do nothing, so repeats must account for the loss.
func (c *search) holdLeak(item int) (evidence, bool) {
	repeats := c.unitsOf(item, func(h holdOf) int { return max(0, len(h.payments())-1) })
	inDoubt := c.unitsOf(item, func(h holdOf) int { return len(c.brokenOff(h).events) })
	switch {
	case repeats == c.audit.Drifts[item]:
		return c.firstHold(item, takenTwice)
	case inDoubt >= c.audit.Drifts[item]:
		return c.firstHold(item, c.brokenOff)
	default:
		return c.keptUnits(item)
	}
}

// holdGain finds what has left an item's counter too high after the purchase.
func (c *search) holdGain(item int) (evidence, bool) {
	idle := func(h holdOf) []*history.Event {
		return slices.DeleteFunc(slices.Clone(h.events), func(e *history.Event) bool { return !e.Releases() || e.Effect != history.NoEffect })
	}
	if units := c.unitsOf(item, func(h holdOf) int { return len(idle(h)) }); units == 0 || units != -c.audit.Drifts[item] {
		return c.firstHold(item, c.endedTwice)
	}
	return c.firstHold(item, func(h holdOf) evidence {
		events := idle(h)
		if len(events) == 0 {
			return evidence{}
		}
		return h.shown(fmt.Sprintf("Request %d's %s changed nothing %s, by its own answer.", h.request, events[0].Kind.Noun(), at(events[0].End)),
			"The counter is too high by exactly the units of such releases, as if each had restocked all the same.", events[0])
	})
}

// someRelease shows what a release sends, where nothing explains a drift: one that met a purchase of the item, if any did.
func (c *search) someRelease(item int) evidence {
	var purchases []int32
	for _, t := range c.traces {
		if c.bought(t.request, item) {
			purchases = append(purchases, t.request)
		}
	}
	const unknown = "The records do not show where the counter went wrong. "
	var example evidence
	met, found := c.firstHold(item, func(h holdOf) evidence {
		for _, e := range h.releases() {
			if e.Ops == nil {
				continue
			}
			if example.proof == "" {
				example = h.shown(fmt.Sprintf(unknown+"Request %d's %s is one of the releases.", h.request, e.Kind.Noun()), "", e)
			}
			if i := slices.IndexFunc(purchases, func(id int32) bool { return c.h.Requests[id].Start < e.End && e.Start < c.h.Requests[id].End }); i >= 0 {
				proof := fmt.Sprintf(unknown+"Request %d's %s ran beside request %d's purchase.", h.request, e.Kind.Noun(), purchases[i])
				return evidence{proof: proof, requests: purchases[i : i+1], events: []*history.Event{e}}
			}
		}
		return evidence{}
	})
	if found {
		return met
	}
	return example
}

// atThePeak names the last two requests that were answered while too many units were out.
func (c *search) atThePeak(item int) evidence {
	peak := c.audit.Peaks[item]
	var holders []int32
	for id := range c.h.Requests {
		if slices.Contains(c.h.Basket(id), int32(item)) && c.audit.InForce(id, peak.At) {
			holders = append(holders, int32(id))
		}
	}
	if peak.Units <= int64(c.h.Sale.Stock) || len(holders) == 0 {
		return evidence{}
	}
	slices.SortFunc(holders, func(a, b int32) int { return int(c.h.Requests[a].End - c.h.Requests[b].End) })
	last := holders[len(holders)-1]
	return evidence{
		proof:    fmt.Sprintf("Request %d's order was in force together with those of %s.", last, words.Plural(len(holders)-1, "other request")),
		requests: holders[max(0, len(holders)-2):],
	}
}

// counted tells of the first hold that a finding counts.
func (c *search) counted(f audit.Finding, tell func(holdOf) evidence) evidence {
	e, _ := c.firstHold(history.Nobody, func(h holdOf) evidence {
		if !c.audit.Counts(int(h.request), f) {
			return evidence{}
		}
		return tell(h)
	})
	return e
}

func (c *search) neverReleased(h holdOf) evidence {
	for _, e := range slices.Backward(h.events) {
		if e.Releases() && !e.Unfinished {
			return h.shown(fmt.Sprintf("Request %d's %s %s %s, and its order is still held.", h.request, e.Kind.Noun(), record.Answered(e.Effect), at(e.End)), "", e)
		}
	}
	return evidence{}
}

// promiseAfterPurchase is the evidence for a promise that was broken by a hold's events, if it was.
func (c *search) promiseAfterPurchase(h holdOf) evidence {
	if e := c.endedTwice(h); e.proof != "" {
		return e
	}
	if paid := h.payments(); len(paid) > 0 {
		lacks := "the ledger has no paid order for it"
		if c.audit.Ledger.Has(int(h.request), history.Paid) {
			lacks = "only part of its order is paid"
		}
		return h.shown(fmt.Sprintf("Request %d was told paid %s, and %s.", h.request, at(paid[0].End), lacks), "", paid[0])
	}
	if len(h.events) > 0 && h.events[0].Kind == history.Pay && c.orders(h.request) > 0 {
		return h.shown(fmt.Sprintf("Request %d's payment came %s into a hold of %s, and was not taken.",
			h.request, words.Duration(h.events[0].Start-c.h.Requests[h.request].End), words.Duration(c.h.Sale.Hold)), "", h.events[0])
	}
	return evidence{}
}

// cameBack adds the latest release of something that a refused request asked for, if one came before it.
func (c *search) cameBack(e evidence, request int32) evidence {
	var last *history.Event
	for i := range c.h.Events {
		event := &c.h.Events[i]
		if event.Releases() && event.Effect == history.TookEffect && event.End < c.h.Requests[request].Start &&
			slices.ContainsFunc(c.h.Basket(int(event.Request)), func(item int32) bool { return slices.Contains(c.h.Basket(int(request)), item) }) {
			last = event
		}
	}
	if last != nil {
		e.proof += fmt.Sprintf(" Request %d's %s had ended its hold %s.", last.Request, last.Kind.Noun(), at(last.End))
		e.events = append(e.events, last)
	}
	return e
}

func (c *search) eventLane(e *history.Event) record.Lane {
	var key []*history.Op
	for i := range e.Ops {
		if e.Ops[i].Kind == history.OpSent {
			key = append(key, &e.Ops[i])
		}
	}
	lane := c.lane(trace{e.Request, e.Ops}, history.Request{Start: e.Start, End: e.End, Attempts: 1, Instance: e.Instance, Outcome: c.h.Requests[e.Request].Outcome}, key)
	lane.Event, lane.Answer = e.Kind.Noun(), record.Answered(e.Effect)
	return lane
}

// stateOf is where a request's order stands at the end, in a sale with holds.
func (c *search) stateOf(request int32) string {
	for state, word := range []string{history.Paid: "paid", history.Held: "held", history.Released: "released"} {
		if c.h.Sale.Hold > 0 && c.audit.Ledger.Has(int(request), history.State(state)) {
			return word
		}
	}
	return ""
}
