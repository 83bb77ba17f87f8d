package chart

import (
	"math"

	"github.com/go-echarts/go-echarts/v2/opts"

	"locklab/runner/stats"
)

// axis is a scale with its name and unit.
type axis struct {
	name     string
	unit     unit
	log      bool
	labels   []string // its categories
	min, max float64  // both 0 to fit the data
	bare     bool     // no ticks, as the data carry their own figures
	coarse   bool     // few ticks, for a small panel
	whole    bool     // no ticks between whole numbers
}

func (a axis) kind() string {
	switch {
	case a.unit == text || a.unit == localTime:
		return "category"
	case a.log:
		return "log"
	default:
		return "value"
	}
}

func (a axis) x() opts.XAxis {
	x := opts.XAxis{
		Type: a.kind(), Name: a.name, NameLocation: "middle", NameGap: 28,
		AxisLabel: &opts.AxisLabel{Formatter: a.unit},
	}
	if a.labels != nil {
		x.Data = a.labels
	}
	if a.max > a.min {
		x.Min, x.Max = a.min, a.max
	}
	if a.bare {
		x.AxisLabel.Show, x.SplitLine = opts.Bool(false), &opts.SplitLine{Show: opts.Bool(false)}
	}
	if a.coarse {
		x.SplitNumber = 3
	}
	if a.whole {
		x.MinInterval = 1
	}
	return x
}

func (a axis) y() opts.YAxis {
	x := a.x()
	return opts.YAxis{
		Type: x.Type, Name: x.Name, NameLocation: x.NameLocation, NameGap: 48,
		AxisLabel: x.AxisLabel, SplitLine: x.SplitLine,
		Data: x.Data, SplitNumber: x.SplitNumber, Min: x.Min, Max: x.Max, MinInterval: x.MinInterval,
	}
}

// mirrored runs from -1 to 1, less a half that has no label.
func mirrored(name, above, below string) axis {
	a := axis{name: name, unit: mirror, labels: []string{below, above}}
	if below != "" {
		a.min = -1
	}
	if above != "" {
		a.max = 1
	}
	return a
}

// An imported run may hold any figure. These bound what an axis makes room for.
const smallest, largest = 1e-9, 1e15

// extent is the range of the positive values that it was shown.
type extent struct {
	low, high float64
	zero      bool // it also saw a zero, which a log axis cannot place
}

func (e *extent) cover(values ...float64) {
	for _, v := range values {
		e.zero = e.zero || v == 0
		if !(v >= smallest && v <= largest) {
			continue
		}
		if e.low == 0 || v < e.low {
			e.low = v
		}
		e.high = max(e.high, v)
	}
}

func (e extent) empty() bool { return e.high == 0 }

// logarithmic is a log axis between the round values around the extent.
func (e extent) logarithmic(name string, u unit) axis {
	if e.empty() {
		return axis{name: name, unit: u}
	}
	a := axis{name: name, unit: u, log: true}
	for power := math.Floor(math.Log10(e.low)); a.max < e.high || a.max <= a.min; power++ {
		for _, step := range []float64{1, 2, 5} {
			round := stats.Round(step * math.Pow(10, power))
			if round <= e.low || a.min == 0 {
				a.min = round
			}
			if a.max < e.high || a.max <= a.min {
				a.max = round
			}
		}
	}
	return a
}

// fitting is a plain axis from zero, unless that would flatten the small values.
func (e extent) fitting(name string, u unit) axis {
	const widest = 20
	if !e.zero && e.high > e.low*widest {
		return e.logarithmic(name+" (log scale)", u)
	}
	return axis{name: name, unit: u}
}
