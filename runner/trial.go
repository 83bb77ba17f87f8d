package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"locklab/runner/arena"
	"locklab/runner/audit"
	"locklab/runner/fault"
	"locklab/runner/history"
	"locklab/runner/instance"
	"locklab/runner/spec"
	"locklab/runner/strategy"
)

// chores bounds seeding and reading back, at the largest sizes allowed.
const chores = 10 * time.Minute

// mostSuspensions is how often in a row a trial is thrown away before the run fails.
const mostSuspensions = 20

// turn is one trial to be run for a result.
type turn struct {
	result   int
	settings spec.Settings
	repeat   int // from 1; 0 if the trial is not counted
	warmUp   bool
}

// trial runs one sale on fresh stock and reads back what it left.
func (x *execution) trial(ctx context.Context, t turn) (*history.Trial, error) {
	job := instance.Job{Strategy: x.cases[t.result].Strategy, Settings: t.settings, Repeat: t.repeat}
	usesRedis := strategy.Find(job.Strategy).Layout.Redis
	if fault.Timed(t.settings, usesRedis) {
		job.Sales = job.Traffic().Sales()
	}
	for first := true; ; first = false {
		h, err := x.undisturbed(ctx, t, job)
		if err != nil {
			return nil, cmp.Or(context.Cause(ctx), fmt.Errorf("%s: %w", job.Strategy, err))
		}
		if job.Sales == 0 || h.Stalled || !fault.Missed(t.settings, usesRedis, h.Tally.Faults) {
			audit.NameDuplicates(h)
			return h, nil
		}
		// The sale ended before a fault's time, as when a strategy undersells. Hold it again with the
		// faults timed by what it did sell and, if they miss that too, with all of them at the first purchase.
		if sold := len(h.Snapshot.Orders) / t.settings.Basket; first && sold < job.Sales {
			job.Sales = sold
		} else {
			job.Sales = 0
		}
	}
}

// undisturbed holds the sale again if a process was suspended during it. Even a parent
// alone shows in the figures: it reads the reports, ends a freeze and hands requests on.
func (x *execution) undisturbed(ctx context.Context, t turn, job instance.Job) (*history.Trial, error) {
	for range mostSuspensions {
		x.pace.start(t)
		vigil := instance.KeepVigil()
		h, err := x.sale(ctx, job)
		if suspended := vigil.End() || errors.Is(err, instance.ErrSuspended); !suspended || ctx.Err() != nil {
			return h, err
		}
	}
	return nil, fmt.Errorf("%w, %d times in a row", instance.ErrSuspended, mostSuspensions)
}

func (x *execution) sale(ctx context.Context, job instance.Job) (_ *history.Trial, err error) {
	s := strategy.Find(job.Strategy)
	seeding, cancel := context.WithTimeout(ctx, chores)
	defer cancel()
	ground, err := x.site.Create(seeding, s.Layout, job.Settings)
	if err != nil {
		return nil, err
	}
	defer func() { err = cmp.Or(err, ground.Drop(ctx)) }()

	job.Arena = ground.Name
	if err := ground.PrepareLoss(seeding, job.Traffic()); err != nil {
		return nil, err
	}
	if job.Large() {
		debug.FreeOSMemory()
	}
	h, err := x.fleet.Race(ctx, job, observer{x.site, x.pace})
	if err != nil {
		return nil, err
	}

	reading, cancel := context.WithTimeout(ctx, chores)
	defer cancel()
	if h.Stalled {
		if err := x.site.Evict(reading); err != nil {
			return nil, err
		}
	}
	h.WriteBehind = s.WriteBehind
	h.Snapshot, err = ground.Snapshot(reading, x.pace.soldSoFar*job.Settings.Basket)
	return h, err
}

type observer struct {
	*arena.Site
	*pace
}
