package script

import (
	"errors"
	"fmt"
	"regexp"
	"runtime"
	"runtime/metrics"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.starlark.net/starlark"

	"locklab/runner/history"
	"locklab/runner/probe"
	"locklab/runner/target"
)

// The bounds of a file's own code. A purchase takes about a hundred steps.
const (
	maxSteps  = 10_000_000
	maxMemory = 2 << 30
)

// Design is the file as an instance runs it.
func (f *File) Design() probe.Design {
	var unhandled []history.EventKind
	if !f.Names["cancel()"] {
		unhandled = append(unhandled, history.Cancel)
	}
	return probe.Design{
		Unhandled: unhandled,
		Layout:    target.Layout{Own: true, Redis: f.Names["redis"]},
		Open:      func(app *probe.App) probe.Buy { return f.load(app).open() },
		OpenBooks: func(app *probe.App) probe.Books { return f.load(app) },
	}
}

// program is a file that has been loaded for one trial.
type program struct {
	*File
	app     *probe.App
	globals starlark.StringDict
	answers map[string]answer // by SQLSTATE, or MySQL's error number
	spare   sync.Pool         // of callers, for events and reads
}

func (f *File) load(app *probe.App) *program {
	p := &program{File: f, app: app, answers: map[string]answer{}}
	p.watchMemory()
	if f.Names["env"] { // a value that setup() has stored may come back to a process that never asks for it
		for _, name := range f.Variables {
			variable(name)
		}
	}
	c := p.newCaller(nil)
	c.thread.SetMaxExecutionSteps(maxSteps)
	var err error
	if p.globals, err = starlark.ExecFileOptions(dialect, c.thread, f.Name, f.Source, builtins); err != nil {
		c.fail(err)
	}
	p.readErrors()
	return p
}

var errorCode = regexp.MustCompile(`^(\w{5}|\d{4})$`)

func (p *program) readErrors() {
	listed, given := p.globals["errors"]
	if !given {
		return
	}
	wrong := fmt.Errorf(`%s: errors must map SQLSTATEs or MySQL's error numbers to answers, such as {"23505": DUPLICATE, "1213": RETRY}`, p.Name)
	dict, is := listed.(*starlark.Dict)
	if !is {
		p.app.Must(wrong)
	}
	for key, value := range dict.Entries() {
		code := text(key) // 23505 is as good as "23505"
		if p.answers[code], is = value.(answer); !is || !errorCode.MatchString(code) {
			p.app.Must(fmt.Errorf("%w, and not %s to %s", wrong, key, value))
		}
	}
}

// watchMemory ends the run before the machine runs out: Starlark cannot bound what it allocates.
func (p *program) watchMemory() {
	over := make(chan struct{})
	p.app.OnClose(func() { close(over) })
	tooMuch := func() bool {
		heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
		metrics.Read(heap)
		return heap[0].Value.Uint64() > maxMemory
	}
	go func() {
		for ticks := time.Tick(50 * time.Millisecond); ; {
			select {
			case <-over:
				return
			case <-ticks:
			}
			if !tooMuch() {
				continue
			}
			if runtime.GC(); tooMuch() {
				p.app.Must(fmt.Errorf("%s: it has taken more than %d GB of memory", p.Name, maxMemory>>30))
			}
		}
	}()
}

// fail ends the run, with the line at which it went wrong.
func (c *caller) fail(err error) {
	if failure, is := errors.AsType[*starlark.EvalError](err); is {
		message := strings.TrimPrefix(failure.Msg, "Starlark computation cancelled: ")
		for _, frame := range slices.Backward(failure.CallStack) {
			if frame.Pos.Filename() == c.Name {
				c.crash(fmt.Errorf("%s:%d: %s", c.Name, frame.Pos.Line, explained(message, err, target.Dedent(c.statement))))
				return
			}
		}
	}
	c.crash(fmt.Errorf("%s: %w", c.Name, err))
}

// crash returns only in a schedule.
func (c *caller) crash(err error) {
	if c.task == nil {
		c.app.Must(err)
	}
	c.task.Crash(err)
}

// blame ends the run for what a function returned or left behind.
func (p *program) blame(function, format string, args ...any) {
	p.app.Must(p.mistake(function, format, args...))
}

func (p *program) mistake(function, format string, args ...any) error {
	var line int32
	if f, is := p.globals[function].(*starlark.Function); is {
		line = f.Position().Line
	}
	return fmt.Errorf("%s:%d: %s() %s", p.Name, line, function, fmt.Sprintf(format, args...))
}

