package audit_test

import (
	"testing"

	"locklab/runner/audit"
	"locklab/runner/history"
	rt "locklab/runner/record/recordtest"
)

func TestRowsThatNameOnlyTheirBuyer(t *testing.T) {
	const none = history.Nobody
	again := func(o history.Outcome) rt.Ask { return rt.Ask{Told: o, Again: true} }
	of := func(buyer, units int32) history.Row {
		return history.Row{Buyer: buyer, Request: none, Item: none, Quantity: units}
	}
	for name, c := range map[string]struct {
		asks []rt.Ask
		rows []history.Row
		want audit.Findings
	}{
		"the second click won":     {[]rt.Ask{rt.Told(history.Unknown), again(history.Sold)}, []history.Row{of(0, 1)}, audit.Findings{}},
		"both did, in one row":     {[]rt.Ask{rt.Told(history.Sold), again(history.Sold)}, []history.Row{of(0, 2)}, audit.Findings{}},
		"one unanswered, two rows": {[]rt.Ask{rt.Told(history.Unknown), again(history.Sold)}, []history.Row{of(0, 1), of(0, 1)}, audit.Findings{}},
		"two yeses, one row":       {[]rt.Ask{rt.Told(history.Sold), again(history.Sold)}, []history.Row{of(0, 1)}, audit.Findings{BrokenPromises: 1}},
		"a yes and a no, two rows": {[]rt.Ask{rt.Told(history.Sold), again(history.Failed)}, []history.Row{of(0, 1), of(0, 1)}, audit.Findings{SilentOrders: 1}},
		"one click, two rows":      {[]rt.Ask{rt.Told(history.Sold)}, []history.Row{of(0, 1), of(0, 1)}, audit.Findings{Duplicates: 1}},
		"a buyer who never asked":  {[]rt.Ask{rt.Told(history.Sold)}, []history.Row{of(0, 1), of(9, 1), of(-5, 1)}, audit.Findings{SilentOrders: 2, Oversold: 1}},
		"in another buyer's name": {[]rt.Ask{rt.Told(history.Sold), rt.Told(history.Unknown)}, []history.Row{{Buyer: 1, Request: 0, Quantity: 1}},
			audit.Findings{BrokenPromises: 1, SilentOrders: 1}},
	} {
		h := rt.History(history.Sale{Stock: 2}, []int64{0}, c.asks...)
		h.Snapshot = history.Snapshot{Orders: audit.Attribute(h, c.rows)}
		if got := audit.Check(h).Findings; got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
