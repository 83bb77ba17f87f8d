package chart

import (
	"strconv"

	"locklab/runner/record"
	"locklab/runner/stats"
)

// Gauge is an estimate drawn in a table cell. Its lengths are shares of the cell, such as "37.5%".
type Gauge struct{ Median, Low, High string }

// Gauges draws each result's sales a second on one scale, by index into Run.Results.
func Gauges(run *record.Run, results []int) map[int]Gauge {
	var span extent
	for _, i := range results {
		e := run.Results[i].Summary.DurableSalesPerS
		if span.cover(e.Median); e.HasInterval() {
			span.cover(e.High)
		}
	}
	share := func(v float64) string { return strconv.FormatFloat(100*stats.Ratio(v, span.high), 'f', 1, 64) + "%" }
	gauges := make(map[int]Gauge, len(results))
	for _, i := range results {
		e := run.Results[i].Summary.DurableSalesPerS
		gauge := Gauge{Median: share(e.Median)}
		if e.HasInterval() {
			gauge.Low, gauge.High = share(e.Low), share(e.High)
		}
		gauges[i] = gauge
	}
	return gauges
}
