package strategy

import (
	"locklab/runner/spec"
	"locklab/runner/target"
)

var _ = register(Strategy{
	ID: "update-then-insert", Name: "A guarded update, then the foreign key", Family: Pitfalls, Colour: "#3C8DBC",
	Summary:    "The fix for MySQL's foreign key deadlock.",
	How:        "The update comes first, so the buyer has the row to itself by the time that the order's foreign key asks for a share of it.",
	Promise:    "Sells exactly the stock, on any number of instances.",
	When:       "Whenever one transaction changes a row and inserts another that refers to it.",
	Breaks:     "As the guarded update: sales of one item commit one at a time.",
	Exceptions: locksFirst,

	Layout: target.Layout{Tables: func(spec.Settings) string { return `ALTER TABLE orders ADD FOREIGN KEY (item) REFERENCES items (id)` }},

	Buy: guardedSale,
})
