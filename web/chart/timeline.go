package chart

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/go-echarts/go-echarts/v2/opts"

	"locklab/runner/report/witness"
	"locklab/runner/report/words"
)

// moment is a step on a timeline.
type moment struct {
	witness.Step
	lane int
}

// Timeline draws a witness's requests side by side, with time running down.
//
// It gives each step a row instead of drawing to scale: a read takes a
// thousandth of a stall, and the proof lies in their order.
func Timeline(w witness.Witness, colour string) *Figure {
	moments := inOrder(w.Lanes)
	if len(moments) == 0 {
		return nil
	}
	f := newFigure("The requests that prove it", "Time runs down, a row per step, not to scale. A bar reaches back to when its step began.", eachItem)
	var times []string
	var plain, decisive []datum
	for row, m := range moments {
		times = append(times, fmt.Sprintf("%.2f ms", m.EndMS))
		began, _ := slices.BinarySearchFunc(moments[:row], m.StartMS, func(earlier moment, start float64) int {
			return cmp.Or(cmp.Compare(earlier.EndMS, start), -1)
		})
		d := at(float64(m.lane), float64(began), float64(row)).named(m.Label)
		if m.Key {
			decisive = append(decisive, d)
		} else {
			plain = append(plain, d)
		}
		f.say("%s, %s: %s.", times[row], w.Lanes[m.lane].Name(), m.Label)
	}
	f.lanes(w.Lanes, times)
	f.add(shapes(stepShape, "step", mutedColour, plain, []int{0}, []int{1, 2}))
	f.add(shapes(keyStepShape, "decisive step", colour, decisive, []int{0}, []int{1, 2}))
	return f
}

// inOrder lists the steps of all lanes, and each request's answer, by when they took effect.
func inOrder(lanes []witness.Lane) []moment {
	var moments []moment
	for i, lane := range lanes {
		if len(lane.Steps) == 0 && lane.EndMS > 0 {
			moments = append(moments, moment{witness.Step{Label: "picked up", StartMS: lane.StartMS, EndMS: lane.StartMS}, i})
		}
		for _, step := range lane.Steps {
			moments = append(moments, moment{step, i})
		}
		if lane.EndMS > 0 {
			moments = append(moments, moment{witness.Step{Label: lane.Fate(), StartMS: lane.EndMS, EndMS: lane.EndMS}, i})
		}
	}
	slices.SortStableFunc(moments, func(a, b moment) int { return cmp.Compare(a.EndMS, b.EndMS) })
	return moments
}

func (f *Figure) lanes(lanes []witness.Lane, times []string) {
	const header, rowHeight, laneWidth, gutter = 44, 27, 122, 76
	across := axis{unit: text}
	for _, lane := range lanes {
		about := fmt.Sprintf("instance %d", lane.Instance)
		if lane.Omitted > 0 {
			about = words.Plural(lane.Omitted, "step") + " left out"
		}
		across.labels = append(across.labels, lane.Name()+"\n"+about)
	}
	x, y := across.x(), axis{unit: text, labels: times}.y()
	x.Position, x.SplitLine = "top", &opts.SplitLine{Show: opts.Bool(true)}
	x.AxisLabel.Color, x.AxisLabel.FontSize, x.AxisLabel.Interval = textColour, 12, "0"
	y.Inverse, y.AxisLabel.Interval = opts.Bool(true), "0"
	f.Layout = Layout{Height: header + rowHeight*len(times), MinWidth: gutter + laneWidth*len(lanes)}
	f.area(opts.Grid{Left: fmt.Sprint(gutter), Right: "1", Top: fmt.Sprint(header - 2), Bottom: "2"}, x, y)
}
