package runner

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"locklab/runner/spec"
	"locklab/runner/strategy"
	"locklab/runner/target"
	"locklab/runner/target/postgres"
	"locklab/runner/target/space"
	"locklab/runner/words"
)

// admit returns spec.Problems if the servers cannot carry the experiment out. It creates nothing on them.
func admit(ctx context.Context, owner *space.Owner, e spec.Experiment) error {
	capacity, err := owner.Capacity(ctx)
	if err != nil {
		return err
	}
	lacks := target.Lacks{}
	if usesRedis(e) {
		var needs []target.Need
		for _, id := range e.Raced() {
			needs = append(needs, strategy.Find(id).AllNeeds()...)
		}
		slices.Sort(needs)
		if lacks, err = owner.Redis.Lacks(ctx, slices.Compact(needs), target.Name(owner.Name).Key("probe")); err != nil {
			return err
		}
	}
	return fits(e, capacity, lacks)
}

func usesRedis(e spec.Experiment) bool {
	return slices.ContainsFunc(e.Raced(), func(id string) bool { return strategy.Find(id).Layout.Redis })
}

func largestPool(e spec.Experiment) (pool int) {
	for _, c := range e.Cases() {
		pool = max(pool, c.Settings.PoolSize)
	}
	return pool
}

func fits(e spec.Experiment, c postgres.Capacity, lacks target.Lacks) error {
	if c.Pooler {
		lacks[target.Session] = "keeps a lock on a session between transactions, and behind a pooler such as " +
			"PgBouncer the next statement may get another session; connect to Postgres directly"
	}
	problems := unmet(e.Raced(), lacks)
	if pool := largestPool(e); !c.Pooler && pool > c.Free() {
		problems = append(problems, spec.Problem{Key: "pool_size", Reason: fmt.Sprintf(
			"Postgres has room for a pool of %s, not %s: %s is %s, of which %s are reserved, %s in use, %s left for other users and %d locklab's own",
			words.Count(c.Free()), words.Count(pool), c.Limit, words.Count(c.Allowed), words.Count(c.Reserved),
			words.Count(c.InUse), words.Count(c.Headroom), postgres.OwnConnections)})
	}
	if len(problems) > 0 {
		return problems
	}
	return nil
}

// unmet ends by spelling out the strategies that do work, as "all" cannot be typed less one.
func unmet(raced []string, lacks target.Lacks) (problems spec.Problems) {
	var others []string
	for _, id := range raced {
		needs := strategy.Find(id).AllNeeds()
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
