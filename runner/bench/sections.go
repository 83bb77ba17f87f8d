package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"locklab/runner/history"
	"locklab/runner/report"
	"locklab/runner/spec"
	"locklab/runner/stats"
)

// textbook are the designs that pgbench can express, each with a sale that lasts a second or two.
var textbook = []peer{{strategy: "pessimistic", requests: 1500}, {strategy: "atomic", requests: 3000}, {strategy: "skip-locked", requests: 8000}}

// fastest finds pgbench's best among some designs and client counts, on one thread or two.
func (b *bench) fastest(ctx context.Context, designs []peer, clients ...int) (peer, error) {
	var peers []peer
	var contenders []contender
	for _, p := range designs {
		for _, p.clients = range clients {
			for p.threads = 1; p.threads <= min(2, p.clients); p.threads++ {
				peers, contenders = append(peers, p), append(contenders, b.pgbench(p))
			}
		}
	}
	all, err := race(ctx, 1, contenders...)
	if err != nil {
		return peer{}, err
	}
	return peers[best(all, samples.sales)], nil
}

func best(all []samples, figure func(samples) []float64) int {
	medians := make([]float64, len(all))
	for i, s := range all {
		medians[i] = median(figure(s))
	}
	return slices.Index(medians, slices.Max(medians))
}

func (b *bench) batch(ctx context.Context) error {
	rival, err := b.fastest(ctx, textbook, 1, 2, 4, 8, 16, 32, 50)
	if err != nil {
		return err
	}
	all, err := race(ctx, b.rounds, b.pgbench(rival),
		b.locklab(sale("batch", 150_000)), b.locklab(sale("batch", 400_000, "workers=1000")))
	if err != nil {
		return err
	}
	heading("`batch` against pgbench at its best, in sales/s")
	row("50 workers", all[1].sales(), rival.String(), all[0].sales(), atLeast(5))
	row("1,000 workers", all[2].sales(), "the same", all[0].sales(), atLeast(15))
	return nil
}

func (b *bench) stream(ctx context.Context) error {
	const requests = 200_000
	all, err := race(ctx, b.rounds, b.redisBenchmark(requests, 50), b.locklab(sale("redis-stream", requests)))
	if err != nil {
		return err
	}
	heading("`redis-stream`, with its ledger writer running, against redis-benchmark")
	row("answers/s, 50 workers", all[1].sales(), "a one-request script, 50 clients", all[0].sales(), atLeast(2))
	row("sales/s until durable", all[1].durable(), "the same, which writes no ledger", all[0].sales(), noTarget)
	return nil
}

func (b *bench) fair(ctx context.Context) error {
	heading("`redis-fair` against the lock libraries: 50 workers, 2,000 sales")
	libraries := []string{"`redsync`", "`rueidislock`"}
	for _, instances := range []int{1, 3} {
		on := fmt.Sprint("instances=", instances)
		all, err := race(ctx, b.rounds,
			b.locklab(sale("redsync", 2000, on)), b.locklab(sale("rueidislock", 2000, on)), b.locklab(sale("redis-fair", 2000, on)))
		if err != nil {
			return err
		}
		// Each figure is set against whichever library is better at it.
		quicker, faster := 0, best(all[:2], samples.sales)
		if median(all[1].p99()) < median(all[0].p99()) {
			quicker = 1
		}
		row("service p99 in ms, "+on, all[2].p99(), libraries[quicker], all[quicker].p99(), atMost(0.1))
		row("sales/s, "+on, all[2].sales(), libraries[faster], all[faster].sales(), atLeast(1))
	}
	return nil
}

func (b *bench) harness(ctx context.Context) error {
	heading("The harness against pgbench sending the same statements: 50 clients, sales/s")
	for _, design := range textbook {
		rival, err := b.fastest(ctx, []peer{design}, 50)
		if err != nil {
			return err
		}
		// pgbench prepares its statements on the clock; a longer sale keeps that from counting against it.
		// Our sale is as large as pgbench's first, since dead rows slow a sale down as it goes on.
		rival.seconds = 3
		first, err := b.pgbench(rival)(ctx)
		if err != nil {
			return err
		}
		stock := fmt.Sprint("stock=", rival.seconds*stockPerSecond)
		all, err := race(ctx, b.rounds, b.pgbench(rival), b.locklab(sale(design.strategy, first.sales, stock, "pool_size=50")))
		if err != nil {
			return err
		}
		row("`"+design.strategy+"`", all[1].sales(), rival.String(), all[0].sales(), notClearlyLower)
	}
	return nil
}

