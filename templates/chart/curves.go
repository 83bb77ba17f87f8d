package chart

import (
	"math"
	"slices"
	"strings"

	"locklab/runner/audit"
	"locklab/runner/record"
	"locklab/runner/report"
	"locklab/runner/spec"
	"locklab/runner/stats"
	"locklab/runner/words"
)

// ringSymbol marks a result that held and missed a pass mark. ECharts' own ring is filled white in the dark too.
const ringSymbol = "path://M0 6a6 6 0 1 0 12 0a6 6 0 1 0-12 0zM2.2 6a3.8 3.8 0 1 1 7.6 0a3.8 3.8 0 1 1-7.6 0z"

// curve is a line of estimates, one for each category of an axis.
type curve struct {
	Pen
	stops []stop
}

// stop is one estimate on a curve. Its N is 0 if nothing was measured.
type stop struct {
	stats.Estimate
	verdict audit.Verdict
	missed  string // a pass mark, in words
	link    string
}

// Sweep is one metric along the first swept setting: a figure for each value of the second, or else one.
// link gives the address of a point.
func Sweep(run *record.Run, metric record.Metric, link func(point int) string) []*Figure {
	swept, second := run.Sweep[0], spec.Axis{Values: []string{""}}
	if len(run.Sweep) > 1 {
		second = run.Sweep[1]
	}
	order, missed := swept.Order(), report.MissedMarks(run)
	x := axis{name: swept.Key, unit: text}
	for _, value := range order {
		x.labels = append(x.labels, swept.Values[value])
	}
	var figures []*Figure
	var span extent // of all the figures, so that they share a scale
	for i := 0; second.Key != "" && i < len(run.Results); i++ {
		span.coverEstimate(metric.Estimate(&run.Results[i]))
	}
	for _, other := range second.Order() {
		curves, pens := make([]curve, len(run.Strategies)), penCase{}
		for s, id := range run.Strategies {
			curves[s] = curve{pens.take(id, run.Listing(id)), make([]stop, len(order))}
			for place, value := range order {
				point := value*len(second.Values) + other
				if i := point*len(curves) + s; i < len(run.Results) {
					curves[s].stops[place] = stop{metric.Estimate(&run.Results[i]), run.Results[i].Verdict, missed[i], link(point)}
				}
			}
		}
		title := metric.Name + " by " + swept.Key
		if second.Key != "" {
			title += ", at " + second.Key + " = " + second.Values[other]
		}
		figures = append(figures, estimates(title, metric, x, curves, span))
	}
	return figures
}

// Trend is one metric at one point of a run, over runs of the same experiment, the oldest first.
func Trend(runs []*record.Run, metric record.Metric, run *record.Run, point record.Point) *Figure {
	lines := slices.DeleteFunc(report.TrendLines(runs, metric), func(l report.TrendLine) bool { return !l.At(run, point) })
	x := axis{name: "Runs, by when they were made", unit: localTime}
	for _, run := range runs {
		x.labels = append(x.labels, run.CreatedAt.UTC().Format("Mon, 02 Jan 2006 15:04:05 GMT"))
	}
	curves, pens := make([]curve, len(lines)), penCase{}
	for i, line := range lines {
		curves[i] = curve{pens.take(line.Label, runs[len(runs)-1].Listing(line.Strategy)), make([]stop, len(runs))}
		for _, p := range line.Points {
			place := slices.IndexFunc(runs, func(r *record.Run) bool { return r.ID == p.RunID })
			curves[i].stops[place] = stop{Estimate: p.Estimate, verdict: p.Verdict, link: "/runs/" + p.RunID}
		}
	}
	return estimates(metric.Name+" over time", metric, x, curves, extent{})
}

func (e *extent) coverEstimate(estimate stats.Estimate) {
	if estimate.HasInterval() {
		e.cover(estimate.Low, estimate.High)
	} else if estimate.N > 0 {
		e.cover(estimate.Median)
	}
}

