package probe

import (
	"maps"
	"regexp"
	"strings"
	"time"

	"locklab/runner/target"
	"locklab/runner/target/http"
)

var (
	httpReply = &source{to: http.Name}
	address   = regexp.MustCompile(`//[^/]*`)
)

// relayedCall is an HTTP call in a schedule.
func (t *Task) relayedCall(request http.Call) (reply http.Reply) {
	if !t.turn(Step{Kind: StepCall, Text: request.Method + " " + request.URL, Address: address.FindString(request.URL)}) {
		return reply
	}
	r, c := t.relay, &call{statements: make(chan handed), answered: make(chan struct{}), over: make(chan struct{}), open: map[int64]func(){}}
	r.locked(func() { r.running = append(r.running, c) })
	t.locked(func() {
		words := appendText(nil, strings.TrimSpace(request.Method+" "+request.URL+" "+request.Body), 2*maxText)
		t.said(message{sent: sent{httpCall, append(words, separator...)}})
	})
	var err error
	go func() {
		defer close(c.answered)
		reply, err = t.network.http.Send(request, t.Settings.LockWait)
		r.locked(func() {
			if !c.died {
				t.locked(func() { t.said(message{source: httpReply, reply: appendAnswer(nil, reply, err)}) })
			}
		})
	}()
	t.serveCall(c)
	r.locked(func() {
		r.leave(c)
		maps.DeleteFunc(r.owners, func(_ int64, owner *call) bool { return owner == c })
	})
	close(c.over)

	if t.effects = true; c.died {
		t.Fail(errKilled)
		return http.Reply{}
	}
	if t.dead() && !t.aborted.Load() { // too late for the buyer not to hear
		t.fate, t.err = Proceed, nil
	}
	t.Fail(err)
	return reply
}

// serveCall passes a call's statements on until it is over. A service may answer first, and write or commit afterwards.
func (t *Task) serveCall(c *call) {
	r := t.relay
	for waiting := true; waiting; {
		select {
		case h := <-c.statements:
			t.passOn(c, h)
		case <-c.answered:
			waiting = false
		}
	}
	for {
		since, linger := time.Now(), time.Second
		if len(c.open) == 0 {
			r.locked(func() { linger = r.linger })
		}
		if linger == 0 {
			return
		}
		select {
		case h := <-c.statements:
			if !h.InTransaction {
				r.locked(func() { r.latest = max(r.latest, time.Since(since)) })
			}
			t.passOn(c, h)
		case <-time.After(linger):
			return
		}
	}
}

// passOn gives a service's statement its turn. The statements of a call that has died are all cut off.
func (t *Task) passOn(c *call, h handed) {
	defer close(h.done)
	r, parsed := t.relay, target.Parse(h.Text)
	step := statementStep(&parsed, h.Backend, h.InTransaction)
	step.Control = step.Control || parsed.Verb == "START" // with the level behind it, as one text
	step.Losable = parsed.Ends() || step.Alone || step.Opaque && !step.Begun

	var reply target.Relayed
	deliver, alive := false, !t.dead()
	if t.turn(step) {
		var beforeCommit func() bool
		lose := t.fate == LoseReply
		if t.fate == Overlap {
			beforeCommit = func() bool { return t.turn(Step{Kind: StepCommit, Backend: h.Backend}) }
		}
		reply = h.Send(beforeCommit)
		t.saidThroughRelay(h.Held, step, reply)
		deliver = t.turn(Step{Kind: StepReply}) && !lose && !reply.Lost
	}
	if alive && t.dead() {
		r.die(c)
	}
	r.locked(func() {
		if delete(c.open, h.Backend); deliver && reply.InTransaction {
			c.open[h.Backend] = h.Cut
		}
		r.leave(c)
		r.running = append(r.running, c)
	})
	if deliver {
		h.Deliver()
	}
}

// die cuts a call's transactions off, once an answer that is already on its way has had the time to arrive.
func (r *Relay) die(c *call) {
	var quiet time.Duration
	r.locked(func() { quiet = r.quiet })
	died := false
	select {
	case <-c.answered:
	case <-time.After(quiet / 2):
		died = true
	}
	r.locked(func() {
		c.died = died
		for _, cut := range c.open {
			cut()
		}
		clear(c.open)
	})
}

func (t *Task) saidThroughRelay(held *target.Held, step Step, reply target.Relayed) {
	if step.Control && !strings.HasPrefix(reply.Reply, "error") {
		reply.Reply = "" // MySQL counts its rows
	}
	var values []byte
	for _, value := range held.Values {
		values = append(appendWord(values, value), separator...)
	}
	t.locked(func() {
		t.said(message{sent: sent{newSource(t.Settings.Database.Name(), strings.TrimSpace(held.Text)), values}, reply: appendText(nil, reply.Reply, maxText)})
		if reply.Deadlock {
			t.cost.Deadlocks++
		}
	})
}
