package strategy

import (
	"locklab/runner/audit"
	"locklab/runner/probe"
	"locklab/runner/spec"
)

var _ = register(Strategy{
	ID: "retry-in-transaction", Name: "Retry inside the transaction", Family: Pitfalls, Colour: "#C8553D",
	Summary:     "An optimistic retry loop inside one REPEATABLE READ transaction.",
	How:         "After a conflict it backs off, then reads and writes again without starting a new transaction.",
	Promise:     "Never sells more than the stock, but no retry can succeed.",
	When:        "Never. The loop goes around the transaction.",
	Breaks:      "The conflict (40001) aborts the transaction, so every retry fails with 25P02 and stock is left unsold.",
	BreaksUnder: []spec.Hazard{spec.Contention},
	Harms:       map[spec.Hazard]audit.Finding{spec.Contention: audit.Unsold},
	NotOnMySQL:  "its mistake is to go on after error 40001, with which MySQL's REPEATABLE READ refuses no write",

	Buy: func(r *probe.Request, db *probe.Conn) probe.Answer {
		db.Exec(`BEGIN ISOLATION LEVEL REPEATABLE READ`)
		if r.Err() != nil { // there was no connection to be had
			return probe.Failed
		}
		r.Note("After an error, back off and go on from the read, in the same transaction")
		sell := func() probe.Answer {
			stock, version := make([]int, len(r.Items)), make([]int, len(r.Items))
			for i, item := range r.Items {
				db.Row(`SELECT stock, version FROM items WHERE id = $1`, item).Scan(&stock[i], &version[i])
				if stock[i] < r.Quantity {
					db.Exec(`ROLLBACK`)
					return probe.SoldOut
				}
			}
			r.Work()
			for i, item := range r.Items {
				if db.Exec(`UPDATE items SET stock = $2, version = version + 1 WHERE id = $1 AND version = $3`,
					item, stock[i]-r.Quantity, version[i]) == 0 {
					db.Exec(`ROLLBACK`)
					return probe.Conflict
				}
				db.Exec(`INSERT INTO orders (key, request, buyer, item, quantity) VALUES ($1, $2, $3, $4, $5)`, r.Key, r.ID, r.Buyer, item, r.Quantity)
			}
			db.Exec(`COMMIT`)
			return probe.Sold
		}
		for { // the mistake: this loop belongs around the BEGIN
			if answer := sell(); !probe.Refused(r.Err()) {
				return answer
			}
			if !r.Retry() {
				return probe.GaveUp
			}
		}
	},
})
