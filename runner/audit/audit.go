package audit

import (
	"slices"

	"locklab/runner/history"
)

// Report is the audit of one trial.
type Report struct {
	Verdict  Verdict
	Findings Findings
	Ledger   *Ledger

	UnitsSold int64 // by the ledger, over all items; a released order has none
	StockLeft int64 // by the strategy's counter, over all items

	// Drifts holds, per item, the fall in stock less the units in the ledger and
	// those still on their way there. A lost update makes it negative.
	Drifts []int64

	Peaks []Peak // per item, in a sale with holds

	h      *history.Trial
	lives  []life  // per request, in a sale with holds
	marks  []mark  // per request
	onHold []int64 // per item: units taken for orders that the cut-off left unwritten
}

// mark is a set of things known of a request.
type mark uint16

const (
	brokenPromise mark = 1 << iota
	silentOrder
	duplicate
	missedSale
	neverReleased
	releasedTwice

	// On a buyer's first request.
	served  // the buyer has a purchase
	awaited // the cut-off came while one may have been on its way to the ledger
	misled  // the buyer is counted in a broken promise
)

// Check audits a trial.
func Check(h *history.Trial) *Report {
	r := &Report{
		Ledger: NewLedger(h), h: h, lives: livesOf(h),
		Drifts: make([]int64, h.Sale.Items),
		marks:  make([]mark, len(h.Requests)),
		onHold: make([]int64, h.Sale.Items),
	}
	r.Findings.SilentOrders, r.Findings.OwnRules = r.Ledger.strays, int64(len(h.Snapshot.BrokenRules))
	for id := range h.Requests {
		r.matchAnswer(id)
	}
	for id := range h.Requests {
		r.matchDuplicate(id)
	}
	if r.lives != nil {
		r.findPeaks()
	}
	for item := range h.Sale.Items {
		r.matchStock(item)
	}
	for id := range r.lives {
		r.matchHold(id)
	}
	r.fillRefused()
	r.Verdict = r.judge()
	return r
}

// Counts reports whether a request is one of those counted in a finding.
// Oversold and Drift belong to items, not to requests.
func (r *Report) Counts(request int, f Finding) bool {
	switch f {
	case BrokenPromises:
		return r.marks[request]&brokenPromise != 0
	case SilentOrders:
		return r.marks[request]&silentOrder != 0
	case Duplicates:
		return r.marks[request]&duplicate != 0
	case ReleasedTwice:
		return r.marks[request]&releasedTwice != 0
	case NeverReleased:
		return r.marks[request]&neverReleased != 0
	case Unsold:
		return r.marks[request]&missedSale != 0
	default:
		return false
	}
}

func (r *Report) matchAnswer(id int) {
	outcome, buyer := r.h.Requests[id].Outcome, r.h.Requests[id].Buyer
	whole, begun := r.Ledger.Orders(id)
	switch {
	case r.Deleted(id):
		r.marks[buyer] |= served
	case whole == 0 && r.cutOff(r.h.Requests[id]), r.lives != nil && r.lives[id].releaseUnderWay:
		r.marks[buyer] |= awaited
		for _, item := range r.h.Basket(id) {
			r.onHold[item] += int64(r.h.Sale.Quantity)
		}
	case outcome == history.Sold && whole == 0:
		r.breakPromise(id)
	}
	// An unknown request may have one order or none, but not half of one.
	if begun > 0 && outcome != history.Sold && (outcome != history.Unknown || whole == 0) {
		r.marks[id] |= silentOrder
		r.Findings.SilentOrders++
	}

	extra := begun - 1
	if r.h.Sale.OnePerBuyer && r.marks[buyer]&served != 0 && r.together(int(buyer), id) {
		extra = begun
	}
	if extra > 0 {
		r.marks[id] |= duplicate
		r.Findings.Duplicates += int64(extra)
	}
	if begun > 0 {
		r.marks[buyer] |= served
	}
}

// matchDuplicate holds the answer "you already have an order" against all of the buyer's requests.
func (r *Report) matchDuplicate(id int) {
	if request := r.h.Requests[id]; request.Outcome == history.Duplicate && r.marks[request.Buyer]&(served|awaited|misled) == 0 {
		r.breakPromise(id)
	}
}

func (r *Report) breakPromise(id int) {
	r.marks[id] |= brokenPromise
	r.marks[r.h.Requests[id].Buyer] |= misled
	r.Findings.BrokenPromises++
}

// cutOff reports whether a request may still have been on its way to the
// ledger when the trial's timeout ended it.
func (r *Report) cutOff(request history.Request) bool {
	unknown := request.Outcome == history.Unknown
	if r.h.WriteBehind {
		return r.h.Stalled && (unknown || request.Outcome == history.Sold)
	}
	// One that lost its reply earlier was over by then, and what it took is gone for good.
	overBefore := request.Timed() && request.End < r.h.Elapsed
	return r.h.Stalled && unknown && !overBefore
}

func (r *Report) matchStock(item int) {
	stock, ordered := int64(r.h.Sale.Stock), r.Ledger.Units[item]
	left := stock - ordered // without a counter there is nothing to drift
	if r.h.Snapshot.Stock != nil {
		left = r.h.Snapshot.Stock[item]
	}
	r.UnitsSold += ordered
	r.StockLeft += left
	if r.Peaks == nil {
		r.Findings.Oversold += max(0, ordered-stock)
	} else {
		r.Findings.Oversold += max(0, ordered-stock, r.Peaks[item].Units-stock)
	}

	drift := stock - left - ordered
	r.onHold[item] = min(r.onHold[item], max(0, drift))
	r.Drifts[item] = drift - r.onHold[item]
	r.Findings.Drift += max(r.Drifts[item], -r.Drifts[item])
}

// fillRefused hands what is truly left to the refused requests in order of
// arrival. It goes by the ledger, since a counter that has drifted can hide stock.
// A unit that a hold gave back goes only to a request that began once it was free for good.
func (r *Report) fillRefused() {
	sale := r.h.Sale
	quantity := int64(sale.Quantity)
	left := make([]int64, sale.Items)
	for item := range left {
		left[item] = int64(sale.Stock) - r.Ledger.Units[item] - r.onHold[item]
	}
	laterOut := r.laterOut()

	for id, request := range r.h.Requests {
		// A buyer who has an order and is refused on a second click is owed nothing.
		if !request.Outcome.Refused() || sale.OnePerBuyer && r.marks[request.Buyer]&served != 0 {
			continue
		}
		basket := r.h.Basket(id)
		short := func(item int32) bool { return left[item]-laterOut(item, request.Start) < quantity }
		if r.marks[id]&silentOrder != 0 || slices.ContainsFunc(basket, short) {
			continue
		}
		for _, item := range basket {
			left[item] -= quantity
			r.Findings.Unsold += quantity
		}
		r.marks[id] |= missedSale
		r.marks[request.Buyer] |= served
	}
}

func (r *Report) judge() Verdict {
	definite := func(request history.Request) bool {
		return request.Outcome != history.Unknown && request.Outcome != history.NotSent
	}
	return r.Findings.Verdict(r.h.Stalled || !slices.ContainsFunc(r.h.Requests, definite))
}
