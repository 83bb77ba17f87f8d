package strategy

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/go-redsync/redsync/v4"
	redsyncrueidis "github.com/go-redsync/redsync/v4/redis/rueidis"
	"github.com/redis/rueidis/rueidiscompat"

	"locklab/runner/app"
	"locklab/runner/arena"
)

var _ = register(Strategy{
	ID: "redsync", Name: "redsync", Family: RedisLocks, Colour: "#8A8F98",
	Summary: "The go-redsync library, on one Redis, with its default retry delay.",
	How: "SET NX with a lease. After a miss the library sleeps between 50 and 250 ms at random and asks again. " +
		"It does not renew by itself; the watchdog setting calls Extend.",
	Promise: "Sells exactly the stock while every holder finishes within its lease and Redis keeps its data.",
	When:    "When a lock is seldom contended and you want a well-known library.",
	Breaks: "A holder that outlives its lease writes beside the next one. On a hot item the long sleeps " +
		"leave some buyers waiting for seconds.",
	BreaksUnder: leaseHazards,
	BuildsOn:    []string{"lease.go", "plain.go"},

	Layout: arena.Layout{Redis: true, Keys: itemLocks},
	Open: func(a *app.App) app.Seller {
		locks := redsync.New(redsyncrueidis.NewPool(rueidiscompat.NewAdapter(a.Redis)))

		return newPlain(a).under(func(p *app.Purchase, item int32, deadline time.Time) (app.Held, error) {
			ctx, giveUp := context.WithCancel(context.Background())
			defer giveUp()
			missed, stop := afterMiss(deadline, giveUp)
			defer stop()
			mutex := locks.NewMutex(a.ItemKey("lock", item),
				redsync.WithExpiry(a.Settings.Lease),
				redsync.WithTimeoutFactor(0.5), // the default gives a reply a twentieth of the lease, and leases here may be short
				redsync.WithTries(1<<30),       // lock_wait is the bound, as for every lock here
				redsync.WithRetryDelayFunc(func(int) time.Duration {
					p.Polled()
					missed()
					return 50*time.Millisecond + rand.N(200*time.Millisecond) // the library's own, written out to count it
				}))

			if mutex.LockContext(ctx) != nil {
				return app.Held{}, app.ErrLockWait
			}
			return app.Held{
				Release: func() (bool, error) { return stillOwned(mutex.Unlock()) },
				Renew:   func() (bool, error) { return stillOwned(mutex.Extend()) },
			}, nil
		})
	},
})

// stillOwned tells a lock that was lost, which redsync also reports as an error, from a Redis that was.
func stillOwned(owned bool, err error) (bool, error) {
	if _, broken := errors.AsType[*redsync.RedisError](err); broken && !errors.Is(err, redsync.ErrLockAlreadyExpired) {
		return false, app.RedisFailure(err)
	}
	return owned, nil
}
