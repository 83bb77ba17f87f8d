package main

import (
	"context"
	"fmt"
	"strings"

	"locklab/runner/audit"
	"locklab/runner/report"
	"locklab/runner/spec"
	"locklab/runner/stats"
	"locklab/runner/strategy"
	"locklab/runner/words"
)

// sample is what one round of one contender gave. A peer fills in what it can measure.
type sample struct {
	sales                    int
	salesPerS, durablePerS   float64
	serviceP99MS, latenessMS float64
}

type contender func(context.Context) (sample, error)

// samples are one contender's rounds.
type samples []sample

func (s samples) of(figure func(sample) float64) []float64 {
	values := make([]float64, len(s))
	for i := range s {
		values[i] = figure(s[i])
	}
	return values
}

func (s samples) sales() []float64    { return s.of(func(s sample) float64 { return s.salesPerS }) }
func (s samples) durable() []float64  { return s.of(func(s sample) float64 { return s.durablePerS }) }
func (s samples) p99() []float64      { return s.of(func(s sample) float64 { return s.serviceP99MS }) }
func (s samples) lateness() []float64 { return s.of(func(s sample) float64 { return s.latenessMS }) }

// race runs the contenders in turn, starting one further on in each round.
func race(ctx context.Context, rounds int, contenders ...contender) ([]samples, error) {
	all := make([]samples, len(contenders))
	for round := range rounds {
		for turn := range contenders {
			i := (round + turn) % len(contenders)
			s, err := contenders[i](ctx)
			if err != nil {
				return nil, err
			}
			all[i] = append(all[i], s)
		}
	}
	return all, nil
}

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

func (b *bench) execute(ctx context.Context, draft spec.Draft) (*report.Run, error) {
	e, err := draft.Resolve(strategy.Catalog)
	if err != nil {
		return nil, err
	}
	run := report.NewRun(e)
	return run, b.lab.Execute(ctx, run, discard{})
}

type discard struct{}

func (discard) Begin(context.Context, *report.Run) error                   { return nil }
func (discard) SaveResult(context.Context, *report.Run, int, []byte) error { return nil }
func (discard) Progress(report.Progress)                                   {}

// locklab is a sale as a contender. It counts only if the audit held and every request bought.
// A rival's buyers may also time out, as a lock library's unluckiest do: that can only flatter its p99.
func (b *bench) locklab(draft spec.Draft) contender {
	return func(ctx context.Context) (sample, error) {
		run, err := b.execute(ctx, draft)
		if err != nil {
			return sample{}, err
		}
		t := run.Results[0].Trials[0]
		allBought := t.Verdict == audit.Held && t.Outcomes.Sold == run.Settings.Requests
		someTimedOut := t.Verdict == audit.Undersold && t.Outcomes.Sold+t.Outcomes.TimedOut == run.Settings.Requests
		if !allBought && (!someTimedOut || run.Listings[0].Tuned) {
			return sample{}, fmt.Errorf("%s %v: %s with %+v", draft.Strategies[0], draft.Values, t.Verdict, t.Outcomes)
		}
		return sample{t.Outcomes.Sold, t.SalesPerS, t.DurableSalesPerS, t.ServiceMS.All().P99, t.LatenessMS}, nil
	}
}

func median(values []float64) float64 { return stats.Median(values).Median }

func figure(values []float64) string {
	e := stats.Median(values)
	return fmt.Sprintf("%s (%s–%s)", words.Number(e.Median), words.Number(e.Low), words.Number(e.High))
}

func heading(title string) {
	fmt.Printf("\n### %s\n\n| What | Measured | Against | Measured | Ratio | Target |\n|---|--:|---|--:|--:|---|\n", title)
}

// target judges a ratio to the peer.
type target struct {
	text string
	met  func(stats.Change) bool
}

func atLeast(ratio float64) target {
	return target{fmt.Sprint("≥ ", ratio), func(c stats.Change) bool { return c.Ratio >= ratio }}
}

func atMost(ratio float64) target {
	return target{fmt.Sprint("≤ ", ratio), func(c stats.Change) bool { return c.Ratio <= ratio }}
}

var (
	notClearlyLower  = target{"not clearly lower", func(c stats.Change) bool { return c.Direction != stats.Lower }}
	notClearlyHigher = target{"not clearly higher", func(c stats.Change) bool { return c.Direction != stats.Higher }}
	noTarget         target
)

func row(what string, ours []float64, against string, theirs []float64, t target) {
	change := stats.Compare(theirs, ours)
	ratio := words.Number(change.Ratio)
	if change.Direction == stats.Tie {
		ratio += ", a tie"
	}
	switch {
	case t.met == nil:
	case t.met(change):
		t.text += ": met"
	default:
		t.text += ": **missed**"
	}
	fmt.Printf("| %s | %s | %s | %s | %s | %s |\n", what, figure(ours), against, figure(theirs), ratio, t.text)
}
