package strategy

import (
	"cmp"
	"sync"
	"time"

	"locklab/runner/app"
	"locklab/runner/arena"
)

var _ = register(Strategy{
	ID: "redis-pubsub", Name: "Redis pub/sub lock", Family: RedisLocks, Colour: "#CC79A7", Default: true,
	Summary: "Waiters sleep until a release is published: Redisson's algorithm.",
	How: "A script takes the lock or returns what is left of its lease. After a miss the buyer subscribes, tries " +
		"again and sleeps. Each release wakes one sleeper in each instance, who must still win the lock.",
	Promise: "Sells exactly the stock while every holder finishes within its lease and Redis keeps its data.",
	When:    "When the lock must cover more than one database, or waiters must hold no connection.",
	Breaks: "A holder that outlives its lease writes beside the next one. The watchdog covers a slow holder, " +
		"but not a frozen process. A woken sleeper usually loses to a newcomer.",
	BreaksUnder: leaseHazards,
	BuildsOn:    []string{"lease.go", "plain.go"},

	Needs:  []arena.Need{arena.PubSub},
	Layout: arena.Layout{Redis: true, Keys: itemLocks},
	Open:   func(a *app.App) app.Seller { return newPlain(a).under(newPubSubLock(a).lock) },
})

type pubSubLock struct {
	app                     *app.App
	acquire, release, renew *app.Script
	listener                *app.Listener
	rooms                   sync.Map // *room by channel
}

// room is where an instance's waiters for one lock sleep. They share a subscription.
type room struct {
	mu      sync.Mutex
	waiters int
	wakeUps chan struct{}
}

func newPubSubLock(a *app.App) *pubSubLock {
	l := &pubSubLock{
		app: a,
		acquire: a.Lua(`
			if redis.call('SET', KEYS[1], ARGV[1], 'NX', 'PX', ARGV[2]) then return -1 end
			return redis.call('PTTL', KEYS[1])`),
		release: a.Lua(`
			if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
			redis.call('DEL', KEYS[1])
			redis.call('PUBLISH', KEYS[2], '')
			return 1`),
		renew: a.Lua(renewIfOwner),
	}
	l.listener = a.Listen(func(channel, _ string) {
		select {
		case l.room(channel).wakeUps <- struct{}{}:
		default:
		}
	})
	return l
}

func (l *pubSubLock) lock(p *app.Purchase, item int32, deadline time.Time) (_ app.Held, err error) {
	channel := l.app.ItemKey("released", item)
	keys, owner := []string{l.app.ItemKey("lock", item), channel}, p.Owner()
	held := leased(l.app, l.release, l.renew, keys, owner)

	if leaseLeft, err := l.acquire.Int(keys, owner, l.app.LeaseMS()); err != nil || leaseLeft < 0 {
		return held, err
	}
	room := l.room(channel)
	if err := room.enter(l.listener, channel); err != nil {
		return held, err
	}
	defer func() { err = cmp.Or(room.leave(l.listener, channel), err) }()

	for {
		// The first round tries at once: the release may have come before the subscription.
		p.Polled()
		leaseLeft, err := l.acquire.Int(keys, owner, l.app.LeaseMS())
		if err != nil || leaseLeft < 0 {
			return held, err
		}
		select {
		case <-room.wakeUps:
		case <-untilExpiry(leaseLeft, deadline):
		}
		if time.Now().After(deadline) {
			return held, app.ErrLockWait
		}
	}
}

func (l *pubSubLock) room(channel string) *room {
	r, found := l.rooms.Load(channel)
	if !found {
		r, _ = l.rooms.LoadOrStore(channel, &room{wakeUps: make(chan struct{}, l.app.Settings.Workers)})
	}
	return r.(*room)
}

func (r *room) enter(listener *app.Listener, channel string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.waiters++; r.waiters > 1 {
		return nil
	}
	for len(r.wakeUps) > 0 { // meant for earlier waiters
		<-r.wakeUps
	}
	return listener.Subscribe(channel)
}

func (r *room) leave(listener *app.Listener, channel string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.waiters--; r.waiters > 0 {
		return nil
	}
	return listener.Unsubscribe(channel)
}
