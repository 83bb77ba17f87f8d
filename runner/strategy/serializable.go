package strategy

import (
	"github.com/jackc/pgerrcode"

	"locklab/runner/probe"
	"locklab/runner/spec"
	"locklab/runner/target/mysql"
)

var _ = register(Strategy{
	ID: "serializable", Name: "Serializable", Family: PostgresRetries, Colour: "#C2B330",
	Summary: "The plain sale at SERIALIZABLE, retried when the database refuses it.",
	How: "Postgres tracks what each transaction reads and writes, and fails any that could not have run " +
		"one after another (error 40001). MySQL has every read take a shared lock, so two buyers deadlock (error 1213). " +
		"The whole transaction is then run again.",
	Promise: "Never sells more than the stock, and keeps any other rule that the code checks. A buyer may run out of attempts.",
	When:    "When the rules span several rows or tables and you want no locks to reason about.",
	Breaks: "It protects only if every writer uses it and every caller retries. It also refuses some transactions " +
		"that would have been fine.",

	RetryOn: Codes{spec.Postgres: {pgerrcode.SerializationFailure, pgerrcode.DeadlockDetected}, spec.MySQL: {mysql.Deadlock}},

	Buy: func(r *probe.Request, db *probe.Conn) probe.Answer {
		db.Exec(`BEGIN ISOLATION LEVEL SERIALIZABLE`)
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
