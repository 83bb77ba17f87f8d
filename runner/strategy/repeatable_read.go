package strategy

import (
	"github.com/jackc/pgerrcode"

	"locklab/runner/audit"
	"locklab/runner/probe"
	"locklab/runner/spec"
	"locklab/runner/target/mysql"
)

var _ = register(Strategy{
	ID: "repeatable-read", Name: "Repeatable read", Family: PostgresRetries, Colour: "#A6800A",
	Summary: "The plain sale at REPEATABLE READ, retried when the database refuses it.",
	How: "Postgres refuses to update a row that has changed since the transaction's snapshot (error 40001). " +
		"The whole transaction is then run again. MySQL reads from the snapshot too, but lets the write through.",
	Promise: "On Postgres, never sells more than the stock. A buyer may run out of attempts. On MySQL, nothing.",
	When:    "On Postgres, for optimistic locking without a version column.",
	Breaks: "It does not carry over: MySQL's REPEATABLE READ lets the same code lose updates. " +
		"On a hot row most attempts are thrown away.",
	Exceptions: Exceptions{breaks(anyMySQL, audit.Oversold, spec.Hazards...)},

	RetryOn: Codes{spec.Postgres: {pgerrcode.SerializationFailure, pgerrcode.DeadlockDetected}, spec.MySQL: {mysql.Deadlock}},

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
