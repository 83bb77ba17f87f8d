package main

import (
	"context"
	"fmt"
	"strings"

	"locklab/runner"
	"locklab/runner/audit"
	"locklab/runner/record"
	"locklab/runner/spec"
	"locklab/runner/strategy"
)

// sample is what one round of one contender gave. A peer fills in what it can measure.
type sample struct {
	sales, timedOut        int
	salesPerS, durablePerS float64
	serviceMS, responseMS  record.Percentiles
	latenessMS             float64
	tookMS                 float64
}

type contender struct {
	name string
	run  func(context.Context) (sample, error)
}

// result is one contender's rounds.
type result struct {
	contender
	samples []sample
}

// race runs the contenders in turn, starting one further on in each round.
func race(ctx context.Context, rounds int, contenders ...contender) ([]result, error) {
	results := make([]result, len(contenders))
	for round := range rounds {
		for turn := range contenders {
			i := (round + turn) % len(contenders)
			s, err := contenders[i].run(ctx)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", contenders[i].name, err)
			}
			results[i] = result{contenders[i], append(results[i].samples, s)}
		}
	}
	return results, nil
}

// final races the best of each group at a figure. One round picks it, since there are too many to give each every round.
func (b *bench) final(ctx context.Context, f figure, groups ...[]contender) ([]result, error) {
	finalists := make([]contender, len(groups))
	for i, group := range groups {
		finalists[i] = group[0]
		if len(group) > 1 {
			heat, err := race(ctx, 1, group...)
			if err != nil {
				return nil, err
			}
			finalists[i] = f.best(heat).contender
		}
	}
	return race(ctx, b.rounds, finalists...)
}

func alone(c contender) []contender { return []contender{c} }

// sale is one cold trial in which every request buys; more are settings written as key=value.
func sale(id string, requests int, more ...string) spec.Draft {
	values := map[string]string{
		"requests": fmt.Sprint(requests), "stock": fmt.Sprint(requests + spareStock),
		"repeats": "1", "warmup": "false",
	}
	for _, setting := range more {
		key, value, _ := strings.Cut(setting, "=")
		values[key] = value
	}
	return spec.Draft{Strategies: []string{id}, Values: values}
}

// spareStock keeps the last buyers of skip-locked from finding every unit taken.
const spareStock = 100

func (b *bench) execute(ctx context.Context, draft spec.Draft) (*record.Run, error) {
	catalog, draft, err := strategy.Catalog.Open(draft, b.dir)
	if err != nil {
		return nil, err
	}
	e, err := draft.Resolve(catalog)
	if err != nil {
		return nil, err
	}
	options := strings.NewReplacer(" ", "%20", "=", "%3D").Replace(b.options)
	lab, err := runner.New(b.servers.PostgresURL+"&options="+options, b.servers.RedisURL)
	if err != nil {
		return nil, err
	}
	lab = lab.Offering(b.dir, func() (strategy.Set, error) { return catalog, nil })
	if address := b.servers.MySQLURL; address != "" {
		lab = lab.WithMySQL("", func(context.Context) (string, error) { return address, nil })
	}
	run := record.NewRun(e)
	return run, lab.Execute(ctx, run, discard{})
}

type discard struct{}

func (discard) Begin(context.Context, *record.Run) error                   { return nil }
func (discard) SaveResult(context.Context, *record.Run, int, []byte) error { return nil }
func (discard) Progress(record.Progress)                                   {}

// locklab is a sale as a contender. It counts only if nothing was violated and every request bought.
// A rival's buyers may also time out, as a lock library's unluckiest do, and its rows then say how many.
func (b *bench) locklab(id string, requests int, settings ...string) contender {
	return b.entrant(id, requests, false, settings)
}

// sellOut is locklab for a sale in which the stock may run out.
func (b *bench) sellOut(id string, requests int, settings ...string) contender {
	return b.entrant(id, requests, true, settings)
}

func (b *bench) entrant(id string, requests int, sellsOut bool, settings []string) contender {
	return contender{"`" + id + "`", func(ctx context.Context) (sample, error) {
		run, err := b.execute(ctx, sale(id, requests, settings...))
		if err != nil {
			return sample{}, err
		}
		t := run.Results[0].Trials[0]
		sold, timedOut := t.Outcomes.Sold, t.Outcomes.TimedOut
		answered := sold + timedOut
		if sellsOut {
			answered += t.Outcomes.SoldOut
		}
		if t.Verdict == audit.Violated || t.Verdict == audit.Stalled || answered != requests || timedOut > 0 && run.Listings[0].Tuned {
			return sample{}, fmt.Errorf("%s with %+v under %v", t.Verdict, t.Outcomes, settings)
		}
		return sample{sold, timedOut, t.SalesPerS, t.DurableSalesPerS, t.ServiceMS.All(), t.ResponseMS.All(), t.LatenessMS, 0}, nil
	}}
}
