package runner

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"locklab/runner/explore"
	"locklab/runner/spec"
	"locklab/runner/strategy"
	"locklab/runner/target"
	"locklab/runner/target/space"
	"locklab/runner/words"
)

// admit returns spec.Problems if the servers cannot carry the experiment out. It creates nothing on them.
func admit(ctx context.Context, owner *space.Owner, e spec.Experiment, strategies raced) error {
	var err error
	capacities := map[spec.Database]target.Capacity{}
	for d := range owner.Databases {
		if capacities[d], err = owner.Capacity(ctx, d); err != nil {
			return err
		}
	}
	lacks := target.Lacks{}
	if strategies.useRedis() {
		var needs []target.Need
		for _, s := range strategies {
			needs = append(needs, s.AllNeeds()...)
		}
		slices.Sort(needs)
		if lacks, err = owner.Redis.Lacks(ctx, slices.Compact(needs), target.Name(owner.Name).Key("probe")); err != nil {
			return err
		}
	}
	return fits(e, strategies, capacities, lacks)
}

// raced is the strategies of one run.
type raced []*strategy.Strategy

func (r raced) find(id string) *strategy.Strategy {
	return r[slices.IndexFunc(r, func(s *strategy.Strategy) bool { return s.ID == id })]
}

func (r raced) useRedis() bool {
	return slices.ContainsFunc(r, func(s *strategy.Strategy) bool { return s.Layout.Redis })
}

// ownConnections counts those that a run has beside its pool. A file's books take one.
func (r raced) ownConnections() int {
	if slices.ContainsFunc(r, func(s *strategy.Strategy) bool { return s.Layout.Own }) {
		return target.OwnConnections + 1
	}
	return target.OwnConnections
}

// largest has the most that any point asks of a database, of the settings that a run must allow for.
func largest(e spec.Experiment, d spec.Database) (most spec.Settings) {
	for _, s := range e.PointSettings() {
		if s.Database == d {
			most.PoolSize, most.Instances = max(most.PoolSize, s.PoolSize), max(most.Instances, s.Instances)
			most.DeadlockTimeout = max(most.DeadlockTimeout, s.DeadlockTimeout)
		}
	}
	if e.Kind == spec.Explore { // it takes more lanes only where there is room
		most.PoolSize, most.Instances = explore.Connections, 1
	}
	return most
}

func fits(e spec.Experiment, strategies raced, capacities map[spec.Database]target.Capacity, lacks target.Lacks) error {
	if capacities[spec.Postgres].Pooler {
		lacks[target.Session] = "keeps a lock on a session between transactions, and behind a pooler such as " +
			"PgBouncer the next statement may get another session; connect to Postgres directly"
	}
	problems := unmet(strategies, lacks)
	for _, d := range e.Databases() {
		c, most := capacities[d], largest(e, d)
		own := strategies.ownConnections() + c.PerInstance*most.Instances
		if free := max(0, c.Free()-own); !c.Pooler && most.PoolSize > free {
			problems = append(problems, spec.Problem{Key: "pool_size", Reason: fmt.Sprintf(
				"%s has room for a pool of %s, not %s: %s is %s, of which %s are reserved, %s in use, %s left for other users and %d locklab's own",
				d.Name(), words.Count(free), words.Count(most.PoolSize), c.Limit, words.Count(c.Allowed), words.Count(c.Reserved),
				words.Count(c.InUse), words.Count(c.Headroom), own)})
		}
	}
	if len(problems) > 0 {
		return problems
	}
	return nil
}

// unmet ends by spelling out the strategies that do work, as "all" cannot be typed less one.
func unmet(strategies raced, lacks target.Lacks) (problems spec.Problems) {
	var others []string
	for _, s := range strategies {
		id, needs := s.ID, s.AllNeeds()
		if i := slices.IndexFunc(needs, func(n target.Need) bool { return lacks[n] != "" }); i >= 0 {
			problems = append(problems, spec.Problem{Key: "strategies", Reason: id + " " + lacks[needs[i]]})
		} else {
			others = append(others, id)
		}
	}
	if len(problems) > 0 && len(others) > 0 {
		problems[len(problems)-1].Reason += ", or race only the others: " + strings.Join(others, ",")
	}
	return problems
}
