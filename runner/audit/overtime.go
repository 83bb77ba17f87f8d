package audit

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"locklab/runner/history"
)

// With holds, units come back, so the ledger at the end does not tell what was out before. Nobody saw the moment at which
// a server took or returned a unit. So overselling counts only what was certainly out, and a lost sale only what was certainly free.

type span struct{ from, until time.Duration }

// atTheEnd is after every event.
const atTheEnd = never - 1

// inForce lists the times, which do not overlap, during which a request's units were certainly its buyer's.
func (r *Report) inForce(id int) []span {
	request, l := r.h.Requests[id], &r.lives[id]
	if r.Ledger.states[id] == 0 && !r.Deleted(id) {
		return nil
	}
	held := span{request.End + r.h.ClockError, l.releaseFrom}
	if request.Outcome != history.Sold {
		held = span{}
	}
	if !r.Ledger.Has(id, history.Paid) && !r.Ledger.Has(id, history.Held) {
		return []span{held}
	}
	kept := span{atTheEnd, never}
	if l.paid {
		kept.from = l.paidAt + r.h.ClockError
	}
	held.until = min(held.until, kept.from)
	return []span{held, kept}
}

// possiblyOut is the time outside which a request's units were certainly not taken.
func (r *Report) possiblyOut(id int) []span {
	out := span{r.h.Requests[id].Start - r.h.ClockError, never}
	switch free := r.lives[id].free; {
	case r.Ledger.states[id] == 0 && !r.Deleted(id):
		return nil
	case !r.Ledger.Has(id, history.Paid) && !r.Ledger.Has(id, history.Held):
		out.until = min(free, atTheEnd-r.h.ClockError) + r.h.ClockError
	}
	return []span{out}
}

// level is how many of an item's units are out from a time on.
type level struct {
	at    time.Duration
	units int64
}

// levels adds the requests' spans up, for each item.
func (r *Report) levels(spansOf func(id int) []span) [][]level {
	items := make([][]level, r.h.Sale.Items)
	quantity := int64(r.h.Sale.Quantity)
	for id := range r.h.Requests {
		for _, s := range spansOf(id) {
			for _, item := range r.h.Basket(id) {
				if s.from < s.until {
					items[item] = append(items[item], level{s.from, quantity})
				}
				if s.from < s.until && s.until != never {
					items[item] = append(items[item], level{s.until, -quantity})
				}
			}
		}
	}
	for _, levels := range items {
		slices.SortFunc(levels, func(a, b level) int { return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.units, b.units)) })
		for i := 1; i < len(levels); i++ {
			levels[i].units += levels[i-1].units
		}
	}
	return items
}

// Peak is the most of an item's units that were certainly held or paid at one time.
type Peak struct {
	At    time.Duration
	Units int64
}

func (r *Report) findPeaks() {
	r.Peaks = make([]Peak, r.h.Sale.Items)
	for item, levels := range r.levels(r.inForce) {
		for _, l := range levels {
			if l.units > r.Peaks[item].Units {
				r.Peaks[item] = Peak{l.at, l.units}
			}
		}
	}
}

// InForce reports whether a request's units were certainly its buyer's at a time.
func (r *Report) InForce(id int, at time.Duration) bool {
	return slices.ContainsFunc(r.inForce(id), func(s span) bool { return s.from <= at && at < s.until })
}

// laterOut returns a function that says how many of the units that are left at the end may have been out at a time or after it.
func (r *Report) laterOut() func(item int32, since time.Duration) int64 {
	if r.lives == nil {
		return func(int32, time.Duration) int64 { return 0 }
	}
	items := r.levels(r.possiblyOut)
	for _, levels := range items {
		for i := len(levels) - 2; i >= 0; i-- {
			levels[i].units = max(levels[i].units, levels[i+1].units)
		}
	}
	return func(item int32, since time.Duration) int64 {
		levels := items[item]
		if len(levels) == 0 {
			return 0
		}
		next := sort.Search(len(levels), func(i int) bool { return levels[i].at >= since })
		return levels[max(0, next-1)].units - levels[len(levels)-1].units
	}
}
