package strategy

import (
	"locklab/runner/audit"
	"locklab/runner/probe"
	"locklab/runner/spec"
	"locklab/runner/target"
)

var _ = register(Strategy{
	ID: "insert-then-lock", Name: "Foreign key, then FOR UPDATE", Family: Pitfalls, Colour: "#C8553D",
	Summary:     "The order is inserted before its item is locked FOR UPDATE.",
	How:         "The order's foreign key quietly takes a shared lock on the item (on Postgres, KEY SHARE). FOR UPDATE then needs the row to itself.",
	Promise:     "Never sells more than the stock, but most overlapping buyers fail.",
	When:        "Never. Lock first, or on Postgres lock FOR NO KEY UPDATE.",
	Breaks:      "Two buyers each wait for the other's foreign key lock, until the database ends one as a deadlock.",
	BreaksUnder: []spec.Hazard{spec.Contention},
	Harms:       map[spec.Hazard]audit.Finding{spec.Contention: audit.Unsold},
	Objects:     singleItem,

	Layout: target.Layout{Tables: func(spec.Settings) string { return `ALTER TABLE orders ADD FOREIGN KEY (item) REFERENCES items (id)` }},

	Buy: func(r *probe.Request, db *probe.Conn) probe.Answer {
		item := r.Items[0]
		db.Exec(`BEGIN`)
		db.Exec(`INSERT INTO orders (key, request, buyer, item, quantity) VALUES ($1, $2, $3, $4, $5)`, r.Key, r.ID, r.Buyer, item, r.Quantity)
		// The mistake: the foreign key has locked this row already, for every buyer in flight.
		stock := db.Value(`SELECT stock FROM items WHERE id = $1 FOR UPDATE`, item)
		if stock < r.Quantity {
			db.Exec(`ROLLBACK`)
			return probe.SoldOut
		}
		r.Work()
		db.Exec(`UPDATE items SET stock = $2 WHERE id = $1`, item, stock-r.Quantity)
		db.Exec(`COMMIT`)
		return probe.Sold
	},
})
