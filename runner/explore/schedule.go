package explore

import (
	"context"
	"errors"
	"slices"
	"time"

	"locklab/runner/history"
	"locklab/runner/probe"
	"locklab/runner/record"
)

// fault is what a search places once in each schedule.
type fault int

const (
	noFault    fault = iota
	kill             // an actor's process dies
	lostReply        // a step is carried out, and its reply is lost
	timePasses       // every lease in Redis runs out, or someone who polls gives up
	overlap          // another statement may run between one that commits by itself and its commit
	spin             // someone who retries without a pause gives up
	redisLoss        // Redis falls back to the start of the sale
)

const (
	// mostMoves ends a schedule that would go on for ever. A hundred attempts of ten steps stay under it.
	mostMoves = 1200
	// idleTries is how often each of those who poll finds nothing new before time is let pass.
	idleTries = 3
)

// schedule is one run of a tiny sale, a step at a time.
type schedule struct {
	*lane
	trial

	holder   *actor   // who has bought before it began, if anyone has
	actors   []*actor // the events first, then the buyers, then the background job
	arrivals chan arrival
	users    map[int64]*actor // by backend, who used it last

	arrived     int
	way         []move
	preemptions int
	last        *actor // who moved
	struck      bool   // the fault has been placed
	victim      *actor // of a fault that has one
	releases    int    // of locks outside the database
	leases      bool   // some key in Redis has one
	wroteRedis  bool
	supplied    time.Duration // when the background job's first round ended
	lastRounds  int           // of that job, since the last buyer left
	looped      bool          // a request in a loop has been made to wait
	retried     bool          // one has gone round again
	timed       bool          // a step that went round again has held something against the clock
	stuck       string

	events []record.Event
}

// trial is the conditions that all schedules of a search share.
type trial struct {
	sale  record.TinySale
	apart bool // each request has an instance to itself
	fault fault

	headStart int // the rounds of the background job, beyond its first, that may come before the buyers
}

var errBlocksInRedis = untried("it sends a command that waits inside Redis, and a schedule cannot hold such a step")

// play takes the sale from a clean state to its end.
func (l *lane) play(ctx context.Context, t trial, choose func(position) move) (*schedule, error) {
	if err := l.reset(ctx, t.sale); err != nil {
		return nil, err
	}
	s := l.newSchedule(t)
	return s, s.playOn(ctx, s.start(ctx), choose)
}

func (l *lane) newSchedule(t trial) *schedule {
	return &schedule{lane: l, trial: t, arrivals: make(chan arrival, mostActors), users: map[int64]*actor{}}
}

// playOn makes moves to the end, unless the start has failed.
func (s *schedule) playOn(ctx context.Context, err error, choose func(position) move) error {
	for err == nil {
		var p position
		if p, err = s.position(ctx); err != nil {
			break
		}
		if m := choose(p); p.open != 0 {
			s.way, s.preemptions = append(s.way, m), s.preemptions+p.cost(m)
			err = s.make(ctx, m)
			continue
		}
		break
	}
	if _, stepped := errors.AsType[untried](err); err == nil || stepped {
		err = errors.Join(err, s.end(ctx))
	}
	return err
}

// start brings each actor to its first step.
func (s *schedule) start(ctx context.Context) error {
	buyers := arrivals(s.sale, s.job.Settings)
	if s.sale.Events != nil {
		if err := s.takeHold(ctx, buyers[0]); err != nil || s.stuck != "" || s.holder.Crash() != nil {
			return err
		}
		if err := s.enterEvents(ctx, buyers[0]); err != nil {
			return err
		}
		buyers = buyers[1:]
	}
	for _, arrival := range buyers {
		if err := s.enter(ctx, &actor{Actor: s.nextWorker(), request: int(arrival.ID)}, func(a *actor) { a.finish(a.Serve(arrival)) }); err != nil {
			return err
		}
	}
	if s.sale.Resent {
		if err := s.enter(ctx, &actor{Actor: s.nextWorker(), as: "resend"}, func(a *actor) { a.finish(a.Resend(buyers[0])) }); err != nil {
			return err
		}
	}
	if job, has := s.stage.Background(); has {
		return s.enter(ctx, &actor{Actor: job, request: history.Nobody}, (*actor).repeat)
	}
	return nil
}

