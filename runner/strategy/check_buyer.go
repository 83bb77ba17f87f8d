package strategy

import (
	"locklab/runner/audit"
	"locklab/runner/probe"
	"locklab/runner/spec"
	"locklab/runner/target"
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

	Layout: target.Layout{NoBuyerConstraint: true, Tables: func(spec.Settings) string { return `CREATE INDEX by_buyer ON orders (buyer)` }},

	Buy: func(r *probe.Request, db *probe.Conn) probe.Answer {
		if r.Settings.OnePerBuyer {
			orders := db.Value(`SELECT count(*) FROM orders WHERE buyer = $1`, r.Buyer)
			db.Close()
			if orders > 0 {
				return probe.Duplicate
			}
		}
		// The mistake: nothing keeps that answer true until the insert.
		return guardedSale(r, db)
	},
})
