package witness

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"sort"

	"locklab/runner/history"
	"locklab/runner/words"
)

// buyersOf yields the timed requests that have an order for an item.
func (c *search) buyersOf(item int) iter.Seq2[int32, *history.Request] {
	return func(yield func(int32, *history.Request) bool) {
		for id := range c.h.Requests {
			if c.bought(int32(id), item) && !yield(int32(id), &c.h.Requests[id]) {
				return
			}
		}
	}
}

func (c *search) bought(request int32, item int) bool {
	return c.h.Requests[request].Timed() && slices.Contains(c.h.Basket(int(request)), int32(item)) && c.orders(request) > 0
}

// issuedBefore counts the units that went to other requests answered by the time of this one, and names the last of them.
func (c *search) issuedBefore(request int32, item int) (units int64, last int32) {
	last = history.Nobody
	end := c.h.Requests[request].End
	for id, r := range c.buyersOf(item) {
		if id != request && r.End <= end {
			units += int64(c.orders(id) * c.h.Sale.Quantity)
			if last == history.Nobody || r.End > c.h.Requests[last].End {
				last = id
			}
		}
	}
	return units, last
}

// pastTheStock finds a request that got an order when too little was left: the
// first such among those with steps, else the last of all.
func (c *search) pastTheStock(item int) (request int32, found bool) {
	tooLate := func(id int32) bool {
		units, _ := c.issuedBefore(id, item)
		return units+int64(c.h.Sale.Quantity) > int64(c.h.Sale.Stock)
	}
	var traced []int32
	for _, t := range c.traces {
		if c.bought(t.request, item) {
			traced = append(traced, t.request)
		}
	}
	slices.SortFunc(traced, func(a, b int32) int { return cmp.Compare(c.h.Requests[a].End, c.h.Requests[b].End) })
	if i := sort.Search(len(traced), func(i int) bool { return tooLate(traced[i]) }); i < len(traced) {
		return traced[i], true
	}
	for id, r := range c.buyersOf(item) {
		if !found || r.End >= c.h.Requests[request].End {
			request, found = id, true
		}
	}
	return request, found && tooLate(request)
}

func (c *search) oversold() evidence {
	item := c.worstItem(c.oversoldBy)
	if e, found := c.holdGain(item); found {
		return e
	}
	if e, found := c.staleSave(); found {
		return e
	}
	if e, found := c.lostUpdate(); found {
		return e
	}
	if c.h.Sale.Hold > 0 {
		return c.orRedisLoss(c.atThePeak(item))
	}
	request, found := c.pastTheStock(item)
	if !found {
		return c.orRedisLoss(evidence{})
	}
	units, last := c.issuedBefore(request, item)
	stock := int64(c.h.Sale.Stock)
	gone := coupons(units) + " had already been issued"
	if units == stock {
		gone = "the whole stock of " + words.Count(stock) + " had already gone to others"
	} else if units < stock {
		gone = fmt.Sprintf("it asked for %d and only %s remained", c.h.Sale.Quantity, words.Count(stock-units))
	}
	e := evidence{
		proof:    fmt.Sprintf("Request %d got an order%s when %s.", request, c.ofItem(int32(item)), gone),
		requests: []int32{last, request},
	}
	for _, s := range c.trace(request).sales() {
		if int(s.item) == item && s.check != nil && s.check.Value >= int64(c.h.Sale.Quantity) {
			cause := fmt.Sprintf("It checked the stock before it had the lock and saw %s; when it got the lock %s later, that was out of date.",
				words.Count(s.check.Value), words.Duration(s.lock.End-s.check.End))
			return e.because(words.Sentences(cause, c.holdersApart(s.item)), s.check, s.lock, s.write)
		}
	}
	return c.orRedisLoss(e)
}

// holdersApart says so if each recorded holder of an item's lock got it only once the one before was committing.
func (c *search) holdersApart(item int32) string {
	holders := slices.DeleteFunc(slices.Clone(c.sales), func(s sale) bool { return s.item != item || s.lock == nil })
	slices.SortFunc(holders, func(a, b sale) int { return cmp.Compare(a.lock.End, b.lock.End) })
	for i := 1; i < len(holders); i++ {
		if holders[i].lock.End < holders[i-1].commit.Start {
			return ""
		}
	}
	return "The lock itself worked: no two recorded holders overlap."
}

