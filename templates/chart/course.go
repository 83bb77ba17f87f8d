package chart

import (
	"math"
	"slices"

	"github.com/go-echarts/go-echarts/v2/charts"
	"github.com/go-echarts/go-echarts/v2/opts"
	"github.com/go-echarts/go-echarts/v2/types"

	"locklab/runner/record"
	"locklab/runner/words"
)

const sinceOpening = "Time since the sale opened"

// course is one entrant's count over the time of its shown trial.
type course struct {
	Entrant
	record.Series
}

func courses(entrants []Entrant, pick func(record.Detail) record.Series) []course {
	var all []course
	for _, e := range entrants {
		if series := pick(e.Result.Detail); len(series.Values) > 1 && series.StepMS > 0 {
			all = append(all, course{e, series})
		}
	}
	return all
}

func (c course) endMS() float64 { return c.AtMS(len(c.Values) - 1) }

func (c course) valueAt(ms float64) float64 {
	return float64(c.Values[max(0, min(int(ms/c.StepMS), len(c.Values)-1))])
}

// downTo ends a course where it falls below the chart, so that the time axis keeps no room for the rest.
func (c course) downTo(floor float64) course {
	if below := slices.IndexFunc(c.Values, func(v int64) bool { return float64(v) < floor }); below > 0 {
		c.Values = c.Values[:below+1]
	}
	return c
}

// clockAxis is a log axis when one course is so much shorter than another that it would be a wall.
func clockAxis(all []course) axis {
	const widest = 6
	var ends, changes extent
	for _, c := range all {
		ends.cover(c.endMS())
		first := slices.IndexFunc(c.Values, func(v int64) bool { return v != c.Values[0] })
		changes.cover(c.AtMS(first), c.endMS())
		for _, fault := range c.Result.Detail.Faults {
			changes.cover(fault.AtMS)
		}
	}
	if ends.high <= ends.low*widest {
		return axis{name: sinceOpening, unit: milliseconds}
	}
	return changes.logarithmic(sinceOpening+" (log scale)", milliseconds)
}

// trace leaves out the steps in the middle of a flat stretch.
func (c course) trace(x axis) []datum {
	data := []datum{at(x.min, c.valueAt(x.min))}
	for i, v := range c.Values {
		flat := i > 0 && i+1 < len(c.Values) && c.Values[i-1] == v && c.Values[i+1] == v
		if c.AtMS(i) > x.min && !flat {
			data = append(data, at(c.AtMS(i), float64(v)))
		}
	}
	return data
}

func (f *Figure) drawCourses(all []course, y axis) {
	x := clockAxis(all)
	f.whole(340, x, y)
	f.Layout.Continuous = true
	for _, c := range all {
		f.add(c.line(c.trace(x)))
		f.addKey(c.key())
	}
	for _, c := range all {
		f.markFaults(c, x.min, func(ms float64) float64 {
			if y.max > y.min {
				return max(y.min, c.valueAt(ms))
			}
			return c.valueAt(ms)
		})
	}
}

var faultKey = Key{Name: "fault", Colour: faultColour, Path: "m13 9 6-6", Width: "8"}

// markFaults sets a diamond where each fault fired, and names the first of each kind.
func (f *Figure) markFaults(c course, earliest float64, height func(ms float64) float64) {
	faults := c.Result.Detail.Faults
	if len(faults) == 0 {
		return
	}
	data := make([]datum, len(faults))
	for i, fault := range faults {
		name := record.FaultWords(fault.Kind)
		tip := name + " at " + record.Moment(fault.AtMS)
		if fault.ForMS > 0 {
			tip += " for " + words.MS(fault.ForMS)
		}
		data[i] = at(max(earliest, fault.AtMS), height(fault.AtMS)).named(tip)
		if slices.IndexFunc(faults, func(m record.FaultMark) bool { return m.Kind == fault.Kind }) == i {
			data[i].Label = &opts.Label{Show: opts.Bool(true), Position: "right", Formatter: name, Color: faultColour}
			f.say("%s: first %s.", c.Name, tip)
		}
	}
	f.add(charts.SingleSeries{
		Type: types.ChartScatter, Name: c.Name, Data: data, Symbol: "diamond", SymbolSize: 12,
		ItemStyle: &opts.ItemStyle{Color: faultColour, BorderColor: c.Colour, BorderWidth: 1.5, Opacity: opts.Float(1)},
	})
	f.addKey(faultKey)
}

