package strategy

import (
	"time"

	"locklab/runner/probe"
	"locklab/runner/spec"
)

var _ = register(Strategy{
	ID: "mutex-before-commit", Name: "Mutex inside the transaction", Family: Pitfalls, Colour: "#E08A3C",
	Summary:     "Java's synchronized on a @Transactional method.",
	How:         "The framework begins and commits around the method, so the method's lock ends before the commit.",
	Promise:     "Nothing, even on one instance.",
	When:        "Never. The lock goes around the transaction.",
	Breaks:      "The next holder reads before the last one's commit has landed, and writes over it.",
	BreaksUnder: []spec.Hazard{spec.Contention},
	Exceptions:  locksFirst,

	Open: func(app *probe.App) probe.Buy {
		mutexes := make([]probe.Slots, app.Settings.Items)
		for item := range mutexes {
			mutexes[item] = make(probe.Slots, 1)
		}

		return func(r *probe.Request, db *probe.Conn) probe.Answer {
			db.Exec(`BEGIN`)
			answer := func() probe.Answer {
				for _, item := range r.Items {
					unlock := r.Lock(item, probe.Lock{
						Take: func(deadline time.Time) bool {
							r.Note("Take the item's mutex, in this process")
							return mutexes[item].Take(time.Until(deadline))
						},
						Release: func() bool {
							r.Note("Release the mutex")
							mutexes[item].Free()
							return true
						},
					})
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
