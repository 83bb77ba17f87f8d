package chart

import (
	"github.com/go-echarts/go-echarts/v2/charts"
	"github.com/go-echarts/go-echarts/v2/opts"

	"locklab/runner/record"
	"locklab/runner/report"
	"locklab/runner/stats"
)

// Rivals are the measured results of a matchup, the baseline first.
func Rivals(runs []*record.Run, matchup report.Matchup) []Entrant {
	var baseline, others []Entrant
	pens := penCase{}
	for _, entry := range matchup.Entries {
		run := runs[entry.Run]
		e := Entrant{Index: entry.Result, Result: &run.Results[entry.Result]}
		switch {
		case !e.Result.Measured():
		case entry.Baseline:
			e.Pen = Pen{Name: entry.Label + " (baseline)", Colour: quietColour}
			baseline = append(baseline, e)
		default:
			e.Pen = pens.take(entry.Label, run.Listing(entry.Strategy))
			others = append(others, e)
		}
	}
	return append(baseline, others...)
}

const (
	overlayHeight = 220
	overlayNote   = "Shares of each run's requests, so that runs of different sizes compare."
)

// overlay fills the baseline's histogram and outlines the others, which can then lie over it.
func (f *Figure) overlay(e Entrant, series charts.SingleSeries) {
	key := e.key()
	if e.Colour == quietColour {
		key = fillKey(boxShape, e.Name, e.Colour)
		key.Toggles = true
	}
	f.add(series)
	f.addKey(key)
}

func steps(e Entrant, data []datum) charts.SingleSeries {
	series := e.line(data)
	series.Step = "middle"
	if e.Colour == quietColour {
		series.AreaStyle, series.LineStyle.Width = &opts.AreaStyle{Opacity: opts.Float(0.7)}, 1
	}
	return series
}

func overlappingBars(e Entrant, data []datum) charts.SingleSeries {
	series := bars(e.Name, e.Colour, data)
	series.BarGap = "-100%"
	if e.Colour != quietColour {
		series.LineStyle = e.line(nil).LineStyle
	}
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
	f.whole(overlayHeight, span.logarithmic(clock.Name+" (log scale)", milliseconds), axis{name: "Share of requests", unit: percent})
	for _, e := range rivals {
		h := clock.distribution(e.Result).All()
		total := h.Total()
		var data []datum
		for bin := all.First - 1; bin <= all.End(); bin++ {
			data = append(data, at(middle(bin), stats.Ratio(h.At(bin), total)))
		}
		e.Name = e.withErrors()
		f.overlay(e, steps(e, data))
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
		var data []datum
		for bin, count := range h.Counts {
			if count > 0 {
				data = append(data, at(float64(bin), stats.Ratio(count, h.Total())))
			}
		}
		f.overlay(e, overlappingBars(e, data))
		f.sayRetries(e)
	}
	return f
}
