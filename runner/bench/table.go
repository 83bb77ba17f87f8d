package main

import (
	"cmp"
	"fmt"
	"slices"

	"locklab/runner/stats"
	"locklab/runner/words"
)

// figure is one thing that a sample measures.
type figure struct {
	name  string
	worse stats.Direction
	read  func(sample) float64
}

var (
	sales       = figure{"sales/s", stats.Lower, func(s sample) float64 { return s.salesPerS }}
	posts       = figure{"requests/s", stats.Lower, sales.read}
	durable     = figure{"sales/s until durable", stats.Lower, func(s sample) float64 { return s.durablePerS }}
	serviceP50  = figure{"service p50 in ms", stats.Higher, func(s sample) float64 { return s.serviceMS.P50 }}
	serviceP99  = figure{"service p99 in ms", stats.Higher, func(s sample) float64 { return s.serviceMS.P99 }}
	responseP99 = figure{"response p99 in ms", stats.Higher, func(s sample) float64 { return s.responseMS.P99 }}
	lateness    = figure{"mean lateness in ms", stats.Higher, func(s sample) float64 { return s.latenessMS }}
)

func (f figure) of(r result) []float64 {
	values := make([]float64, len(r.samples))
	for i, s := range r.samples {
		values[i] = f.read(s)
	}
	return values
}

func (f figure) best(results []result) result {
	byMedian := func(a, b result) int { return cmp.Compare(stats.Median(f.of(a)).Median, stats.Median(f.of(b)).Median) }
	if f.worse == stats.Higher {
		return slices.MinFunc(results, byMedian)
	}
	return slices.MaxFunc(results, byMedian)
}

// against sets our result against whichever rival is best at the figure.
func (f figure) against(what string, ours result, rivals ...result) row {
	rival := f.best(rivals)
	return row{what: what + ": " + f.name + ours.timeouts(), ours: f.of(ours), against: rival.name + rival.timeouts(), theirs: f.of(rival), loss: f.worse}
}

// underCeiling prints a tuned design against each rival, with its share of the ceiling beside the ratio, and then against the ceiling.
func (f figure) underCeiling(what string, ours, ceiling result, rivals ...result) {
	for _, rival := range rivals {
		r := f.against(what, ours, rival)
		r.ceiling = f.of(ceiling)
		fmt.Println(r)
	}
	r := f.against(what, ours, ceiling)
	r.against, r.loss = "The ceiling: "+r.against, ""
	fmt.Println(r)
}

// timeouts is a note of the buyers who gave up waiting, over all rounds, if any did.
func (r result) timeouts() string {
	var timedOut, buyers int
	for _, s := range r.samples {
		timedOut, buyers = timedOut+s.timedOut, buyers+s.sales+s.timedOut
	}
	if timedOut == 0 {
		return ""
	}
	return fmt.Sprintf(" (%s of %s buyers timed out)", words.Count(timedOut), words.Count(buyers))
}

// row is a line of a Markdown table.
type row struct {
	what    string
	ours    []float64
	against string
	theirs  []float64
	loss    stats.Direction // unset where the row is no contest
	ceiling []float64       // if there is one
}

func (r row) String() string {
	change := stats.Compare(r.theirs, r.ours)
	ratio := words.Number(change.Ratio)
	switch change.Direction {
	case stats.Tie:
		ratio += ", a tie"
	case r.loss:
		ratio += ", a loss"
	}
	if r.ceiling != nil {
		ratio += fmt.Sprintf("; %.0f%% of the ceiling", 100*stats.Compare(r.ceiling, r.ours).Ratio)
	}
	return fmt.Sprintf("| %s | %s | %s | %s | %s |", r.what, spread(r.ours), r.against, spread(r.theirs), ratio)
}

func spread(values []float64) string {
	return fmt.Sprintf("%s (%s–%s)", words.Number(stats.Median(values).Median), words.Number(slices.Min(values)), words.Number(slices.Max(values)))
}

func heading(title string) {
	fmt.Printf("\n### %s\n\n| What | Measured | Against | Measured | Ratio |\n|---|--:|---|--:|--:|\n", title)
}
