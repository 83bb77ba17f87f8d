package strategy

import (
	"sync"
	"time"

	"locklab/runner/probe"
)

// pubSubLocks are Redisson's: an instance's waiters for one lock share a subscription, and each release wakes one of them.
type pubSubLocks struct {
	listener probe.Listener
	workers  int
	channels sync.Map // *subscribers by channel
}

type subscribers struct {
	mu      sync.Mutex
	count   int
	wakeUps chan struct{}
}

func newPubSubLocks(app *probe.App) *pubSubLocks {
	l := &pubSubLocks{workers: app.Settings.Workers}
	l.listener = app.Listen(func(channel, _ string) {
		select {
		case l.waitersOn(channel).wakeUps <- struct{}{}:
		default:
		}
	})
	return l
}

func (l *pubSubLocks) lock(r *probe.Request, item probe.Item) probe.Lock {
	channel := r.ItemKey("released", item)
	keys, owner, lease := []string{r.ItemKey("lock", item), channel}, r.Owner(), r.Settings.Lease
	try := func() (leaseLeft int) {
		return r.Eval(`
			if redis.call('SET', KEYS[1], ARGV[1], 'NX', 'PX', ARGV[2]) then return -1 end
			return redis.call('PTTL', KEYS[1])`,
			keys[:1], owner, lease).Int()
	}
	return probe.Lock{
		Take: func(deadline time.Time) bool {
			r.Note("Try for the lock. Any reply but -1 is what is left of the holder's lease: subscribe to released:ITEM, " +
				"try again, and then again at each message or when that lease runs out")
			if try() < 0 {
				return true
			}
			waiters := l.join(r, channel)
			defer l.leave(r, channel)
			for {
				// The first round tries at once: the release may have come before the subscription.
				r.Polled()
				leaseLeft := try()
				if leaseLeft < 0 {
					return true
				}
				select {
				case <-waiters.wakeUps:
				case <-untilExpiry(leaseLeft, deadline):
				}
				if time.Now().After(deadline) {
					return false
				}
			}
		},
		Renew: func(watchdog *probe.Task) bool { return watchdog.Eval(renewIfOwner, keys[:1], owner, lease).Int() == 1 },
		Release: func() bool {
			return r.Eval(`
				if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
				redis.call('DEL', KEYS[1])
				redis.call('PUBLISH', KEYS[2], '')
				return 1`,
				keys, owner).Int() == 1
		},
	}
}

func (l *pubSubLocks) waitersOn(channel string) *subscribers {
	w, found := l.channels.Load(channel)
	if !found {
		w, _ = l.channels.LoadOrStore(channel, &subscribers{wakeUps: make(chan struct{}, l.workers)})
	}
	return w.(*subscribers)
}

func (l *pubSubLocks) join(r *probe.Request, channel string) *subscribers {
	w := l.waitersOn(channel)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.count++; w.count == 1 {
		for len(w.wakeUps) > 0 { // meant for earlier waiters
			<-w.wakeUps
		}
		l.listener.Subscribe(r.Task, channel)
	}
	return w
}

func (l *pubSubLocks) leave(r *probe.Request, channel string) {
	w := l.waitersOn(channel)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.count--; w.count == 0 {
		l.listener.Unsubscribe(r.Task, channel)
	}
}
