package strategy

import (
	"locklab/runner/probe"
	"locklab/runner/target"
)

var _ = register(Strategy{
	ID: "redis-pubsub", Name: "Redis pub/sub lock", Family: RedisLocks, Colour: "#CC79A7", Default: true,
	KnownAs: "redisson",
	Summary: "Waiters sleep until a release is published: Redisson's algorithm.",
	How: "A script takes the lock or returns what is left of its lease. After a miss the buyer subscribes, tries " +
		"again and sleeps. Each release wakes one sleeper in each instance, who must still win the lock. " +
		"Redisson renews its lease unless you give it one: set watchdog for its default, and leave it off for a given lease.",
	Promise: "Sells exactly the stock while every holder finishes within its lease and Redis keeps its data.",
	When:    "When the lock must cover more than one database, or waiters must hold no connection.",
	Breaks: "A holder that outlives its lease writes beside the next one. The watchdog covers a slow holder, " +
		"but not a frozen process. A woken sleeper usually loses to a newcomer.",
	BreaksUnder: leaseHazards,
	Exceptions:  leased,

	Needs:  []target.Need{target.PubSub},
	Layout: target.Layout{Redis: true, Keys: target.Keys{PerItem: []string{"lock"}}},

	Open: func(app *probe.App) probe.Buy {
		locks := newPubSubLocks(app)

		return func(r *probe.Request, db *probe.Conn) probe.Answer {
			for _, item := range r.Items {
				unlock := r.Lock(item, locks.lock(r, item))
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
