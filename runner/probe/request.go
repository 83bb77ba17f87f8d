package probe

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5/pgtype"

	"locklab/runner/history"
	"locklab/runner/load"
	"locklab/runner/spec"
	"locklab/runner/target"
	"locklab/runner/target/mysql"
)

// Item is an item's number. It has a type of its own so that a step's arguments say which item it concerns.
type Item int32

// Int64Value lets pgx encode an Item without reflection.
func (i Item) Int64Value() (pgtype.Int8, error) {
	return pgtype.Int8{Int64: int64(i), Valid: true}, nil
}

// Request is the purchase that a worker is serving. It is reused for the worker's next one.
type Request struct {
	*Task
	Worker int // within its instance

	Key      int64 // the same on a resend, if request_key is set
	ID       int32
	Buyer    int32
	Items    []Item // in the order in which to lock them
	Quantity int    // of each

	act           Buy // one attempt at what it is serving
	arrival       load.Arrival
	start         time.Duration
	busy          bool
	attempts      int32
	failures      int // of this send
	slept         time.Duration
	Random        *rand.Rand // follows the seed
	seed          *rand.PCG
	resent, woken bool
	remembered    bool // the sold-out cache has answered it

	// Of this attempt.
	worked bool
	begun  bool // the faults have counted it as between its read and its write
	batch  sent // of the batch that carried it
}

// Answer is how one attempt ended.
type Answer uint8

// The first answers are final; after the others the request backs off and tries again.
const (
	Failed Answer = iota
	Sold
	SoldOut
	Duplicate
	GaveUp
	Unknown

	Conflict // the row had changed since it was read
	Busy     // what is left is locked by others
	Fenced   // a later holder has overtaken this one
)

var (
	finalAnswers = [...]history.Outcome{
		Failed: history.Failed, Sold: history.Sold, SoldOut: history.SoldOut, Duplicate: history.Duplicate, GaveUp: history.GaveUp,
		Unknown: history.Unknown,
	}
	answerCauses = [...]history.Cause{Conflict: history.CauseConflict, Busy: history.CauseBusy, Fenced: history.CauseFenced}
)

// The failures that the probe makes.
var (
	errLockWait  = errors.New("waited too long for a lock")
	errPoolWait  = errors.New("waited too long for a connection")
	errLockGone  = errors.New("the lock ended before the statement was sent")
	errReplyLost = errors.New("the reply never arrived") // to something that the server did carry out
)

// Refused reports whether err turned down one attempt: certainly nothing was
// committed, and another may fare better.
func Refused(err error) bool {
	_, known := target.RefusalOf(err).Reason.Outcome()
	return known || errors.Is(err, errPoolWait) || errors.Is(err, errLockWait)
}

func (a *App) newRequest(worker int) *Request {
	seed := rand.NewPCG(uint64(a.Settings.Seed), uint64(a.Instance)<<32|uint64(worker))
	return &Request{Task: a.newTask(context.Background()), Worker: worker, act: a.buy, Quantity: a.Settings.Quantity, Random: rand.New(seed), seed: seed}
}

// keysPerRequest is how many keys a request may use: its first and its resends'.
const keysPerRequest = 16

// keyOf is the key that a request is first sent with.
func (a *App) keyOf(id int32) int64 { return a.firstKey + int64(id)*keysPerRequest }

// Serve answers a request, with all its retries and resends.
func (r *Request) Serve(a load.Arrival, start time.Duration) (history.Outcome, int32) {
	r.mu.Lock()
	if r.halted.Load() {
		r.mu.Unlock()
		select {} // the process is about to end
	}
	r.request, r.arrival, r.start, r.busy, r.attempts = a.ID, a, start, true, 1
	r.mu.Unlock()
	r.takeUp(a, start)

	var outcome history.Outcome
	if r.Settings.SoldOutCache > 0 {
		outcome = r.sendUnlessSoldOut()
	} else {
		outcome = r.answered(r.send())
	}
	for resends := r.Settings.Resends; outcome == history.Unknown && resends > 0; resends-- {
		outcome = r.answered(r.resend())
	}
	return outcome, r.attempts
}

var duplicateCodes = map[spec.Database]string{spec.Postgres: pgerrcode.UniqueViolation, spec.MySQL: mysql.DuplicateEntry}

