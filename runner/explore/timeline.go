package explore

import (
	"fmt"
	"slices"
	"strings"

	"locklab/runner/history"
	"locklab/runner/probe"
	"locklab/runner/record"
	"locklab/runner/words"
)

// telling is what the timeline has yet to say of an actor.
type telling struct {
	wait   int  // the number of the event, from 1, whose statement is not known until its reply comes
	lock   bool // its move concerns a lock outside the database, which may send nothing
	losing bool // the reply to its move will be lost
	dying  bool
	told   probe.StepKind // the latest wait or end that was told
	inside bool
	again  bool // an event's second delivery
	round  int  // the first event of the background job's latest round
}

func (s *schedule) tell(e record.Event) { s.events = append(s.events, e) }

func (s *schedule) say(a *actor, kind record.EventKind, note string) {
	s.tell(record.Event{Kind: kind, Request: a.request, As: a.as, Note: note})
}

// begins notes a move before it is made.
func (s *schedule) begins(a *actor, fate probe.Fate) {
	kind := a.step.Kind
	a.lock = kind == probe.StepLock || kind == probe.StepLockAgain || kind == probe.StepUnlock
	a.losing, a.dying, a.told = fate == probe.LoseReply, fate == probe.Die, probe.StepSend
	switch {
	case !a.dying && a.as != "" && a.step.Paused && s.victim == a && !a.again:
		a.again = true
		s.say(a, record.EventWait, "Is delivered again")
	case !a.dying && a.step.Again && a.as == "":
		s.say(a, record.EventWait, "Its buyer has had no answer, and asks again")
	case !a.dying:
	case s.job.Relay != "":
		s.say(a, record.EventFault, "Its process dies, and its connections are cut")
	default:
		s.say(a, record.EventFault, "Its process dies")
	}
}

func (s *schedule) tellWait(a *actor) {
	if a.wait > 0 {
		return
	}
	under := slices.DeleteFunc(slices.Clone(s.actors), func(b *actor) bool { return b == a || b.moved == 0 || b.state == done })
	if a.blocker == nil && len(under) == 1 {
		a.blocker = under[0]
	}
	holder := "a lock"
	if a.blocker == a {
		holder = "a lock that it holds itself, on another connection"
	} else if a.blocker != nil {
		holder = strings.ToLower(record.Event{Request: a.blocker.request, As: a.blocker.as}.Actor())
		if a.blocker.as != "" {
			holder = "the " + holder
		}
	}
	s.say(a, record.EventWait, "Waits for "+holder)
	a.wait = len(s.events)
}

// fillWait puts a statement where its wait began, and leaves only its reply to be told.
func (s *schedule) fillWait(a *actor, said []record.Event) {
	if i := slices.IndexFunc(said, func(e record.Event) bool { return e.Statement != "" }); a.wait > 0 && i >= 0 {
		said = said[i:]
		s.events[a.wait-1].To, s.events[a.wait-1].Statement = said[0].To, said[0].Statement
		said[0].Kind, said[0].Statement, a.wait = record.EventResume, "", 0
	}
}

// tellMove adds what a move has brought about: first its own reply, then a deadlock's victim, then whoever it freed.
func (s *schedule) tellMove(mover *actor) {
	order := func(a *actor) int {
		switch {
		case a == mover && a.wait == 0:
			return 0
		case a.wait > 0 && a.Deadlocks() > 0:
			return 1
		default:
			return 2
		}
	}
	for _, a := range slices.SortedStableFunc(slices.Values(s.actors), func(a, b *actor) int { return order(a) - order(b) }) {
		s.tellOf(a)
	}
}

func (s *schedule) tellOf(a *actor) {
	said := a.Said()
	s.fillWait(a, said)
	for i, e := range said {
		if e.Request, e.As = a.request, a.as; e.Kind == "" {
			e.Kind = record.EventStep
		}
		if e.Note == "" || a.lock && !a.dying {
			s.tell(e)
		}
		if a.losing && e.Note == "" && (!a.lock || i == len(said)-1) {
			s.say(a, record.EventFault, "That was carried out, but its reply is lost")
			a.losing = false
		}
	}
	// A later round of the background job that changed nothing is no part of the story.
	if a.step.Kind == stepRound {
		for i := a.round; i < len(s.events) && a.rounds > 1 && !a.wrote; i++ {
			if s.events[i].Request == history.Nobody && s.events[i].Kind == record.EventStep {
				s.events[i].Kind = ""
			}
		}
		a.round = len(s.events)
	}
	if was := a.inside; a.state == inside && !was {
		s.say(a, record.EventWait, "Waits inside the service")
	}
	if a.inside, a.lock = a.state == inside, false; a.told == a.step.Kind {
		return
	}
	switch a.told = a.step.Kind; a.told {
	case probe.StepCommit:
		if a.wait == 0 {
			s.say(a, record.EventWait, "Has run, and is about to commit")
			a.wait = len(s.events)
		}
	case probe.StepLockAgain:
		s.say(a, record.EventWait, "Waits for the lock")
	case probe.StepPool:
		s.say(a, record.EventWait, "Waits for a connection from the pool")
	case stepDone:
		if a.Crash() != nil {
			s.say(a, record.EventFault, "Its code fails here")
		} else if a.request != history.Nobody {
			s.say(a, record.EventAnswer, s.answer(a))
		}
	default:
	}
}

func (s *schedule) answer(a *actor) string {
	switch {
	case a.index < len(s.sale.Events):
		return words.Capital(record.Answered(a.effect))
	case s.sale.Resent && a.index == 0:
		return "Its answer comes too late for the buyer"
	default:
		return words.Capital(record.Told(a.outcome))
	}
}

// shortened tells a step that is repeated once, and keeps the start and the end of a timeline that is still long.
func shortened(all []record.Event) (events []record.Event) {
	all = slices.DeleteFunc(slices.Clone(all), func(e record.Event) bool { return e.Kind == "" })
	for len(all) > 0 {
		times := slices.IndexFunc(all, func(e record.Event) bool { return e != all[0] })
		if times < 0 {
			times = len(all)
		}
		if events, all = append(events, all[0]), all[times:]; times > 1 {
			events[len(events)-1].Note = words.Count(times) + " times"
		}
	}
	const end = record.MaxEvents / 6
	if len(events) <= record.MaxEvents {
		return events
	}
	gap := record.Event{Kind: record.EventOutside, Request: history.Nobody, Note: fmt.Sprintf("%d more steps are left out", len(events)-3*end)}
	return slices.Concat(events[:2*end], []record.Event{gap}, events[len(events)-end:])
}
