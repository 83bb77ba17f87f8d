package strategy

import (
	"github.com/jackc/pgerrcode"

	"locklab/runner/probe"
)

var _ = register(Strategy{
	ID: "repeatable-read", Name: "Repeatable read", Family: PostgresRetries, Colour: "#A6800A",
	Summary: "The plain sale at REPEATABLE READ, retried when Postgres refuses it.",
	How: "Postgres refuses to update a row that has changed since the transaction's snapshot (error 40001). " +
		"The whole transaction is then run again.",
	Promise: "On Postgres, never sells more than the stock. A buyer may run out of attempts.",
	When:    "For optimistic locking without a version column.",
	Breaks: "It does not carry over: MySQL's REPEATABLE READ lets the same code lose updates. " +
		"On a hot row most attempts are thrown away.",

	RetryOn: []string{pgerrcode.SerializationFailure, pgerrcode.DeadlockDetected},

	Buy: func(r *probe.Request, db *probe.Conn) probe.Answer {
		db.Exec(`BEGIN ISOLATION LEVEL REPEATABLE READ`)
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
