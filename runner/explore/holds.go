package explore

import (
	"context"
	"slices"
	"time"

	"locklab/runner/history"
	"locklab/runner/load"
	"locklab/runner/probe"
	"locklab/runner/record"
	"locklab/runner/spec"
	"locklab/runner/words"
)

// holdSales lists the tiny sales in which request 0 already holds the whole stock, and events and another buyer meet.
func holdSales(s spec.Settings, unhandled []history.EventKind) (all []record.TinySale) {
	const pay, cancel, expire = history.Pay, history.Cancel, history.Expire
	add := func(requests int, sameBuyer bool, events ...history.EventKind) {
		if s.Hold > 0 && !slices.ContainsFunc(events, func(kind history.EventKind) bool { return slices.Contains(unhandled, kind) }) {
			all = append(all, record.TinySale{Requests: requests, Stock: s.Quantity, SameBuyer: sameBuyer, Events: events})
		}
	}
	for kind := range history.EventKind(history.EventKinds) {
		add(1, false, kind)
	}
	for _, pair := range [][]history.EventKind{{pay, expire}, {pay, pay}, {cancel, cancel}, {expire, expire}, {cancel, expire}, {pay, cancel}} {
		add(1, false, pair...)
	}
	for _, kind := range []history.EventKind{expire, cancel, pay} {
		add(2, false, kind)
	}
	if s.OnePerBuyer {
		add(2, true, expire)
	}
	add(2, false, pay, expire)
	return all
}

// restockSales are those in which the hold leaves some stock, so that a purchase can meet an event at the counter.
func restockSales(held []record.TinySale) (all []record.TinySale) {
	for _, sale := range held {
		if sale.Stock *= 2; sale.Requests == 2 && len(sale.Events) == 1 && !sale.SameBuyer {
			all = append(all, sale)
		}
	}
	return all
}

// takeHold has request 0 buy by itself, before the schedule begins.
func (s *schedule) takeHold(ctx context.Context, purchase load.Arrival) error {
	alone := s.newSchedule(trial{sale: record.TinySale{Requests: 1}})
	err := alone.enter(ctx, &actor{Actor: alone.nextWorker()}, func(a *actor) { a.finish(a.Serve(purchase)) })
	err = alone.playOn(ctx, err, replay(nil))
	s.holder, s.stuck, s.leases, s.wroteRedis = alone.actors[0], alone.stuck, alone.leases, alone.wroteRedis
	s.holder.began, s.holder.ended = 0, 0
	if s.holder.outcome != history.Sold {
		s.events = alone.events
		return err
	}
	part := map[bool]string{false: "half of the stock", true: "the whole stock"}[s.sale.Stock == s.job.Settings.Quantity]
	s.tell(record.Event{Kind: record.EventOutside, Request: history.Nobody, Note: "Request 0 has bought " + part + ", and holds it"})
	return err
}

// enterEvents brings what happens to that hold to its first steps.
func (s *schedule) enterEvents(ctx context.Context, purchase load.Arrival) error {
	for i, kind := range s.sale.Events {
		name := kind.Noun()
		if slices.Contains(s.sale.Events[:i], kind) {
			name = "second " + name
		}
		if err := s.enter(ctx, &actor{Actor: s.nextWorker(), as: name}, func(a *actor) {
			a.effect = a.Deliver(probe.Notice{Purchase: purchase, Kind: kind})
			a.finish(history.NotSent)
		}); err != nil {
			return err
		}
	}
	return nil
}

// tick is the time that a move takes, for the audit, which goes by what was over before what began.
const tick = time.Microsecond

func (s *schedule) now() time.Duration { return time.Duration(len(s.way)) * tick }

// delivered lists what became of the events.
func (s *schedule) delivered() (events []history.Event) {
	for i, kind := range s.sale.Events {
		a := s.actors[i]
		events = append(events, history.Event{Start: a.began, End: a.ended, Kind: kind, Effect: a.effect})
		s.seen.effect[kind].CompareAndSwap(false, a.effect == history.TookEffect)
	}
	slices.SortStableFunc(events, func(a, b history.Event) int { return int(a.Start - b.Start) })
	return events
}

// idleEvents says why a search of holds proves less than it seems to, if it does.
func (x *explorer) idleEvents() string {
	var idle []string
	for kind := range history.EventKind(history.EventKinds) {
		if !x.seen.effect[kind].Load() && !slices.Contains(x.job.Design.Unhandled, kind) {
			idle = append(idle, kind.String()+"()")
		}
	}
	if x.job.Settings.Hold == 0 || idle == nil {
		return ""
	}
	return words.List(idle) + " never took effect, even on a fresh hold; a schedule calls each function at once, and none may wait for the clock"
}
