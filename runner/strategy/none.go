package strategy

import (
	"locklab/runner/app"
	"locklab/runner/spec"
)

var _ = register(Strategy{
	ID: "none", Name: "No lock", Family: Unshared, Colour: "#D55E00", Default: true,
	Summary: "Read, check, write back, with nothing to keep others out.",
	How: "One READ COMMITTED transaction reads the stock, checks it, writes the value that it computed " +
		"and inserts the order.",
	Promise: "Nothing. It is the control that shows what the others prevent.",
	When:    "Only where two requests can never want the same item at once.",
	Breaks: "Two buyers read the same stock and both write one less. Each gets a coupon, " +
		"and the counter falls by one.",
	BreaksUnder: spec.Hazards,
	BuildsOn:    []string{"plain.go"},

	Open: func(a *app.App) app.Seller {
		sale := newPlain(a)
		return func(p *app.Purchase) (app.Answer, error) {
			return sale.sell(p, app.ReadCommitted)
		}
	},
})
