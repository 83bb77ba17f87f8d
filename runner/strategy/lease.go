package strategy

import (
	"math"
	"time"

	"locklab/runner/app"
	"locklab/runner/arena"
	"locklab/runner/load"
	"locklab/runner/spec"
)

// leaseHazards break any lock that lives in Redis for a while and guards a write made elsewhere.
var leaseHazards = []spec.Hazard{spec.Stall, spec.Freeze, spec.RedisLoss}

// itemLocks are the keys of a strategy that keeps only a lock for each item.
var itemLocks = arena.Keys{PerItem: []string{"lock"}}

// The scripts that look after a lock key whose value is its owner. Checking the
// owner keeps a late holder from touching its successor's lock. It cannot stop its write.
const (
	renewIfOwner = `
		if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
		return redis.call('PEXPIRE', KEYS[1], ARGV[2])`
	deleteIfOwner = `
		if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
		return redis.call('DEL', KEYS[1])`
)

// leased is a held lock whose two scripts both take the owner, the lease and then more.
func leased(a *app.App, release, renew *app.Script, keys []string, owner string, more ...string) app.Held {
	args := append([]string{owner, a.LeaseMS()}, more...)
	return app.Held{
		Release: func() (bool, error) { return release.Bool(keys, args...) },
		Renew:   func() (bool, error) { return renew.Bool(keys, args...) },
	}
}

// poll tries until it succeeds or the deadline comes, sleeping in between.
func poll(p *app.Purchase, every time.Duration, deadline time.Time, try func() (bool, error)) error {
	for {
		if acquired, err := try(); err != nil || acquired {
			return err
		}
		left := time.Until(deadline)
		if left <= 0 {
			return app.ErrLockWait
		}
		load.Sleep(min(every, left))
		p.Polled()
	}
}

// untilExpiry is how long to wait for a release. A lease that runs out publishes nothing.
func untilExpiry(leaseLeftMS int64, deadline time.Time) <-chan time.Time {
	return time.After(min(time.Duration(leaseLeftMS+1)*time.Millisecond, time.Until(deadline)))
}

// afterMiss calls giveUp at the deadline, but not before a try has missed. A library
// that is cancelled sooner abandons its first try, even at a lock that nobody holds.
func afterMiss(deadline time.Time, giveUp func()) (missed func(), stop func() bool) {
	timer := time.AfterFunc(math.MaxInt64, giveUp)
	return func() { timer.Reset(time.Until(deadline)) }, timer.Stop
}
