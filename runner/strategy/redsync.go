package strategy

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/go-redsync/redsync/v4"
	redsyncrueidis "github.com/go-redsync/redsync/v4/redis/rueidis"
	"github.com/redis/rueidis/rueidiscompat"

	"locklab/runner/probe"
	"locklab/runner/target"
)

var _ = register(Strategy{
	ID: "redsync", Name: "redsync", Family: RedisLocks, Colour: "#8A8F98",
	Summary: "The go-redsync library, on one Redis, with its default retry delay.",
	How: "SET NX with a lease. After a miss the library sleeps between 50 and 250 ms at random and asks again. " +
		"It does not renew by itself; the watchdog setting calls Extend. Two options differ from its defaults: " +
		"lock_wait bounds the tries, instead of 32, and a reply may take half of the lease, instead of a twentieth.",
	Promise: "Sells exactly the stock while every holder finishes within its lease and Redis keeps its data.",
	When:    "When a lock is seldom contended and you want a well-known library.",
	Breaks: "A holder that outlives its lease writes beside the next one. On a hot item the long sleeps " +
		"leave some buyers waiting for seconds.",
	BreaksUnder: leaseHazards,
	Unexplored:  librarySteps,
	Exceptions:  leased,

	Layout: target.Layout{Redis: true, Keys: target.Keys{PerItem: []string{"lock"}}},

	Open: func(app *probe.App) probe.Buy {
		locks := redsync.New(redsyncrueidis.NewPool(rueidiscompat.NewAdapter(app.RedisClient)))

		return func(r *probe.Request, db *probe.Conn) probe.Answer {
			for _, item := range r.Items {
				unlock := r.Lock(item, redsyncLock(locks, r, item))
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

func redsyncLock(locks *redsync.Redsync, r *probe.Request, item probe.Item) probe.Lock {
	var missed func()
	mutex := locks.NewMutex(r.ItemKey("lock", item),
		redsync.WithExpiry(r.Settings.Lease),
		redsync.WithTimeoutFactor(0.5), // the default gives a reply a twentieth of the lease, and leases here may be short
		redsync.WithTries(1<<30),       // lock_wait is the bound, as for every lock here
		redsync.WithRetryDelayFunc(func(int) time.Duration {
			r.Polled()
			missed()
			return 50*time.Millisecond + rand.N(200*time.Millisecond) // the library's own, written out to count it
		}))
	owned := func(owned bool, _ error) bool { return owned } // the library also calls a lost lock an error

	return probe.Lock{
		Take: func(deadline time.Time) bool {
			r.Note("Try for the lock. While another has it, sleep for 50 to 250 ms and try again")
			ctx, giveUp := context.WithCancel(r.Context())
			defer giveUp()
			var stop func() bool
			missed, stop = afterMiss(deadline, giveUp)
			defer stop()
			return mutex.LockContext(ctx) == nil
		},
		Renew:   func(watchdog *probe.Task) bool { return owned(mutex.ExtendContext(watchdog.Context())) },
		Release: func() bool { return owned(mutex.UnlockContext(r.Context())) },
	}
}
