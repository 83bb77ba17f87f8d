package explore

import (
	"time"

	"locklab/runner/history"
	"locklab/runner/probe"
)

// actor is a request, an event of a hold, or the background job, in one schedule.
type actor struct {
	probe.Actor
	index   int
	request int    // or history.Nobody
	as      string // the name of an event that follows that request, or of its resend

	arrivals chan<- arrival
	resume   chan probe.Fate

	state   state
	step    probe.Step // that it is about to take, or is taking
	since   time.Time  // when it was let go
	outcome history.Outcome
	effect  history.Effect // of an event
	blocker *actor         // of one that is blocked, if the database says
	missed  int            // the schedule's count of releases when its try at a lock missed
	address string         // of the service that it called first
	moved   int            // the number of its latest move, from 1

	began, ended time.Duration // in ticks

	// To tell a loop.
	form     string // of its step
	previous string // its latest statement, other than BEGIN and its ends
	sent     map[string]sending
	rest     sending        // counts its pauses so far
	wrote    bool           // the background job's last round did
	idle     map[string]int // since anyone did something new
	persists bool           // it is left to go round until it gives up
	rounds   int            // that the background job has finished

	telling
}

type state int

const (
	parked  state = iota // it waits for its turn
	running              // it has had its turn
	blocked              // the database says that it waits for a lock
	inside               // it waits for something inside a service
	done
)

// The steps that the explorer adds to the probe's.
const (
	stepRound probe.StepKind = -1 - iota // of the background job
	stepDone
)

// arrival says that an actor has come to its next step.
type arrival struct {
	actor   *actor
	step    probe.Step
	outcome history.Outcome // with stepDone
	wrote   bool            // with stepRound: the last one changed something
}

// Turn is called on the actor's own goroutine.
func (a *actor) Turn(step probe.Step) probe.Fate {
	a.arrivals <- arrival{actor: a, step: step}
	return <-a.resume
}

func (a *actor) finish(outcome history.Outcome) {
	a.arrivals <- arrival{actor: a, step: probe.Step{Kind: stepDone}, outcome: outcome}
}

// repeat makes rounds of the background job until it is told to die between two.
func (a *actor) repeat() {
	for fate := probe.Proceed; fate != probe.Die; fate = <-a.resume {
		a.arrivals <- arrival{actor: a, step: probe.Step{Kind: stepRound}, wrote: a.Round()}
	}
	a.finish(history.NotSent)
}

func (a *actor) let(fate probe.Fate) {
	a.state, a.since = running, time.Now()
	a.resume <- fate
}

func (a *actor) inService() bool {
	return a.step.Kind == probe.StepCall || a.step.Kind == probe.StepReply
}

// sending is how often an actor has sent a statement, and how many pauses and polls it had made by the last time.
type sending struct{ times, pauses, polls int }

// endless is how often a request that is by itself may repeat a statement before it is taken to wait for another.
const endless = 100

// looping reports whether an actor is in a loop that waits for others, or is a background job past its first round.
// It then moves only when nobody else can, which is what bounds retries and polling.
//
// What a request repeats when it is by itself is no such loop. So it may send a statement
// twice that often, which is one retry, and twice more if it does not pause in between.
func (s *schedule) looping(a *actor) bool {
	sent := a.sent[a.form]
	switch allowed := 2 * max(1, s.alone[a.form]); {
	case a.rounds > 0:
		return a.rounds > s.headStart
	case a.step.Text == "" || a.step.Control:
		return false
	case s.rehearsing:
		return sent.times >= endless
	case sent.pauses < a.rest.pauses:
		return sent.times >= allowed
	default:
		return sent.times >= allowed+2
	}
}

// polling reports whether the user's code has slept since it last sent the same.
func (a *actor) polling() bool {
	return a.rounds == 0 && a.sent[a.form].times > 0 && a.sent[a.form].polls < a.rest.polls
}

// spinning reports whether it has not paused at all since then.
func (a *actor) spinning() bool {
	return a.rounds == 0 && a.sent[a.form].times > 0 && a.sent[a.form].pauses == a.rest.pauses
}

// reach notes the step that the actor has come to.
func (a *actor) reach(step probe.Step) {
	if a.step, a.form = step, probe.Form(step.Text); step.Paused {
		a.rest.pauses++
	}
	if step.Polling {
		a.rest.polls++
	}
}

// count notes the step that the actor is taking.
func (a *actor) count() {
	if a.step.Text != "" && !a.step.Control && a.rounds == 0 {
		a.sent[a.form], a.previous = sending{a.sent[a.form].times + 1, a.rest.pauses, a.rest.polls}, a.form
	}
}
