package strategy

import (
	"locklab/runner/probe"
	"locklab/runner/record"
	"locklab/runner/spec"
)

var _ = register(Strategy{
	ID: "lock-missing-row", Name: "Lock a row that is not there", Family: Pitfalls, Colour: "#C8553D",
	Summary: "FOR UPDATE on an order that does not exist yet, then the insert.",
	How:     "The buyer looks for an order with its key, FOR UPDATE, and inserts one if there is none. A guarded update then takes the stock.",
	Promise: "Never sells more than the stock, but at MySQL's usual level overlapping buyers fail.",
	When:    "Never: it locks no row. Insert, and let the unique key refuse a repeat.",
	Breaks: "Above READ COMMITTED, MySQL locks the gap where the row would go. Buyers with different keys get the same gap, " +
		"and each one's insert waits for the other (error 1213).",
	Exceptions: append(Exceptions{
		failsBuyers(record.Exception{Database: spec.MySQL, Levels: []spec.Isolation{spec.RepeatableRead, spec.Serializable}}, spec.Contention),
	}, locksFirst...),
	Objects: singleItem,

	Buy: func(r *probe.Request, db *probe.Conn) probe.Answer {
		item := r.Items[0]
		db.Exec(`BEGIN`)
		// The mistake: there is no such row to lock.
		if db.Value(`SELECT 1 FROM orders WHERE key = $1 AND item = $2 FOR UPDATE`, r.Key, item) == 1 {
			db.Exec(`ROLLBACK`)
			return probe.Sold
		}
		r.Work()
		db.Exec(`INSERT INTO orders (key, request, buyer, item, quantity) VALUES ($1, $2, $3, $4, $5)`, r.Key, r.ID, r.Buyer, item, r.Quantity)
		if db.Exec(`UPDATE items SET stock = stock - $2 WHERE id = $1 AND stock >= $2`, item, r.Quantity) == 0 {
			db.Exec(`ROLLBACK`)
			return probe.SoldOut
		}
		db.Exec(`COMMIT`)
		return probe.Sold
	},
})
