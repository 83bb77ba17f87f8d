package probe

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"locklab/runner/target"
	"locklab/runner/target/http"
)

// Relay gives each statement of a service to the HTTP call that it is from, as a step of that call's task.
// A statement names no call. But only one call at a time is let run, and a transaction belongs to whoever began it.
type Relay struct {
	mu      sync.Mutex
	quiet   time.Duration
	running []*call         // those that are in the service, the one that was let go last at the end
	owners  map[int64]*call // by backend, of its latest statement

	claimed, strays int
}

// call is an HTTP call under way.
type call struct {
	statements chan handed
	over       chan struct{}
	open       map[int64]func() // cuts each connection on which it has a transaction
}

// handed is a statement that is waiting for its task to be done with it.
type handed struct {
	*target.Held
	done chan struct{}
}

// NewRelay lets every statement through until a task calls the service.
func NewRelay() *Relay { return &Relay{owners: map[int64]*call{}} }

// SetQuiet says how long the service may take between two of its steps, when nothing is in its way.
func (r *Relay) SetQuiet(quiet time.Duration) { r.locked(func() { r.quiet = quiet }) }

// Claimed counts the statements that have been steps.
func (r *Relay) Claimed() (n int) {
	r.locked(func() { n = r.claimed })
	return n
}

// Strays counts the statements that came during a call and belonged to none.
func (r *Relay) Strays() (n int) {
	r.locked(func() { n = r.strays })
	return n
}

// Hold returns when the statement has been dealt with.
func (r *Relay) Hold(held *target.Held) {
	if c := r.claim(held); c != nil {
		h := handed{held, make(chan struct{})}
		select {
		case c.statements <- h:
			<-h.done
			return
		case <-c.over:
		}
	}
	held.Send()
	held.Deliver()
}

func (r *Relay) claim(held *target.Held) *call {
	r.mu.Lock()
	defer r.mu.Unlock()
	owner := r.owners[held.Backend]
	if !held.InTransaction {
		// The call that was let go may have woken one that waited inside the service. If it answers now, the statement is the other's.
		candidates := r.candidates()
		for until := time.Now().Add(r.quiet); len(candidates) > 1 && time.Now().Before(until); candidates = r.candidates() {
			r.mu.Unlock()
			time.Sleep(time.Millisecond)
			r.mu.Lock()
		}
		if owner = nil; len(candidates) > 0 {
			owner = candidates[len(candidates)-1]
		} else if len(r.owners) > 0 {
			r.strays++
		}
	}
	if owner != nil {
		r.owners[held.Backend] = owner
		r.leave(owner)
		r.claimed++
	}
	return owner
}

// candidates are the calls that may be starting something: those in the service, and of them the ones outside a transaction.
func (r *Relay) candidates() []*call {
	if free := slices.DeleteFunc(slices.Clone(r.running), func(c *call) bool { return len(c.open) > 0 }); len(free) > 0 {
		return free
	}
	return r.running
}

func (r *Relay) leave(c *call) {
	r.running = slices.DeleteFunc(r.running, func(other *call) bool { return other == c })
}

func (r *Relay) locked(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
}

// relayedCall is an HTTP call in a schedule.
func (t *Task) relayedCall(request http.Call) (reply http.Reply) {
	if !t.turn(Step{Kind: StepCall, Text: request.Method + " " + request.URL, Address: address.FindString(request.URL)}) {
		return reply
	}
	r, c := t.relay, &call{statements: make(chan handed), over: make(chan struct{}), open: map[int64]func(){}}
	r.locked(func() { r.running = append(r.running, c) })
	t.saidToService(http.Call{Method: request.Method, URL: request.URL, Body: request.Body}, http.Reply{}, nil)
	t.locked(func() { t.messages[len(t.messages)-1].reply = nil })

	var err error
	answered := make(chan struct{})
	go func() {
		defer close(answered)
		reply, err = t.network.http.Send(request, t.Settings.LockWait)
	}()
	// A service may answer first and commit afterwards.
	for waiting, lingering := answered, (<-chan time.Time)(nil); waiting != nil || lingering != nil && len(c.open) > 0; {
		select {
		case h := <-c.statements:
			t.passOn(c, h.Held, waiting != nil)
			close(h.done)
		case <-waiting:
			r.locked(func() { r.leave(c) })
			waiting, lingering = nil, time.After(time.Second)
		case <-lingering:
			lingering = nil
		}
	}
	r.locked(func() {
		for backend, owner := range r.owners {
			if owner == c {
				delete(r.owners, backend)
			}
		}
	})
	close(c.over)

	if t.effects = true; t.dead() {
		t.Fail(errKilled)
		return http.Reply{}
	}
	t.saidToService(request, reply, err)
	t.locked(func() { t.messages[len(t.messages)-1].sent = sent{source: httpReply} })
	t.Fail(err)
	return reply
}

var (
	httpReply = &source{to: http.Name}

	address = regexp.MustCompile(`//[^/]*`)
	control = regexp.MustCompile(`(?i)^\s*(BEGIN|START|COMMIT|END|ROLLBACK|ABORT)\b`)
	commits = regexp.MustCompile(`(?i)^\s*(COMMIT|END)\b`)
	writes  = regexp.MustCompile(`(?is)\b(INSERT|UPDATE|DELETE|MERGE|CALL|COMMIT)\b|^\s*SELECT\s+[\w."]+\s*\(`)
)

// passOn gives a service's statement its turn. The statements of a call that has died are all cut off.
func (t *Task) passOn(c *call, held *target.Held, unanswered bool) {
	r := t.relay
	step := Step{
		Text: held.Text, Backend: held.Backend, Control: control.MatchString(held.Text), Begun: held.InTransaction,
		Losable: commits.MatchString(held.Text) || !held.InTransaction && writes.MatchString(held.Text),
	}
	var reply target.Relayed
	deliver := false
	if t.turn(step) {
		lose := t.fate == LoseReply
		if reply = held.Send(); step.Control && !strings.HasPrefix(reply.Reply, "error") {
			reply.Reply = "" // MySQL counts its rows
		}
		t.locked(func() {
			var values []byte
			for _, value := range held.Values {
				values = append(appendWord(values, value), separator...)
			}
			t.said(message{sent: sent{newSource(t.Settings.Database.Name(), strings.TrimSpace(held.Text)), values}, reply: appendText(nil, reply.Reply, maxText)})
			if reply.Deadlock {
				t.cost.Deadlocks++
			}
		})
		deliver = t.turn(Step{Kind: StepReply}) && !lose && !reply.Lost
	}
	r.locked(func() {
		if delete(c.open, held.Backend); deliver && reply.InTransaction {
			c.open[held.Backend] = held.Cut
		}
		if t.dead() {
			for _, cut := range c.open {
				cut()
			}
			clear(c.open)
		}
		if r.leave(c); unanswered {
			r.running = append(r.running, c)
		}
	})
	if deliver {
		held.Deliver()
	}
}
