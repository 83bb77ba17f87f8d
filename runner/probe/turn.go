package probe

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"
	"unicode"

	"locklab/runner/history"
	"locklab/runner/load"
	"locklab/runner/target"
)

// Director decides when a task takes each of its steps. In a measured sale there is none.
type Director interface {
	// Turn returns when the step's time has come.
	Turn(Step) Fate
}

// Step is what a task is about to do.
type Step struct {
	Kind    StepKind
	Text    string // a statement, script or command without its values
	Address string // of the service that it calls
	Backend int64  // the database's number for the connection of a statement
	Control bool   // it begins or ends a transaction
	Begun   bool   // it is inside a transaction
	Redis   bool   // it goes to Redis
	Losable bool   // it has a reply that can be lost

	// Alone says that it may write, and commits by itself. Opaque says that it may run several statements, which cannot be taken apart.
	Alone, Opaque bool
	Fragile       bool // it shows that a transaction around another statement would change what the code does

	// Paused says that the task has slept since its last step, and Polling that this was a sleep() of the user's.
	Paused, Polling bool
	Again           bool // it is the first since the buyer has asked again

	// Ready says whether a StepPool can be taken.
	Ready func() bool
}

// StepKind says what a step waits for.
type StepKind int

// The kinds of step.
const (
	StepSend      StepKind = iota // nothing but its turn
	StepBlock                     // a command that waits inside Redis
	StepLock                      // a try at a lock outside the database
	StepLockAgain                 // the same, after a try that missed
	StepUnlock
	StepCommit // that of a statement which has met the fate Overlap
	StepPool   // a connection
	StepAnswer // telling the buyer
	StepCall   // an HTTP call, whose statements follow as steps of their own
	StepReply  // passing the database's reply on to a service
)

// Fate is what becomes of a step.
type Fate int

// The fates.
const (
	Proceed   Fate = iota
	Die            // its process dies instead
	LoseReply      // it is carried out, and its reply is lost
	Overlap        // its commit is a step of its own, so that another statement can run in between
)

// errKilled unwinds a task whose process has died. Like a lost reply, it leaves the buyer without an answer.
var errKilled = fmt.Errorf("its process died, so %w", errReplyLost)

// turns is a task's part in a schedule.
type turns struct {
	director        Director
	fate            Fate  // of its latest step
	crash           error // in the user's code
	paused, polling bool
	again           bool
	aborted         atomic.Bool // the step under way is being cancelled
}

func (t *Task) dead() bool { return t.fate == Die }

// turn waits for a step's time, and reports whether to take it.
func (t *Task) turn(s Step) bool {
	// The commands that take or release a lock are one step together.
	if t.director != nil && !t.dead() && !t.locking {
		s.Paused, s.Polling, s.Again = t.paused, t.polling, t.again
		t.paused, t.polling, t.again = false, false, false
		t.fate = t.director.Turn(s)
	}
	if t.dead() {
		t.Fail(errKilled)
	}
	return !t.dead()
}

// replied follows a step, and reports whether its reply has arrived.
func (t *Task) replied() bool {
	if t.director != nil && t.aborted.Load() {
		t.fate, t.err = Die, errKilled
		return false
	}
	if t.fate != LoseReply || t.locking {
		return true
	}
	t.fate = Proceed
	t.Fail(errReplyLost)
	return false
}

// pause sleeps, except in a schedule, where only the order of events counts.
func (t *Task) pause(d time.Duration) {
	if t.paused = true; t.director == nil {
		load.Sleep(d)
	}
}

// Crash ends the run for a mistake in the user's code. In a schedule it ends only the task, so that the way there can be shown.
func (t *Task) Crash(err error) {
	if t.director == nil || errors.Is(t.err, target.ErrLost) {
		t.Must(err)
	}
	if !t.dead() {
		t.locked(func() { t.crash = err })
	}
	t.fate, t.err = Die, errKilled
}