// estimates draws curves on a scale that covers them and the span.
func estimates(title string, metric record.Metric, x axis, curves []curve, span extent) *Figure {
	intervals, shared := false, !span.empty()
	for _, c := range curves {
		for _, s := range c.stops {
			span.coverEstimate(s.Estimate)
			intervals = intervals || s.HasInterval()
		}
	}
	if span.empty() {
		return nil
	}
	f := newFigure(title, estimatesNote(metric, intervals), eachSlice)
	if !metric.HigherIsBetter {
		curves = f.withoutZeros(curves)
	}
	y := span.fitting(metric.Name, number)
	if shared && !y.log {
		step := 2 * math.Pow(10, math.Floor(math.Log10(span.high/3)))
		y.max = stats.Round(math.Ceil(span.high/step) * step)
	}
	if metric.Unit == string(milliseconds) {
		y.unit = milliseconds
	}
	f.whole(f.lines(len(curves))+40, x, y)
	for _, c := range curves {
		f.drawIntervals(c)
		f.drawMedians(c, metric, x.labels)
	}
	for _, c := range curves {
		if slices.ContainsFunc(c.stops, stop.broke) {
			f.addKey(crossKey("did not hold"))
		}
		if slices.ContainsFunc(c.stops, func(s stop) bool { return s.missed != "" }) {
			f.addKey(Key{Name: "missed a pass mark", Colour: mutedColour, Path: "M12 6a4 4 0 1 0 8 0a4 4 0 1 0-8 0", Width: "2"})
		}
	}
	return f
}

// withoutZeros names the curves that would all lie on the axis, instead of drawing them.
func (f *Figure) withoutZeros(curves []curve) []curve {
	var names []string
	curves = slices.DeleteFunc(curves, func(c curve) bool {
		measured := slices.ContainsFunc(c.stops, func(s stop) bool { return s.N > 0 })
		flat := measured && !slices.ContainsFunc(c.stops, func(s stop) bool { return s.High > 0 })
		if flat {
			names = append(names, "“"+c.Name+"”")
		}
		return flat
	})
	if names != nil {
		f.Note += " At zero throughout: " + words.List(names) + "."
	}
	return curves
}

func estimatesNote(metric record.Metric, intervals bool) string {
	note := "Medians; the repeats are too few for intervals."
	if metric.ID == record.MetricLimit.ID {
		note = "The highest rate that passed, in requests a second, to within a tenth."
	} else if intervals {
		note = "Medians, with their 95% intervals as bands."
	}
	if metric.HigherIsBetter {
		return note + " Higher is better."
	}
	return note + " Lower is better."
}

func (s stop) broke() bool { return s.N > 0 && s.verdict.WorseThan(audit.Held) }

func (f *Figure) drawMedians(c curve, metric record.Metric, labels []string) {
	data := make([]datum, len(c.stops))
	var told []string
	for i, s := range c.stops {
		if s.N == 0 {
			data[i] = at(float64(i), gap)
			continue
		}
		data[i] = at(float64(i), s.Median).named(metric.Text(s.Estimate))
		if s.broke() {
			data[i] = data[i].crossed().named(data[i].Name + ", " + string(s.verdict))
		} else if s.missed != "" {
			data[i] = data[i].named(data[i].Name + ", " + s.missed)
			data[i].Symbol, data[i].SymbolSize = ringSymbol, 12
		}
		data[i].Link = s.link
		told = append(told, data[i].Name+" at "+labels[i])
	}
	f.add(c.dots(data))
	f.addKey(c.key())
	f.say("%s: %s.", c.Name, strings.Join(told, "; "))
}

// drawIntervals joins neighbouring intervals into a band, and gives a lone one an error bar.
func (f *Figure) drawIntervals(c curve) {
	has := func(i int) bool { return i >= 0 && i < len(c.stops) && c.stops[i].HasInterval() }
	var bands, whiskers []datum
	for i, s := range c.stops {
		switch {
		case has(i) && has(i+1):
			next := c.stops[i+1]
			bands = append(bands, at(float64(i), s.Low, s.High, float64(i+1), next.Low, next.High))
		case has(i) && !has(i-1):
			whiskers = append(whiskers, at(float64(i), s.Low, s.High))
		}
	}
	if bands != nil {
		f.add(shapes(bandShape, c.Name, c.Colour, bands, []int{0, 3}, []int{1, 2, 4, 5}))
	}
	if whiskers != nil {
		f.add(shapes(whiskerShape, c.Name, c.Colour, whiskers, []int{0}, []int{1, 2}))
	}
}
