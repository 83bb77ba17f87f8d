package witness_test

import (
	"cmp"
	"slices"
	"strings"
	"testing"
	"time"

	"locklab/runner/audit"
	"locklab/runner/history"
	"locklab/runner/measure/witness"
)

const (
	pay, cancel, expire = history.Pay, history.Cancel, history.Expire
	took, idle, doubt   = history.TookEffect, history.NoEffect, history.MayHaveTaken
	noRow               = history.State(9)
)

// purchase is a request that takes 1 ms, with the state of its order at the end and what happened to it.
type purchase struct {
	atMS   int
	told   history.Outcome
	state  history.State
	events []history.Event
}

func hold(atMS int, state history.State, events ...history.Event) purchase {
	return purchase{atMS, history.Sold, state, events}
}

func refusal(atMS int) purchase { return purchase{atMS: atMS, told: history.SoldOut, state: noRow} }

// event takes 2 ms.
func event(atMS int, kind history.EventKind, effect history.Effect) history.Event {
	return history.Event{Start: time.Duration(atMS) * time.Millisecond, End: time.Duration(atMS+2) * time.Millisecond, Kind: kind, Effect: effect}
}

// withHolds is a sale of one item whose holds last 100 ms.
func withHolds(stock int, left int64, purchases ...purchase) *history.Trial {
	h := &history.Trial{
		Sale:     history.Sale{Items: 1, Stock: stock, Quantity: 1, Basket: 1, Hold: 100 * time.Millisecond},
		Snapshot: history.Snapshot{Stock: []int64{left}}, Baskets: make([]int32, len(purchases)),
	}
	for i, p := range purchases {
		id, start := int32(i), time.Duration(p.atMS)*time.Millisecond
		h.Requests = append(h.Requests, history.Request{Start: start, End: start + time.Millisecond, Buyer: id, Attempts: 1, Outcome: p.told})
		if p.state != noRow {
			h.Snapshot.Orders = append(h.Snapshot.Orders, history.Order{Request: id, Quantity: 1, State: p.state})
		}
		for _, e := range p.events {
			e.Request = id
			h.Events = append(h.Events, e)
		}
	}
	slices.SortStableFunc(h.Events, func(a, b history.Event) int { return cmp.Compare(a.Start, b.Start) })
	return h
}

func changed(h *history.Trial, change func(*history.Trial)) *history.Trial {
	change(h)
	return h
}

