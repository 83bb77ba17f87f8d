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
		"instance, so nobody polls and nobody jumps the queue. Waiters of an instance that has gone are skipped. " +
		"The holder reads, then writes the stock and the order in one statement: two round trips under the lock instead of five.",
	Promise: "Sells exactly the stock, in order of asking, while every holder finishes within its lease and Redis keeps its data.",
	When:    "When you need a Redis lock and the slowest buyer matters.",
	Breaks: "A holder that outlives its lease writes beside the next one. A waiter that is frozen when its turn " +
		"comes holds up the queue for one lease.",
	BreaksUnder: leaseHazards,
	BuildsOn:    []string{"lease.go", "plain.go"},

	Layout: arena.Layout{Redis: true},
	Open: func(a *app.App) app.Seller {
		queue := newQueueLock(a)
		read := a.SQL(`SELECT stock FROM sale.items WHERE id = $1`)
		write := a.SQL(`
			WITH written AS (UPDATE sale.items SET stock = $6 WHERE id = $4)
			INSERT INTO sale.orders (key, request, buyer, item, quantity) VALUES ($1, $2, $3, $4, $5)`)

		sell := func(p *app.Purchase, c *app.Conn) (app.Answer, error) {
			left, err := readAll(p, func(item int32) (int, error) { return c.Read(read, item) })
			if left == nil {
				return app.SoldOut, err
			}
			p.Work()
			for i, item := range p.Items {
				if err := p.WriteWithOrder(c, write, item, left[i]); err != nil {
					return app.Failed, err
				}
			}
			return app.Sold, nil
		}
		return func(p *app.Purchase) (app.Answer, error) {
			return p.Hold(queue.lock, func() (app.Answer, error) {
				return p.Commit(func(c *app.Conn) (app.Answer, error) { return sell(p, c) })
			})
		}
	},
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
