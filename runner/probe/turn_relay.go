package probe

import (
	"slices"
	"sync"
	"time"

	"locklab/runner/target"
)

// Relay gives each statement of a service to the HTTP call that it is from, as a step of that call's task.
// A statement names no call. But only one call at a time is let run, and a transaction belongs to whoever began it.
type Relay struct {
	mu      sync.Mutex
	quiet   time.Duration
	linger  time.Duration      // after a call's answer, for statements that are still its own
	usual   time.Duration      // the same, outside a time of lingering
	latest  time.Duration      // that one has come so
	running []*call            // those that are in the service, the one that was let go last at the end
	owners  map[int64]*call    // by backend, of its latest statement
	follows map[[2]string]bool // two statements of one call, where there was no doubt

	claimed, strays int
}

// call is an HTTP call under way.
type call struct {
	statements     chan handed
	answered, over chan struct{}
	open           map[int64]func() // cuts each connection on which it has a transaction
	previous       string           // the form of its latest statement
	died           bool             // before it had answered
}

// handed is a statement that is waiting for its task to be done with it.
type handed struct {
	*target.Held
	done chan struct{}
}

// longestLinger is how late after its answer a call's statement may come.
const longestLinger = 250 * time.Millisecond

// NewRelay lets every statement through until a task calls the service. It starts out lingering.
func NewRelay() *Relay {
	return &Relay{owners: map[int64]*call{}, follows: map[[2]string]bool{}, linger: longestLinger}
}

// Linger has each call wait long after its answer, to see whether the service still writes.
func (r *Relay) Linger() { r.locked(func() { r.linger = max(r.usual, longestLinger) }) }

// StopLingering has a call end with its answer, unless the service has been seen to write after that.
// It reports whether a statement has come later than calls used to wait.
func (r *Relay) StopLingering() (later bool) {
	r.locked(func() {
		if later = r.latest > r.usual; later {
			r.usual = 20*time.Millisecond + 3*r.latest
		}
		r.linger = r.usual
	})
	return later
}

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
	held.Send(nil)
	held.Deliver()
}

func (r *Relay) claim(held *target.Held) *call {
	r.mu.Lock()
	defer r.mu.Unlock()
	owner, form := r.owners[held.Backend], Form(held.Text)
	if !held.InTransaction {
		// The call that was let go may have woken one that waited inside the service. If it answers now, the statement is the other's.
		candidates := r.candidates(form)
		for until := time.Now().Add(r.quiet); len(candidates) > 1 && time.Now().Before(until); candidates = r.candidates(form) {
			r.mu.Unlock()
			time.Sleep(time.Millisecond)
			r.mu.Lock()
		}
		switch owner = nil; {
		case len(candidates) == 0:
			r.strays += min(1, len(r.owners))
		case r.follows[[2]string{candidates[0].previous, form}]: // pools and mutexes serve whoever has waited longest
			owner = candidates[0]
		default:
			owner = candidates[len(candidates)-1]
		}
	}
	if owner != nil {
		if held.InTransaction || len(r.running) == 1 {
			r.follows[[2]string{owner.previous, form}] = true
		}
		r.owners[held.Backend], owner.previous = owner, form
		r.leave(owner)
		r.claimed++
	}
	return owner
}

// candidates are the calls in the service that may be starting something with a statement:
// those outside a transaction if there are any, and of them those for which it is known to come next.
func (r *Relay) candidates(form string) []*call {
	some := r.running
	for _, unlikely := range []func(*call) bool{
		func(c *call) bool { return len(c.open) > 0 },
		func(c *call) bool { return !r.follows[[2]string{c.previous, form}] },
	} {
		if rest := slices.DeleteFunc(slices.Clone(some), unlikely); len(rest) > 0 {
			some = rest
		}
	}
	return some
}

func (r *Relay) leave(c *call) {
	r.running = slices.DeleteFunc(r.running, func(other *call) bool { return other == c })
}

func (r *Relay) locked(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
}
