package chart

import (
	"slices"
	"strings"

	"locklab/runner/audit"
	"locklab/runner/record"
	"locklab/runner/report"
	"locklab/runner/stats"
	"locklab/runner/words"
)

// curve is a line of estimates, one for each category of an axis.
type curve struct {
	Pen
	stops []stop
}

// stop is one estimate on a curve. Its N is 0 if nothing was measured.
type stop struct {
	stats.Estimate
	verdict audit.Verdict
	link    string
}

// Sweep is one metric along a swept setting. link gives the address of a point.
func Sweep(run *record.Run, metric record.Metric, link func(point int) string) *Figure {
	swept := run.Sweep[0]
	curves, pens := make([]curve, len(run.Strategies)), penCase{}
	for i, id := range run.Strategies {
		curves[i].Pen = pens.take(id, run.Listing(id))
	}
	for i := range run.Results {
		result, c := &run.Results[i], &curves[i%len(curves)]
		c.stops = append(c.stops, stop{metric.Estimate(result), result.Verdict, link(len(c.stops))})
	}
	return estimates(metric.Name+" by "+swept.Key, metric, axis{name: swept.Key, unit: text, labels: swept.Values}, curves)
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
			curves[i].stops[place] = stop{p.Estimate, p.Verdict, "/runs/" + p.RunID}
		}
	}
	return estimates(metric.Name+" over time", metric, x, curves)
}

func estimates(title string, metric record.Metric, x axis, curves []curve) *Figure {
	var span extent
	intervals := false
	for _, c := range curves {
		for _, s := range c.stops {
			if s.HasInterval() {
				span.cover(s.Low, s.High)
				intervals = true
			} else if s.N > 0 {
				span.cover(s.Median)
			}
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
