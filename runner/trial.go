package runner

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"locklab/runner/audit"
	"locklab/runner/history"
	"locklab/runner/instance"
	"locklab/runner/probe"
	"locklab/runner/spec"
	"locklab/runner/target"
)

// setupTimeout bounds seeding and reading back, at the largest sizes allowed.
const setupTimeout = 10 * time.Minute

// mostSuspensions is how often a trial is held again for a suspension before the run fails.
const mostSuspensions = 20

// turn is one trial to be run for a result.
type turn struct {
	result   int
	settings spec.Settings
	repeat   int // from 1; 0 if the trial is not counted
	warmUp   bool
	patience time.Duration // in a rehearsal
}

// trial runs one sale on fresh stock and reads back what it left.
func (x *execution) trial(ctx context.Context, t turn) (*history.Trial, error) {
	s := x.strategies.find(x.cases[t.result].Strategy)
	job := instance.Job{Strategy: s.ID, Script: s.Script, Settings: t.settings, Repeat: t.repeat, Patience: t.patience}
	r, err := holdUntilSound(job, s.Layout.Redis, func(job instance.Job) (*instance.Result, error) {
		x.pace.start(t)
		// Even a parent's suspension shows in the figures: it reads the reports, ends a freeze and hands requests on.
		watch := instance.WatchForSuspension()
		r, err := x.sale(ctx, job)
		switch suspended := watch.End(); {
		case err == nil:
			r.Suspended = r.Suspended || suspended
		case suspended && ctx.Err() == nil: // its own time limits ran out
			return &instance.Result{Suspended: true}, nil
		}
		return r, err
	})
	if err != nil {
		if s.Script == nil || !strings.HasPrefix(err.Error(), s.Script.Name) { // a file's own errors start with its name and line
			err = fmt.Errorf("%s: %w", s.ID, err)
		}
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	if !t.warmUp {
		x.run.Results[t.result].Conversation.Complete(r.Conversation)
	}
	audit.NameDuplicates(&r.Trial)
	return &r.Trial, nil
}

// holdUntilSound holds a sale again if a process was suspended during it, or if it ended
// before a fault's time. A violation is never lost that way: only another one replaces it.
func holdUntilSound(job instance.Job, usesRedis bool, hold func(instance.Job) (*instance.Result, error)) (*instance.Result, error) {
	if probe.TimedFault(job.Settings, usesRedis) {
		job.Sales = job.Traffic().Sales()
	}
	var violation *instance.Result
	violated := func(r *instance.Result) bool {
		return r.Requests != nil && audit.Check(&r.Trial).Verdict == audit.Violated
	}
	for suspensions, missed := 0, false; suspensions < mostSuspensions; {
		r, err := hold(job)
		if err != nil {
			return nil, err
		}
		switch sold := len(r.Snapshot.Orders) / job.Settings.Basket; {
		case r.Suspended:
			suspensions++
		case job.Sales == 0 || r.Stalled || !probe.MissedFault(job.Settings, usesRedis, r.Tally.Faults):
			if violation != nil && !violated(r) {
				return violation, nil
			}
			return r, nil
		// A strategy that undersells never reaches a fault's time. So time the faults
		// by what it did sell and, if they miss that too, all at the first purchase.
		case !missed && sold < job.Sales:
			job.Sales, missed = sold, true
		default:
			job.Sales = 0
		}
		if violated(r) {
			violation = r
		}
	}
	if violation != nil {
		return violation, nil
	}
	return nil, fmt.Errorf("locklab was suspended during the trial, %d times in a row", mostSuspensions)
}

func (x *execution) sale(ctx context.Context, job instance.Job) (_ *instance.Result, err error) {
	s := x.strategies.find(job.Strategy)
	seeding, cancel := context.WithTimeout(ctx, setupTimeout)
	defer cancel()
	space, err := x.owner.Create(seeding, s.Layout, job.Settings)
	if err != nil {
		return nil, err
	}
	defer func() { err = cmp.Or(err, space.Drop(ctx)) }()

	job.Space, job.Statements = space.Name, x.statements[s.ID]
	var opening probe.Kept
	if s.Layout.Own {
		if opening, err = x.instances.KeepBooks(seeding, job, false); err != nil {
			return nil, err
		}
	}
	if err := space.PrepareLoss(seeding, job.Traffic()); err != nil {
		return nil, err
	}
	if job.Large() {
		debug.FreeOSMemory()
	}
	r, err := x.instances.Race(ctx, job, observer{space.Database, x.pace})
	if err != nil {
		return nil, err
	}
	if job.Settings.Database == spec.Postgres {
		x.learn(s.ID, r.Statements...)
	}
	r.Conversation.Setup = slices.Concat(space.Setup, opening.Setup, r.Conversation.Setup)

	reading, cancel := context.WithTimeout(ctx, setupTimeout)
	defer cancel()
	if r.Stalled {
		if err := space.Database.Evict(reading, x.owner.Name); err != nil {
			return nil, err
		}
	}
	if s.Layout.Own {
		r.Snapshot, err = x.readBooks(reading, job, &r.Trial, opening.Books)
		return r, err
	}
	r.WriteBehind = s.WriteBehind
	r.Snapshot, err = space.Snapshot(reading, x.pace.soldSoFar*job.Settings.Basket)
	return r, err
}

// learn notes statements for a strategy's next trials to prepare.
func (x *execution) learn(strategy string, statements ...string) {
	for _, sql := range statements {
		if s := target.Parse(sql); !s.Control() && !slices.Contains(x.statements[strategy], sql) {
			x.statements[strategy] = append(x.statements[strategy], sql)
		}
	}
}

type observer struct {
	target.Admin
	*pace
}