func TestTheRulesOfHolds(t *testing.T) {
	type findings = audit.Findings
	const paid, held, released = history.Paid, history.Held, history.Released
	paidAt := func(ms int) purchase { return hold(ms, paid, event(ms+10, pay, took)) }
	leftAt := func(ms int) purchase { return hold(ms, released, event(ms+101, expire, took)) }
	cancelledAt := func(ms int) purchase { return hold(ms, released, event(ms+10, cancel, took)) }
	noCounter := func(h *history.Trial) { h.Snapshot.Stock = nil }
	oneBuyer := func(h *history.Trial) { h.Sale.OnePerBuyer, h.Requests[1].Buyer = true, 0 }

	for name, c := range map[string]struct {
		h    *history.Trial
		want findings
		says string
	}{
		"paid, cancelled and left":                        {h: withHolds(3, 2, paidAt(0), cancelledAt(1), leftAt(2))},
		"a released unit is sold again":                   {h: withHolds(1, 0, cancelledAt(0), refusal(5), paidAt(20), refusal(30))},
		"sold again while the release is on its way back": {h: withHolds(1, 0, cancelledAt(0), paidAt(10))},
		"repeats that change nothing": {h: withHolds(2, 1,
			hold(0, paid, event(10, pay, took), event(10, pay, idle)), hold(1, released, event(11, cancel, idle), event(11, cancel, took)))},
		"a late payment that loses":         {h: withHolds(1, 1, hold(0, released, event(101, expire, took), event(101, pay, idle)))},
		"a late payment that wins":          {h: withHolds(1, 0, hold(0, paid, event(101, expire, idle), event(101, pay, took)))},
		"a late payment that buys afresh":   {h: withHolds(1, 0, hold(0, paid, event(101, expire, took), event(110, pay, took)), hold(104, released, event(106, cancel, took)))},
		"a payment whose reply was lost":    {h: withHolds(1, 0, hold(0, paid, event(10, pay, doubt), event(101, expire, idle)))},
		"a release that deletes the order":  {h: withHolds(1, 1, hold(0, noRow, event(10, cancel, took)))},
		"a checkout that watches the clock": {h: withHolds(1, 0, hold(0, released, event(150, expire, took)), paidAt(100))},
		"a refund":                          {h: withHolds(1, 1, hold(0, released, event(10, pay, took), event(20, cancel, took)))},

		"oversold only for a while": {withHolds(1, 1, leftAt(0), leftAt(1)), findings{Oversold: 1},
			"2 coupons held or paid at one time, from a stock of 1. That counts each hold for as long as it was promised. Request 1's order was in force together with"},
		"clocks that may differ by more than the overlap": {h: changed(withHolds(1, 0, cancelledAt(0), paidAt(7)), func(h *history.Trial) { h.ClockError = 3 * time.Millisecond })},
		"and that agree": {withHolds(1, 0, cancelledAt(0), paidAt(7)), findings{Oversold: 1}, "2 coupons held or paid"},
		"paid after the expiry": {withHolds(1, 0, hold(0, paid, event(101, expire, took), event(105, pay, took)), paidAt(110)), findings{Oversold: 1, Drift: 1},
			"Request 0's expiry took effect at 103.00 ms, and so did its payment at 107.00 ms. The later one began after the hold had ended"},
		"a paid order expired": {withHolds(1, 1, hold(0, released, event(100, pay, took), event(101, expire, took))), findings{BrokenPromises: 1},
			"1 buyer was told paid and has no paid order. Request 0's payment took effect at 102.00 ms, and so did its expiry"},
		"told paid long after the expiry": {withHolds(1, 1, hold(0, released, event(101, expire, took), event(105, pay, took))), findings{BrokenPromises: 1},
			"expiry took effect at 103.00 ms, and so did its payment at 107.00 ms. The later one began after the hold had ended"},
		"a payment that did nothing, beside a race": {withHolds(2, 1, hold(0, released, event(100, pay, took), event(101, expire, took)), hold(1, held, event(10, pay, took))),
			findings{BrokenPromises: 2}, "Request 1 was told paid at 12.00 ms, and the ledger has no paid order for it."},
		"a lost reply that cannot account for the drift": {
			changed(withHolds(3, 1, hold(0, released, event(10, cancel, doubt)), leftAt(1), leftAt(2)), func(h *history.Trial) { h.Faults = make([]history.Fault, 1) }),
			findings{Drift: 2}, "of the 2 expired orders, as if none had come back"},
		"a lost reply that came after the whole release": {
			changed(withHolds(3, 2, hold(0, released, event(10, cancel, doubt)), leftAt(1), leftAt(2)), func(h *history.Trial) {
				h.Events[0].Ops, h.Events[1].Ops = []history.Op{{Kind: history.OpCommit}, {Kind: history.OpReplyLost}}, []history.Op{{Kind: history.OpCommit}}
			}), findings{Drift: 1}, "do not show where the counter went wrong"},
		"a drift that nothing explains": {
			changed(withHolds(3, 2, leftAt(0), leftAt(1), leftAt(2)), func(h *history.Trial) { h.Events[1].Ops = []history.Op{{Kind: history.OpSent}} }),
			findings{Drift: 1}, "do not show where the counter went wrong. Request 1's expiry is one of the releases."},
		"a hold that was not honoured": {withHolds(1, 1, hold(0, released, event(10, pay, idle), event(101, expire, idle))), findings{BrokenPromises: 1},
			"1 buyer could not pay for a hold that had not run out. Request 0's payment came 9 ms into a hold of 100 ms"},
		"told sold, and no order to pay": {withHolds(1, 1, hold(0, noRow, event(10, pay, idle), event(101, expire, idle))), findings{BrokenPromises: 1}, "told sold and has no order"},
		"paid by nobody":                 {withHolds(1, 0, hold(0, paid, event(101, expire, idle))), findings{SilentOrders: 1}, "1 order is paid, though no payment took effect."},

		"released twice": {withHolds(1, 2, hold(0, released, event(10, cancel, took), event(11, cancel, took))), findings{Drift: 1, ReleasedTwice: 1},
			"cancellation took effect at 12.00 ms, and so did a second one at 13.00 ms. The two were under way at once"},
		"said so, and the counter is right": {h: withHolds(1, 1, hold(0, released, event(10, cancel, took), event(11, cancel, took)))},
		"said so, with no counter":          {h: changed(withHolds(1, 0, hold(0, released, event(10, cancel, took), event(101, expire, took))), noCounter)},
		"restocked by a release that changed nothing": {withHolds(1, 2, hold(0, released, event(10, cancel, took), event(11, cancel, idle))), findings{Drift: 1},
			"cancellation changed nothing at 13.00 ms, by its own answer. The counter is too high by exactly"},
		"a harmless second payment, and expiries that keep their units": {withHolds(3, 0, hold(0, paid, event(10, pay, took), event(10, pay, took)), leftAt(1), leftAt(2)),
			findings{Drift: 2}, "of the 2 expired orders, as if none had come back"},
		"refused before the shop's own sweeper came": {h: withHolds(1, 1, hold(0, released, event(101, expire, idle)), refusal(120))},
		"deducted twice":                                   {withHolds(2, 0, hold(0, paid, event(10, pay, took), event(10, pay, took))), findings{Drift: 1}, "payment took effect at 12.00 ms, and so did a second one"},
		"deducted again at the payment":                    {withHolds(2, 0, paidAt(0)), findings{Drift: 1}, "of the 1 paid order, as if each had been taken with the hold, and again"},
		"cancelled, and the unit kept":                     {withHolds(2, 1, cancelledAt(0), leftAt(1)), findings{Drift: 1}, "of the 1 cancelled order, as if none had come back"},
		"held for ever":                                    {withHolds(1, 0, hold(0, held, event(101, expire, idle))), findings{NeverReleased: 1}, "expiry changed nothing at 103.00 ms, and its order is still held"},
		"told cancelled, and still held":                   {withHolds(1, 0, hold(0, held, event(10, cancel, took))), findings{NeverReleased: 1}, "cancellation took effect"},
		"an unanswered order that landed after its expiry": {h: withHolds(2, 0, purchase{0, history.Unknown, held, []history.Event{event(101, expire, idle)}}, paidAt(1))},

		"refused while the unit was held":         {h: withHolds(1, 1, leftAt(0), refusal(50))},
		"refused while it was on its way back":    {h: withHolds(1, 1, cancelledAt(0), refusal(11))},
		"refused, and a later buyer had the unit": {h: withHolds(1, 1, cancelledAt(0), refusal(20), leftAt(30))},
		"refused from a stale cache": {changed(withHolds(1, 1, cancelledAt(0), refusal(5), refusal(20), refusal(21)), func(h *history.Trial) { h.Requests[2].Remembered = true }),
			findings{Unsold: 1}, "Request 2 was told sold out at 21.00 ms, and what it asked for was never sold. Request 0's cancellation had ended its hold at 12.00 ms. Its instance remembered"},

		"a buyer who comes back after cancelling": {h: changed(withHolds(2, 1, cancelledAt(0), paidAt(20)), oneBuyer)},
		"a buyer with two holds at once":          {changed(withHolds(2, 2, leftAt(0), leftAt(1)), oneBuyer), findings{Duplicates: 1}, "came from the same buyer"},
	} {
		checked := audit.Check(c.h)
		var said []string
		for _, w := range witness.Find(c.h, checked) {
			said = append(said, w.Text())
		}
		if checked.Findings != c.want || !strings.Contains(strings.Join(said, "\n"), c.says) || (c.says == "") != (checked.Verdict == audit.Held) {
			t.Errorf("%s: %s with %+v, want %+v and %q in %q", name, checked.Verdict, checked.Findings, c.want, c.says, said)
		}
	}
}

