package strategy

import (
	"cmp"
	"strconv"
	"strings"
	"sync"
	"time"

	"locklab/runner/app"
	"locklab/runner/arena"
)

var _ = register(Strategy{
	ID: "redis-fair", Name: "Redis queue lock", Family: RedisLocks, Colour: "#C2408A", Tuned: true,
	Summary: "A release hands the lock straight to the next in line, on any instance.",
	How: "Waiters join a list in Redis. The release script makes the first of them the owner and tells its " +
		"instance, so nobody polls and nobody jumps the queue. Waiters of an instance that has gone are skipped, " +
		"and those of one that let a lease run out have to join again. " +
		"The holder reads, then writes the stock and the order in one statement: two round trips under the lock instead of five.",
	Promise: "Sells exactly the stock, in order of asking, while every holder finishes within its lease and Redis keeps its data.",
	When:    "When you need a Redis lock and the slowest buyer matters.",
	Breaks: "A holder that outlives its lease writes beside the next one. A frozen instance holds up " +
		"an item's queue for one lease.",
	BreaksUnder: leaseHazards,
	BuildsOn:    []string{"lease.go", "plain.go"},

	Needs:  []arena.Need{arena.PubSub, arena.Lists},
	Layout: arena.Layout{Redis: true, Keys: arena.Keys{PerItem: []string{"lock", "queue"}}},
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

// The head of the queue is the holder, and stays there after its lease has run out. An
// owner's name starts with its instance, whose channel ends with the same.
const handOver = `
	local lock, queue, me, lease, channels = KEYS[1], KEYS[2], ARGV[1], ARGV[2], ARGV[3]
	local function instance(owner) return owner:match('^%d+') end
	local function now()
		local time = redis.call('TIME')
		return time[1] * 1000 + math.floor(time[2] / 1000)
	end
	local function handOver()
		while true do
			local next = redis.call('LINDEX', queue, 0)
			if not next then return redis.call('DEL', lock) end
			if next == me or redis.call('PUBLISH', channels .. instance(next), next .. ' ' .. now()) > 0 then
				return redis.call('SET', lock, next, 'PX', lease)
			end
			redis.call('LPOP', queue)
		end
	end`

// Waiters join again when the lease runs out, which is how the queue outlives a holder. That
// holder's instance may be frozen, and each of its waiters would then sit out a lease in turn.
// So they lose their places; if they are awake, they are about to join again themselves.
const joinQueue = handOver + `
	local holder = redis.call('GET', lock)
	if holder == me then
		redis.call('PEXPIRE', lock, lease)
		return {-1, 0}
	end
	local late = not holder and redis.call('LPOP', queue)
	if late and instance(late) ~= instance(me) then
		local waiters = redis.call('LRANGE', queue, 0, -1)
		redis.call('DEL', queue)
		for _, waiter in ipairs(waiters) do
			if instance(waiter) ~= instance(late) then redis.call('RPUSH', queue, waiter) end
		end
	end
	if ARGV[4] == 'new' or not redis.call('LPOS', queue, me) then redis.call('RPUSH', queue, me) end
	if not holder then
		handOver()
		if redis.call('GET', lock) == me then return {-1, 0} end
	end
	return {redis.call('PTTL', lock), now()}`

const leaveQueue = handOver + `
	local owned = redis.call('GET', lock) == me
	if owned or redis.call('LINDEX', queue, 0) == me then
		redis.call('LPOP', queue)
		handOver()
	else
		redis.call('LREM', queue, 1, me)
	end
	return owned and 1 or 0`

type queueLock struct {
	app                *app.App
	join, leave, renew *app.Script
	channels           string
	turns              sync.Map // by owner, a chan int64 for the time of its hand-over by Redis's clock, in ms
}

func newQueueLock(a *app.App) *queueLock {
	l := &queueLock{app: a, channels: a.Key("turn:"), join: a.Lua(joinQueue), leave: a.Lua(leaveQueue), renew: a.Lua(renewIfOwner)}
	a.Listen(func(_, message string) {
		owner, at, _ := strings.Cut(message, " ")
		if turn, waiting := l.turns.Load(owner); waiting {
			handedAt, _ := strconv.ParseInt(at, 10, 64)
			select {
			case turn.(chan int64) <- handedAt:
			default: // an older one is unread, and will send the waiter to ask
			}
		}
	}, l.channels+strconv.Itoa(a.Instance))
	return l
}

func (l *queueLock) lock(p *app.Purchase, item int32, deadline time.Time) (app.Held, error) {
	keys := []string{l.app.ItemKey("lock", item), l.app.ItemKey("queue", item)}
	// With the item in it, a late message about one lock cannot be taken for the next in a basket.
	owner := p.Owner() + ":" + strconv.Itoa(int(item))
	held := leased(l.app, l.leave, l.renew, keys, owner, l.channels)
	lease := l.app.Settings.Lease

	turn := make(chan int64, 1)
	l.turns.Store(owner, turn)
	defer l.turns.Delete(owner)

	for visit := "new"; ; visit = "again" {
		asked := time.Now()
		reply, err := l.join.Ints(keys, owner, l.app.LeaseMS(), l.channels, visit)
		if err != nil {
			return held, err
		}
		// The process may have been frozen since Redis spoke, so a turn is taken only while it is fresh.
		if leaseLeft, joinedAt := reply[0], reply[1]; leaseLeft >= 0 {
			select {
			case handedAt := <-turn:
				// Only differences on each clock are used, so the two need not agree.
				waited := time.Duration(handedAt-joinedAt) * time.Millisecond
				if waited >= 0 && time.Since(asked)-waited < lease/2 {
					return held, nil
				}
			case <-untilExpiry(leaseLeft, deadline):
			}
		} else if time.Since(asked) < lease {
			return held, nil
		}
		if time.Now().After(deadline) {
			_, err := held.Release() // leaves the queue, or passes on a turn that came just now
			return held, cmp.Or(err, app.ErrLockWait)
		}
		p.Polled()
	}
}
