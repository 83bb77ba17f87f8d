package chart

import (
	"slices"

	"github.com/go-echarts/go-echarts/v2/opts"

	"locklab/runner/stats"
	"locklab/runner/words"
)

// Bystanders is a histogram per entrant of the unrelated queries that shared its pool.
func Bystanders(entrants []Entrant) *Figure {
	var span extent
	for _, e := range entrants {
		span.coverBins(e.Result.Distributions.Bystanders)
	}
	if span.empty() {
		return nil
	}
	f := newFigure("Bystanders' response time", "An unrelated query on the buyers' pool, in all trials.", eachItem)
	if timedOut(entrants) {
		f.Note += " Those that timed out are included."
	} else {
		f.Note += " None timed out."
	}
	f.Layout.Height = panelHeight
	x := span.logarithmic("Response time (log scale)", milliseconds)
	for _, e := range entrants {
		summary := e.Result.Summary
		remark := "p50 " + words.MS(summary.BystanderP50MS.Median) + ", p99 " + words.MS(summary.BystanderP99MS.Median)
		f.panel(e.Name, remark, x, axis{name: "queries", unit: number, whole: true})
		f.add(boxes(boxShape, "queries", e.Colour, stacked(e.Result.Distributions.Bystanders, stats.Histogram{}, 1)))
		f.say("%s: %s.", e.Name, remark)
	}
	return f
}

func timedOut(entrants []Entrant) bool {
	return slices.ContainsFunc(entrants, func(e Entrant) bool { return e.Result.Summary.BystanderTimeouts > 0 })
}

// BystanderTimeouts is the share of unrelated queries that got no connection in time.
func BystanderTimeouts(entrants []Entrant) *Figure {
	if !timedOut(entrants) {
		return nil
	}
	f := newFigure("Bystanders that timed out", "Unrelated queries that got no connection in time, in all trials.", eachItem)
	labels, data := make([]string, len(entrants)), make([]datum, len(entrants))
	for i, e := range entrants {
		timeouts, queries := e.Result.Summary.BystanderTimeouts, e.Result.Summary.BystanderQueries
		count := words.Count(timeouts) + " of " + words.Count(queries)
		labels[i] = e.Name + "\n" + count
		data[i] = at(stats.Ratio(timeouts, queries), float64(i)).named(count + " timed out")
		if timeouts == 0 {
			data[i].Value[0] = gap // every bar has a least length
		}
		data[i].ItemStyle = &opts.ItemStyle{Color: e.Colour}
		f.say("%s: %s.", e.Name, data[i].Name)
	}
	f.rows(labels, axis{name: "Share of the queries", unit: percent})
	f.add(bars("timed out", quietColour, data))
	return f
}
