package strategy

import "locklab/runner/probe"

var _ = register(Strategy{
	ID: "advisory", Name: "Advisory lock", Family: PostgresLocks, Colour: "#7B6FD0",
	Summary: "A named lock, on the sale's own connection.",
	How: "The transaction first takes pg_advisory_xact_lock on the item's number, then reads, checks " +
		"and writes. Postgres releases the lock at commit or rollback. MySQL has no such lock: " +
		"there GET_LOCK comes before the transaction, and the release after it.",
	Promise: "Sells exactly the stock, on any number of instances.",
	When:    "When what must be guarded is not one row, or the row does not exist yet.",
	Breaks: "The lock is only a convention: any code that writes the stock without it loses updates. " +
		"Waiters hold connections.",
	Exceptions: locksFirst,

	Buy: func(r *probe.Request, db *probe.Conn) probe.Answer {
		if r.OnMySQL() {
			if db = r.Connect(); r.Err() != nil {
				return probe.Failed
			}
			defer db.Close()
			defer unlockSession(r, db, "The transaction is over, and the lock is still held")
			if !lockSession(r, db) {
				return probe.GaveUp
			}
			db.Exec(`BEGIN`)
		} else {
			db.Exec(`BEGIN`)
			for _, item := range r.Items {
				db.Exec(`SELECT pg_advisory_xact_lock($1, $2)`, r.LockSpace(), item)
			}
		}
		// The read is a later statement, so its snapshot is taken with the lock in hand.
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
