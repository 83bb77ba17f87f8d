package strategy

import (
	"time"

	"locklab/runner/probe"
	"locklab/runner/spec"
)

var _ = register(Strategy{
	ID: "mutex", Name: "In-process mutex", Family: Unshared, Colour: "#A07855",
	Summary: "A lock in the application's memory, like Java's synchronized.",
	How: "Each item has a mutex in the process. It is taken before the transaction begins " +
		"and released after the commit, so waiters hold no connection.",
	Promise:     "Sells exactly the stock while there is one instance.",
	When:        "A single process that will stay single, through deploys too.",
	Breaks:      "Every instance has a mutex of its own, so a second one brings the lost updates back.",
	BreaksUnder: []spec.Hazard{spec.Instances, spec.Freeze, spec.Kill},
	Exceptions:  Exceptions{failsBuyers(strictPostgres, spec.Instances), failsBuyers(serializableMySQL, spec.Instances)},

	Open: func(app *probe.App) probe.Buy {
		mutexes := make([]probe.Slots, app.Settings.Items)
		for item := range mutexes {
			mutexes[item] = make(probe.Slots, 1)
		}

		return func(r *probe.Request, db *probe.Conn) probe.Answer {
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
		}
	},
})
