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
	var crowded []record.TinySale
	for _, sale := range holdSales(s, x.job.Design.Unhandled) {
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
		all = append(all, crowded...)
		all = append(all, record.TinySale{Requests: 3, Stock: one}, record.TinySale{Requests: 3, Stock: two})
	}
	if f == noFault && s.OnePerBuyer {
		all = append(all, record.TinySale{Requests: 3, Stock: two, SameBuyer: true})
	}
	for i := range all {
		sale := &all[i]
		sale.Background = background
		switch more := sale.Actors() == mostRequests || f != noFault || sale.Overlap; {
		case more && background:
			sale.Preemptions = tightBound
		case more || background:
			sale.Preemptions = usualBound
		}
	}
	return all
}

// arrivals are a sale's requests. Every other buyer has a basket the other way round.
func arrivals(sale record.TinySale, s spec.Settings) []load.Arrival {
	all := make([]load.Arrival, sale.Requests)
	for i := range all {
		a := load.Arrival{ID: int32(i), Buyer: int32(i), Items: []int32{0, 1}[:s.Basket]}
		if sale.SameBuyer && i == 1 {
			a.Buyer = 0
		}
		if a.Buyer > 0 && (i == 1 || sale.SameBuyer) {
			slices.Reverse(a.Items)
		}
		all[i] = a
	}
	return all
}
