package strategy

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/rueidis"
	"github.com/redis/rueidis/rueidislock"

	"locklab/runner/probe"
	"locklab/runner/spec"
	"locklab/runner/target"
	"locklab/runner/target/redis"
)

var _ = register(Strategy{
	ID: "rueidislock", Name: "rueidislock", Family: RedisLocks, Colour: "#E8989F",
	Summary: "The rueidis lock library, which learns of releases through client-side caching.",
	How: "Redis tells each instance when the lock's key changes, which wakes a waiter. The library always renews the " +
		"lease, whatever the watchdog setting, and ends the holder's context if the lock is lost. The sale runs under that context.",
	Promise: "Sells exactly the stock as long as a holder that has lost its lock hears of it before it commits.",
	When:    "When you already use rueidis and want renewal and loss detection built in.",
	Breaks: "The news of a lost lock races the write: a holder that thaws may commit before its context ends. " +
		"A waiter can miss its wake-up and sleep until lock_wait.",
	MayBreakUnder: []spec.Hazard{spec.Freeze, spec.RedisLoss},
	Unexplored:    librarySteps,
	Exceptions: slices.Concat(neverCollides, Exceptions{
		mayFailBuyers(strictPostgres, spec.Freeze, spec.RedisLoss), mayFailBuyers(serializableMySQL, spec.Freeze, spec.RedisLoss),
	}),

	// The library numbers its keys for a lock, and with a majority of one there is only the first.
	Layout: target.Layout{Redis: true, Keys: target.Keys{PerItem: []string{"lock:0"}}},
	Needs:  []target.Need{target.Tracking},

	Open: func(app *probe.App) probe.Buy {
		locker := newLocker(app)

		return func(r *probe.Request, db *probe.Conn) probe.Answer {
			for _, item := range r.Items {
				unlock := r.Lock(item, rueidisLock(locker, r, item))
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

func newLocker(app *probe.App) rueidislock.Locker {
	option := app.RedisOption()
	server, err := redis.Greet(context.Background(), app.RedisClient, option)
	app.Must(err)
	option.DisableCache = false
	locker, err := rueidislock.NewLocker(rueidislock.LockerOption{
		ClientOption: option,
		KeyPrefix:    app.RedisKey("lock"),
		KeyValidity:  app.Settings.Lease,
		TryNextAfter: app.Settings.Lease, // there is no next key, and the default gives up on a reply after 20 ms
		// These three are as the library's docs advise, for one Redis of this version.
		KeyMajority:    1,
		NoLoopTracking: server.Version.AtLeast(7, 0, 5),
		FallbackSETPX:  !server.Version.AtLeast(6, 2),
		ClientBuilder: func(option rueidis.ClientOption) (rueidis.Client, error) {
			return &lockerClient{Client: app.ConnectRedis(option)}, nil
		},
	})
	app.Must(err)
	app.OnClose(locker.Close)
	return locker
}

func rueidisLock(locker rueidislock.Locker, r *probe.Request, item probe.Item) probe.Lock {
	// A deadline on the context would also end the lock once held, so the wait is cancelled by a timer.
	w := &lockWaiter{request: r}
	waiting, giveUp := context.WithCancel(context.WithValue(r.Context(), lockWaiterKey{}, w))
	var held context.Context
	var unlock func()

	return probe.Lock{
		Take: func(deadline time.Time) bool {
			r.Note("On a connection with CLIENT TRACKING. After a miss, the library sleeps until Redis says that the key has changed")
			missed, stop := afterMiss(deadline, giveUp)
			defer stop()
			w.missed = missed
			var err error
			held, unlock, err = locker.WithContext(waiting, strconv.Itoa(int(item)))
			for range w.tries.Load() - 1 {
				r.Polled()
			}
			if w.taken.Store(true); err != nil {
				giveUp()
			}
			return err == nil
		},
		Held: func() bool { return held.Err() == nil }, // as passing that context to each statement would
		Release: func() bool {
			defer giveUp()
			defer unlock()
			return held.Err() == nil
		},
	}
}

// lockerClient is for the figures, the deadline and the conversation: the library
// does not say how often it asked, that it has to wait, or for whom it unlocks.
type lockerClient struct {
	rueidis.Client
	holders sync.Map // a *probe.Request by its lock's random value
}

type lockWaiter struct {
	request *probe.Request
	tries   atomic.Int32
	taken   atomic.Bool
	missed  func()
}

type lockWaiterKey struct{}

// Do is given only scripts, each with one key and then the lock's value.
func (c *lockerClient) Do(ctx context.Context, cmd rueidis.Completed) rueidis.RedisResult {
	value := cmd.Commands()[4]
	w, _ := ctx.Value(lockWaiterKey{}).(*lockWaiter)
	if w == nil { // an unlock
		if r, known := c.holders.Load(value); known {
			ctx = r.(*probe.Request).Context()
		}
	}
	result := c.Client.Do(ctx, cmd)
	switch reply, answered := rueidis.IsRedisErr(result.Error()); {
	case answered && reply.IsNoScript(): // it comes again with its text
	case w == nil:
		c.holders.Delete(value)
	case w.taken.Load(): // a renewal
	case result.Error() == nil:
		w.tries.Add(1)
		c.holders.Store(value, w.request)
	default:
		w.tries.Add(1)
		w.missed()
	}
	return result
}
