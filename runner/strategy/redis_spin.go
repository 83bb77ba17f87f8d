package strategy

import (
	"context"
	"time"

	"github.com/redis/rueidis"

	"locklab/runner/app"
	"locklab/runner/arena"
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
	BuildsOn:    []string{"lease.go", "plain.go"},

	Layout: arena.Layout{Redis: true, Keys: itemLocks},
	Open: func(a *app.App) app.Seller {
		return newPlain(a).under(spinLock(a, func(_ *app.Purchase, item int32) string { return a.ItemKey("lock", item) }))
	},
})

func spinLock(a *app.App, name func(p *app.Purchase, item int32) string) app.Lock {
	release, renew := a.Lua(deleteIfOwner), a.Lua(renewIfOwner)

	return func(p *app.Purchase, item int32, deadline time.Time) (app.Held, error) {
		key, owner := name(p, item), p.Owner()
		err := poll(p, a.Settings.Poll, deadline, func() (bool, error) {
			set := a.Redis.B().Set().Key(key).Value(owner).Nx().Px(a.Settings.Lease).Build()
			err := a.Redis.Do(context.Background(), set).Error()
			if rueidis.IsRedisNil(err) {
				return false, nil
			}
			return true, app.RedisFailure(err)
		})
		return leased(a, release, renew, []string{key}, owner), err
	}
}
