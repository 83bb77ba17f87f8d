package chart

import (
	"slices"

	"github.com/go-echarts/go-echarts/v2/opts"

	"locklab/runner/record"
	"locklab/runner/stats"
	"locklab/runner/words"
)

// Queries is one kind of those that run beside the purchases.
type Queries struct {
	name, one, failed string
	of                func(*record.Result) (record.QuerySummary, stats.Histogram)
}

// The kinds.
var (
	Bystanders = Queries{"Bystanders", "An unrelated query on the buyers' pool", "timed out",
		func(r *record.Result) (record.QuerySummary, stats.Histogram) {
			return r.Summary.Bystanders(), r.Distributions.Bystanders
		}}
	Reads = Queries{"Reads", "A read of the remaining stock", "failed",
		func(r *record.Result) (record.QuerySummary, stats.Histogram) {
			return r.Summary.Reads, r.Distributions.Reads
		}}
)

// Times is a histogram per entrant of their response times.
func (q Queries) Times(entrants []Entrant) *Figure {
	var span extent
	for _, e := range entrants {
		_, times := q.of(e.Result)
		span.coverBins(times)
	}
	if span.empty() {
		return nil
	}
	f := newFigure(q.name+"' response time", q.one+", in all trials.", eachItem)
	if q.anyErrors(entrants) {
		f.Note += " Those that " + q.failed + " are included."
	} else {
		f.Note += " None " + q.failed + "."
	}
	f.Layout.Height = panelHeight
	x := span.logarithmic("Response time (log scale)", milliseconds)
	for _, e := range entrants {
		summary, times := q.of(e.Result)
		remark := "p50 " + words.MS(summary.ResponseP50MS.Median) + ", p99 " + words.MS(summary.ResponseP99MS.Median)
		f.panel(e.Name, remark, x, axis{name: "queries", unit: number, whole: true})
		f.add(boxes(boxShape, "queries", e.Colour, stacked(times, stats.Histogram{}, 1)))
		f.say("%s: %s.", e.Name, remark)
	}
	return f
}

func (q Queries) anyErrors(entrants []Entrant) bool {
	return slices.ContainsFunc(entrants, func(e Entrant) bool {
		summary, _ := q.of(e.Result)
		return summary.Errors() > 0
	})
}

// Errors is the share of them that got no answer.
func (q Queries) Errors(entrants []Entrant) *Figure {
	if !q.anyErrors(entrants) {
		return nil
	}
	f := newFigure(q.name+" that "+q.failed, "In all trials. One times out if it gets no connection or lock within lock_wait.", eachItem)
	labels, data := make([]string, len(entrants)), make([]datum, len(entrants))
	for i, e := range entrants {
		summary, _ := q.of(e.Result)
		count := words.Count(summary.Errors()) + " of " + words.Count(summary.Queries)
		labels[i] = e.Name + "\n" + count
		data[i] = at(summary.ErrorShare(), float64(i)).named(count + " " + q.failed)
		if summary.Errors() == 0 {
			data[i].Value[0] = gap // every bar has a least length
		}
		data[i].ItemStyle = &opts.ItemStyle{Color: e.Colour}
		f.say("%s: %s.", e.Name, data[i].Name)
	}
	f.rows(labels, axis{name: "Share of the queries", unit: percent})
	f.add(bars(q.failed, quietColour, data))
	return f
}
