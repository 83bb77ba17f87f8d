package explore

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"locklab/runner/history"
	"locklab/runner/probe"
	"locklab/runner/record"
)

func (s *schedule) make(ctx context.Context, m move) (err error) {
	if m == outside {
		if s.struck = true; s.fault == timePasses {
			return s.runOutLeases(ctx, "Time passes, and the lease runs out")
		}
		s.tell(record.Event{Kind: record.EventOutside, Request: history.Nobody, Note: "Redis falls back to the start of the sale"})
		s.releases++
		s.leases, err = s.keys.Restore(ctx)
		return err
	}
	a := s.actors[m.actor()]
	if s.struck = s.struck || m.fate() != probe.Proceed; m.fate() != probe.Proceed && m.fate() != probe.Overlap {
		s.victim = a
	}
	if m.fate() == persist {
		note := map[fault]string{timePasses: "Time passes, and the others stand still", spin: "The others stand still for a moment"}[s.fault]
		s.tell(record.Event{Kind: record.EventOutside, Request: history.Nobody, Note: note})
		a.persists = true
		return s.persist(ctx, a)
	}
	// What it sends only now and then, such as a look at who has the lock, does not end its loop.
	if err := s.step(ctx, a, m.fate()); err != nil || !a.persists || !s.looping(a) {
		return err
	}
	return s.persist(ctx, a)
}

// fewPolls is the steps that are left to a loop which is known not to end.
const fewPolls = 10

// persist has an actor go round its loop while nobody else moves, until it sends something new.
func (s *schedule) persist(ctx context.Context, a *actor) (err error) {
	start, most := a.form, record.MaxPolls
	loop := fmt.Sprint(len(a.sent), start)
	if s.endless[loop] {
		most = fewPolls
	}
	for n := 0; err == nil && a.state == parked && (a.step.Control || a.sent[a.form].times > 0); n++ {
		if n >= most && a.form == start || n >= 2*most {
			s.endless[loop], a.persists = true, false
			s.seen.endless.Store(true)
			break
		}
		err = s.step(ctx, a, probe.Proceed)
	}
	return err
}

func (s *schedule) step(ctx context.Context, a *actor, fate probe.Fate) (err error) {
	if a.step.Kind == probe.StepBlock {
		return errBlocksInRedis
	}
	if s.looping(a) {
		a.idle[a.form]++
		s.retried, s.timed = s.retried || a.rounds == 0, s.timed || s.readsClock(a.step)
		s.seen.clock.CompareAndSwap(false, s.retried && s.timed)
	} else {
		s.somethingNew()
	}
	if a.count(); a.step.Kind == probe.StepUnlock || fate == probe.Die {
		s.releases++
	}
	if a.step.Backend != 0 {
		s.users[a.step.Backend] = a
	}
	if s.seen.note(a.step); a.step.Kind == probe.StepCall && a.address == "" {
		a.address = a.step.Address
		s.seen.pods.CompareAndSwap(false, slices.ContainsFunc(s.actors, func(b *actor) bool { return b.address != "" && b.address != a.address }))
	}
	toRedis := a.step.Redis
	if a.moved == 0 {
		a.began = s.now()
	}
	s.last, a.moved = a, len(s.way)
	s.begins(a, fate)
	if s.relay != nil && fate == probe.Die {
		// The service is now told that its connections are gone, and their locks will be in a moment.
		maps.DeleteFunc(s.users, func(_ int64, user *actor) bool { return user == a })
		a.step = probe.Step{Kind: probe.StepReply}
	}
	a.let(fate)
	if err := s.settle(ctx, a); err != nil || !toRedis {
		return err
	}
	s.wroteRedis = true
	if s.leases, err = s.keys.HoldLeases(ctx); s.leases {
		s.seen.leases.Store(true)
	}
	return err
}

func (s *schedule) somethingNew() {
	for _, a := range s.actors {
		clear(a.idle)
	}
}

func (s *schedule) runOutLeases(ctx context.Context, note string) error {
	s.tell(record.Event{Kind: record.EventOutside, Request: history.Nobody, Note: note})
	s.releases, s.leases = s.releases+1, false
	s.somethingNew()
	return s.keys.EndLeases(ctx)
}

// arrive takes note of an actor's next step, and lets it go on at once where there is nothing to choose.
func (s *schedule) arrive(at arrival) {
	a := at.actor
	s.timeGap(a)
	s.arrived++
	a.reach(at.step)
	a.state, a.outcome, a.missed, a.wrote = parked, at.outcome, s.releases, at.wrote
	switch at.step.Kind {
	case stepDone:
		a.state, a.ended = done, s.now()
	case probe.StepAnswer:
		if s.fault != kill || s.struck {
			a.let(probe.Proceed)
		}
	case stepRound:
		buyers := s.actors[:s.sale.Actors()]
		if a.rounds++; a.rounds == 1 {
			s.supplied = s.now()
		}
		// After the buyers have left it goes on for as long as it finds something to do, such as orders to write.
		if !slices.ContainsFunc(buyers, func(b *actor) bool { return b.state != done }) {
			if s.lastRounds++; s.lastRounds > 1 && !at.wrote || s.lastRounds > mostRequests+1 {
				a.let(probe.Die)
			}
		}
	default:
	}
}
