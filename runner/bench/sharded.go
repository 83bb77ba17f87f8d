package main

import (
	"context"
	"fmt"
	"slices"

	"locklab/runner/words"
)

const instances = 8

// slowCommit has Postgres itself slow each commit, as a synchronous replica would.
func (b *bench) slowCommit() *bench {
	slow := *b
	slow.options = "-c commit_delay=2000 -c commit_siblings=0"
	return &slow
}

// oneByOne is the strategies on Postgres alone that commit each sale by itself, and do not queue at one row.
func (b *bench) oneByOne(requests int, shape []string) []contender {
	all := alone(b.locklab("skip-locked", requests, shape...))
	for _, shards := range []int{64, 256} {
		// Spare stock keeps its shards from running dry, which would send it down its slow path.
		c := b.locklab("sharded", requests, append(slices.Clip(shape), fmt.Sprint("shards=", shards), fmt.Sprint("stock=", 100*requests))...)
		c.name += fmt.Sprint(", ", shards, " shards")
		all = append(all, c)
	}
	return all
}

// sharded splits the workers among instances. Every rival gets the same workers and connections.
func (b *bench) sharded(ctx context.Context, workers, pool int) error {
	env, err := b.environment(ctx)
	if err != nil {
		return err
	}
	const singles = 6000
	batched := 250 * workers // about a second, as singles is
	if b.options == "" {
		batched *= 3
	}
	shape := []string{fmt.Sprint("instances=", instances), fmt.Sprint("workers=", workers), fmt.Sprint("pool_size=", pool)}
	all, err := b.final(ctx, durable, alone(b.locklab("batch-sharded", batched, shape...)),
		b.pgbenches(peer{strategy: "batch", requests: batched, inFlight: workers, ownRows: true}, instances),
		b.oneByOne(singles, shape), alone(b.locklab("redis-lua", singles, shape...)), alone(b.locklab("batch", batched/5, shape...)))
	if err != nil {
		return err
	}
	heading(fmt.Sprintf("`batch-sharded` on %d instances with a pool of %d, where a commit takes %s", instances, pool, words.MS(env.Postgres.CommitMS)))
	durable.underCeiling(words.Plural(workers, "worker"), all[0], all[1], all[2:]...)
	return nil
}

// shardedShapes leaves the long sale of single units on which `batch-sharded` was tuned. Each sale ends with the stock, or near it.
func (b *bench) shardedShapes(ctx context.Context) error {
	b = b.slowCommit()
	heading(fmt.Sprintf("`batch-sharded` in other shapes, with the slow commit, %d instances and 64 workers", instances))
	for _, shape := range []struct {
		name     string
		requests int
		settings []string
	}{
		{"A stock of 100 for 1,000 buyers", 1000, []string{"stock=100", "warmup=true"}}, // too short to pay for cold connections
		{"16 instances", 3000, []string{"instances=16", "stock=3000"}},
		{"Quantity 3", 3000, []string{"quantity=3", "stock=8999"}},
		{"1,000 items of 100 units, skew 1", 3000, []string{"items=1000", "skew=1", "stock=100"}},
	} {
		settings := append([]string{fmt.Sprint("instances=", instances), "workers=64", "pool_size=64", "max_attempts=1000"}, shape.settings...)
		entrant := func(id string) contender { return b.sellOut(id, shape.requests, settings...) }
		all, err := b.final(ctx, durable, alone(entrant("batch-sharded")), []contender{entrant("skip-locked"), entrant("sharded"), entrant("batch")})
		if err != nil {
			return err
		}
		fmt.Println(durable.against(shape.name, all[0], all[1]))
	}
	return nil
}
