package runner

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"locklab/runner/arena"
	"locklab/runner/spec"
	"locklab/runner/strategy"
	"locklab/runner/words"
)

// admit returns spec.Problems if the servers cannot carry the experiment out. It creates nothing on them.
func admit(ctx context.Context, site *arena.Site, e spec.Experiment) (arena.Capacity, error) {
	capacity, err := site.Capacity(ctx)
	if err != nil {
		return capacity, err
	}
	lacks := arena.Lacks{}
	if usesRedis(e) {
		var needs []arena.Need
		for _, id := range e.Raced() {
			needs = append(needs, strategy.Find(id).AllNeeds()...)
		}
		slices.Sort(needs)
		if lacks, err = site.RedisLacks(ctx, slices.Compact(needs)); err != nil {
			return capacity, err
		}
	}
	return capacity, fits(e, capacity, lacks)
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

func fits(e spec.Experiment, c arena.Capacity, lacks arena.Lacks) error {
	if c.Pooler {
		lacks[arena.Session] = "keeps a lock on a session between transactions, and behind a pooler such as " +
			"PgBouncer the next statement may get another session; connect to Postgres directly"
	}
	problems := unmet(e.Raced(), lacks)
	if pool := largestPool(e); !c.Pooler && pool > c.Free() {
		problems = append(problems, spec.Problem{Key: "pool_size", Reason: fmt.Sprintf(
			"Postgres has room for a pool of %s, not %s: %s is %s, of which %s are reserved, %s in use, %s left for other users and %d locklab's own",
			words.Count(c.Free()), words.Count(pool), c.Limit, words.Count(c.Allowed), words.Count(c.Reserved),
			words.Count(c.InUse), words.Count(c.Headroom), arena.SiteConnections)})
	}
	if len(problems) > 0 {
		return problems
	}
	return nil
}

// unmet ends by spelling out the strategies that do work, as "all" cannot be typed less one.
func unmet(raced []string, lacks arena.Lacks) (problems spec.Problems) {
	var others []string
	for _, id := range raced {
		needs := strategy.Find(id).AllNeeds()
		if i := slices.IndexFunc(needs, func(n arena.Need) bool { return lacks[n] != "" }); i >= 0 {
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