func (s *schedule) nextWorker() probe.Actor {
	if s.apart {
		return s.stage.Buyer(len(s.actors), len(s.actors))
	}
	return s.stage.Buyer(0, len(s.actors))
}

func (s *schedule) enter(ctx context.Context, a *actor, act func(a *actor)) error {
	a.index, a.arrivals, a.resume, a.state = len(s.actors), s.arrivals, make(chan probe.Fate, 1), running
	a.sent, a.idle = map[string]sending{}, map[string]int{}
	s.actors = append(s.actors, a)
	a.Enter(a)
	go act(a)
	return s.settle(ctx, a)
}

// position lists what can happen next. Where nothing can, it lets time pass.
func (s *schedule) position(ctx context.Context) (p position, err error) {
	for {
		if !slices.ContainsFunc(s.actors, func(a *actor) bool { return a.state != done }) {
			return position{}, nil
		}
		if len(s.way) >= mostMoves {
			s.stuck = neverEnds
			return position{}, nil
		}
		free, looping := s.movable()
		if spinning := len(free) == 0 && !slices.ContainsFunc(looping, func(a *actor) bool { return a.idle[a.form] < idleTries }); spinning && s.leases {
			if err := s.runOutLeases(ctx, "Nobody can go on until the lease runs out, which it now does"); err != nil {
				return p, err
			}
			continue
		}
		switch {
		case len(free) > 0:
			return s.offer(free, true), nil
		case len(looping) > 0:
			return s.offer([]*actor{slices.MinFunc(looping, func(a, b *actor) int { return a.moved - b.moved })}, false), nil
		}
		if moved, err := s.awaitAnyone(ctx); err != nil || !moved {
			s.stuck = allWait
			return position{}, err
		}
	}
}

func (s *schedule) movable() (free, looping []*actor) {
	for _, a := range s.actors {
		switch {
		case a.state != parked,
			a.step.Kind == probe.StepPool && !a.step.Ready(),
			a.step.Kind == probe.StepLockAgain && a.missed == s.releases:
		case a.step.Kind == probe.StepAnswer: // it parks only so that it may die here, and no order of events hangs on it
			return []*actor{a}, nil
		case s.looping(a):
			looping = append(looping, a)
		default:
			free = append(free, a)
		}
	}
	return free, looping
}

// offer opens the moves of some actors. A fault is not placed anew in each round of a loop.
func (s *schedule) offer(actors []*actor, faults bool) position {
	p := position{usual: moveOf(actors[0].index, probe.Proceed)}
	toPlace := s.fault
	if s.struck || !faults {
		toPlace = noFault
	}
	for _, a := range actors {
		p.open |= 1 << moveOf(a.index, probe.Proceed)
		if a == s.last {
			p.usual, p.running = moveOf(a.index, probe.Proceed), true
		}
		switch {
		case toPlace == kill && a.moved > 0: // before its first step, it would only be a buyer fewer
			p.open |= 1 << moveOf(a.index, probe.Die)
		case toPlace == lostReply && a.step.Losable:
			p.open |= 1 << moveOf(a.index, probe.LoseReply)
		case toPlace == overlap && a.step.Alone:
			p.open |= 1 << moveOf(a.index, probe.Overlap)
		}
	}
	if a := s.last; a != nil && a.state == parked && s.looping(a) && faults {
		s.looped = true
		spins := a.spinning() && s.job.Design.Layout.Own && s.relay == nil // a service's pauses cannot be seen
		s.seen.spins.CompareAndSwap(false, spins)
		if s.seen.polls.CompareAndSwap(false, a.polling()); toPlace == timePasses && a.polling() || toPlace == spin && spins {
			p.open |= 1 << moveOf(a.index, persist)
		}
	}
	if toPlace == timePasses && s.leases || toPlace == redisLoss && s.wroteRedis {
		p.open |= 1 << outside
	}
	for _, a := range s.actors {
		if a.state == blocked || a.state == inside {
			p.waiting++
		}
	}
	return p
}
