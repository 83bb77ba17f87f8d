package strategy

import (
	"context"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/redis/rueidis"
	"github.com/redis/rueidis/rueidislock"

	"locklab/runner/app"
	"locklab/runner/arena"
	"locklab/runner/spec"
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
	BuildsOn:      []string{"lease.go", "plain.go"},

	// The library numbers its keys for a lock, and with a majority of one there is only the first.
	Layout: arena.Layout{Redis: true, Keys: arena.Keys{PerItem: []string{"lock:0"}}},
	Needs:  []arena.Need{arena.Tracking},
	Open: func(a *app.App) app.Seller {
		var locker rueidislock.Locker
		a.OnOpen(func(ctx context.Context) (err error) {
			locker, err = newLocker(ctx, a)
			return err
		})

		return newPlain(a).under(func(p *app.Purchase, item int32, deadline time.Time) (app.Held, error) {
			// A deadline on the context would also end the lock once held, so the wait is cancelled by a timer.
			var tries tries
			waiting, giveUp := context.WithCancel(context.WithValue(context.Background(), triesKey{}, &tries))
			missed, stop := afterMiss(deadline, giveUp)
			tries.missed = missed
			held, unlock, err := locker.WithContext(waiting, strconv.Itoa(int(item)))
			stop()
			for range tries.count.Load() - 1 {
				p.Polled()
			}
			if err != nil {
				giveUp()
				return app.Held{}, app.ErrLockWait
			}
			p.Guard(held)
			return app.Held{Release: func() (bool, error) {
				owned := held.Err() == nil
				unlock()
				giveUp()
				return owned, nil
			}}, nil
		})
	},
})

func newLocker(ctx context.Context, a *app.App) (rueidislock.Locker, error) {
	option, err := a.RedisOption()
	if err != nil {
		return nil, err
	}
	server, err := arena.Greet(ctx, a.Redis, option)
	if err != nil {
		return nil, app.RedisFailure(err)
	}
	option.DisableCache = false
	locker, err := rueidislock.NewLocker(rueidislock.LockerOption{
		ClientOption: option,
		KeyPrefix:    a.Key("lock"),
		KeyValidity:  a.Settings.Lease,
		TryNextAfter: a.Settings.Lease, // there is no next key, and the default gives up on a reply after 20 ms
		// These three are as the library's docs advise, for one Redis of this version.
		KeyMajority:    1,
		NoLoopTracking: server.Version.AtLeast(7, 0, 5),
		FallbackSETPX:  !server.Version.AtLeast(6, 2),
		ClientBuilder: func(option rueidis.ClientOption) (rueidis.Client, error) {
			client, err := a.ConnectRedis(option)
			return tryCounter{client}, err
		},
	})
	if err == nil {
		a.OnClose(locker.Close)
	}
	return locker, err
}

// tryCounter is for the figures and the deadline: the library does not say how often it asked, or that it has to wait.
type tryCounter struct{ rueidis.Client }

type tries struct {
	count  atomic.Int32
	missed func()
}

type triesKey struct{}

func (c tryCounter) Do(ctx context.Context, cmd rueidis.Completed) rueidis.RedisResult {
	t, trying := ctx.Value(triesKey{}).(*tries)
	if trying && cmd.Commands()[0] == "EVALSHA" {
		t.count.Add(1)
	}
	result := c.Client.Do(ctx, cmd)
	if reply, answered := rueidis.IsRedisErr(result.Error()); trying && result.Error() != nil && (!answered || !reply.IsNoScript()) {
		t.missed()
	}
	return result
}
