// Package explore runs a strategy's real code on the real servers, one step at a time, through every schedule of a tiny sale.
//
// A [tree] holds the choices that are left. A [schedule] makes one sequence of them, in a [lane] that is put back to the
// start of the sale each time, and the audit judges it like any trial.
package explore

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"locklab/runner/audit"
	"locklab/runner/history"
	"locklab/runner/probe"
	"locklab/runner/record"
	"locklab/runner/spec"
	"locklab/runner/target"
)

// Plan is what an exploration is told beside its strategy.
type Plan struct {
	Settings spec.Settings // as [spec.Settings.Tiny] leaves them
	Hazards  []spec.Hazard
	Spaces   []target.Name // one for each lane that it may use
	Servers  target.Servers
	Relay    string // the address at which to relay a service's statements, if the strategy calls one

	Limit    time.Duration // of each hazard's search
	Patience time.Duration // with one step, and with a service that is not up yet
	LockWait time.Duration // with a request that is silent inside a service
}

// Job is a plan, with the means to carry it out.
type Job struct {
	Plan
	Design    probe.Design
	Source    string // of a user's file
	OnlyCalls bool   // that file sends nothing but HTTP
	Config    probe.Config
	Connect   func(ctx context.Context, pool int) (*probe.Network, error)

	// Schedules counts them as they are tried.
	Schedules *atomic.Int64
}

// untried is why a strategy cannot be explored.
type untried string

func (u untried) Error() string { return string(u) }

type explorer struct {
	job   Job
	lanes []*lane
	relay *probe.Relay
	quiet time.Duration // the longest that a service is silent when nothing is in its way; 0 until it has been timed

	background   bool
	supply       supply
	namesClock   bool // the source does, so a stored function may read it
	unlocks      bool // a schedule may leave a lock on a session
	outsideState bool // only the file's setup can bring the start of a sale back

	rehearsing bool
	alone      map[string]int // how often a request that is by itself sends each statement

	seen     seen
	searches record.Searches
}

// seen is what the strategy has been found to use, which says where a fault can strike.
type seen struct {
	processLock, redis, leases, clock, polls, spins, endless, pods, alone, opaque, unsplittable atomic.Bool

	effect [history.EventKinds]atomic.Bool
}

func (s *seen) note(step probe.Step) {
	s.redis.CompareAndSwap(false, step.Redis)
	s.processLock.CompareAndSwap(false, step.Kind == probe.StepLock && !step.Redis)
	s.alone.CompareAndSwap(false, step.Alone)
	s.unsplittable.CompareAndSwap(false, step.Fragile)
	s.opaque.CompareAndSwap(false, step.Opaque)
}

// Explore tells what it finds under each hazard in turn. It is meant for a process that ends afterwards.
func Explore(ctx context.Context, job Job, found func(spec.Hazard, record.Search)) error {
	x := &explorer{job: job, searches: record.Searches{}, alone: map[string]int{}}
	err := x.open(ctx)
	for _, h := range job.Hazards {
		var search record.Search
		if err == nil {
			search, err = x.under(ctx, h)
		}
		if why, is := errors.AsType[untried](err); is {
			search = record.Search{Verdict: audit.Untried, Why: string(why)}
		} else if err != nil {
			return err
		}
		found(h, search)
	}
	return nil
}

func (x *explorer) open(ctx context.Context) error {
	if x.job.Relay != "" {
		if err := x.startRelay(); err != nil {
			return err
		}
	}
	first, err := x.openLane(ctx, x.job.Spaces[0])
	if err != nil {
		return err
	}
	_, x.background = first.stage.Background()
	if x.outsideState, err = first.database.NamesOthers(ctx, x.job.Source); err != nil {
		return err
	}
	x.outsideState, x.unlocks = x.outsideState || x.relay != nil, sessionLock.MatchString(x.job.Source)
	if x.namesClock = clock.MatchString(x.job.Source); x.relay != nil {
		if err := first.awaitService(ctx); err != nil {
			return err
		}
	}
	if err := first.rehearse(ctx); err != nil {
		return err
	}
	if x.lanes = []*lane{first}; x.relay != nil {
		x.quiet = 10*time.Millisecond + 2*first.longestGap
		x.relay.SetQuiet(x.quiet)
	}
	if x.outsideState || globalLock.MatchString(x.job.Source) {
		return nil
	}
	x.lanes = append(x.lanes, make([]*lane, len(x.job.Spaces)-1)...)
	var opening errgroup.Group
	for i := 1; i < len(x.lanes); i++ {
		opening.Go(func() (err error) {
			x.lanes[i], err = x.openLane(ctx, x.job.Spaces[i])
			return err
		})
	}
	return opening.Wait()
}

// conditions says how each hazard is brought about: on top of which other, and by what fault.
var conditions = map[spec.Hazard]struct {
	base  spec.Hazard
	apart bool
	fault fault
}{
	spec.Contention: {},
	spec.Instances:  {spec.Contention, true, noFault},
	spec.Stall:      {spec.Contention, false, timePasses},
	spec.Freeze:     {spec.Instances, true, timePasses},
	spec.Kill:       {spec.Instances, true, kill},
	spec.LostReply:  {spec.Contention, false, lostReply},
	spec.RedisLoss:  {spec.Contention, false, redisLoss},
}

// under searches under a hazard, unless another search stands for that.
func (x *explorer) under(ctx context.Context, h spec.Hazard) (search record.Search, err error) {
	if search, made := x.searches[h]; made {
		return search, nil
	}
	c := conditions[h]
	defer func() {
		if x.seen.clock.Load() && c.fault == timePasses && search.Verdict == audit.Held {
			search = record.Search{Verdict: audit.Untried, Why: goesByClock}
		}
		x.searches[h] = search
	}()
	if h == spec.Contention {
		return x.search(ctx, trial{})
	}
	if _, err := x.under(ctx, spec.Contention); err != nil {
		return search, err
	}
	same := c.base
	if x.relay != nil { // whose instances are what they are
		same = spec.Contention
	}
	base, err := x.under(ctx, same)
	local := x.seen.processLock.Load()
	switch {
	case err != nil:
		return search, err
	case base.Broke():
	case x.relay != nil && c.fault != kill && c.fault != lostReply:
		if why := x.beyondRelay(h); why != "" {
			return record.Search{Verdict: audit.Untried, Why: why}, nil
		}
	case h == spec.Instances && !local,
		c.fault == timePasses && !x.seen.leases.Load() && !x.seen.polls.Load(),
		h == spec.Stall && x.job.Settings.Watchdog && !x.job.Design.Layout.Own,
		c.fault == redisLoss && !x.seen.redis.Load():
	case h == spec.Freeze && !local && x.searches[spec.Stall].SameAs == "" && x.searches[spec.Stall].Schedules > 0:
		base, same = x.searches[spec.Stall], spec.Stall
	default:
		// With no schedule, the fault has found no place.
		if search, err = x.search(ctx, trial{apart: c.apart, fault: c.fault}); err != nil || search.Schedules > 0 || !search.Complete {
			return search, err
		}
	}
	if base.SameAs == "" {
		base.SameAs = same
	}
	return base, nil
}