// shapes sets each tuned strategy against the best of its untuned rivals, away from the hot row that it was tuned on.
func (b *bench) shapes(ctx context.Context) error {
	heading("Other shapes, in sales/s until durable")
	for _, shape := range []struct {
		name      string
		requests  int // enough for about a second of the rivals that take no lock
		lockSales int // and of those that do
		settings  []string
	}{
		{"2 workers", 4000, 1500, []string{"workers=2"}},
		{"1,000 items, skew 1", 6000, 3000, []string{"items=1000", "skew=1", "stock=1000"}},
		{"1 ms of latency", 6000, 150, []string{"postgres_latency=1ms", "redis_latency=1ms"}},
		{"3 instances", 8000, 1500, []string{"instances=3"}},
	} {
		for _, group := range []struct {
			ids      []string // the tuned one first
			requests int
		}{
			{[]string{"batch", "atomic", "skip-locked", "sharded"}, shape.requests},
			{[]string{"redis-stream", "redis-lua"}, shape.requests},
			{[]string{"redis-fair", "redis-pubsub", "redis-spin", "redsync", "rueidislock"}, shape.lockSales},
		} {
			entrant := func(id string) contender { return b.locklab(sale(id, group.requests, shape.settings...)) }
			var rivals []contender
			for _, id := range group.ids[1:] {
				rivals = append(rivals, entrant(id))
			}
			heats, err := race(ctx, 1, rivals...)
			if err != nil {
				return err
			}
			rival := group.ids[1+best(heats, samples.durable)]
			all, err := race(ctx, b.rounds, entrant(group.ids[0]), entrant(rival))
			if err != nil {
				return err
			}
			row("`"+group.ids[0]+"`, "+shape.name, all[0].durable(), "`"+rival+"`", all[1].durable(), noTarget)
		}
	}
	return nil
}

// method measures what locklab's own machinery costs, and how true its clocks are.
func (b *bench) method(ctx context.Context) error {
	heading("The method's own costs")
	paced := peer{strategy: "atomic", requests: 1000, clients: 50, threads: 1, rate: 500}
	all, err := race(ctx, b.rounds, b.pgbench(paced), b.locklab(sale("atomic", paced.requests, "rate=500", "pool_size=50")))
	if err != nil {
		return err
	}
	row("mean lateness in ms at 500/s", all[1].lateness(), "pgbench --rate", all[0].lateness(), notClearlyHigher)

	for _, c := range []peer{{strategy: "pessimistic", requests: 1500}, {strategy: "batch", requests: 100_000}} {
		all, err := race(ctx, b.rounds, b.locklab(sale(c.strategy, c.requests, "witness=false")), b.locklab(sale(c.strategy, c.requests)))
		if err != nil {
			return err
		}
		row("`"+c.strategy+"` sales/s, witness on", all[1].sales(), "witness off", all[0].sales(), notClearlyLower)
	}

	var work, delay, loneDelay, whole, counted []float64
	for range b.rounds {
		run, err := b.execute(ctx, sale("pessimistic", 300, "work=250us", "postgres_latency=250us"))
		if err != nil {
			return err
		}
		summary := run.Results[0].Summary
		spent := slices.IndexFunc(summary.TimeSpentMS, func(p report.Part) bool { return p.Name == history.PhaseWork.String() })
		work, delay = append(work, summary.TimeSpentMS[spent].Value), append(delay, summary.PostgresDelayMS)

		if run, err = b.execute(ctx, sale("pessimistic", 100, "workers=1", "postgres_latency=250us")); err != nil {
			return err
		}
		loneDelay = append(loneDelay, run.Results[0].Summary.PostgresDelayMS)
	}
	asked := slices.Repeat([]float64{0.25}, b.rounds)
	row("ms that `work = 250us` costs", work, "asked for", asked, atMost(1.3))
	row("ms that `postgres_latency = 250us` adds, 1 worker", loneDelay, "asked for", asked, noTarget)
	row("the same, 50 workers on one row lock", delay, "asked for", asked, noTarget)

	for range (b.rounds + 1) / 2 {
		start := time.Now()
		run, err := b.execute(ctx, spec.Draft{})
		if err != nil {
			return err
		}
		whole, counted = append(whole, stats.MS(time.Since(start))), append(counted, trialsMS(run))
	}
	row("ms for the default experiment, warm-up included", whole, "the sum of its counted trials", counted, atMost(1.5))
	return nil
}

func trialsMS(run *report.Run) (sum float64) {
	for _, result := range run.Results {
		for _, trial := range result.Trials {
			sum += trial.ElapsedMS
		}
	}
	return sum
}
