package app

import (
	"errors"
	"strconv"
	"sync/atomic"
	"time"

	"locklab/runner/history"
)

// Lock waits for an item's lock, one that is held outside the transaction. Past
// the deadline it returns ErrLockWait, but a lock that is free it takes however late it is.
type Lock func(p *Purchase, item int32, deadline time.Time) (Held, error)

// Held is a lock in hand.
type Held struct {
	// Release and Renew report whether the lock was still the caller's.
	Release func() (bool, error)
	Renew   func() (bool, error) // nil for a lock without a lease
}

// Hold runs sell with the locks of all the purchase's items in hand.
func (p *Purchase) Hold(lock Lock, sell func() (Answer, error)) (Answer, error) {
	return p.hold(p.Items, lock, sell)
}

func (p *Purchase) hold(items []int32, lock Lock, sell func() (Answer, error)) (Answer, error) {
	if len(items) == 0 {
		return sell()
	}
	item := items[0]
	p.awaitItem(forLock, item)
	since, latency := p.mark, time.Duration(0)
	if p.app.design.Layout.Redis {
		latency = p.app.Settings.RedisLatency // asking takes this long even if nobody is in the way
	}
	held, err := lock(p, item, time.Now().Add(p.waitLeft()+latency))
	if errors.Is(err, ErrLockWait) {
		if trouble := p.app.redis.trouble.Load(); trouble != nil {
			return Failed, *trouble
		}
		p.timedOut(history.PhaseLock, forLock, item)
	}
	if err != nil {
		return Failed, err
	}
	p.lap(history.PhaseLock, itemStep(history.OpLock, item, history.NoValue))
	p.waitEnded(since, latency)
	lease := p.watch(held)

	answer, err := p.hold(items[1:], lock, sell)

	ends := lease.stop()
	owned, broken := held.Release()
	if broken != nil {
		return Failed, broken
	}
	if owned {
		p.lap(history.PhaseLock, itemStep(history.OpUnlock, item, history.NoValue))
		return answer, err
	}
	p.markNotable()
	p.lap(history.PhaseLock, itemStep(history.OpLockLost, item, history.NoValue))
	if held.Renew != nil && ends < p.mark { // otherwise Redis forgot the lock before its time
		p.note(itemStep(history.OpLeaseEnd, item, history.NoValue), ends)
	}
	return answer, err
}

// Slots is a semaphore that can be waited for with a deadline, as a sync.Mutex cannot.
type Slots chan struct{}

// Take waits for a slot, in order of arrival, and reports whether it got one.
func (s Slots) Take(patience time.Duration) bool {
	select {
	case s <- struct{}{}:
		return true
	default:
	}
	select {
	case s <- struct{}{}:
		return true
	case <-time.After(patience):
		return false
	}
}

// Free gives a slot back.
func (s Slots) Free() { <-s }

// lease follows when a held lock runs out.
type lease struct {
	ends     atomic.Int64
	released chan struct{} // nil without a watchdog
}

// watch renews the lock every third of its lease, if the watchdog is on.
func (p *Purchase) watch(held Held) *lease {
	a := p.app
	l := &lease{}
	l.ends.Store(int64(p.mark + a.Settings.Lease))
	if held.Renew == nil || !a.Settings.Watchdog {
		return l
	}
	l.released = make(chan struct{})
	go func() {
		ticks := time.NewTicker(a.Settings.Lease / 3)
		defer ticks.Stop()
		for {
			select {
			case <-l.released:
				return
			case <-ticks.C:
			}
			// If Redis is gone, the holder's own release will say so.
			if owned, err := held.Renew(); err != nil || !owned {
				return
			}
			l.ends.Store(int64(a.clock.Now() + a.Settings.Lease))
		}
	}()
	return l
}

func (l *lease) stop() (ends time.Duration) {
	if l.released != nil {
		close(l.released)
	}
	return time.Duration(l.ends.Load())
}

// Owner names this attempt as the holder of a lock. It starts with the instance and a colon.
func (p *Purchase) Owner() string {
	return strconv.Itoa(p.app.Instance) + ":" + strconv.Itoa(int(p.Request)) + ":" + strconv.Itoa(int(p.attempts))
}

// LeaseMS is the lease as Redis takes it.
func (a *App) LeaseMS() string { return strconv.FormatInt(wholeMilliseconds(a.Settings.Lease), 10) }

// ItemKey names one of an item's Redis keys or channels.
func (a *App) ItemKey(name string, item int32) string {
	return a.Key(name + ":" + strconv.Itoa(int(item)))
}
