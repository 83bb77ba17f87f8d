package strategy

import (
	"cmp"
	"strconv"
	"sync"
	"time"

	"locklab/runner/app"
	"locklab/runner/arena"
)

var _ = register(Strategy{
	ID: "redis-fair", Name: "Redis queue lock", Family: RedisLocks, Colour: "#C2408A", Tuned: true,
	Summary: "A release hands the lock straight to the next in line, on any instance.",
	How: "Waiters join a list in Redis. The release script makes the first of them the owner and tells its " +
		"instance, so nobody polls and nobody jumps the queue. Waiters of an instance that has gone are skipped.",
	Promise: "Sells exactly the stock, in order of asking, while every holder finishes within its lease and Redis keeps its data.",
	When:    "When you need a Redis lock and the slowest buyer matters.",
	Breaks: "A holder that outlives its lease writes beside the next one. A waiter that is frozen when its turn " +
		"comes holds up the queue for one lease.",
	BreaksUnder: leaseHazards,
	BuildsOn:    []string{"lease.go", "plain.go"},

	Layout: arena.Layout{Redis: true},
	Open:   func(a *app.App) app.Seller { return newPlain(a).under(newQueueLock(a).lock) },
})

// An owner's name starts with its instance, whose channel ends with the same.
const handOver = `
	local lock, queue, me, lease, channels = KEYS[1], KEYS[2], ARGV[1], ARGV[2], ARGV[3]
	local function handOver()
		while true do
			local next = redis.call('LPOP', queue)
			if not next then return redis.call('DEL', lock) end
			if next == me or redis.call('SPUBLISH', channels .. next:match('^%d+'), next) > 0 then
				return redis.call('SET', lock, next, 'PX', lease)
			end
		end
	end`

type queueLock struct {
	app                *app.App
	join, leave, renew *app.Script
	channels           string
	turns              sync.Map // chan struct{} by owner
}

func newQueueLock(a *app.App) *queueLock {
	l := &queueLock{
		app:      a,
		channels: a.Key("turn:"),
		// Waiters call this again when the lease runs out, which is how the queue outlives a dead holder.
		join: a.Lua(handOver + `
			local holder = redis.call('GET', lock)
			if holder ~= me and (ARGV[4] == 'new' or not redis.call('LPOS', queue, me)) then redis.call('RPUSH', queue, me) end
			if not holder then
				handOver()
				holder = redis.call('GET', lock)
			end
			return holder == me and -1 or redis.call('PTTL', lock)`),
		leave: a.Lua(handOver + `
			if redis.call('GET', lock) == me then
				handOver()
				return 1
			end
			redis.call('LREM', queue, 1, me)
			return 0`),
		renew: a.Lua(renewIfOwner),
	}
	a.Listen(func(_, owner string) {
		if turn, waiting := l.turns.LoadAndDelete(owner); waiting {
			close(turn.(chan struct{}))
		}
	}, l.channels+strconv.Itoa(a.Instance))
	return l
}

func (l *queueLock) lock(p *app.Purchase, item int32, deadline time.Time) (app.Held, error) {
	keys := []string{l.app.ItemKey("lock", item), l.app.ItemKey("queue", item)}
	// With the item in it, a late message about one lock cannot be taken for the next in a basket.
	owner := p.Owner() + ":" + strconv.Itoa(int(item))
	held := leased(l.app, l.leave, l.renew, keys, owner, l.channels)

	turn := make(chan struct{})
	l.turns.Store(owner, turn)
	defer l.turns.Delete(owner)

	for visit := "new"; ; visit = "again" {
		leaseLeft, err := l.join.Int(keys, owner, l.app.LeaseMS(), l.channels, visit)
		if err != nil || leaseLeft < 0 {
			return held, err
		}
		select {
		case <-turn:
			return held, nil
		case <-untilExpiry(leaseLeft, deadline):
		}
		if time.Now().After(deadline) {
			_, err := held.Release() // leaves the queue, or passes on a turn that came just now
			return held, cmp.Or(err, app.ErrLockWait)
		}
		p.Polled()
	}
}
