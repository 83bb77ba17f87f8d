package strategy

import (
	"locklab/runner/app"
	"locklab/runner/arena"
	"locklab/runner/audit"
	"locklab/runner/spec"
)

var _ = register(Strategy{
	ID: "check-buyer", Name: "One per buyer, by a read", Family: Pitfalls, Colour: "#C8553D",
	Summary:     "Looks for the buyer's order first, with no unique constraint behind it.",
	How:         "If a read finds no order by this buyer, a guarded update sells to them.",
	Promise:     "Never sells more than the stock, but may sell to one buyer twice.",
	When:        "Never by itself. Put a unique constraint behind the check.",
	Breaks:      "Both halves of a double click look before either has inserted, and both buy.",
	BreaksUnder: []spec.Hazard{spec.Contention},
	Harms:       map[spec.Hazard]audit.Finding{spec.Contention: audit.Duplicates},
	BuildsOn:    []string{"atomic.go"},

	Layout: arena.Layout{NoBuyerConstraint: true, Tables: indexBuyers},
	Open:   checkBuyer,
})

func indexBuyers(spec.Settings) string { return `CREATE INDEX ON sale.orders (buyer);` }

func checkBuyer(a *app.App) app.Seller {
	sell := guardedUpdate(a)
	if !a.Settings.OnePerBuyer {
		return sell
	}
	countOrders := a.SQL(`SELECT count(*) FROM sale.orders WHERE buyer = $1`)

	return func(p *app.Purchase) (app.Answer, error) {
		c, err := p.Connect()
		if err != nil {
			return app.Failed, err
		}
		orders, err := c.CountOrders(countOrders, p.Buyer)
		c.Release()
		if err != nil || orders > 0 {
			return app.Duplicate, err
		}
		// The mistake: nothing keeps that answer true until the insert.
		return sell(p)
	}
}
