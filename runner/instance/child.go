package instance

import (
	"cmp"
	"context"
	"encoding/gob"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"syscall"
	"time"

	"locklab/runner/load"
	"locklab/runner/probe"
	"locklab/runner/spec"
	"locklab/runner/target"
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
	if os.Getenv(leaseVariable) != "" {
		go holdLease()
	}
	c := &child{events: gob.NewEncoder(os.Stdout), withheld: map[string][]string{}}
	var err error
	if c.counters, err = probe.OpenCounters(os.NewFile(countersDescriptor, "counters")); err != nil {
		c.Fail(err)
	}
	// The input ends when the parent does, however it went.
	for commands := gob.NewDecoder(os.Stdin); ; {
		var next command
		if commands.Decode(&next) != nil {
			os.Exit(0)
		}
		if next.Kind == adopt || next.Kind == settle { // in their order: nothing can be handed to a sale that has settled
			c.handle(context.Background(), next)
		} else {
			go c.handle(context.Background(), next)
		}
	}
}

// child is the process's state.
type child struct {
	counters *probe.FaultCounters
	network  *probe.Network

	mu     sync.Mutex // guards the rest, and keeps events whole and in order
	events *gob.Encoder
	sale   *sale
	spare  []byte

	// withheld are each strategy's statements that hold a value of env(), and so never leave the process.
	withheld map[string][]string
}

// sale is the trial under way.
type sale struct {
	*probe.Sale
	job    Job
	loop   *load.Loop
	settle chan struct{} // closed once every request, on any instance, has its outcome

	// From the start on.
	clock       load.Clock
	deadline    time.Duration
	watch       *SuspensionWatch
	late, froze bool

	// The process's CPU time at the start, and when it was told to settle.
	cpuAtStart, cpuAtEnd time.Duration
}

func (c *child) handle(ctx context.Context, next command) {
	c.mu.Lock()
	s := c.sale
	if next.Kind == start {
		s.clock, s.deadline = load.ClockFrom(next.Opens.Add(-skew)), next.Deadline
		s.late, s.watch = s.clock.Now() > 0, WatchForSuspension()
	}
	c.mu.Unlock()

	switch {
	case next.Kind == prepare:
		c.prepare(ctx, next)
	case next.Kind == exploreAll:
		c.explore(ctx, next)
	case next.Kind == setUp, next.Kind == readBack:
		kept, err := probe.KeepBooks(ctx, c.config(ctx, next), next.Job.design(), next.Kind == readBack)
		if err != nil {
			c.Fail(err)
		}
		c.tell(event{Kind: ready, Kept: kept})
	case s == nil: // the command crossed the cut-off
	case next.Kind == start:
		c.run(ctx, s)
	case next.Kind == adopt:
		if s.Adopt(next.Owed); next.TakeOver {
			s.TakeOver()
		}
		s.loop.Hand(next.Plan)
	case next.Kind == settle:
		close(s.settle)
	}
}

func (c *child) config(ctx context.Context, next command) probe.Config {
	if c.network == nil {
		var err error
		if c.network, err = probe.NewNetwork(ctx, next.Network); err != nil {
			c.Fail(err)
		}
	}
	job := next.Job
	return probe.Config{
		Settings: job.Settings, Space: job.Space, Statements: job.Statements, Sales: job.Sales, Patience: job.Patience,
		Instance: next.Instance, Network: c.network, Faults: c.counters, Host: c,
	}
}