var fragile = regexp.MustCompile(`(?i)ROW_COUNT\(|autocommit`)

// statementStep describes a statement on a connection.
func statementStep(s *target.Statement, backend int64, begun bool) Step {
	return Step{
		Text: s.Text, Backend: backend, Control: s.Control(), Begun: begun, Losable: true,
		Fragile: !begun && (s.Verb == "LOCK" || fragile.MatchString(s.Text)),
		Alone:   !begun && (s.Changes || s.Calls()) && !s.Several && !s.Controls,
		Opaque:  s.Verb == "CALL" || s.Calls() || s.Several && s.Changes,
	}
}

var begin, commit, rollback = target.Parse("BEGIN"), target.Parse("COMMIT"), target.Parse("ROLLBACK")

// firstTrip is roundTrip, but under the fate Overlap it commits in a later turn. On a real server, too, others run in between.
func (c *Conn) firstTrip(s *statement, args, into []any) (reply target.Reply, err error) {
	if c.task.fate != Overlap {
		return c.roundTrip(s, args, into)
	}
	send := func(s *target.Statement) error {
		_, err := c.conn.Send(s, target.Limit{}, nil, nil)
		return err
	}
	if err = send(&begin); err == nil {
		reply, err = c.roundTrip(s, args, into)
	}
	if err != nil || !c.task.turn(Step{Kind: StepCommit, Backend: c.conn.Backend()}) {
		return reply, cmp.Or(send(&rollback), err, errKilled)
	}
	return reply, send(&commit)
}

// borrow waits for one of the pool's connections to be free.
func (t *Task) borrow() bool {
	lent := t.network.lent
	if t.director == nil {
		return lent.Take(t.waitLeft())
	}
	for !t.dead() {
		if lent.Take(0) {
			return true
		}
		t.turn(Step{Kind: StepPool, Ready: func() bool { return len(lent) < cap(lent) }})
	}
	t.Fail(errKilled)
	return false
}

// take waits for a lock outside the database. In a schedule, each turn is one try.
func (r *Request) take(lock Lock, deadline time.Time) bool {
	try := func(deadline time.Time) bool {
		r.locking = true
		defer func() { r.locking = false }()
		return lock.Take(deadline)
	}
	if r.director == nil {
		return try(deadline)
	}
	for s := r.lockStep(StepLock); r.turn(s); s.Kind = StepLockAgain {
		if taken := try(time.Now()); !r.replied() || taken {
			return r.err == nil
		}
	}
	return false
}

// commandStep names a user's command by its first two words, of which a script's text is the second.
func commandStep(words []string) Step {
	s := Step{Text: strings.Join(words[:min(2, len(words))], " "), Redis: true, Losable: true}
	if blocking.MatchString(words[0]) || strings.HasPrefix(words[0], "XREAD") && slices.ContainsFunc(words, blocking.MatchString) {
		s.Kind = StepBlock
	}
	return s
}

var blocking = regexp.MustCompile(`(?i)^(B[LRZ].*(POP|MOVE).*|BLOCK)$`)

// release lets go of such a lock. A dead process's own locks go with it, and its commands reach nobody.
func (r *Request) release(lock Lock) (owned bool) {
	r.turn(r.lockStep(StepUnlock))
	r.locking = true
	owned = lock.Release()
	r.locking = false
	r.replied()
	return owned
}

func (r *Request) lockStep(kind StepKind) Step {
	return Step{Kind: kind, Redis: r.design.Layout.Redis, Losable: r.design.Layout.Redis}
}

// answered is the outcome as the buyer hears it. A resend goes to a process that is alive.
func (r *Request) answered(outcome history.Outcome) history.Outcome {
	if r.turn(Step{Kind: StepAnswer}) {
		return outcome
	}
	r.fate, r.err = Proceed, nil
	return history.Unknown
}

// Form is a step's text without its numbers, which an ORM may have written into it.
func Form(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsDigit(r) {
			return -1
		}
		return r
	}, text)
}
