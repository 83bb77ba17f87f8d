package app

import (
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5/pgconn"

	"locklab/runner/fault"
	"locklab/runner/history"
	"locklab/runner/load"
	"locklab/runner/spec"
)

// Answer is how one attempt ended.
type Answer uint8

// The first answers are final; after the others the request backs off and tries again.
const (
	Failed Answer = iota // goes with an error
	Sold
	SoldOut
	Duplicate
	GaveUp

	Conflict // the row had changed since it was read
	Busy     // what is left is locked by others
	Fenced   // a later holder has overtaken this one
)

var (
	finalAnswers = [...]history.Outcome{
		Failed: history.Failed, Sold: history.Sold, SoldOut: history.SoldOut, Duplicate: history.Duplicate, GaveUp: history.GaveUp,
	}
	answerCauses = [...]history.Cause{Conflict: history.CauseConflict, Busy: history.CauseBusy, Fenced: history.CauseFenced}
)

// refusals are the errors with which Postgres turns down one transaction. Any
// other, such as a full disk, means that the experiment cannot go on.
var refusals = map[string]struct {
	outcome history.Outcome
	cause   history.Cause // if the strategy tries again
}{
	pgerrcode.SerializationFailure:   {history.Failed, history.CauseSerialization},
	pgerrcode.DeadlockDetected:       {history.Failed, history.CauseDeadlock},
	pgerrcode.InFailedSQLTransaction: {history.Failed, history.CauseAborted},
	pgerrcode.LockNotAvailable:       {history.TimedOut, history.CauseBusy},
	pgerrcode.UniqueViolation:        {history.Duplicate, history.CauseConflict},
}

// SQLState returns the code of an error from Postgres, or "".
func SQLState(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Code
	}
	return ""
}

// Refused reports whether err turned down one attempt: certainly nothing was
// committed, and another may fare better.
func Refused(err error) bool {
	_, known := refusals[SQLState(err)]
	return known || errors.Is(err, errPoolWait) || errors.Is(err, ErrLockWait)
}

// send makes attempts until one gives a final answer or they are spent.
func (p *Purchase) send() history.Outcome {
	p.failures, p.slept = 0, 0
	for {
		answer, err := p.attempt()
		var again bool
		switch {
		case err == nil && answer < Conflict:
			return finalAnswers[answer]
		case err == nil:
			again = p.backOff(answerCauses[answer])
		case slices.Contains(p.app.design.RetryOn, SQLState(err)):
			again = p.RetryAfter(err)
		default:
			return p.classify(err)
		}
		if !again {
			return history.GaveUp
		}
	}
}

func (p *Purchase) attempt() (Answer, error) {
	answer, err := p.app.sell(p)
	p.guards = nil
	unheard := err != nil && errors.Is(err, fault.ErrReplyLost) && answer != SoldOut && answer != Duplicate
	if unheard && !p.begun {
		p.strike(p) // a script took its stock, so the lost reply must not cost the other faults their chance
	}
	if p.begun {
		p.begun = false
		p.app.faults.End(unheard || err == nil && answer == Sold)
	}
	return answer, err
}

func (p *Purchase) classify(err error) history.Outcome {
	if refusal, known := refusals[SQLState(err)]; known {
		return refusal.outcome
	}
	switch {
	case errors.Is(err, errPoolWait), errors.Is(err, ErrLockWait):
		return history.TimedOut
	case errors.Is(err, errLockGone):
		return history.Failed
	case !errors.Is(err, fault.ErrReplyLost):
		p.app.host.Fail(err)
	}
	return history.Unknown
}

// RetryAfter backs off after Postgres refused a statement, and reports whether an attempt is left.
func (p *Purchase) RetryAfter(err error) bool { return p.backOff(refusals[SQLState(err)].cause) }

func (p *Purchase) backOff(cause history.Cause) bool {
	if p.failures+1 >= p.app.Settings.MaxAttempts {
		return false
	}
	p.slept = backoff(&p.app.Settings, p.failures, p.slept, p.random)
	p.failures++
	p.await(forBackoff)
	load.Sleep(p.slept)
	p.lap(history.PhaseBackoff, step(history.OpBackoff))
	p.retried(cause)
	return true
}

// Polled counts another try at a Redis lock. Only lock_wait bounds these.
func (p *Purchase) Polled() { p.retried(history.CausePoll) }

func (p *Purchase) retried(cause history.Cause) {
	p.mu.Lock()
	p.attempts++
	p.cost.Retries[cause]++
	p.mu.Unlock()
	p.app.journal.noteRetry(p.app.clock.Now())
}

// backoff is the sleep before the next attempt; failures is 0 for the first sleep.
func backoff(s *spec.Settings, failures int, previous time.Duration, random *rand.Rand) time.Duration {
	between := func(low, high time.Duration) time.Duration {
		return low + time.Duration(random.Int64N(int64(max(0, high-low))+1))
	}
	grown := s.BackoffCap
	if s.BackoffBase <= s.BackoffCap>>failures { // compared this way round, the shift cannot overflow
		grown = s.BackoffBase << failures
	}
	switch s.Backoff {
	case spec.BackoffFixed:
		return s.BackoffBase
	case spec.BackoffExponential:
		return grown
	case spec.BackoffFullJitter:
		return between(0, grown)
	case spec.BackoffEqualJitter:
		return between(grown/2, grown)
	case spec.BackoffDecorrelated:
		return min(s.BackoffCap, between(s.BackoffBase, 3*max(previous, s.BackoffBase)))
	default:
		return 0
	}
}
