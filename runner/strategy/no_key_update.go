package strategy

import (
	"locklab/runner/probe"
	"locklab/runner/spec"
	"locklab/runner/target"
)

var _ = register(Strategy{
	ID: "no-key-update", Name: "Foreign key, then FOR NO KEY UPDATE", Family: Pitfalls, Colour: "#3C8DBC",
	Summary:    "The fix for the foreign key deadlock.",
	How:        "FOR NO KEY UPDATE keeps other writers out, and does not wait for the locks that foreign keys take.",
	Promise:    "Sells exactly the stock, on any number of instances.",
	When:       "Whenever you lock a row that others refer to, and will not change its key.",
	Breaks:     "As the row lock: waiters hold connections.",
	Objects:    singleItem,
	Exceptions: locksFirst,
	NotOnMySQL: "there is no FOR NO KEY UPDATE, and the fix there is update-then-insert",

	Layout: target.Layout{Tables: func(spec.Settings) string { return `ALTER TABLE orders ADD FOREIGN KEY (item) REFERENCES items` }},

	Buy: func(r *probe.Request, db *probe.Conn) probe.Answer {
		item := r.Items[0]
		db.Exec(`BEGIN`)
		db.Exec(`INSERT INTO orders (key, request, buyer, item, quantity) VALUES ($1, $2, $3, $4, $5)`, r.Key, r.ID, r.Buyer, item, r.Quantity)
		stock := db.Value(`SELECT stock FROM items WHERE id = $1 FOR NO KEY UPDATE`, item)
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
