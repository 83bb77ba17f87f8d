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

// sales lists the tiny sales of a search, the smallest first. Faults are placed in those of two requests.
func sales(s spec.Settings, f fault, background bool) []record.TinySale {
	all := []record.TinySale{{Requests: 2, Units: 1}, {Requests: 2, Units: 2}}
	if s.OnePerBuyer {
		all = append(all, record.TinySale{Requests: 2, Units: 2, SameBuyer: true})
	}
	if f == noFault {
		all = append(all, record.TinySale{Requests: 3, Units: 1}, record.TinySale{Requests: 3, Units: 2})
	}
	if f == noFault && s.OnePerBuyer {
		all = append(all, record.TinySale{Requests: 3, Units: 2, SameBuyer: true})
	}
	for i := range all {
		sale := &all[i]
		sale.Background = background
		switch more := sale.Requests == mostRequests || f != noFault; {
		case more && background:
			sale.Preemptions = tightBound
		case more || background:
			sale.Preemptions = usualBound
		}
	}
	return all
}

func stockOf(sale record.TinySale, s spec.Settings) int { return sale.Units * s.Quantity }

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
