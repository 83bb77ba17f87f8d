package strategy

import (
	"locklab/runner/probe"
	"locklab/runner/spec"
	"locklab/runner/target"
)

var _ = register(Strategy{
	ID: "insert-then-update", Name: "Foreign key, then a guarded update", Family: Pitfalls, Colour: "#C8553D",
	Summary:    "The order is inserted before the guarded update of its item.",
	How:        "The order's foreign key quietly takes a shared lock on the item. On MySQL the update then needs the row to itself.",
	Promise:    "Never sells more than the stock, but on MySQL most overlapping buyers fail.",
	When:       "On Postgres, whose update does not wait for a foreign key's lock. On MySQL, update first.",
	Breaks:     "On MySQL two buyers each wait for the other's foreign key lock, and one is ended as a deadlock (error 1213).",
	Exceptions: append(Exceptions{failsBuyers(anyMySQL, spec.Contention)}, locksFirst...),
	Objects:    singleItem,

	Layout: target.Layout{Tables: func(spec.Settings) string { return `ALTER TABLE orders ADD FOREIGN KEY (item) REFERENCES items (id)` }},

	Buy: func(r *probe.Request, db *probe.Conn) probe.Answer {
		item := r.Items[0]
		db.Exec(`BEGIN`)
		db.Exec(`INSERT INTO orders (key, request, buyer, item, quantity) VALUES ($1, $2, $3, $4, $5)`, r.Key, r.ID, r.Buyer, item, r.Quantity)
		r.Work()
		// The mistake: the foreign key has locked this row already, for every buyer in flight.
		if db.Exec(`UPDATE items SET stock = stock - $2 WHERE id = $1 AND stock >= $2`, item, r.Quantity) == 0 {
			db.Exec(`ROLLBACK`)
			return probe.SoldOut
		}
		db.Exec(`COMMIT`)
		return probe.Sold
	},
})
