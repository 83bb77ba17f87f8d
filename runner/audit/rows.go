package audit

import (
	"fmt"
	"slices"

	"locklab/runner/history"
	"locklab/runner/words"
)

// Attribute gives each row of a user's own ledger to the request that it is from. Where a row names only
// its buyer, who may have clicked more than once, it takes the reading that is kindest to the checkout.
func Attribute(h *history.Trial, rows []history.Row) []history.Order {
	a := attribution{h: h, lives: livesOf(h), units: make([]int32, len(h.Baskets)), orders: make([]history.Order, 0, len(rows))}
	// Rows that name their request come first, so that the others fill what is left. So do the states that fewer clicks fit.
	for _, named := range []bool{true, false} {
		for _, state := range []history.State{history.Paid, history.Held, history.Released} {
			for _, row := range rows {
				if named == (row.Request != history.Nobody) && row.State == state {
					a.place(row)
				}
			}
		}
	}
	return a.orders
}

type attribution struct {
	h      *history.Trial
	lives  []life
	units  []int32 // given so far, laid out like Baskets
	orders []history.Order
}

func (a *attribution) place(row history.Row) {
	// A buyer's clicks arrive one after the other, and ask for the same.
	var clicks []int32
	for id := row.Buyer; id >= 0 && int(id) < len(a.h.Requests) && a.h.Requests[id].Buyer == row.Buyer; id++ {
		if row.Request == history.Nobody || row.Request == id {
			clicks = append(clicks, id)
		}
	}
	switch {
	case len(clicks) == 0: // nobody asked for it
		if row.Item == history.Nobody && a.h.Sale.Items == 1 {
			row.Item = 0
		}
		a.orders = append(a.orders, history.Order{Request: history.Nobody, Item: row.Item, Quantity: row.Quantity, State: row.State})
	case row.Item == history.Nobody:
		for _, item := range a.h.Basket(int(clicks[0])) {
			a.share(clicks, item, row)
		}
	default:
		a.share(clicks, row.Item, row)
	}
}

// share deals units out among a buyer's clicks: to those told yes, then to those without an answer, then to the rest.
// With holds, those whose events fit the row's state come before any of them.
func (a *attribution) share(clicks []int32, item int32, row history.Row) {
	units := row.Quantity
	slot := slices.Index(a.h.Basket(int(clicks[0])), item)
	rank := func(id int32) int {
		told := slices.Index([]history.Outcome{history.Unknown, history.Sold}, a.h.Requests[id].Outcome)
		if a.lives != nil && told >= 0 {
			told += 2 * a.lives[id].fit(row.State, told == 1)
		}
		return told
	}
	slices.SortStableFunc(clicks, func(x, y int32) int { return rank(y) - rank(x) })
	for _, id := range clicks {
		if slot < 0 {
			break
		}
		given := &a.units[int(id)*a.h.Sale.Basket+slot]
		if n := min(units, int32(a.h.Sale.Quantity)-*given); n > 0 {
			a.orders = append(a.orders, history.Order{Request: id, Item: item, Quantity: n, State: row.State})
			*given, units = *given+n, units-n
		}
	}
	if units != 0 { // more than any of them asked for
		a.orders = append(a.orders, history.Order{Request: clicks[0], Item: item, Quantity: units, State: row.State})
	}
}

// FalseStart says what a file's setup left amiss, which would otherwise pass for a race.
func FalseStart(opening history.Books, stock int) string {
	const advice = " before the sale began, so look at setup() first."
	if n := len(opening.Rows); n > 0 {
		return "orders() already gave " + words.Plural(n, "row") + advice
	}
	if item := slices.IndexFunc(opening.Stock, func(left int64) bool { return left != int64(stock) }); item >= 0 {
		return fmt.Sprintf("stock() gave %s for item %d, and not %s,", words.Count(opening.Stock[item]), item, words.Count(stock)) + advice
	}
	return ""
}
