package strategy

import (
	"locklab/runner/probe"
	"locklab/runner/target"
)

var _ = register(Strategy{
	ID: "advisory-session", Name: "Session advisory lock", Family: PostgresLocks, Colour: "#A99BE0",
	Summary: "A named lock on one connection and the sale on a second: MySQL's GET_LOCK recipe.",
	How: "A first connection takes pg_advisory_lock and keeps it. A second one runs the transaction. " +
		"After the commit the first unlocks.",
	Promise: "Never sells more than the stock. It sells all of it while each instance has more connections than workers.",
	When:    "When a lock has to outlive one transaction. Otherwise take the transaction's advisory lock.",
	Breaks: "Once waiters hold every connection, the holder cannot get its second one, and all stand still " +
		"until a timeout. Postgres sees no deadlock. It cannot work through a transaction pooler.",
	Needs: []target.Need{target.Session},

	Buy: func(r *probe.Request, db *probe.Conn) probe.Answer {
		session := r.Connect()
		if r.Err() != nil {
			return probe.Failed
		}
		defer session.Close()
		for _, item := range r.Items {
			session.Exec(`SELECT pg_advisory_lock($1, $2)`, r.LockSpace(), item)
		}
		defer func() { // whatever happens: the lock would go back to the pool with the connection
			err := r.Catch()
			r.Note("Back on the first connection")
			session.Exec(`SELECT pg_advisory_unlock_all()`)
			r.Fail(err)
		}()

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
