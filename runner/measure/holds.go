package measure

import (
	"cmp"
	"slices"
	"time"

	"locklab/runner/audit"
	"locklab/runner/history"
	"locklab/runner/record"
)

// firstSales counts the sales of the stock that the sale opened with, and says when the last was made.
// The time of a resale is set by the hold's length, so it would only add noise to a strategy's speed.
func firstSales(h *history.Trial) (sales int, last time.Duration) {
	var sold []int
	for id, r := range h.Requests {
		if r.Outcome == history.Sold {
			sold = append(sold, id)
		}
	}
	slices.SortFunc(sold, func(a, b int) int { return cmp.Compare(h.Requests[a].End, h.Requests[b].End) })
	taken := make([]int, h.Sale.Items)
	for _, id := range sold {
		if slices.ContainsFunc(h.Basket(id), func(item int32) bool { return taken[item]+h.Sale.Quantity > h.Sale.Stock }) {
			continue
		}
		for _, item := range h.Basket(id) {
			taken[item] += h.Sale.Quantity
		}
		sales, last = sales+1, h.Requests[id].End
	}
	return sales, last
}

// answers is, for each kind of event of one hold, when the one that did or may have taken effect was answered.
type answers struct {
	at         [history.EventKinds]time.Duration
	took       [history.EventKinds]bool
	turnedAway bool // a payment changed nothing
	queued     bool // that one was made in good time, and was still waiting when the hold ran out
}

// followHolds counts how the holds ended, and goes by the events for when.
func (t *Trial) followHolds(h *history.Trial, checked *audit.Report) {
	told, span := map[int32]answers{}, time.Duration(0)
	for _, e := range h.Events {
		a := told[e.Request]
		if e.Possible() && !a.took[e.Kind] {
			a.at[e.Kind], a.took[e.Kind] = e.End, e.Effect == history.TookEffect
		}
		if sold := h.Requests[e.Request]; e.Kind == history.Pay && e.Effect == history.NoEffect {
			a.turnedAway, a.queued = true, e.Due < sold.End+h.Sale.Hold*3/4 && e.End > sold.Start+h.Sale.Hold
		}
		told[e.Request], span = a, max(span, e.End)
	}
	span = max(span, h.Elapsed)
	held, paid, units := newLevel(0, span), newLevel(0, span), int64(h.Sale.Quantity*h.Sale.Basket)
	for id, r := range h.Requests {
		a, from := told[int32(id)], max(r.End, r.Due)
		var until time.Duration
		switch checked.Fate(id) {
		case history.WasPaid:
			t.Holds.Paid++
			until = a.at[history.Pay]
			paid.change(max(from, until), units)
		case history.Kept:
			t.Holds.Kept++
			held.change(from, units)
			continue
		case history.NoHold:
			continue
		case history.WasCancelled:
			t.Holds.Cancelled++
			until = a.at[history.Cancel]
		case history.Expired:
			if t.Holds.Expired++; a.queued {
				t.Holds.Queued++
			} else if a.turnedAway {
				t.Holds.TooLate++
			}
			until = cmp.Or(a.at[history.Expire], from+h.Sale.Hold)
		}
		held.change(from, units)
		held.change(max(from, until), -units)
	}
	d := &t.detail
	d.Held, d.Paid, d.Stock = held.series(), paid.series(), held.series()
	for i, n := range d.Paid.Values {
		if t.Findings.Oversold == 0 { // a unit can be sold again before the event that freed it is answered
			d.Held.Values[i] = max(0, min(d.Held.Values[i], t.Stock-n))
		}
		d.Stock.Values[i] = t.Stock - n - d.Held.Values[i]
	}
}

// measureEvents counts as failed one that never got through, and a cancellation that was ignored while its hold ran.
func measureEvents(h *history.Trial) record.Queries {
	ended := map[int32]bool{}
	for _, e := range h.Events {
		ended[e.Request] = ended[e.Request] || e.Kind == history.Cancel && e.Possible()
	}
	var m queryMeter
	for _, e := range h.Events {
		ignored := e.Kind == history.Cancel && !ended[e.Request] && e.End+h.ClockError < h.Requests[e.Request].Start+h.Sale.Hold
		if e.Unfinished {
			m.Lost++
		} else {
			m.note(history.Bystander{Due: e.Due, Start: e.Start, End: e.End, Failed: e.Effect == history.Refused || ignored})
		}
	}
	return m.figures()
}
