package strategy

import (
	"strconv"
	"strings"
	"sync"
	"time"

	"locklab/runner/probe"
	"locklab/runner/target"
)

var _ = register(Strategy{
	ID: "redis-fair", Name: "Redis queue lock", Family: RedisLocks, Colour: "#C2408A", Tuned: true,
	Summary: "A release hands the lock straight to the next in line, on any instance.",
	How: "Waiters join a list in Redis. The release script makes the first of them the owner and tells its " +
		"instance, so nobody polls and nobody jumps the queue. Waiters of an instance that has gone are skipped, " +
		"and those of one that let a lease run out have to join again. " +
		"On Postgres the holder reads, then writes the stock and the order in one statement: two round trips under the lock instead of five.",
	Promise: "Sells exactly the stock, in order of asking, while every holder finishes within its lease and Redis keeps its data.",
	When:    "When you need a Redis lock and the slowest buyer matters.",
	Breaks: "A holder that outlives its lease writes beside the next one. A frozen instance holds up " +
		"an item's queue for one lease.",
	BreaksUnder: leaseHazards,
	Unexplored:  "a listener that its requests share hands the lock from one to the next",
	Exceptions:  Exceptions{failsBuyers(serializableMySQL, leaseHazards...)}, // on Postgres its read and its write are transactions of their own

	Needs:  []target.Need{target.PubSub, target.Lists},
	Layout: target.Layout{Redis: true, Keys: target.Keys{PerItem: []string{"lock", "queue"}}},

	Open: func(app *probe.App) probe.Buy {
		queue := newQueueLocks(app)

		return func(r *probe.Request, db *probe.Conn) probe.Answer {
			for _, item := range r.Items {
				unlock := r.Lock(item, queue.lock(r, item))
				defer unlock()
			}
			if len(r.Items) > 1 || r.OnMySQL() { // otherwise the one write commits by itself
				db.Exec(`BEGIN`)
			}
			stock := make([]int, len(r.Items))
			for i, item := range r.Items {
				stock[i] = db.Value(`SELECT stock FROM items WHERE id = $1`, item)
				if stock[i] < r.Quantity {
					db.IfBegun(`ROLLBACK`)
					return probe.SoldOut
				}
			}
			r.Work()
			for i, item := range r.Items {
				if r.OnMySQL() {
					db.Exec(`UPDATE items SET stock = $2 WHERE id = $1`, item, stock[i]-r.Quantity)
					db.Exec(`INSERT INTO orders (key, request, buyer, item, quantity) VALUES ($1, $2, $3, $4, $5)`, r.Key, r.ID, r.Buyer, item, r.Quantity)
					continue
				}
				db.Exec(`
					WITH written AS (UPDATE items SET stock = $6 WHERE id = $4)
					INSERT INTO orders (key, request, buyer, item, quantity) VALUES ($1, $2, $3, $4, $5)`,
					r.Key, r.ID, r.Buyer, item, r.Quantity, stock[i]-r.Quantity)
			}
			db.IfBegun(`COMMIT`)
			return probe.Sold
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

const joinNote = "Join the queue. ARGV is the owner, the lease in ms, the channels' prefix, and new or again. " +
	"The owner is instance:request:attempt:item. It must start with the instance's number, from which the script makes the channel's name.\n" +
	"A reply that starts with -1 gives the lock, if it came within one lease. " +
	"Any other reply is the ms left of the holder's lease and Redis's time: wait for the message \"OWNER TIME\" on this instance's channel.\n" +
	"Accept that turn only if it is less than half a lease old. Its age is the time since asking, less the difference of the two Redis times.\n" +
	"If it is older, or the holder's lease ends first, join again. To give up, send the script that releases the lock"

type queueLocks struct {
	channels string
	turns    sync.Map // by owner, a chan int64 for the time of its hand-over by Redis's clock, in ms
}

func newQueueLocks(app *probe.App) *queueLocks {
	l := &queueLocks{channels: app.RedisKey("turn:")}
	app.Listen(func(_, message string) {
		owner, at, _ := strings.Cut(message, " ")
		if turn, waiting := l.turns.Load(owner); waiting {
			handedAt, _ := strconv.ParseInt(at, 10, 64)
			select {
			case turn.(chan int64) <- handedAt:
			default: // an older one is unread, and will send the waiter to ask
			}
		}
	}, l.channels+strconv.Itoa(app.Instance))
	return l
}

func (l *queueLocks) lock(r *probe.Request, item probe.Item) probe.Lock {
	keys, lease := []string{r.ItemKey("lock", item), r.ItemKey("queue", item)}, r.Settings.Lease
	// With the item in it, a late message about one lock cannot be taken for the next in a basket.
	owner := r.Owner() + ":" + strconv.Itoa(int(item))
	leave := func() bool { return r.Eval(leaveQueue, keys, owner, lease, l.channels).Int() == 1 }

	take := func(deadline time.Time) bool {
		turn := make(chan int64, 1)
		l.turns.Store(owner, turn)
		defer l.turns.Delete(owner)

		r.Note(joinNote)
		for visit := "new"; ; visit = "again" {
			asked := time.Now()
			joined := r.Eval(joinQueue, keys, owner, lease, l.channels, visit)
			reply, _ := joined.AsIntSlice()
			// The process may have been frozen since Redis spoke, so a turn is taken only while it is fresh.
			if leaseLeft, joinedAt := reply[0], reply[1]; leaseLeft >= 0 {
				select {
				case handedAt := <-turn:
					r.Woken("Wait until the holder's release publishes, on this instance's channel: " + owner + " " + strconv.FormatInt(handedAt, 10))
					// Only differences on each clock are used, so the two need not agree.
					waited := time.Duration(handedAt-joinedAt) * time.Millisecond
					if waited >= 0 && time.Since(asked)-waited < lease/2 {
						return true
					}
				case <-untilExpiry(int(leaseLeft), deadline):
				}
			} else if time.Since(asked) < lease {
				return true
			}
			if time.Now().After(deadline) {
				leave() // or pass on a turn that came just now
				return false
			}
			r.Polled()
		}
	}
	renew := func(watchdog *probe.Task) bool { return watchdog.Eval(renewIfOwner, keys[:1], owner, lease).Int() == 1 }
	return probe.Lock{Take: take, Renew: renew, Release: leave}
}
