package strategy

import (
	"locklab/runner/audit"
	"locklab/runner/probe"
	"locklab/runner/spec"
)

var _ = register(Strategy{
	ID: "share-lock-upgrade", Name: "Share lock, then update", Family: Pitfalls, Colour: "#C8553D",
	Summary:     "FOR SHARE where FOR UPDATE was needed.",
	How:         "The read takes a lock that many can hold at once. The write then needs the row to itself.",
	Promise:     "Never sells more than the stock, but most overlapping buyers fail.",
	When:        "Never for a row that you mean to write.",
	Breaks:      "Two readers each wait for the other to let go, until the database ends one as a deadlock.",
	BreaksUnder: []spec.Hazard{spec.Contention},
	Harms:       map[spec.Hazard]audit.Finding{spec.Contention: audit.Unsold},

	Buy: func(r *probe.Request, db *probe.Conn) probe.Answer {
		db.Exec(`BEGIN`)
		stock := make([]int, len(r.Items))
		for i, item := range r.Items {
			stock[i] = db.Value(`SELECT stock FROM items WHERE id = $1 FOR SHARE`, item)
			if stock[i] < r.Quantity {
				db.Exec(`ROLLBACK`)
				return probe.SoldOut
			}
		}
		r.Work()
		for i, item := range r.Items {
			// The mistake: this waits for every other reader, and they for this one.
			db.Exec(`UPDATE items SET stock = $2 WHERE id = $1`, item, stock[i]-r.Quantity)
			db.Exec(`INSERT INTO orders (key, request, buyer, item, quantity) VALUES ($1, $2, $3, $4, $5)`, r.Key, r.ID, r.Buyer, item, r.Quantity)
		}
		db.Exec(`COMMIT`)
		return probe.Sold
	},
})
