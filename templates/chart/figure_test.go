package chart

import (
	"encoding/json"
	"math"
	"slices"
	"strings"
	"testing"

	"locklab/runner/record"
	"locklab/runner/spec"
	"locklab/runner/stats"
)

func figuresOf(entrants []Entrant) []*Figure {
	figures := []*Figure{
		Retries(entrants), Stock(entrants), Backlog(entrants), Attempts(entrants), Fairness(entrants),
		Bystanders.Times(entrants), Bystanders.Errors(entrants), OverlaidRetries(entrants),
	}
	for _, clock := range Clocks {
		figures = append(figures, Latency(entrants, clock), Percentiles(entrants, clock), TimeSpent(entrants, clock), OverlaidLatency(entrants, clock))
	}
	return slices.DeleteFunc(figures, func(f *Figure) bool { return f == nil })
}

func TestEveryFigureNamesItsAxesAndHasAText(t *testing.T) {
	run := race(nil, "none", "atomic")
	result := &run.Results[1]
	result.Detail.Backlog = record.Series{StepMS: 1, Values: []int64{0, 5, 0}}
	result.Distributions.Bystanders = stats.Histogram{First: 30, Counts: []int{3, 1}}
	result.Summary.BystanderQueries, result.Summary.BystanderTimeouts = 4, 1
	result.Summary.TimeSpentMS = []record.Part{{Name: "queue", Value: 3}, {Name: "lock", Value: 1}}

	figures := figuresOf(everyone(run))
	if len(figures) != 16 {
		t.Fatalf("got %d figures, want all 16", len(figures))
	}
	for _, f := range figures {
		if len(f.Alt) == 0 || f.Layout.Height == 0 {
			t.Errorf("%s: text %q, height %d", f.Title, f.Alt, f.Layout.Height)
		}
		d := drawn(t, f)
		for _, a := range slices.Concat(d.XAxis, d.YAxis) {
			if a.AxisLabel.Formatter == "" || a.Name == "" && a.Type != "category" {
				t.Errorf("%s: an axis lacks its name or unit: %+v", f.Title, a)
			}
		}
	}
}

func TestAResultWithNothingToShowHasNoFigures(t *testing.T) {
	for _, f := range figuresOf([]Entrant{with("idle", record.Detail{})}) {
		t.Errorf("got %q", f.Title)
	}
	run := race(nil, "atomic")
	run.Results[0] = record.NewResult(spec.Case{Strategy: "atomic"})
	if entrants := everyone(run); entrants != nil {
		t.Errorf("a result without trials entered: %v", entrants)
	}
}

func TestEntrantsOfSeveralPointsSayWhich(t *testing.T) {
	run := race(func(e *spec.Experiment) { e.Points = []spec.Point{{Name: "broken"}, {Name: "fixed"}} }, "atomic")
	both := everyone(run)
	if both[0].Name != "atomic (broken)" || both[0].Colour != both[1].Colour || both[0].dash() == both[1].dash() {
		t.Errorf("want one colour, told apart by name and dash; got %+v and %+v", both[0].Pen, both[1].Pen)
	}
	if name := Entrants(run, []int{1})[0].Name; name != "atomic" {
		t.Errorf("alone at its point it is called %q", name)
	}
}

func TestCoordinatesAreShortAndAlwaysJSON(t *testing.T) {
	text, err := json.Marshal(at(1.23456789, 1234567.8, math.NaN(), math.Inf(1), 0.000012345678).Value)
	if want := "[1.2346,1234568,null,null,1.2346e-05]"; err != nil || string(text) != want {
		t.Errorf("got %s, %v; want %s", text, err, want)
	}
}

func TestLogAxesEndAtRoundValues(t *testing.T) {
	for _, c := range []struct{ low, high, min, max float64 }{
		{3, 1400, 2, 2000}, {0.25, 0.3, 0.2, 0.5}, {10, 100, 10, 100}, {5, 5, 5, 10}, {99, 101, 50, 200},
	} {
		if a := (extent{low: c.low, high: c.high}).logarithmic("", number); a.min != c.min || a.max != c.max {
			t.Errorf("%v to %v: got %v to %v, want %v to %v", c.low, c.high, a.min, a.max, c.min, c.max)
		}
	}
}

func TestAnAxisIsLogOnlyWhereItCanPlaceEveryValue(t *testing.T) {
	for _, c := range []struct {
		values []float64
		log    bool
	}{{[]float64{500, 900}, false}, {[]float64{500, 50000}, true}, {[]float64{0, 500, 50000}, false}} {
		var span extent
		span.cover(c.values...)
		if a := span.fitting("Sales/s", number); a.log != c.log || strings.Contains(a.name, "log") != c.log {
			t.Errorf("%v: got %+v", c.values, a)
		}
	}
}
