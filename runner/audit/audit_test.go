package audit_test

import (
	"testing"

	"locklab/runner/audit"
	"locklab/runner/history"
	rt "locklab/runner/record/recordtest"
)

var (
	bought   = rt.Bought()
	soldOut  = rt.Told(history.SoldOut)
	promised = rt.Told(history.Sold)
	unknown  = rt.Told(history.Unknown)
	failed   = rt.Told(history.Failed)
	hasOne   = rt.Told(history.Duplicate)
)

func again(ask rt.Ask) rt.Ask {
	ask.Again = true
	return ask
}

func sale(stock int, left int64, asks ...rt.Ask) *history.Trial {
	return rt.History(history.Sale{Stock: stock}, []int64{left}, asks...)
}

func onePerBuyer(h *history.Trial) *history.Trial {
	h.Sale.OnePerBuyer = true
	return h
}

func stalled(h *history.Trial) *history.Trial {
	h.Stalled = true
	return h
}

func writeBehind(h *history.Trial) *history.Trial {
	h.WriteBehind = true
	return h
}

func withRows(h *history.Trial, rows ...history.Order) *history.Trial {
	h.Snapshot.Orders = append(h.Snapshot.Orders, rows...)
	return h
}

func TestCheck(t *testing.T) {
	type findings = audit.Findings
	baskets := history.Sale{Stock: 1, Basket: 2}
	for name, c := range map[string]struct {
		h       *history.Trial
		verdict audit.Verdict
		want    findings
	}{
		"exactly the stock":       {sale(2, 0, bought, bought, soldOut), audit.Held, findings{}},
		"stock that nobody wants": {sale(5, 4, bought), audit.Held, findings{}},
		"no stock":                {sale(0, 0, soldOut), audit.Held, findings{}},

		"a true duplicate, answered first":         {onePerBuyer(sale(1, 0, hasOne, again(bought))), audit.Held, findings{}},
		"a duplicate of nothing":                   {onePerBuyer(sale(1, 0, failed, again(hasOne), bought)), audit.Violated, findings{BrokenPromises: 1}},
		"one buyer misled twice":                   {onePerBuyer(sale(1, 1, hasOne, again(promised))), audit.Violated, findings{BrokenPromises: 1}},
		"a duplicate of an order that was cut off": {stalled(onePerBuyer(writeBehind(sale(1, 0, promised, again(hasOne))))), audit.Stalled, findings{}},

		"oversold with a true counter": {sale(1, -1, bought, bought), audit.Violated, findings{Oversold: 1}},
		"lost updates":                 {sale(2, 1, bought, bought, bought), audit.Violated, findings{Oversold: 1, Drift: 2}},
		"drift within the stock":       {sale(25, 24, bought, bought, bought), audit.Violated, findings{Drift: 2}},
		"a counter that hides stock":   {sale(2, 0, bought, unknown, soldOut), audit.Violated, findings{Drift: 1, Unsold: 1}},

		"a broken promise":          {sale(1, 0, bought, promised), audit.Violated, findings{BrokenPromises: 1}},
		"a silent order":            {sale(1, 0, rt.Ask{Told: history.Failed, Orders: 1}), audit.Violated, findings{SilentOrders: 1}},
		"an order for a duplicate":  {sale(1, 0, rt.Ask{Told: history.Duplicate, Orders: 1}), audit.Violated, findings{SilentOrders: 1}},
		"an order that nobody sent": {sale(2, 0, bought, rt.Ask{Told: history.NotSent, Orders: 1}), audit.Violated, findings{SilentOrders: 1}},
		"a row of no request": {withRows(sale(2, 0, bought), history.Order{Request: 9, Quantity: 1}),
			audit.Violated, findings{SilentOrders: 1}},
		"three orders for one purchase": {sale(5, 2, rt.Ask{Told: history.Sold, Orders: 3}), audit.Violated, findings{Duplicates: 2}},

		"a promise and a silent order cancel in the totals": {sale(1, 0, promised, rt.Ask{Told: history.SoldOut, Orders: 1}),
			audit.Violated, findings{BrokenPromises: 1, SilentOrders: 1}},
		"a promise and a duplicate cancel in the totals": {sale(2, 0, promised, rt.Ask{Told: history.Sold, Orders: 2}),
			audit.Violated, findings{BrokenPromises: 1, Duplicates: 1}},
		"drifts cancel in the totals": {rt.History(history.Sale{Stock: 3}, []int64{3, 1}, rt.Bought(0), rt.Bought(1)),
			audit.Violated, findings{Drift: 2}},
		"an oversold and an unsold item cancel in the totals": {
			rt.History(history.Sale{Stock: 1}, []int64{-1, 1}, rt.Bought(0), rt.Bought(0), rt.Told(history.SoldOut, 1)),
			audit.Violated, findings{Oversold: 1, Unsold: 1}},

		"unknown with one order or none": {sale(5, 3, bought, unknown, rt.Ask{Told: history.Unknown, Orders: 1}), audit.Held, findings{}},
		"unknown with two orders":        {sale(5, 2, bought, rt.Ask{Told: history.Unknown, Orders: 2}), audit.Violated, findings{Duplicates: 1}},
		"no definite answer":             {sale(5, 5, unknown, rt.Told(history.NotSent)), audit.Stalled, findings{}},

		"a double click is an ordinary purchase": {sale(5, 3, bought, again(bought)), audit.Held, findings{}},
		"and can be turned away like one":        {sale(5, 4, bought, again(failed)), audit.Undersold, findings{Unsold: 1}},
		"a buyer over the limit":                 {onePerBuyer(sale(5, 3, bought, again(bought))), audit.Violated, findings{Duplicates: 1}},
		"a refused duplicate":                    {onePerBuyer(sale(5, 4, bought, again(rt.Told(history.Duplicate)))), audit.Held, findings{}},
		"a failed second click is owed nothing":  {onePerBuyer(sale(5, 4, bought, again(failed))), audit.Held, findings{}},
		"nor is a failed first click":            {onePerBuyer(sale(5, 4, failed, again(bought))), audit.Held, findings{}},
		"two failed clicks are owed one unit":    {onePerBuyer(sale(5, 5, failed, again(failed))), audit.Undersold, findings{Unsold: 1}},

		"each kind of refusal": {sale(9, 9, soldOut, failed, rt.Told(history.GaveUp), rt.Told(history.TimedOut)),
			audit.Undersold, findings{Unsold: 4}},
		"more refusals than stock": {sale(2, 1, bought, failed, failed, failed), audit.Undersold, findings{Unsold: 1}},
		"a quantity that does not fit": {rt.History(history.Sale{Stock: 5, Quantity: 3}, []int64{2}, bought, soldOut),
			audit.Held, findings{}},
		"a quantity that fits once": {rt.History(history.Sale{Stock: 8, Quantity: 3}, []int64{5}, bought, failed, failed),
			audit.Undersold, findings{Unsold: 3}},
		"a basket that does not fit": {rt.History(baskets, []int64{0, 0, 1}, rt.Bought(0, 1), rt.Told(history.SoldOut, 1, 2)),
			audit.Held, findings{}},
		"baskets that compete for what is left": {rt.History(baskets, []int64{1, 1, 1}, rt.Told(history.Failed, 0, 1), rt.Told(history.Failed, 1, 2)),
			audit.Undersold, findings{Unsold: 2}},

		"half a basket, told sold": {withRows(rt.History(baskets, []int64{0, 1}, rt.Told(history.Sold, 0, 1)), history.Order{Quantity: 1}),
			audit.Violated, findings{BrokenPromises: 1}},
		"half a basket, told no": {withRows(rt.History(baskets, []int64{0, 1}, rt.Told(history.Failed, 0, 1)), history.Order{Quantity: 1}),
			audit.Violated, findings{SilentOrders: 1}},
		"half a basket, not told": {withRows(rt.History(baskets, []int64{0, 1}, rt.Told(history.Unknown, 0, 1)), history.Order{Quantity: 1}),
			audit.Violated, findings{SilentOrders: 1}},
		"part of the quantity": {withRows(rt.History(history.Sale{Stock: 3, Quantity: 3}, []int64{1}, promised), history.Order{Quantity: 2}),
			audit.Violated, findings{BrokenPromises: 1}},

		"never sent is not refused":      {stalled(sale(5, 4, bought, rt.Told(history.NotSent))), audit.Stalled, findings{}},
		"stalled outranks undersold":     {stalled(sale(5, 5, failed)), audit.Stalled, findings{Unsold: 1}},
		"violated outranks stalled":      {stalled(sale(1, -1, bought, bought)), audit.Violated, findings{Oversold: 1}},
		"cut off after taking stock":     {stalled(sale(2, 0, bought, soldOut, unknown)), audit.Stalled, findings{}},
		"reply lost before the cut-off":  {stalled(sale(2, 0, bought, unknown, soldOut)), audit.Violated, findings{Drift: 1, Unsold: 1}},
		"writes pending at the cut-off":  {stalled(writeBehind(sale(2, 0, bought, promised, soldOut))), audit.Stalled, findings{}},
		"more missing than is pending":   {stalled(writeBehind(sale(3, 0, bought, promised))), audit.Violated, findings{Drift: 1}},
		"writes that never came":         {writeBehind(sale(2, 0, bought, promised)), audit.Violated, findings{Drift: 1, BrokenPromises: 1}},
		"a stall excuses only deferrals": {stalled(sale(2, 1, bought, promised)), audit.Violated, findings{BrokenPromises: 1}},
	} {
		t.Run(name, func(t *testing.T) {
			if got := audit.Check(c.h); got.Verdict != c.verdict || got.Findings != c.want {
				t.Errorf("got %s %+v, want %s %+v", got.Verdict, got.Findings, c.verdict, c.want)
			}
		})
	}
}

func TestUnitsSoldComeFromTheLedger(t *testing.T) {
	got := audit.Check(rt.History(history.Sale{Stock: 10, Quantity: 2}, []int64{7, -1}, rt.Bought(0), rt.Told(history.Sold, 1), rt.Bought(1)))
	if got.UnitsSold != 4 || got.StockLeft != 6 {
		t.Errorf("sold %d and left %d, want 4 and 6", got.UnitsSold, got.StockLeft)
	}
}

func TestAWinnersOtherClickIsADuplicateEvenAfterSellOut(t *testing.T) {
	for _, limited := range []bool{true, false} {
		h := sale(2, 0, bought, again(soldOut), soldOut, again(bought), soldOut, again(soldOut))
		h.Sale.OnePerBuyer = limited
		audit.NameDuplicates(h)
		for id, r := range h.Requests {
			if want := limited && (id == 1 || id == 2); (r.Outcome == history.Duplicate) != want {
				t.Errorf("one per buyer %v: request %d is %s", limited, id, r.Outcome)
			}
		}
	}
}
