package instance

import (
	"cmp"
	"context"
	"encoding/gob"
	"os"
	"runtime"
	"runtime/debug"
	"sync"
	"syscall"
	"time"

	"locklab/runner/app"
	"locklab/runner/fault"
	"locklab/runner/load"
	"locklab/runner/strategy"
)

// reportEvery is how often answers are sent up during a trial.
const reportEvery = 100 * time.Millisecond

// cores is what the machine, or its container, allows.
var cores = runtime.GOMAXPROCS(0)

// ServeIfChild runs as an instance and exits, if the process was started as one.
func ServeIfChild() {
	if os.Getenv(childVariable) == "" {
		return
	}
	c := &child{events: gob.NewEncoder(os.Stdout)}
	var err error
	if c.board, err = fault.OpenBoard(os.NewFile(boardDescriptor, "board")); err != nil {
		c.Fail(err)
	}
	// The input ends when the parent does, however it went.
	for commands := gob.NewDecoder(os.Stdin); ; {
		var next command
		if commands.Decode(&next) != nil {
			os.Exit(0)
		}
		go c.obey(context.Background(), next)
	}
}

// child is the process's state. Commands come one at a time, except that a halt may interrupt.
type child struct {
	board *fault.Board
	links *app.Links

	mu     sync.Mutex // guards the rest, and keeps events whole and in order
	events *gob.Encoder
	sale   *sale
	spare  []byte
}

// sale is the trial under way.
type sale struct {
	app   *app.App
	loop  *load.Loop
	clock load.Clock

	// The process's CPU time when it was told to start, and when the last was answered.
	cpuAtStart, cpuAtEnd time.Duration
}

func (c *child) obey(ctx context.Context, next command) {
	c.mu.Lock()
	s := c.sale
	if next.Kind == start {
		s.clock, s.cpuAtStart = load.ClockFrom(next.Opens), cpuTime()
	}
	c.mu.Unlock()

	switch {
	case next.Kind == prepare:
		c.prepare(ctx, next)
	case s == nil: // a halt that crossed the closing event
	case next.Kind == start:
		c.run(ctx, s)
	case next.Kind == settle:
		if err := s.app.Settle(ctx); err != nil {
			c.Fail(err)
		}
		s.app.Close()
		c.close(event{Kind: closing})
	case next.Kind == halt: // the parent ends the process next, so there is nothing to let go of
		c.close(event{Kind: closing, Unsent: s.loop.Halt(s.clock)})
	}
}

func (c *child) prepare(ctx context.Context, next command) {
	var err error
	if c.links == nil {
		if c.links, err = app.Connect(ctx, next.Wiring); err != nil {
			c.Fail(err)
		}
	}
	job := next.Job
	runtime.GOMAXPROCS(job.Settings.Threads(cores))
	a, err := app.Open(ctx, app.Config{
		Settings: job.Settings, Arena: job.Arena, Instance: next.Instance, Links: c.links, Board: c.board, Host: c,
	}, strategy.Find(job.Strategy).Design())
	if err != nil {
		c.Fail(err)
	}
	loop := load.NewLoop(job.Traffic().Plan(next.Instance, job.Settings.Instances), a.Workers())
	// The last trial's garbage is not this one's cost, in time or in memory.
	if job.Large() {
		debug.FreeOSMemory()
	} else {
		runtime.GC()
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	c.sale = &sale{app: a, loop: loop}
	c.send(event{Kind: ready})
}

func (c *child) run(ctx context.Context, s *sale) {
	s.app.Start(ctx, s.clock)
	selling, sold := context.WithCancel(ctx)
	var beside sync.WaitGroup
	beside.Go(func() { s.app.Bystand(selling) })
	beside.Go(func() {
		for ticks := time.Tick(reportEvery); ; {
			select {
			case <-selling.Done():
				return
			case <-ticks:
				c.report(progress)
			}
		}
	})
	s.loop.Run(s.clock)
	c.mu.Lock()
	s.cpuAtEnd = cpuTime()
	c.mu.Unlock()
	sold()
	beside.Wait()
	c.report(answered)
}

func (c *child) report(kind eventKind) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.sale != nil {
		c.spare = c.sale.app.TakeRecords(c.spare)
		c.send(event{Kind: kind, Records: c.spare})
	}
}

// close sends the trial's last event.
func (c *child) close(last event) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.sale
	if s == nil {
		return
	}
	c.sale = nil
	last.Account, last.Records = s.app.TakeAccount()
	last.Account.Tally.CPU = cmp.Or(s.cpuAtEnd, cpuTime()) - s.cpuAtStart
	c.send(last)
}

func (c *child) send(e event) {
	if c.events.Encode(e) != nil {
		os.Exit(1) // the parent is gone
	}
}

func (c *child) tell(e event) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.send(e)
}

// Freeze stops the process. The parent keeps the time, since nothing here can.
func (c *child) Freeze() {
	c.tell(event{Kind: freezing})
	fault.Freeze()
	c.tell(event{Kind: thawed})
}

// Die first reports the answers that buyers already have. The rest are unknown.
func (c *child) Die() {
	c.close(event{Kind: dying})
	fault.Die()
}

// Fail tells the parent why the experiment cannot go on, and exits.
func (c *child) Fail(err error) {
	c.tell(event{Kind: failed, Failure: err.Error()})
	os.Exit(1)
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only on a bad argument
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
