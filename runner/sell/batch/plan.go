package batch

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

// A plan decides who in a batch gets what. It keeps its buffers from batch to batch.
type plan struct {
	onePerBuyer bool
	open        []*Call   // whose answers hold only if the plan commits
	later       [][]*Call // parts that were split off, to be sold after open, the last one first
	committed   bool      // some part has been sold
	mayBeSold   bool      // a commit was sent, and not refused

	stock  map[int32]int64 // as last seen; empty until a statement has sold nothing
	byKey  map[int64]*Order
	holds  map[holding]bool
	demand map[int32]demand
	rows   []row // of the granted orders
	short  bool  // some order is refused for want of stock

	// The statement's arguments: by item, by call that is not granted, and by line that is granted.
	items                                   []int32
	wanted, ceilings                        []int64
	otherKeys, keys                         []int64
	requests, buyers, lineItems, quantities []int32
}

// A row of orders.
type row struct {
	order *Order
	Line
}

type holding struct{ buyer, item int32 }

// demand is the units of an item that the accepted orders need, and the most stock at which every "sold out" is still right.
type demand struct{ wanted, ceiling int64 }

func newPlan(onePerBuyer bool) plan {
	return plan{
		onePerBuyer: onePerBuyer,
		stock:       map[int32]int64{}, byKey: map[int64]*Order{}, holds: map[holding]bool{}, demand: map[int32]demand{},
	}
}

func (p *plan) start(batch []*Call) {
	p.open, p.later, p.committed, p.mayBeSold = append(p.open[:0], batch...), nil, false, false
	clear(p.stock)
}

// next opens the next part if the open one is answered. It reports whether any call is left.
func (p *plan) next() bool {
	for len(p.open) == 0 && len(p.later) > 0 {
		last := len(p.later) - 1
		p.open, p.later, p.mayBeSold = append(p.open, p.later[last]...), p.later[:last], false
		clear(p.stock)
	}
	return len(p.open) > 0
}

// split keeps the first n calls open, and leaves the others for a transaction of their own.
func (p *plan) split(n int) {
	p.open, p.later = p.open[:n], append(p.later, slices.Clone(p.open[n:]))
}

// cutTo keeps open the first calls, for which so many units of their one item are enough, unless that is all or none.
// So at the end of a sale the Sellers empty their own shares side by side, where they would queue to gather them.
func (p *plan) cutTo(units int64) (cut bool) {
	for n, call := range p.open {
		if units -= int64(call.Order.Lines[0].Quantity); units < 0 {
			if n > 0 {
				p.split(n)
			}
			return n > 0
		}
	}
	return false
}

// grant answers the open calls in order of arrival, and gathers the statement's arguments.
func (p *plan) grant() {
	clear(p.byKey)
	clear(p.holds)
	clear(p.demand)
	p.items, p.wanted, p.ceilings, p.otherKeys = p.items[:0], p.wanted[:0], p.ceilings[:0], p.otherKeys[:0]
	p.rows, p.short = p.rows[:0], false

	for _, call := range p.open {
		o := &call.Order
		for _, line := range o.Lines {
			if _, listed := p.demand[line.Item]; !listed {
				p.demand[line.Item] = demand{ceiling: math.MaxInt64}
				p.items = append(p.items, line.Item)
			}
		}
		if p.answerFromOthers(call) || p.refuseIfShort(call) {
			p.otherKeys = append(p.otherKeys, o.Key)
		} else {
			call.Receipt, call.Err = Receipt{Request: o.Request}, nil
			p.add(o)
		}
	}
	slices.Sort(p.items)
	for _, item := range p.items {
		p.wanted, p.ceilings = append(p.wanted, p.demand[item].wanted), append(p.ceilings, p.demand[item].ceiling)
	}
	p.listRows()
}

// listRows sorts the rows as their unique index does. Two batches with orders
// in common, and no row of stock to queue at, would otherwise deadlock on it.
func (p *plan) listRows() {
	slices.SortFunc(p.rows, func(a, b row) int {
		if p.onePerBuyer {
			return cmp.Or(cmp.Compare(a.order.Buyer, b.order.Buyer), cmp.Compare(a.Item, b.Item))
		}
		return cmp.Or(cmp.Compare(a.order.Key, b.order.Key), cmp.Compare(a.Item, b.Item))
	})
	p.keys, p.requests, p.buyers, p.lineItems, p.quantities = p.keys[:0], p.requests[:0], p.buyers[:0], p.lineItems[:0], p.quantities[:0]
	for _, r := range p.rows {
		p.keys, p.requests, p.buyers = append(p.keys, r.order.Key), append(p.requests, r.order.Request), append(p.buyers, r.order.Buyer)
		p.lineItems, p.quantities = append(p.lineItems, r.Item), append(p.quantities, r.Quantity)
	}
}

// answerFromOthers answers a call if another order has its key, or has given its buyer one of its items.
func (p *plan) answerFromOthers(call *Call) bool {
	if sold := p.byKey[call.Order.Key]; sold != nil {
		call.answerFrom(sold)
		return true
	}
	for _, line := range call.Order.Lines {
		if p.holds[holding{call.Order.Buyer, line.Item}] {
			call.Err = ErrAlreadyBought
			return true
		}
	}
	return false
}

func (p *plan) refuseIfShort(call *Call) bool {
	for _, line := range call.Order.Lines {
		stock, seen := p.stock[line.Item]
		if d := p.demand[line.Item]; seen && stock < d.wanted+int64(line.Quantity) {
			d.ceiling = min(d.ceiling, d.wanted+int64(line.Quantity)-1)
			p.demand[line.Item], call.Err, p.short = d, ErrSoldOut, true
			return true
		}
	}
	return false
}

func (p *plan) add(o *Order) {
	p.byKey[o.Key] = o
	for _, line := range o.Lines {
		d := p.demand[line.Item]
		d.wanted += int64(line.Quantity)
		p.demand[line.Item] = d
		if p.onePerBuyer {
			p.holds[holding{o.Buyer, line.Item}] = true
		}
		p.rows = append(p.rows, row{o, line})
	}
}

// learn takes in what a statement saw, and closes the calls whose answers do not depend on the rest of the batch.
func (p *plan) learn(stock []*int64, earlier [][]int64) {
	clear(p.stock)
	for i, units := range stock {
		if units != nil {
			p.stock[p.items[i]] = *units
		}
	}
	clear(p.byKey)
	clear(p.holds)
	for _, r := range earlier {
		key, request, buyer, line := r[0], int32(r[1]), int32(r[2]), Line{int32(r[3]), int32(r[4])}
		if p.byKey[key] == nil {
			p.byKey[key] = &Order{Key: key, Request: request, Buyer: buyer}
		}
		if o := p.byKey[key]; !slices.Contains(o.Lines, line) {
			o.Lines = append(o.Lines, line)
		}
		if p.onePerBuyer {
			p.holds[holding{buyer, line.Item}] = true
		}
	}
	p.open = slices.DeleteFunc(p.open, func(call *Call) bool {
		if p.answerFromOthers(call) {
			return true
		}
		call.Err = nil
		for _, line := range call.Order.Lines {
			if units, exists := p.stock[line.Item]; !exists {
				call.Err = fmt.Errorf("%w: %d", ErrNoSuchItem, line.Item)
				break
			} else if units < int64(line.Quantity) {
				call.Err = ErrSoldOut
			}
		}
		return call.Err != nil
	})
}
