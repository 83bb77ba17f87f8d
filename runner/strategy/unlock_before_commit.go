package strategy

import (
	"locklab/runner/probe"
	"locklab/runner/spec"
	"locklab/runner/target"
)

var _ = register(Strategy{
	ID: "unlock-before-commit", Name: "Redis lock inside the transaction", Family: Pitfalls, Colour: "#C8553D",
	Summary:     "A Redis lock that is released before the commit.",
	How:         "The transaction begins, the lock is taken and released inside it, and then it commits.",
	Promise:     "Nothing.",
	When:        "Never. The lock goes around the transaction.",
	Breaks:      "The next holder reads before the last one's commit has landed, and writes over it.",
	BreaksUnder: []spec.Hazard{spec.Contention},
	Exceptions:  locksFirst,

	Needs:  []target.Need{target.PubSub},
	Layout: target.Layout{Redis: true, Keys: target.Keys{PerItem: []string{"lock"}}},

	Open: func(app *probe.App) probe.Buy {
		locks := newPubSubLocks(app)

		return func(r *probe.Request, db *probe.Conn) probe.Answer {
			db.Exec(`BEGIN`)
			answer := func() probe.Answer {
				for _, item := range r.Items {
					unlock := r.Lock(item, locks.lock(r, item))
					defer unlock()
				}
				stock := make([]int, len(r.Items))
				for i, item := range r.Items {
					stock[i] = db.Value(`SELECT stock FROM items WHERE id = $1`, item)
					if stock[i] < r.Quantity {
						return probe.SoldOut
					}
				}
				r.Work()
				for i, item := range r.Items {
					db.Exec(`UPDATE items SET stock = $2 WHERE id = $1`, item, stock[i]-r.Quantity)
					db.Exec(`INSERT INTO orders (key, request, buyer, item, quantity) VALUES ($1, $2, $3, $4, $5)`, r.Key, r.ID, r.Buyer, item, r.Quantity)
				}
				return probe.Sold
			}()
			// The mistake: the lock has been released, and the commit is still to come.
			if answer != probe.Sold {
				db.Exec(`ROLLBACK`)
				return answer
			}
			db.Exec(`COMMIT`)
			return probe.Sold
		}
	},
})
