package strategy

import (
	"math"
	"time"

	"locklab/runner/load"
	"locklab/runner/probe"
	"locklab/runner/spec"
)

// leaseHazards break any lock that lives in Redis for a while and guards a write made elsewhere.
var leaseHazards = []spec.Hazard{spec.Stall, spec.Freeze, spec.RedisLoss}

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

// poll tries until it succeeds or the deadline comes, sleeping in between.
func poll(r *probe.Request, deadline time.Time, try func() bool) bool {
	r.Note("Try for the lock. While another has it, sleep for the poll interval and try again")
	for !try() {
		left := time.Until(deadline)
		if left <= 0 {
			return false
		}
		load.Sleep(min(r.Settings.Poll, left))
		r.Polled()
	}
	return true
}

// untilExpiry is how long to wait for a release. A lease that runs out publishes nothing.
func untilExpiry(leaseLeftMS int, deadline time.Time) <-chan time.Time {
	return time.After(min(time.Duration(leaseLeftMS+1)*time.Millisecond, time.Until(deadline)))
}

// afterMiss calls giveUp at the deadline, but not before a try has missed. A library
// that is cancelled sooner abandons its first try, even at a lock that nobody holds.
func afterMiss(deadline time.Time, giveUp func()) (missed func(), stop func() bool) {
	timer := time.AfterFunc(math.MaxInt64, giveUp)
	return func() { timer.Reset(time.Until(deadline)) }, timer.Stop
}
