package explore

import (
	"strings"
	"time"
	"unicode"

	"locklab/runner/history"
	"locklab/runner/probe"
)

// actor is a request, or the background job, in one schedule.
type actor struct {
	probe.Actor
	index   int
	request int // or history.Nobody

	arrivals chan<- arrival
	resume   chan probe.Fate

	state   state
	step    probe.Step // that it is about to take, or is taking
	since   time.Time  // when it was let go
	outcome history.Outcome
	blocker *actor // of one that is blocked, if the database says
	missed  int    // the schedule's count of releases when its try at a lock missed
	address string // of the service that it called first
	moved   int    // the number of its latest move, from 1

	// To tell a loop.
	form     string // of its step
	previous string // its latest statement, other than BEGIN and its ends
	sent     map[string]int
	followed map[[2]string]bool
	idle     map[string]int // since anyone did something new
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

// form is a step without its numbers, which an ORM may have written into the text.
func form(s probe.Step) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsDigit(r) {
			return -1
		}
		return r
	}, s.Text)
}

// looping reports whether the actor is going round a loop for the third time, or is a background job past its first round.
// It then moves only when nobody else can, which is what bounds retries and polling.
func (a *actor) looping() bool {
	if a.rounds > 0 {
		return true
	}
	if a.step.Text == "" || a.step.Control || a.sent[a.form] < 2 {
		return false
	}
	return a.followed[[2]string{a.previous, a.form}]
}

// count notes the step that the actor is taking.
func (a *actor) count() {
	if a.step.Text != "" && !a.step.Control {
		a.sent[a.form]++
		a.followed[[2]string{a.previous, a.form}], a.previous = true, a.form
	}
}
