package chart

import (
	"math"
	"slices"

	"locklab/runner/record"
	"locklab/runner/report"
	"locklab/runner/spec"
	"locklab/runner/stats"
	"locklab/runner/words"
)

// staged picks the entrants that ran in stages, and gives them one time axis.
func staged(entrants []Entrant) (all []course, x axis) {
	all = courses(entrants, func(d record.Detail) record.Series { return d.Load.Offered })
	return all, axis{name: sinceOpening, unit: milliseconds}
}

// middleMS is where the value of a whole step is drawn.
func (c course) middleMS(i int) float64 { return c.AtMS(i) + c.StepMS/2 }

func (c course) perS(n int64) float64 { return stats.Ratio(1000*n, c.StepMS) }

// Load is a panel per entrant of the requests that came and those that it answered.
func Load(entrants []Entrant) *Figure {
	all, x := staged(entrants)
	if len(all) == 0 {
		return nil
	}
	f := newFigure("Offered and achieved load", "Requests that fell due and proper answers, in one trial of each. A line under the bars is falling behind; over them, catching up.", eachItem)
	f.Layout = Layout{Height: 160, PanelWidth: 330}
	y := axis{name: "requests/s", unit: number}
	for _, c := range all {
		x.max, x.coarse = max(x.max, c.AtMS(len(c.Values))), true
		y.max = max(y.max, c.perS(slices.Max(c.Values)), c.perS(slices.Max(c.Result.Detail.Load.Achieved.Values)))
	}
	if y.max > 0 { // one round scale for all
		step := 2 * math.Pow(10, math.Floor(math.Log10(y.max/2)))
		y.max = stats.Round(math.Ceil(y.max/step) * step)
	}
	f.addKey(fillKey(boxShape, "offered", quietColour))
	for _, c := range all {
		load := c.Result.Detail.Load
		var offered, achieved []datum
		for i, n := range c.Values {
			done := c.perS(load.Achieved.Values[i])
			tip := "At " + words.MS(c.AtMS(i)) + ": " + words.Number(c.perS(n)) + " offered and " + words.Number(done) + " achieved a second"
			if achieved = append(achieved, at(c.middleMS(i), done).named(tip)); n > 0 {
				offered = append(offered, at(c.AtMS(i), c.AtMS(i+1), 0, c.perS(n)).named(tip))
			}
		}
		f.panel(c.Name, "per "+words.MS(c.StepMS), x, y)
		f.add(boxes(boxShape, "offered", quietColour, offered))
		f.add(Pen{Name: "achieved", Colour: c.Colour}.line(achieved))
		f.addKey(Key{Name: "achieved, in each strategy's colour", Colour: c.Colour, Path: across, Width: "2.5"})
		f.say("%s: at most %s requests/s offered and %s achieved.", c.Name, words.Number(c.perS(slices.Max(c.Values))), words.Number(c.perS(slices.Max(load.Achieved.Values))))
	}
	return f
}

// TailOverTime is the response p99 of the requests that came at each time, with the mark if one is set.
func TailOverTime(entrants []Entrant, s spec.Settings) *Figure {
	all, x := staged(entrants)
	var span extent
	var end float64
	for _, c := range all {
		span.cover(c.Result.Detail.Load.P99MS...)
		end = max(end, c.endMS())
	}
	if span.empty() {
		return nil
	}
	required := stats.MS(s.RequireP99)
	span.cover(required)
	f := newFigure("Response p99 over time", "Of the requests that fell due at each time, in one trial of each.", eachSlice)
	f.whole(300, x, span.logarithmic("Response p99 (log scale)", milliseconds))
	f.Layout.Continuous = true
	for _, c := range all {
		var data []datum
		p99s := c.Result.Detail.Load.P99MS
		for i, ms := range p99s {
			if ms > 0 {
				data = append(data, at(c.middleMS(i), ms))
			} else if len(data) > 0 && paused(s.Stages, c.middleMS(i)) && !math.IsNaN(data[len(data)-1].Value[1]) {
				data = append(data, at(c.middleMS(i), gap))
			}
		}
		if len(data) == 0 {
			continue
		}
		if len(data) == 1 { // which makes no line
			f.add(c.dots(data))
		} else {
			f.add(c.line(data))
		}
		f.addKey(c.key())
		f.say("%s: at most %s, for those due at %s.", c.Name, words.MS(slices.Max(p99s)), words.MS(c.AtMS(slices.Index(p99s, slices.Max(p99s)))))
	}
	if name := "required: " + words.MS(required); required > 0 {
		f.add(guide(name, at(0, required), at(end, required)))
		f.addKey(guideKey(name))
	}
	return f
}

// paused reports whether a time falls in a stage that brings nobody.
func paused(stages spec.Stages, ms float64) bool {
	for _, stage := range stages.List() {
		if ms -= stats.MS(stage.Length); ms < 0 {
			return stage.Mean() == 0
		}
	}
	return false
}

// Waiting is the requests that were due and had no answer yet.
func Waiting(entrants []Entrant) *Figure {
	all := courses(entrants, func(d record.Detail) record.Series { return d.Load.Waiting })
	if len(all) == 0 {
		return nil
	}
	f := newFigure("Requests waiting", "Due and not yet answered, in one trial of each.", eachSlice)
	for _, c := range all {
		recovery := c.Result.ShownTrial().Recovery
		f.say("%s: at most %s; the backlog %s.", c.Name, words.Count(recovery.MostWaiting), report.RecoveryText(recovery))
	}
	f.drawCourses(all, axis{name: "Requests waiting", unit: number, whole: true})
	f.Layout.Height = 300
	return f
}
