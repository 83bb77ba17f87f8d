package runner

import (
	"context"
	"slices"
	"time"

	"locklab/runner/audit"
	"locklab/runner/history"
	"locklab/runner/instance"
	"locklab/runner/spec"
)

// rehearsalPatience is how long one call of a file's function may take in a rehearsal.
const rehearsalPatience = 20 * time.Second

// rehearse has each file make one sale and one refusal on each database, so that its mistakes show before any load starts.
func (x *execution) rehearse(ctx context.Context) error {
	for i, c := range x.cases {
		rehearsed := slices.ContainsFunc(x.cases[:i], func(earlier spec.Case) bool {
			return earlier.Strategy == c.Strategy && earlier.Settings.Database == c.Settings.Database &&
				earlier.Settings.Hosts >= c.Settings.Hosts && (earlier.Settings.Hosts == 0) == (c.Settings.Hosts == 0)
		})
		if x.strategies.find(c.Strategy).Script == nil || rehearsed {
			continue
		}
		small := warmUp(x.cases[i].Settings)
		hosts := max(1, small.Hosts) // each has its own environment, and its own way to a service
		small.Requests, small.Stock, small.Items, small.DoubleClickShare = 2*hosts, small.Quantity, small.Basket, 0
		small.Workers, small.Instances, small.PoolSize, small.BystanderRate = hosts, hosts, min(small.PoolSize, 2*hosts), 0
		patience := min(rehearsalPatience, x.cases[i].Settings.Timeout)
		small.LockWait, small.Timeout = x.cases[i].Settings.LockWait, 3*patience
		if _, err := x.trial(ctx, turn{result: i, settings: small, warmUp: true, patience: patience}); err != nil {
			return err
		}
	}
	return nil
}

// readBooks has a file read back what its sale left.
func (x *execution) readBooks(ctx context.Context, job instance.Job, h *history.Trial, opening history.Books) (history.Snapshot, error) {
	if err := x.owner.Databases[job.Settings.Database].Settle(ctx, job.Space); err != nil {
		return history.Snapshot{}, err
	}
	kept, err := x.instances.KeepBooks(ctx, job, true)
	return history.Snapshot{
		Stock: kept.Stock, Orders: audit.Attribute(h, kept.Rows), BrokenRules: kept.BrokenRules, FalseStart: audit.FalseStart(opening, job.Settings.Stock),
	}, err
}
