package explore

import (
	"slices"

	"locklab/runner/load"
	"locklab/runner/record"
	"locklab/runner/spec"
)

const (
	mostRequests = spec.TinyRequests

	// Connections is what a lane takes of the database: one for each actor, a spare, and its own.
	Connections = mostActors + 2
)

// The bounds of pre-emptions. Two buyers by themselves have none.
const (
	usualBound = 2 // with a third actor, or a fault
	tightBound = 1 // with two of those
)

// sales lists the tiny sales of a search, the smallest first. Faults are placed in those of two actors.
func (x *explorer) sales(f fault) []record.TinySale {
	s, background := x.job.Settings, x.background
	one, two := s.Quantity, 2*s.Quantity
	all := []record.TinySale{{Requests: 2, Stock: one}, {Requests: 2, Stock: two}}
	if s.Quantity > 1 { // something is left for the second buyer, and not enough
		all = append(all, record.TinySale{Requests: 2, Stock: two - 1})
	}
	if s.OnePerBuyer {
		all = append(all, record.TinySale{Requests: 2, Stock: two, SameBuyer: true})
	}
	if s.Basket > 1 { // one item of a basket is left, and not the other
		all = append(all, record.TinySale{Requests: 2, Stock: one, Partly: true})
	}
	var crowded []record.TinySale
	held := holdSales(s, x.job.Design.Unhandled)
	if f == noFault {
		held = append(held, restockSales(held)...)
	}
	for _, sale := range held {
		if sale.Actors() == mostRequests {
			crowded = append(crowded, sale)
		} else {
			all = append(all, sale)
		}
	}
	if f == noFault {
		for _, sale := range all {
			if sale.Overlap = true; sale.Actors() > 1 {
				all = append(all, sale)
			}
		}
		all = append(all, record.TinySale{Requests: 2, Stock: one, Spins: true}, record.TinySale{Requests: 2, Stock: two, Spins: true})
		all = append(all, crowded...)
		all = append(all, record.TinySale{Requests: 3, Stock: one}, record.TinySale{Requests: 3, Stock: two})
	}
	if f == noFault && s.OnePerBuyer {
		all = append(all, record.TinySale{Requests: 3, Stock: two, SameBuyer: true})
	}
	if f == lostReply && s.Resends > 0 && s.RequestKey {
		for _, stock := range []int{two, one} {
			all = append(all, record.TinySale{Requests: 2, Stock: stock, Resent: true}, record.TinySale{Requests: 2, Stock: stock, Resent: true, Overlap: true})
		}
	}
	for i := range all {
		sale := &all[i]
		sale.Background = background
		switch more := sale.Actors() == mostRequests || f != noFault || sale.Overlap || sale.Spins; {
		case more && background:
			sale.Preemptions = tightBound
		case more || background:
			sale.Preemptions = usualBound
		}
	}
	return all
}

// faultIn is what is placed in each schedule of a sale, in a search under a fault. A sale that the code gives no cause for is not wanted.
func (x *explorer) faultIn(sale record.TinySale, f fault) (_ fault, wanted bool) {
	switch {
	case sale.Overlap:
		return overlap, x.seen.alone.Load() && !x.seen.unsplittable.Load()
	case sale.Spins:
		return spin, x.seen.spins.Load()
	case sale.Resent: // the reply is only late
		return noFault, true
	default:
		return f, true
	}
}

// arrivals are a sale's requests. Every other buyer has a basket the other way round.
func arrivals(sale record.TinySale, s spec.Settings) []load.Arrival {
	all := make([]load.Arrival, sale.Requests)
	if sale.Resent {
		all = all[:1]
	}
	for i := range all {
		a := load.Arrival{ID: int32(i), Buyer: int32(i), Items: []int32{0, 1}[:s.Basket]}
		if sale.SameBuyer && i == 1 {
			a.Buyer = 0
		}
		if sale.Partly && i == 1 {
			a.Items = []int32{1, 2}
		}
		if a.Buyer > 0 && (i == 1 || sale.SameBuyer) {
			slices.Reverse(a.Items)
		}
		all[i] = a
	}
	return all
}
