package strategy

import (
	"locklab/runner/probe"
	"locklab/runner/spec"
)

var _ = register(Strategy{
	ID: "mixed-locks", Name: "Two kinds of lock", Family: Pitfalls, Colour: "#C8553D",
	Summary:     "Half the requests lock the row, and half trust the version.",
	How:         "Requests with an even number use FOR UPDATE and leave the version alone. Those with an odd number use the version column.",
	Promise:     "Nothing, although each half is right by itself.",
	When:        "Never. Every writer of a row has to follow the same rule.",
	Breaks:      "A locking sale does not move the version, so a versioned one that read before it writes over it.",
	BreaksUnder: []spec.Hazard{spec.Contention},
	Exceptions:  readsFirst,

	Buy: func(r *probe.Request, db *probe.Conn) probe.Answer {
		r.Note("A request with an even number locks the row. One with an odd number reads the version, and writes only if it is unchanged")
		db.Exec(`BEGIN`)
		if r.ID%2 == 0 {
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
				// The mistake: this leaves the version as it was.
				db.Exec(`UPDATE items SET stock = $2 WHERE id = $1`, item, stock[i]-r.Quantity)
				db.Exec(`INSERT INTO orders (key, request, buyer, item, quantity) VALUES ($1, $2, $3, $4, $5)`, r.Key, r.ID, r.Buyer, item, r.Quantity)
			}
			db.Exec(`COMMIT`)
			return probe.Sold
		}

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
	},
})
