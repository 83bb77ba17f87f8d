package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"locklab/runner/history"
	"locklab/runner/record"
	"locklab/runner/spec"
	"locklab/runner/stats"
	"locklab/runner/words"
)

// batch sets `batch` against pgbench at one sale a commit, and against pgbench batching as many orders as there are workers.
func (b *bench) batch(ctx context.Context) error {
	// The row lock is left out: it is the guarded update with three more round trips under the lock.
	oneByOne := slices.Concat(
		b.pgbenches(peer{strategy: "atomic", requests: 2000}, 1, 2, 4),
		b.pgbenches(peer{strategy: "skip-locked", requests: 8000}, 2, 4, 8, 16, 32, 50))

	heading("`batch` on one instance")
	for _, size := range []struct{ workers, requests int }{{50, 100_000}, {1000, 250_000}} {
		hotRow := peer{strategy: "batch", requests: size.requests, inFlight: size.workers}
		ownRows := hotRow
		ownRows.ownRows = true
		all, err := b.final(ctx, sales, alone(b.locklab("batch", size.requests, fmt.Sprint("workers=", size.workers))),
			oneByOne, slices.Concat(b.pgbenches(hotRow, 1, 2), b.pgbenches(ownRows, 2, 5, 10)))
		if err != nil {
			return err
		}
		sales.underCeiling(words.Plural(size.workers, "worker"), all[0], all[2], all[1])
		oneByOne = alone(all[1].contender) // its best does not depend on our workers
	}
	return nil
}

const streamRequests = 150_000

func (b *bench) stream(ctx context.Context) error {
	const inFlight = 50
	var pipelined []contender
	for _, clients := range []int{1, 2, 5, 10} {
		pipelined = append(pipelined, b.redisBenchmark(clients, inFlight/clients, 1))
	}
	all, err := b.final(ctx, durable, alone(b.locklab("redis-stream", streamRequests, fmt.Sprint("workers=", inFlight))),
		[]contender{b.redisBenchmark(1, 1, inFlight), b.redisBenchmark(2, 1, inFlight/2)},
		pipelined, alone(b.redisBenchmark(inFlight, 1, 1)))
	if err != nil {
		return err
	}
	heading(fmt.Sprintf("`redis-stream`, with %d requests in flight", inFlight))
	durable.underCeiling(words.Plural(inFlight, "worker"), all[0], all[1], all[2:]...)
	return nil
}

func (b *bench) fair(ctx context.Context) error {
	const requests = 2000
	heading(fmt.Sprintf("`redis-fair`, with %d workers and %s buyers at once", spec.Defaults().Workers, words.Count(requests)))
	for _, instances := range []int{1, 3} {
		on := fmt.Sprint("instances=", instances)
		all, err := race(ctx, b.rounds,
			b.locklab("redis-fair", requests, on), b.locklab("redsync", requests, on), b.locklab("rueidislock", requests, on))
		if err != nil {
			return err
		}
		for _, f := range []figure{sales, serviceP50, serviceP99, responseP99} {
			fmt.Println(f.against(words.Plural(instances, "instance"), all[0], all[1:]...))
		}
	}
	return nil
}

func (b *bench) harness(ctx context.Context) error {
	heading("The harness, with 50 clients sending the same statements")
	for _, id := range []string{"pessimistic", "atomic", "skip-locked"} {
		if err := b.sameStatements(ctx, id, id); err != nil {
			return err
		}
	}
	return nil
}

// sameStatements sets ours against pgbench sending the statements of a built-in strategy.
func (b *bench) sameStatements(ctx context.Context, ours, builtIn string) error {
	// pgbench prepares its statements on the clock; a longer sale keeps that from counting against it.
	const seconds, morePerSecondThanItSells = 2, 50_000
	const stock = seconds * morePerSecondThanItSells

	heat, err := race(ctx, 1, b.pgbenches(peer{strategy: builtIn, requests: stock, seconds: seconds}, 50)...)
	if err != nil {
		return err
	}
	// Our sale is as large as pgbench's first, since dead rows slow a sale down as it goes on.
	rival := sales.best(heat)
	all, err := race(ctx, b.rounds, b.locklab(ours, rival.samples[0].sales, fmt.Sprint("stock=", stock), "pool_size=50"), rival.contender)
	if err != nil {
		return err
	}
	fmt.Println(sales.against(all[0].name, all[0], all[1]))
	return nil
}

