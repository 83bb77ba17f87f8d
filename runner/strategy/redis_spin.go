package strategy

import (
	"time"

	"locklab/runner/probe"
	"locklab/runner/target"
)

var _ = register(Strategy{
	ID: "redis-spin", Name: "Redis spin lock", Family: RedisLocks, Colour: "#EE6677",
	Summary: "SET NX with a lease, and poll until it works: the Lettuce recipe.",
	How: "A buyer sets the item's key if it is absent, with an expiry, and sleeps and asks again if not. " +
		"The holder runs the plain transaction, then deletes the key if it is still its own.",
	Promise: "Sells exactly the stock while every holder finishes within its lease and Redis keeps its data.",
	When:    "When the lock is seldom contended and a few lines of code are worth more than fairness.",
	Breaks: "A holder that outlives its lease writes beside the next one. Whoever has just released is " +
		"first to ask again, so sleepers can starve.",
	BreaksUnder: leaseHazards,
	Exceptions:  leased,

	Layout: target.Layout{Redis: true, Keys: target.Keys{PerItem: []string{"lock"}}},

	Buy: func(r *probe.Request, db *probe.Conn) probe.Answer {
		for _, item := range r.Items {
			key, owner, lease := []string{r.ItemKey("lock", item)}, r.Owner(), r.Settings.Lease
			unlock := r.Lock(item, probe.Lock{
				Take: func(deadline time.Time) bool {
					return poll(r, deadline, func() bool { return r.Redis("SET", key[0], owner, "NX", "PX", lease).Text() == "OK" })
				},
				Renew:   func(watchdog *probe.Task) bool { return watchdog.Eval(renewIfOwner, key, owner, lease).Int() == 1 },
				Release: func() bool { return r.Eval(deleteIfOwner, key, owner).Int() == 1 },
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
	},
})
