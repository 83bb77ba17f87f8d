package strategy

import "locklab/runner/probe"

var _ = register(Strategy{
	ID: "pessimistic", Name: "Row lock", Family: PostgresLocks, Colour: "#0072B2", Default: true,
	Summary: "SELECT … FOR UPDATE, then check and write.",
	How: "The read locks the item's row until the transaction ends. Other buyers queue " +
		"inside the database and each reads the stock that the last one left.",
	Promise: "Sells exactly the stock, on any number of instances.",
	When:    "The usual choice when there is real logic between the read and the write.",
	Breaks: "It slows down rather than going wrong. Every waiter holds a connection, so a hot row " +
		"can drain the pool, and baskets locked in different orders deadlock.",
	Exceptions: locksFirst,

	Buy: func(r *probe.Request, db *probe.Conn) probe.Answer {
		db.Exec(`BEGIN`)
		stock := make([]int, len(r.Items))
		for i, item := range r.Items {
			stock[i] = db.Value(`SELECT stock FROM items WHERE id = $1 FOR UPDATE`, item)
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
	Release: releaseToRow,
})
