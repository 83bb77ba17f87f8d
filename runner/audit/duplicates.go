package audit

import "locklab/runner/history"

// NameDuplicates makes outcome counts comparable under one_per_buyer. Once the stock is
// gone, a winner's second click is told sold out or duplicate, by which of the two a strategy
// happens to check first. Both are true, and here both become duplicate.
func NameDuplicates(h *history.Trial) {
	if !h.Sale.OnePerBuyer {
		return
	}
	ledger := NewLedger(h)
	orders := make([]int32, len(h.Requests)) // by buyer
	for id, r := range h.Requests {
		whole, _ := ledger.Orders(id)
		orders[r.Buyer] += int32(whole)
	}
	for id, r := range h.Requests {
		if own, _ := ledger.Orders(id); r.Outcome == history.SoldOut && int(orders[r.Buyer]) > own {
			h.Requests[id].Outcome = history.Duplicate
		}
	}
}
