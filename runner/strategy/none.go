package strategy

import (
	"locklab/runner/probe"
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
	Exceptions:  readsFirst,

	Buy: func(r *probe.Request, db *probe.Conn) probe.Answer {
		db.Exec(`BEGIN`)
		stock := make([]int, len(r.Items))
		for i, item := range r.Items {
			stock[i] = db.Value(`SELECT stock FROM items WHERE id = $1`, item)
			if stock[i] < r.Quantity {
				db.Exec(`ROLLBACK`)
				return probe.SoldOut
			}
		}
		r.Work()
		for i, item := range r.Items {
			db.Exec(`UPDATE items SET stock = $2 WHERE id = $1`, item, stock[i]-r.Quantity)
			db.Exec(`INSERT INTO orders (key, request, buyer, item, quantity) VALUES ($1, $2, $3, $4, $5)`, r.Key, r.ID, r.Buyer, item, r.Quantity)
		}
		db.Exec(`COMMIT`)
		return probe.Sold
	},
})
