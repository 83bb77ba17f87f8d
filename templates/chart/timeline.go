package chart

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"github.com/go-echarts/go-echarts/v2/opts"

	"locklab/runner/history"
	"locklab/runner/record"
	"locklab/runner/words"
)

// moment is a step on a timeline.
type moment struct {
	record.Step
	lane int
}

func instant(lane int, label string, atMS float64, key bool) moment {
	return moment{record.Step{Label: label, StartMS: atMS, EndMS: atMS, Key: key}, lane}
}

// Timeline draws a witness's requests side by side, with time running down.
//
// It gives each step a row instead of drawing to scale: a read takes a
// thousandth of a stall, and the proof lies in their order.
func Timeline(w record.Witness, strategy, colour string) *Figure {
	moments := inOrder(w)
	if len(moments) == 0 {
		return nil
	}
	f := newFigure(strategy+": the requests that prove it", "Time runs down, not to scale. Shaded steps are the proof; a bar marks a step under way.", eachItem)
	times := []string{""} // the first row holds the lanes' names
	var plain, decisive, statements []datum
	for i, m := range moments {
		times = append(times, record.Moment(m.EndMS))
		began, _ := slices.BinarySearchFunc(moments[:i], m.StartMS, func(earlier moment, start float64) int {
			return cmp.Or(cmp.Compare(earlier.EndMS, start), -1)
		})
		d := at(float64(m.lane), float64(began+1), float64(i+1)).named(m.Label)
		if m.Key {
			decisive = append(decisive, d)
		} else {
			plain = append(plain, d)
		}
		if m.Statement != "" {
			statements = append(statements, at(float64(m.lane), float64(i+1)).named(m.Statement))
		}
		f.say("%s, %s: %s.", times[i+1], w.Lanes[m.lane].Name(), m.Label)
	}
	rowHeight := 28
	if statements != nil {
		rowHeight = 46
	}
	f.lanes(w.Lanes, times, rowHeight)
	f.add(shapes(stepShape, "step", mutedColour, plain, []int{0}, []int{1, 2}))
	f.add(shapes(keyStepShape, "decisive step", colour, decisive, []int{0}, []int{1, 2}))
	if statements != nil {
		f.add(shapes(statementShape, "statement", mutedColour, statements, []int{0}, []int{1}))
	}
	return f
}

// inOrder lists the waits, the steps and the answers by when they took effect.
func inOrder(w record.Witness) []moment {
	var moments []moment
	var lastMS float64
	firstMS := math.Inf(1)
	for _, lane := range w.Lanes {
		firstMS, lastMS = min(firstMS, lane.StartMS), max(lastMS, lane.EndMS)
	}
	for _, wait := range w.Waits {
		if lane := slices.IndexFunc(w.Lanes, func(l record.Lane) bool { return l.Request == wait.Request }); lane >= 0 {
			moments = append(moments, instant(lane, waiting(wait), wait.AtMS, true))
		}
	}
	for i, lane := range w.Lanes {
		if len(lane.Steps) == 0 && lane.EndMS > 0 {
			moments = append(moments, instant(i, "picked up", lane.StartMS, false))
		}
		for _, step := range lane.Steps {
			moments = append(moments, told(moment{step, i}, lastMS-firstMS)...)
		}
		if lane.EndMS > 0 && lane.Request != history.Nobody {
			moments = append(moments, instant(i, lane.Fate(), lane.EndMS, false))
		}
	}
	slices.SortStableFunc(moments, func(a, b moment) int { return cmp.Compare(a.EndMS, b.EndMS) })
	return moments
}

func waiting(wait record.Wait) string {
	if wait.Holder == history.Nobody {
		return "waiting for " + wait.For
	}
	return "waiting for request " + strconv.Itoa(wait.Holder)
}

// told says how long a step took if that is much of the whole, which the rows
// cannot show. A pause is told where it began, since the rest follows from it.
func told(m moment, wholeMS float64) []moment {
	const notableShare, notableMS = 0.15, 1
	took := m.EndMS - m.StartMS
	switch {
	case took <= 0:
	case m.Kind == history.OpStall || m.Kind == history.OpFreeze:
		pause := instant(m.lane, m.Label+" for "+words.MS(took), m.StartMS, m.Key)
		m.Label = "went on"
		return []moment{pause, m}
	case took < max(notableMS, wholeMS*notableShare):
	case m.Kind == history.OpWork:
		m.Label += " for " + words.MS(took)
	default:
		m.Label += ", after " + words.MS(took)
	}
	return []moment{m}
}

func (f *Figure) lanes(lanes []record.Lane, times []string, rowHeight int) {
	const gutter = 62
	oneInstance := !slices.ContainsFunc(lanes, func(l record.Lane) bool { return l.Instance != lanes[0].Instance })
	laneWidth := 64 // enough for its name; the words of a step may run across the other lanes
	if !oneInstance {
		laneWidth = 104
	}
	var names []string
	var headings []datum
	for i, lane := range lanes {
		name := lane.Name()
		if !oneInstance {
			name += ", instance " + strconv.Itoa(lane.Instance)
		}
		names, headings = append(names, name), append(headings, at(float64(i), 0).named(name))
		if lane.Omitted > 0 {
			f.Note += " " + lane.Name() + " took " + words.Plural(lane.Omitted, "more step") + "."
		}
	}
	x, y := axis{unit: text, labels: names}.x(), axis{unit: text, labels: times}.y()
	x.Show = opts.Bool(false)
	y.Inverse, y.AxisLabel.Interval, y.AxisLine = opts.Bool(true), "0", &opts.AxisLine{Show: opts.Bool(false)}
	f.Layout = Layout{Height: rowHeight*len(times) + 2, MinWidth: gutter + laneWidth*len(lanes)}
	f.area(opts.Grid{Left: strconv.Itoa(gutter), Right: "1", Top: "1", Bottom: "1"}, x, y)
	f.add(shapes(headingShape, "request", quietColour, headings, []int{0}, []int{1}))
}