// Stock is the stock running out, by what buyers were told.
func Stock(entrants []Entrant) *Figure {
	all := courses(entrants, func(d record.Detail) record.Series { return d.Stock })
	if len(all) == 0 {
		return nil
	}
	f := newFigure("Stock over time", "Going by what buyers were told, in one trial of each. A faster sale reaches zero sooner.", eachSlice)
	var highest, lowest float64
	for _, c := range all {
		first, last := c.Values[0], c.Values[len(c.Values)-1]
		highest, lowest = max(highest, float64(first)), min(lowest, float64(last))
		f.say("%s: from %s to %s in %s.", c.Name, words.Count(first), words.Count(last), words.MS(c.endMS()))
	}
	if highest == 0 && lowest == 0 {
		return nil
	}
	y := axis{name: "Units left", unit: number, whole: true}
	if lowest < 0 {
		f.Note += " Below zero is oversold."
	}
	// Ten times oversold would squeeze every honest sale into a sliver.
	if floor := -highest / 2; lowest < floor && highest > 0 {
		y.min, y.max, y.coarse = math.Floor(floor), highest, true
		f.Note += " The worst line runs off the chart, to " + words.Number(-lowest) + " oversold."
		for i, c := range all {
			all[i] = c.downTo(y.min)
		}
	}
	f.drawCourses(all, y)
	return f
}

// Backlog is the purchases that write-behind strategies had answered and not yet written.
func Backlog(entrants []Entrant) *Figure {
	all := courses(entrants, func(d record.Detail) record.Series { return d.Backlog })
	if len(all) == 0 {
		return nil
	}
	f := newFigure("Backlog of orders", "Buyers who had been told yes and whose orders were not yet in the database, in one trial.", eachSlice)
	for _, c := range all {
		durable := words.MS(c.Result.ShownTrial().DurableMS)
		f.Note += " " + c.Name + " was durable after " + durable + "."
		f.say("%s: at most %s behind, all durable after %s.", c.Name, words.Count(slices.Max(c.Values)), durable)
	}
	f.drawCourses(all, axis{name: "Orders not yet durable", unit: number, whole: true})
	return f
}

// Attempts is a panel per entrant of the attempts begun over time, where waves of retries show.
func Attempts(entrants []Entrant) *Figure {
	all := courses(entrants, func(d record.Detail) record.Series { return d.Attempts })
	if len(all) == 0 {
		return nil
	}
	f := newFigure("Attempts over time", "One trial of each, on its own time axis. Retries come in waves unless the backoff has jitter.", eachItem)
	f.Layout = Layout{Height: 136, PanelWidth: 330}
	f.addKey(fillKey(boxShape, "first attempts", quietColour))
	for _, c := range all {
		x := axis{name: sinceOpening, unit: milliseconds, max: c.AtMS(len(c.Values)), coarse: true}
		f.panel(c.Name, "per "+words.MS(c.StepMS), x, axis{name: "attempts", unit: number, whole: true})
		firsts, retries := c.split(c.Result.Detail.Retries.Values)
		f.add(boxes(boxShape, "first attempts", quietColour, firsts))
		if len(retries) > 0 {
			f.add(boxes(boxShape, "retries", c.Colour, retries))
			f.addKey(fillKey(boxShape, "retries, in each strategy's colour", c.Colour))
		}
		f.say("%s: at most %s in %s.", c.Name, words.Plural(slices.Max(c.Values), "attempt"), words.MS(c.StepMS))
		f.markFaults(c, 0, func(float64) float64 { return 0 })
	}
	return f
}

// split stacks the retries of each step on its first attempts.
func (c course) split(retried []int64) (firsts, retries []datum) {
	for i, total := range c.Values {
		first := total
		if i < len(retried) {
			first -= retried[i]
		}
		if first > 0 {
			firsts = append(firsts, at(c.AtMS(i), c.AtMS(i+1), 0, float64(first), float64(first)))
		}
		if total > first {
			retries = append(retries, at(c.AtMS(i), c.AtMS(i+1), float64(first), float64(total), float64(total-first)))
		}
	}
	return firsts, retries
}