func TestACutOffBlamesNoHold(t *testing.T) {
	underWay := event(101, expire, doubt)
	underWay.Unfinished = true
	h := withHolds(2, 0, hold(0, history.Released, underWay), hold(50, history.Held))
	h.Stalled = true
	if checked := audit.Check(h); checked.Verdict != audit.Stalled || checked.Findings != (audit.Findings{}) {
		t.Errorf("%s with %+v", checked.Verdict, checked.Findings)
	}
}

func TestRowsThatNameOnlyABuyerGoToTheClicksThatTheyFit(t *testing.T) {
	lost := purchase{0, history.Unknown, noRow, []history.Event{event(101, expire, took)}}
	h := withHolds(2, 1, lost, hold(0, noRow, event(10, pay, took)))
	h.Requests[1].Buyer = 0
	row := func(state history.State) history.Row {
		return history.Row{Request: history.Nobody, Quantity: 1, State: state}
	}
	for _, rows := range [][]history.Row{{row(history.Released), row(history.Paid)}, {row(history.Paid), row(history.Released)}} {
		h.Snapshot.Orders = audit.Attribute(h, rows)
		if checked := audit.Check(h); checked.Verdict != audit.Held {
			t.Errorf("%+v became %+v: %+v", rows, h.Snapshot.Orders, checked.Findings)
		}
	}
}
