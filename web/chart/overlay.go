package chart

import (
	"github.com/go-echarts/go-echarts/v2/charts"
	"github.com/go-echarts/go-echarts/v2/opts"

	"locklab/runner/report"
	"locklab/runner/stats"
)

// Rivals are the measured results of a matchup, the baseline first.
func Rivals(runs []*report.Run, matchup report.Matchup) []Entrant {
	var baseline, others []Entrant
	for _, entry := range matchup.Entries {
		run := runs[entry.Run]
		e := Entrant{Pen{entry.Label, run.Listing(entry.Strategy).Colour, len(others)}, entry.Result, &run.Results[entry.Result]}
		switch {
		case !e.Result.Measured():
		case entry.Baseline:
			e.Pen = Pen{Name: entry.Label + " (baseline)", Colour: quietColour}
			baseline = append(baseline, e)
		default:
			others = append(others, e)
		}
	}
	return append(baseline, others...)
}

const (
	overlayHeight = 220
	overlayNote   = "Shares of each run's requests, so that runs of different sizes compare."
)

// outline draws a histogram's top edge, filled for the baseline. Outlines can
// lie over each other where bars would hide each other.
func (f *Figure) outline(e Entrant, data []datum) {
	series, key := e.line(data), e.key()
	series.Step = "middle"
	if e.Colour == quietColour {
		series = filled(series)
		key = fillKey(boxShape, e.Name, e.Colour)
		key.Toggles = true
	}
	f.add(series)
	f.addKey(key)
}

func filled(series charts.SingleSeries) charts.SingleSeries {
	series.AreaStyle = &opts.AreaStyle{Opacity: opts.Float(0.7)}
	series.LineStyle.Width = 1
	return series
}

// OverlaidLatency lays the rivals' latency histograms over each other.
func OverlaidLatency(rivals []Entrant, clock Clock) *Figure {
	var all stats.Histogram
	for _, e := range rivals {
		all = all.Plus(clock.distribution(e.Result).All())
	}
	if all.Total() == 0 {
		return nil
	}
	middle := func(bin int) float64 { return (stats.BinEdgeMS(bin) + stats.BinEdgeMS(bin+1)) / 2 }
	var span extent
	span.cover(middle(all.First-1), middle(all.End()))
	f := newFigure(clock.Name, overlayNote, eachSlice)
	f.whole(overlayHeight, span.decades(clock.Name+" (log scale)", milliseconds), axis{name: "Share of requests", unit: percent})
	for _, e := range rivals {
		h := clock.distribution(e.Result).All()
		total := h.Total()
		var data []datum
		for bin := all.First - 1; bin <= all.End(); bin++ {
			data = append(data, at(middle(bin), stats.Ratio(h.At(bin), total)))
		}
		f.outline(e, data)
		f.say("%s: %s.", e.Name, clock.percentiles(e.Result))
	}
	return f
}

// OverlaidRetries lays the rivals' retry histograms over each other.
func OverlaidRetries(rivals []Entrant) *Figure {
	x, retried := retryAxis(rivals)
	if !retried {
		return nil
	}
	f := newFigure("Retries per request", overlayNote, eachSlice)
	f.whole(overlayHeight, x, axis{name: "Share of requests", unit: percent})
	for _, e := range rivals {
		h := stats.Histogram{Counts: e.Result.Distributions.Retries}
		data := make([]datum, len(x.labels))
		for bin := range data {
			data[bin] = at(float64(bin), stats.Ratio(h.At(bin), h.Total()))
		}
		f.outline(e, data)
		f.sayRetries(e)
	}
	return f
}
