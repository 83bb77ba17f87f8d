package runner

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"
	"time"

	"locklab/runner/arena"
	"locklab/runner/history"
	"locklab/runner/instance"
	"locklab/runner/spec"
	"locklab/runner/strategy"
)

// chores bounds seeding and reading back, at the largest sizes allowed.
const chores = 10 * time.Minute

// turn is one trial to be run for a result.
type turn struct {
	result   int
	settings spec.Settings
	repeat   int // from 1; 0 if the trial is not counted
	warmUp   bool
}

// trial runs one sale on fresh stock and reads back what it left.
func (x *execution) trial(ctx context.Context, t turn) (_ *history.Trial, err error) {
	s := strategy.Find(x.cases[t.result].Strategy)
	defer func() {
		if err != nil {
			err = cmp.Or(context.Cause(ctx), fmt.Errorf("%s: %w", s.ID, err))
		}
	}()
	x.pace.start(t)
	bounded, cancel := context.WithTimeout(ctx, t.settings.Timeout+chores)
	defer cancel()

	ground, err := x.site.Create(bounded, s.Layout, t.settings)
	if err != nil {
		return nil, err
	}
	defer func() { err = cmp.Or(err, ground.Drop(ctx)) }()

	job := instance.Job{Strategy: s.ID, Settings: t.settings, Repeat: t.repeat, Arena: ground.Name}
	if job.Large() {
		debug.FreeOSMemory()
	}
	h, err := x.fleet.Race(bounded, job, observer{x.site, x.pace})
	if err != nil {
		return nil, err
	}
	if h.Stalled {
		if err := x.site.Evict(bounded); err != nil {
			return nil, err
		}
	}
	h.WriteBehind = s.WriteBehind
	h.Snapshot, err = ground.Snapshot(bounded, x.pace.soldSoFar*t.settings.Basket)
	return h, err
}

type observer struct {
	*arena.Site
	*pace
}