// resend is the buyer asking again after getting no answer.
func (r *Request) resend() history.Outcome {
	r.waited, r.overran, r.again = 0, false, true
	r.retried(history.CauseResend)
	r.instant(did(history.OpResend, history.Nobody), r.mark)
	r.locked(func() { r.resent = true })
	if !r.Settings.RequestKey {
		// Nothing ties this send to the last, so a refusal says nothing about that one.
		r.Key++
		r.Note("The buyer got no answer, and asks again. Nothing ties that to the first send: it has a new key, and is served as a new purchase")
		if outcome := r.send(); outcome == history.Sold {
			return outcome
		}
		return history.Unknown
	}
	r.Note("The buyer got no answer, and asks again with the same key")
	if r.design.Layout.Own { // whether it knows the key again is what is being tested
		// If its buyer may have clicked twice, a duplicate does not say whose order that is.
		twice := r.Settings.OnePerBuyer && (r.Settings.DoubleClickShare > 0 || r.staged)
		switch outcome := r.send(); {
		case outcome == history.Duplicate && !twice:
			return history.Sold
		case outcome == history.Sold, outcome == history.SoldOut:
			return outcome
		default:
			return history.Unknown
		}
	}
	r.Note("Look the key up first. If it has an order, answer sold and sell nothing. If not, sell as usual. " +
		"Keys are unique in orders, so a second insert would fail with error " + duplicateCodes[r.Settings.Database] + ". After that, or sold out, look the key up again")
	if outcome, settled := r.lookUp(); settled {
		return outcome
	}
	outcome := r.send()
	if outcome == history.Duplicate || outcome == history.SoldOut { // the first send may have been under way still
		if found, settled := r.lookUp(); settled {
			return found
		}
	}
	return outcome
}

// lookUp settles a resend if its key has an order, or the database does not say.
func (r *Request) lookUp() (_ history.Outcome, settled bool) {
	orders := r.db.Value(`SELECT count(*) FROM orders WHERE key = $1`, r.Key)
	r.db.Close()
	if err := r.Catch(); err != nil {
		r.outcomeOf(err) // ends the run if it is more than a timeout
		return history.Unknown, true
	}
	return history.Sold, orders > 0
}

// send makes attempts until one gives a final answer or they are spent.
func (r *Request) send() history.Outcome {
	r.failures, r.slept = 0, 0
	for {
		var again bool
		switch answer := r.attempt(); {
		case r.err == nil && answer < Conflict:
			return finalAnswers[answer]
		case r.err == nil:
			again = r.backOff(answerCauses[answer])
		case slices.ContainsFunc(r.design.RetryOn, target.RefusalOf(r.err).GoesBy):
			again = r.Retry()
		default:
			return r.outcomeOf(r.Catch())
		}
		if !again {
			return history.GaveUp
		}
	}
}

func (r *Request) attempt() Answer {
	var answer Answer
	r.effects, r.couldLose = false, false
	// statement_timeout cannot tell waiting from running. So a transaction that it ends is
	// sent once more, as the same attempt, with no limit on running and no time to wait.
	for r.worked, r.overran = false, false; ; r.err, r.overran = nil, true {
		answer = r.act(r, &r.db)
		r.db.Close()
		if r.guards = nil; !target.Overran(r.err) {
			break
		}
		if r.effects { // which would be done twice
			r.err = errLockWait
			break
		}
	}
	if r.design.Layout.Own && answer == Sold && r.err == nil && !r.couldLose { // it was sold by a service, or a stored function
		r.mayLoseReply()
	}
	unheard := answer == Sold && r.err != nil && errors.Is(r.err, errReplyLost)
	if unheard && !r.begun && !r.handling {
		r.strike(r) // a script took its stock, so the lost reply must not cost the other faults their chance
	}
	if r.begun {
		r.begun = false
		r.faults.end(unheard || r.err == nil && answer == Sold)
	}
	return answer
}

func (r *Request) outcomeOf(err error) history.Outcome {
	refusal := target.RefusalOf(err)
	if outcome, known := refusal.Reason.Outcome(); known {
		if outcome == history.Duplicate {
			r.Note("Error " + refusal.Code + " means that a unique constraint has found an earlier order. Nothing more is sold")
		}
		return outcome
	}
	switch {
	case errors.Is(err, errPoolWait), errors.Is(err, errLockWait):
		return history.TimedOut
	case errors.Is(err, errLockGone):
		return history.Failed
	case !Unanswered(err):
		r.Must(err)
	}
	return history.Unknown
}

// Retry catches the database's refusal and backs off. It reports whether an attempt is left.
func (r *Request) Retry() bool { return r.backOff(target.RefusalOf(r.Catch()).Reason.Cause()) }

func (r *Request) backOff(cause history.Cause) bool {
	if r.failures+1 >= r.Settings.MaxAttempts {
		return false
	}
	r.slept = backoff(&r.Settings, r.failures, r.slept, r.Random)
	r.failures++
	r.worked = false
	r.Note("Back off, then try again")
	r.await(forBackoff)
	r.pause(r.slept)
	r.lap(history.PhaseBackoff, did(history.OpBackoff, history.Nobody))
	r.retried(cause)
	return true
}

func (r *Request) retried(cause history.Cause) {
	r.locked(func() {
		r.attempts++
		r.cost.Retries[cause]++
	})
	r.log.note(func(report *Report) { report.Tally.Retried.Add(r.clock.Now(), 1) })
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
