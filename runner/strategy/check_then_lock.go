package strategy

import (
	"locklab/runner/probe"
	"locklab/runner/spec"
)

var _ = register(Strategy{
	ID: "check-then-lock", Name: "Check, then lock", Family: Pitfalls, Colour: "#C8553D",
	Summary:     "The stock is checked before the lock, and not again inside it.",
	How:         "A quick read turns buyers away when the stock is gone. The others lock the row and subtract.",
	Promise:     "Nothing.",
	When:        "Never. An early check is fine only if the check is repeated under the lock.",
	Breaks:      "Everyone who passed the check while waiting for the lock gets a unit, and the stock goes below zero.",
	BreaksUnder: []spec.Hazard{spec.Contention},
	Objects:     singleItem,
	Exceptions:  readsFirst,

	Buy: func(r *probe.Request, db *probe.Conn) probe.Answer {
		item := r.Items[0]
		db.Exec(`BEGIN`)
		if db.Value(`SELECT stock FROM items WHERE id = $1`, item) < r.Quantity {
			db.Exec(`ROLLBACK`)
			return probe.SoldOut
		}
		stock := db.Value(`SELECT stock FROM items WHERE id = $1 FOR UPDATE`, item)
		// The mistake: the stock may have run out during the wait.
		r.Work()
		db.Exec(`UPDATE items SET stock = $2 WHERE id = $1`, item, stock-r.Quantity)
		db.Exec(`INSERT INTO orders (key, request, buyer, item, quantity) VALUES ($1, $2, $3, $4, $5)`, r.Key, r.ID, r.Buyer, item, r.Quantity)
		db.Exec(`COMMIT`)
		return probe.Sold
	},
})
