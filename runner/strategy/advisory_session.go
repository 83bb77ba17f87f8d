package strategy

import (
	"locklab/runner/probe"
	"locklab/runner/target"
)

var _ = register(Strategy{
	ID: "advisory-session", Name: "Session advisory lock", Family: PostgresLocks, Colour: "#A99BE0",
	Summary: "A named lock on one connection and the sale on a second: MySQL's GET_LOCK recipe.",
	How: "A first connection takes pg_advisory_lock, or GET_LOCK, and keeps it. A second one runs the transaction. " +
		"After the commit the first unlocks.",
	Promise: "Never sells more than the stock. It sells all of it while each instance has more connections than workers.",
	When:    "When a lock has to outlive one transaction. Otherwise take it on the sale's own connection.",
	Breaks: "Once waiters hold every connection, the holder cannot get its second one, and all stand still " +
		"until a timeout. The database sees no deadlock. It cannot work through a transaction pooler.",
	Needs:      []target.Need{target.Session},
	Exceptions: neverCollides,

	Buy: func(r *probe.Request, db *probe.Conn) probe.Answer {
		session := r.Connect()
		if r.Err() != nil {
			return probe.Failed
		}
		defer session.Close()
		defer unlockSession(r, session, "Back on the first connection")
		if !lockSession(r, session) {
			return probe.GaveUp
		}

		r.Note("Keep that connection, and take a second from the pool")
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