// orRedisLoss points to the moment at which Redis fell back, if it did.
func (c *search) orRedisLoss(e evidence) evidence {
	loss := c.fault(history.FaultRedisLoss)
	if loss == nil {
		return e
	}
	told := 0
	for _, r := range c.h.Requests {
		if r.Outcome == history.Sold && r.End <= loss.At {
			told++
		}
	}
	cause := "Redis fell back to an earlier state " + at(loss.At)
	if told > 0 {
		cause += ", when " + words.Plural(told, "buyer") + " had already been told sold"
	}
	return e.with(loss.Request).because(cause+".", c.trace(loss.Request).first(history.OpRedisLoss))
}

func (c *search) drift() evidence {
	item := c.worstItem(c.driftedBy)
	if c.audit.Drifts[item] > 0 {
		return c.leak(item)
	}
	if e, found := c.holdGain(item); found {
		return e
	}
	if e, found := c.staleSave(); found {
		return e
	}
	if e, found := c.lostUpdate(); found {
		return e
	}
	if c.fault(history.FaultRedisLoss) != nil {
		return c.orRedisLoss(c.soldBeforeLoss(item))
	}
	if c.h.Sale.Hold > 0 { // where an event may as well be the cause
		return c.someRelease(item)
	}
	previous := int32(history.Nobody)
	for id, r := range c.buyersOf(item) {
		if previous != history.Nobody && r.Start < c.h.Requests[previous].End && c.h.Requests[previous].Start < r.End {
			return evidence{
				proof:    fmt.Sprintf("Requests %s were served at the same time and both have an order; the recorded steps do not show which sales the counter missed.", pair(previous, id)),
				requests: []int32{previous, id},
			}
		}
		previous = id
	}
	return evidence{}
}

func (c *search) soldBeforeLoss(item int) evidence {
	loss := c.fault(history.FaultRedisLoss)
	for id, r := range c.buyersOf(item) {
		if r.End <= loss.At {
			return evidence{
				proof:    fmt.Sprintf("%s, before the loss, and its order is in the ledger.", c.answered(id)),
				requests: []int32{id}, key: []*history.Op{c.trace(id).first(history.OpTake)},
			}
		}
	}
	return evidence{}
}

// leak finds a request that took stock of an item and neither ordered it nor gave it back.
func (c *search) leak(item int) evidence {
	var best evidence
	for _, t := range c.traces {
		take := t.find(func(op *history.Op) bool { return op.Kind == history.OpTake && int(op.Item) == item })
		takes := t.count(history.OpTake) / c.h.Sale.Basket
		if take == nil || takes <= c.orders(t.request)+t.count(history.OpGiveBack) || c.audit.Deleted(int(t.request)) {
			continue
		}
		e := evidence{requests: []int32{t.request}, key: []*history.Op{take},
			proof: fmt.Sprintf("Request %d took stock %s that reached no order and was never given back.", t.request, at(take.End))}
		if kill := t.first(history.OpKill); kill != nil {
			return e.because("Its instance was killed after the stock was taken and before the order was written.", kill)
		}
		if lost := t.first(history.OpReplyLost); lost != nil {
			return e.because("The reply was lost, so the application never learnt that the stock had been taken.", lost)
		}
		if best.proof == "" {
			best = e
		}
	}
	if e, found := c.holdLeak(item); found {
		return e
	}
	if best.proof == "" {
		best = c.unaccounted(item)
	}
	if best.proof == "" {
		best = c.someRelease(item)
	}
	if kill := c.fault(history.FaultKill); kill != nil {
		return best.with(kill.Request).because(fmt.Sprintf("Instance %d was killed %s.", kill.Instance+1, at(kill.At)))
	}
	return best
}

// unaccounted falls back on a request without an order: one that was not refused, else one that was
// refused after it had sent something that may have taken stock.
func (c *search) unaccounted(item int) evidence {
	best, steps := int32(history.Nobody), 0
	for id, r := range c.h.Requests {
		if c.orders(int32(id)) > 0 || c.audit.Deleted(id) || !slices.Contains(c.h.Basket(id), int32(item)) {
			continue
		}
		if r.Outcome == history.Sold || r.Outcome == history.Unknown {
			best = int32(id)
			break
		}
		t := c.trace(int32(id))
		if r.Outcome == history.SoldOut && t.first(history.OpReplyLost, history.OpStall, history.OpFreeze, history.OpRedisLoss, history.OpError) == nil {
			continue // an ordinary refusal
		}
		if n := t.count(history.OpSent, history.OpError); n > steps {
			best, steps = int32(id), n
		}
	}
	if best == history.Nobody {
		return evidence{}
	}
	return evidence{proof: fmt.Sprintf("Request %d %s and has no order.", best, ended(c.h.Requests[best].Outcome)), requests: []int32{best}}
}
