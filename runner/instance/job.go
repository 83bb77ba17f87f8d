package instance

import (
	"time"

	"locklab/runner/load"
	"locklab/runner/probe"
	"locklab/runner/spec"
	"locklab/runner/strategy"
	"locklab/runner/strategy/script"
	"locklab/runner/target"
)

// Job is one trial.
type Job struct {
	Strategy string
	Script   *script.File // if it is a file
	Settings spec.Settings
	Repeat   int
	Space    target.Name
	Sales    int // of which fault_at is a share

	Statements []string      // that the strategy is known to send
	Patience   time.Duration // see probe.App
}

func (j Job) design() probe.Design {
	if j.Script != nil {
		return j.Script.Design()
	}
	return strategy.Find(j.Strategy).Design(j.Settings.Database)
}

// Large reports whether the last trial's memory is worth giving back before this one starts.
func (j Job) Large() bool { return j.Settings.Requests+j.Settings.Reads() >= 100_000 }

// Traffic is the job's requests. A repeat has the same ones for every strategy.
func (j Job) Traffic() load.Traffic { return probe.Traffic(j.Settings, j.Repeat) }
