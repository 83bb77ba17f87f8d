package probe

import (
	"context"
	"strconv"
	"sync/atomic"
	"time"

	"locklab/runner/history"
	"locklab/runner/words"
)

// Lock is one that is held outside the database.
type Lock struct {
	// Take reports whether the lock came before the deadline. One that is free it takes however late it is.
	Take func(deadline time.Time) bool

	// Release and Renew report whether the lock was still the caller's.
	Release func() bool
	Renew   func(watchdog *Task) bool // nil for a lock without a lease

	// Held, if it is given, is asked before each statement. None is sent once it says no.
	Held func() bool
}

// Lock waits for a lock on an item, for as long as lock_wait allows. Unlock releases it, even after a failure.
func (r *Request) Lock(item Item, lock Lock) (unlock func()) {
	if r.err != nil {
		return func() {}
	}
	var latency time.Duration
	if r.design.Layout.Redis {
		latency = r.Settings.RedisLatency // asking takes this long even if nobody is in the way
	}
	r.locked(func() { r.waiting, r.last = wait{forLock, item}, sent{} })
	if !r.take(lock, time.Now().Add(r.waitLeft()+latency)) {
		r.timedOut(history.PhaseLock, forLock, item, errLockWait)
		return func() {}
	}
	r.lapWaiting(history.PhaseLock, r.withLast(did(history.OpLock, item)), latency)
	if lock.Held != nil {
		r.guards = append(r.guards, lock.Held)
	}
	var leaseEnds atomic.Int64
	leaseEnds.Store(int64(r.mark + r.Settings.Lease))
	var released chan struct{}
	if lock.Renew != nil && r.Settings.Watchdog {
		released = make(chan struct{})
		go r.renew(lock, &leaseEnds, released)
	}

	return func() {
		if released != nil {
			close(released)
		}
		ends, err := time.Duration(leaseEnds.Load()), r.Catch()
		r.locked(func() { r.last = sent{} })
		owned := r.release(lock)
		expired := lock.Renew != nil && ends < r.clock.Now() // otherwise Redis forgot the lock before its time
		if !owned && expired {
			r.Note("The lock was gone: its lease had ended " + words.Duration(r.clock.Now()-ends) + " earlier, and others could take it from then on")
		} else if !owned {
			r.Note("The lock was gone, and others could take it")
		}
		r.Fail(err)
		if owned {
			r.lap(history.PhaseLock, r.withLast(did(history.OpUnlock, item)))
			return
		}
		r.locked(func() { r.notable = true })
		r.lap(history.PhaseLock, r.withLast(did(history.OpLockLost, item)))
		if expired {
			r.instant(did(history.OpLeaseEnd, item), ends)
		}
	}
}

// Polled counts another try at a lock. Only lock_wait bounds these.
func (r *Request) Polled() { r.retried(history.CausePoll) }

// Woken notes the message that has ended a wait for a lock.
func (r *Request) Woken(note string) {
	r.locked(func() { r.woken = true })
	r.Note(note)
}

// Owner names this attempt as the holder of a lock. It starts with the instance and a colon.
func (r *Request) Owner() string {
	return strconv.Itoa(r.Instance) + ":" + strconv.Itoa(int(r.ID)) + ":" + strconv.Itoa(int(r.attempts))
}

// renew is the watchdog. It renews a lock every third of its lease, and moves the lease's end on.
func (a *App) renew(lock Lock, ends *atomic.Int64, released <-chan struct{}) {
	for ticks := time.Tick(a.Settings.Lease / 3); ; {
		select {
		case <-released:
			return
		case <-ticks:
		}
		t := a.newTask(context.Background())
		t.Note("Every third of the lease, while a lock is held, the watchdog renews it")
		if !lock.Renew(t) {
			return
		}
		ends.Store(int64(a.clock.Now() + a.Settings.Lease))
		a.log.noteBackground(t)
	}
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