// shapes sets each tuned strategy against the best of its untuned rivals, away from the hot row that it was tuned on.
func (b *bench) shapes(ctx context.Context) error {
	heading("Shapes that they were not tuned on")
	for _, shape := range []struct {
		name      string
		requests  int // enough for about a third of a second of the best rival that takes no lock
		lockSales int // for those that do: fewer would let a last sleep between tries decide
		settings  []string
	}{
		{"2 workers", 3000, 1500, []string{"workers=2"}},
		{"1,000 items, skew 1", 6000, 3000, []string{"items=1000", "skew=1", "stock=1000"}},
		{"1 ms of latency", 4000, 150, []string{"postgres_latency=1ms", "redis_latency=1ms"}},
		{"3 instances", 6000, 1500, []string{"instances=3"}},
	} {
		for _, group := range []struct {
			ids      []string // the tuned one first
			requests int
		}{
			{[]string{"batch", "atomic", "skip-locked", "sharded"}, shape.requests},
			{[]string{"redis-stream", "redis-lua"}, shape.requests},
			{[]string{"redis-fair", "redis-pubsub", "redis-spin", "redsync", "rueidislock"}, shape.lockSales},
		} {
			var entrants []contender
			for _, id := range group.ids {
				entrants = append(entrants, b.locklab(id, group.requests, shape.settings...))
			}
			all, err := b.final(ctx, durable, entrants[:1], entrants[1:])
			if err != nil {
				return err
			}
			fmt.Println(durable.against(all[0].name+", "+shape.name, all[0], all[1]))
		}
	}
	return nil
}

// method measures what locklab's own machinery costs, and how true its clocks are.
func (b *bench) method(ctx context.Context) error {
	heading("The method's own costs")
	paced := peer{strategy: "atomic", requests: 500, clients: 50, threads: 1, rate: 500}
	all, err := race(ctx, b.rounds, b.locklab("atomic", paced.requests, "rate=500", "pool_size=50"), b.pgbench(paced))
	if err != nil {
		return err
	}
	fmt.Println(lateness.against("500 requests a second", all[0], all[1]))

	for _, c := range []peer{{strategy: "pessimistic", requests: 1000}, {strategy: "batch", requests: 75_000}} {
		off := b.locklab(c.strategy, c.requests, "witness=false")
		off.name = "witness off"
		all, err := race(ctx, b.rounds, b.locklab(c.strategy, c.requests), off)
		if err != nil {
			return err
		}
		fmt.Println(sales.against(all[0].name+", witness on", all[0], all[1]))
	}

	var work, delay, loneDelay, whole, counted []float64
	for range b.rounds {
		run, err := b.execute(ctx, sale("pessimistic", 300, "work=250us", "postgres_latency=250us"))
		if err != nil {
			return err
		}
		summary := run.Results[0].Summary
		spent := slices.IndexFunc(summary.TimeSpentMS, func(p record.Part) bool { return p.Name == history.PhaseWork.String() })
		work, delay = append(work, summary.TimeSpentMS[spent].Value), append(delay, summary.PostgresDelayMS)

		if run, err = b.execute(ctx, sale("pessimistic", 100, "workers=1", "postgres_latency=250us")); err != nil {
			return err
		}
		loneDelay = append(loneDelay, run.Results[0].Summary.PostgresDelayMS)
	}
	asked := slices.Repeat([]float64{0.25}, b.rounds)
	fmt.Println(row{what: "ms that `work = 250us` costs", ours: work, against: "asked for", theirs: asked})
	fmt.Println(row{what: "ms that `postgres_latency = 250us` adds, 1 worker", ours: loneDelay, against: "asked for", theirs: asked})
	fmt.Println(row{what: "the same, 50 workers on one row lock", ours: delay, against: "asked for", theirs: asked})

	for range (b.rounds + 2) / 3 {
		start := time.Now()
		run, err := b.execute(ctx, spec.Draft{})
		if err != nil {
			return err
		}
		whole, counted = append(whole, stats.MS(time.Since(start))), append(counted, trialsMS(run))
	}
	fmt.Println(row{what: "ms for the default experiment, warm-up included", ours: whole, against: "the sum of its counted trials", theirs: counted})
	return nil
}

func trialsMS(run *record.Run) (sum float64) {
	for _, result := range run.Results {
		for _, trial := range result.Trials {
			sum += trial.ElapsedMS
		}
	}
	return sum
}