func (c *child) prepare(ctx context.Context, next command) {
	job := next.Job
	runtime.GOMAXPROCS(threads(job.Settings, next.Instance))
	c.mu.Lock()
	next.Job.Statements = append(next.Job.Statements, c.withheld[job.Strategy]...)
	c.mu.Unlock()
	opened, err := probe.Open(ctx, c.config(ctx, next), job.design())
	if err != nil {
		c.Fail(err)
	}
	loop := load.NewLoop(next.Instance, job.Traffic().Plan(next.Instance, job.Settings.Instances), opened.Workers)
	// The last trial's garbage is not this one's cost, in time or in memory.
	if job.Large() {
		debug.FreeOSMemory()
	} else {
		runtime.GC()
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	c.sale = &sale{Sale: opened, job: job, loop: loop, settle: make(chan struct{})}
	c.send(event{Kind: ready})
}

// threads gives an agent's instances all of its cores, as no server is meant to share them.
func threads(s spec.Settings, instance int) int {
	if s.Hosts == 0 {
		return s.Threads(cores)
	}
	neighbours := load.Share(s.Instances, instance%s.Hosts, s.Hosts)
	return (cores + neighbours - 1) / neighbours
}

func (c *child) run(ctx context.Context, s *sale) {
	// An agent's instance is told well ahead, and its background jobs must start no earlier for that.
	load.Sleep(-s.clock.Now() - headStart*time.Duration(s.job.Settings.Instances))
	s.cpuAtStart = cpuTime()

	// The instance keeps the deadline itself, so that the load ends on time whatever the parent is doing.
	// The parent ends the process next, so there is nothing to let go of.
	timer := time.AfterFunc(s.deadline-s.clock.Now(), func() { c.close(s, cutOff) })
	defer timer.Stop()

	s.Start(s.clock)
	selling, sold := context.WithCancel(ctx)
	var bystanders sync.WaitGroup
	bystanders.Go(func() { s.Bystand(selling) })
	s.loop.Start(s.clock)
	c.reportUntilSettling(s)
	sold()
	bystanders.Wait()
	s.loop.Close()

	s.Close()
	c.close(s, closing)
}

func (c *child) reportUntilSettling(s *sale) {
	for ticks := time.Tick(reportEvery); ; {
		select {
		case <-ticks:
		case <-s.loop.Drained():
		case <-s.settle:
			c.mu.Lock()
			s.cpuAtEnd = cpuTime()
			c.mu.Unlock()
			return
		}
		c.mu.Lock()
		if c.sale == s {
			c.spare = s.TakeRecords(c.spare)
			c.send(event{Kind: progress, Records: c.spare})
		}
		c.mu.Unlock()
	}
}

// close sends a trial's last event, and reports false if that had been sent already.
func (c *child) close(s *sale, kind eventKind) bool {
	s.Halt() // before the lock, which a report holds for as long as the parent does not read
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.sale != s {
		return false
	}
	c.sale = nil
	last := event{Kind: kind, Late: s.late}
	last.Report, last.Records = s.TakeReport()
	last.At, last.Suspended = s.clock.Now(), s.watch.End() && !s.froze
	last.Report.Tally.CPU = cmp.Or(s.cpuAtEnd, cpuTime()) - s.cpuAtStart
	c.withhold(s.job, &last.Report)
	c.send(last)
	return true
}

func (c *child) withhold(job Job, report *probe.Report) {
	report.Statements = slices.DeleteFunc(report.Statements, func(sql string) bool {
		secret := probe.Conceal(sql) != sql
		if s := target.Parse(sql); secret && !s.Control() && !slices.Contains(c.withheld[job.Strategy], sql) {
			c.withheld[job.Strategy] = append(c.withheld[job.Strategy], sql)
		}
		return secret
	})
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
	c.mu.Lock()
	frozen := event{Kind: freezing}
	if s := c.sale; s != nil {
		s.froze, frozen.For = true, min(s.job.Settings.Freeze, s.deadline-s.clock.Now())
	}
	c.send(frozen)
	c.mu.Unlock()

	// A signal to oneself may land a little after Kill returns; the caller must not get its write out in that time.
	continued := make(chan os.Signal, 1)
	signal.Notify(continued, syscall.SIGCONT)
	defer signal.Stop(continued)
	_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP) // a process may always signal itself
	<-continued
	c.tell(event{Kind: thawed})
}

// Die first reports the answers that buyers already have, and who is left without one.
func (c *child) Die() {
	c.mu.Lock()
	s := c.sale
	c.mu.Unlock()
	if s != nil && c.close(s, dying) {
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL) // as in Freeze
	}
	select {} // if the trial has been cut off instead, the parent is about to end the process
}

// Fail tells the parent why the experiment cannot go on, and exits.
func (c *child) Fail(err error) {
	reason := probe.Conceal(err.Error())
	time.AfterFunc(time.Second, func() { // a suspended parent does not listen, and the load must end all the same
		fmt.Fprintln(os.Stderr, reason)
		os.Exit(1)
	})
	c.tell(event{Kind: failed, Failure: reason})
	os.Exit(1)
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only on a bad argument
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
