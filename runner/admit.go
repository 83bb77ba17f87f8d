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
	"locklab/runner/target/postgres"
	"locklab/runner/target/space"
	"locklab/runner/words"
)

// admit returns spec.Problems if the servers cannot carry the experiment out. It creates nothing on them.
func admit(ctx context.Context, owner *space.Owner, e spec.Experiment, strategies raced) error {
	capacity, err := owner.Capacity(ctx)
	if err != nil {
		return err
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
	return fits(e, strategies, capacity, lacks)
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
		return postgres.OwnConnections + 1
	}
	return postgres.OwnConnections
}

func largestPool(e spec.Experiment) (pool int) {
	if e.Kind == spec.Explore { // it takes more lanes only where there is room
		return explore.Connections
	}
	for _, c := range e.Cases() {
		pool = max(pool, c.Settings.PoolSize)
	}
	return pool
}

func fits(e spec.Experiment, strategies raced, c postgres.Capacity, lacks target.Lacks) error {
	if c.Pooler {
		lacks[target.Session] = "keeps a lock on a session between transactions, and behind a pooler such as " +
			"PgBouncer the next statement may get another session; connect to Postgres directly"
	}
	problems := unmet(strategies, lacks)
	free := max(0, c.Free()+postgres.OwnConnections-strategies.ownConnections())
	if pool := largestPool(e); !c.Pooler && pool > free {
		problems = append(problems, spec.Problem{Key: "pool_size", Reason: fmt.Sprintf(
			"Postgres has room for a pool of %s, not %s: %s is %s, of which %s are reserved, %s in use, %s left for other users and %d locklab's own",
			words.Count(free), words.Count(pool), c.Limit, words.Count(c.Allowed), words.Count(c.Reserved),
			words.Count(c.InUse), words.Count(c.Headroom), strategies.ownConnections())})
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
