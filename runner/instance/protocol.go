// Package instance runs the application in child processes, one for each
// application server, on this machine or on agents. Load never runs in the parent: there is one code path
// for any number of instances, and the dashboard's heap stays out of the figures.
package instance

import (
	"time"

	"locklab/runner/explore"
	"locklab/runner/load"
	"locklab/runner/probe"
	"locklab/runner/record"
	"locklab/runner/spec"
	"locklab/runner/target"
)

// childVariable, when set, tells the program that it was started as an instance.
const childVariable = "LOCKLAB_INSTANCE"

// countersDescriptor is where a child finds the fault counters.
const countersDescriptor = 3

// command goes to a child's standard input, in gob. URLs travel here and not
// in arguments, where any user of the machine could read their passwords. On
// its way to an agent a command has none, and Opens is by the store's clock.
type command struct {
	Kind commandKind

	// With prepare, setUp and readBack.
	Job      Job
	Instance int
	Network  probe.NetworkOptions

	// With start.
	Opens    time.Time
	Deadline time.Duration // from then

	Plan        *load.Plan     // with adopt
	Owed        []probe.Notice // with adopt
	TakeOver    bool           // with adopt: the first instance has died, and this is the next
	Exploration *explore.Plan  // with exploreAll

	Spaces map[spec.Database]target.Name // with vet
}

type commandKind int

const (
	prepare commandKind = iota // answered by ready
	start                      // answered by progress, and by cutOff if the deadline comes
	adopt                      // serve a dead instance's requests and holds too
	settle                     // wait for holds and deferred writes; answered by closing

	setUp    // a strategy file's tables and keys; answered by ready
	readBack // the same, after the sale

	exploreAll // answered by progress, by searched for each hazard, and by ready

	vet // an agent looks for the run's spaces on its own servers; answered by ready
)

// event comes from a child's standard output, in gob.
type event struct {
	Kind    eventKind
	Records []byte // with progress and a last event

	// With a last event: closing, cutOff or dying.
	Report    probe.Report
	At        time.Duration
	Suspended bool // the instance stood still, and not for a fault
	Late      bool // it was told of the start after the sale had opened

	Clock Clock         // added by an agent to ready and to a last event
	For   time.Duration // with freezing

	// While a strategy is explored.
	Schedules int
	Hazard    spec.Hazard
	Search    record.Search

	Kept    probe.Kept // with ready, after setUp and readBack
	Failure string
}

type eventKind int

const (
	ready eventKind = iota
	progress
	closing
	cutOff
	freezing
	thawed
	searched
	dying
	failed
	gone // made by the parent when the stream ends
)
