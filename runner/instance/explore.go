package instance

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"locklab/runner/explore"
	"locklab/runner/probe"
	"locklab/runner/record"
	"locklab/runner/spec"
)

// Follower follows an exploration from the parent.
type Follower interface {
	Tried(schedules int)
	Found(spec.Hazard, record.Search) error
}

// Explore has a process of its own try a strategy's schedules.
func (f *Group) Explore(ctx context.Context, job Job, plan explore.Plan, follower Follower) error {
	inbox, network := make(chan received), f.network(job, 0)
	p, err := spawn(0, network, f.counters, inbox)
	if err != nil {
		return err
	}
	defer p.stop()
	p.tell(command{Kind: exploreAll, Job: job, Network: network, Exploration: &plan})
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case n := <-inbox:
			switch follower.Tried(n.Schedules); n.Kind {
			case progress:
			case searched:
				if err := follower.Found(n.Hazard, n.Search); err != nil {
					return err
				}
			case ready:
				return nil
			default:
				return errors.New(n.Failure)
			}
		}
	}
}

func (c *child) explore(ctx context.Context, next command) {
	var schedules atomic.Int64
	go func() {
		for range time.Tick(reportEvery) {
			c.tell(event{Kind: progress, Schedules: int(schedules.Load())})
		}
	}()
	job := explore.Job{
		Plan: *next.Exploration, Design: next.Job.design(), Schedules: &schedules,
		Config: probe.Config{Statements: next.Job.Statements, Faults: new(probe.FaultCounters), Host: c},
		Connect: func(ctx context.Context, pool int) (*probe.Network, error) {
			options := next.Network
			options.Pool.Size = pool
			return probe.NewNetwork(ctx, options)
		},
	}
	if f := next.Job.Script; f != nil {
		job.Source, job.OnlyCalls = f.Listing(), !f.Names["db"] && !f.Names["redis"]
	}
	if err := explore.Explore(ctx, job, func(h spec.Hazard, search record.Search) {
		c.tell(event{Kind: searched, Hazard: h, Search: search, Schedules: int(schedules.Load())})
	}); err != nil {
		c.Fail(err)
	}
	c.tell(event{Kind: ready})
}
