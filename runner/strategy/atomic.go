package strategy

import "locklab/runner/probe"

var _ = register(Strategy{
	ID: "atomic", Name: "Guarded update", Family: OneStatement, Colour: "#009E73", Default: true,
	Summary: "One statement takes the stock if there is enough, and inserts the order.",
	How: "UPDATE … WHERE stock >= quantity checks and subtracts under the row's lock, and the same statement " +
		"inserts the order. With one item and no work before the commit, the lock is never held across a round trip.",
	Promise: "Sells exactly the stock, on any number of instances.",
	When:    "The first thing to try, whenever the rule fits in a WHERE clause.",
	Breaks:  "It slows down rather than going wrong: sales of one item still commit one at a time.",

	Buy: func(r *probe.Request, db *probe.Conn) probe.Answer {
		if len(r.Items) > 1 || r.HasWork() { // otherwise the one statement commits by itself
			db.Exec(`BEGIN`)
		}
		for _, item := range r.Items {
			taken := db.Exec(`
				WITH taken AS (
					UPDATE items SET stock = stock - $5 WHERE id = $4 AND stock >= $5 RETURNING id
				)
				INSERT INTO orders (key, request, buyer, item, quantity)
				SELECT $1, $2, $3, id, $5 FROM taken`,
				r.Key, r.ID, r.Buyer, item, r.Quantity)
			if taken == 0 {
				db.IfBegun(`ROLLBACK`)
				return probe.SoldOut
			}
		}
		r.Work()
		db.IfBegun(`COMMIT`)
		return probe.Sold
	},
})
