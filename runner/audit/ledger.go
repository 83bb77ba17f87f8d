package audit

import (
	"slices"

	"locklab/runner/history"
)

// Ledger is a trial's order rows, summed by item and by request.
type Ledger struct {
	// Units holds the units ordered of each item, less those that were released.
	Units []int64

	sale   history.Sale
	slots  []int32 // units ordered, laid out like history.Trial.Baskets
	states []uint8 // per request, a bit for each state that one of its rows has
	strays int64   // rows for something that no request asked for
}

// NewLedger sums a trial's order rows.
func NewLedger(h *history.Trial) *Ledger {
	l := &Ledger{Units: make([]int64, h.Sale.Items), sale: h.Sale, slots: make([]int32, len(h.Baskets)), states: make([]uint8, len(h.Requests))}
	for _, row := range h.Snapshot.Orders {
		if row.Item >= 0 && int(row.Item) < len(l.Units) && row.State != history.Released {
			l.Units[row.Item] += int64(row.Quantity)
		}
		slot := -1
		if row.Request >= 0 && int(row.Request) < len(h.Requests) {
			slot = slices.Index(h.Basket(int(row.Request)), row.Item)
		}
		if slot < 0 {
			l.strays++
			continue
		}
		l.slots[int(row.Request)*h.Sale.Basket+slot] += row.Quantity
		l.states[row.Request] |= 1 << row.State
	}
	return l
}

// Has reports whether any of a request's rows is in a state.
func (l *Ledger) Has(request int, state history.State) bool { return l.states[request]&(1<<state) != 0 }

// Orders counts a request's orders: those that are whole, with every item in
// full, and those of which any part is in the ledger.
func (l *Ledger) Orders(request int) (whole, begun int) {
	units := l.slots[request*l.sale.Basket : (request+1)*l.sale.Basket]
	quantity := l.sale.Quantity
	return int(slices.Min(units)) / quantity, (int(slices.Max(units)) + quantity - 1) / quantity
}