func (p *program) open() probe.Buy {
	for code, answer := range p.answers {
		if answer == retry {
			p.app.RetryOn(code)
		}
	}
	if p.globals.Has("background") {
		var c *caller
		p.app.BackgroundOnOne(func(t *probe.Task, _ *probe.Conn) {
			if c == nil {
				c = p.newCaller(t)
			}
			p.background(c)
		})
	}

	p.app.OnEvent(p.handle)
	p.app.OnRemaining(p.remaining)

	callers := make([]*caller, p.app.Settings.Workers)
	return func(r *probe.Request, _ *probe.Conn) probe.Answer {
		c := callers[r.Worker]
		if c == nil {
			c = p.newCaller(r.Task)
			c.request, callers[r.Worker] = r, c
		}
		returned, err := c.call("buy", maxSteps, order{r: r})
		if err != nil {
			return c.answerFor(err)
		}
		given, is := returned.(answer)
		if !is {
			c.crash(p.mistake("buy", "returned %s, and must return SOLD, SOLD_OUT, DUPLICATE, RETRY, FAILED or UNKNOWN", brief(returned)))
		}
		return probe.Answer(given)
	}
}

// caller calls the file's functions on behalf of one task.
type caller struct {
	*program
	thread  *starlark.Thread
	task    *probe.Task    // nil while the file is loaded
	request *probe.Request // nil outside a purchase and its events

	conn *probe.Conn // nil until the call's first statement

	// Reused from call to call.
	statement   string       // the latest
	sessionLock bool         // the call has asked for a lock that outlives its transaction
	calls       atomic.Int64 // of locklab's functions, counted only where the time is bounded
	rows        target.Rows
	headers     [][2]string
}

const callerKey = "caller"

func (p *program) newCaller(t *probe.Task) *caller {
	c := &caller{program: p, task: t, thread: &starlark.Thread{
		OnMaxSteps: func(thread *starlark.Thread) { thread.Cancel("it has run for too many steps; is a loop endless?") },
	}}
	c.thread.SetLocal(callerKey, c)
	c.thread.Print = func(_ *starlark.Thread, line string) {
		if c.task != nil {
			c.task.Note("print: " + line)
		}
	}
	return c
}

// call calls a function, and lets go of the connections that it took.
func (c *caller) call(function string, steps uint64, args ...starlark.Value) (starlark.Value, error) {
	c.thread.SetMaxExecutionSteps(c.thread.ExecutionSteps() + steps)
	if limit := c.app.Patience; limit > 0 {
		const manyCalls = 50
		before := c.calls.Load()
		timer := time.AfterFunc(limit, func() {
			if late := fmt.Sprintf("%s() has not returned after %s", function, limit); c.calls.Load()-before > manyCalls {
				c.thread.Cancel(late + "; is a loop endless?")
			} else if c.request == nil { // a purchase that is only slow stalls its trial, which is a result
				c.thread.Cancel(late + "; raise timeout if it needs longer")
			}
		})
		defer timer.Stop()
	}
	returned, err := starlark.Call(c.thread, c.globals[function], args, nil)
	if c.conn != nil {
		if err == nil && c.conn.InTransaction() {
			hint := map[bool]string{true: ", as any call must on a connection whose autocommit has been left off"}[strings.Contains(c.Source, "autocommit")]
			c.crash(c.mistake(function, "returned %s with its transaction still open; send COMMIT or ROLLBACK first%s", brief(returned), hint))
		}
		if cause := c.task.Err(); cause != nil && c.sessionLock { // as a finally clause would, or the end of a broken connection
			_ = c.task.Catch()
			c.conn.Exec("ROLLBACK")
			c.conn.Exec(map[bool]string{false: "SELECT pg_advisory_unlock_all()", true: "UNLOCK TABLES; DO RELEASE_ALL_LOCKS()"}[c.app.OnMySQL()])
			c.task.Fail(cause)
		}
		c.conn.Close()
		c.conn, c.sessionLock = nil, false
	}
	c.task.ReleaseRedis()
	return returned, err
}

// answerFor says what an error means for the buyer. One that the probe knows is left with the task,
// and replaces the answer. One that is a mistake in the file ends the run.
func (c *caller) answerFor(err error) probe.Answer {
	cause := c.task.Err()
	refusal := target.RefusalOf(cause)
	given, listed := c.answers[refusal.Code]
	if !listed {
		given, listed = c.answers[refusal.State]
	}
	switch {
	case listed && given == retry:
	case listed:
		_ = c.task.Catch()
		return probe.Answer(given)
	// A missing value or parent row may come of a race, but not in a rehearsal.
	case cause == nil, refusal.Reason == history.Mistake, c.app.Patience > 0 && refusal.Reason == history.Dangling:
		c.fail(err)
	case probe.Unanswered(cause):
		return probe.Sold // for all that anyone knows
	case probe.Waited(cause):
	case refusal.Code != "", errors.Is(cause, target.ErrUnreachable) && c.app.Patience == 0:
		_ = c.task.Catch()
	default:
		c.fail(err)
	}
	return probe.Failed
}

func (p *program) background(c *caller) {
	if _, err := c.call("background", maxSteps); err != nil {
		c.answerFor(err)
		_ = c.task.Catch() // it was refused, and its next round may fare better
	}
}
