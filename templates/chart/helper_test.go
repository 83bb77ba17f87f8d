package chart

import (
	"encoding/json"
	"slices"
	"strconv"
	"testing"

	"locklab/runner/record"
	"locklab/runner/spec"
	"locklab/store/storetest"
)

// drawing is a figure's options as the page's script reads them.
type drawing struct {
	XAxis, YAxis []drawnAxis
	Series       []drawnSeries
}

type drawnAxis struct {
	Type, Name string
	Min, Max   float64
	Data       []string
	AxisLabel  struct{ Formatter string }
}

type drawnSeries struct {
	Name, Type, RenderItem string
	XAxisIndex             int
	ItemStyle              struct{ Color string }
	LineStyle              struct{ Type string }
	Data                   []struct {
		Name, Link, Symbol string
		Value              []float64
	}
}

func drawn(t *testing.T, f *Figure) (d drawing) {
	t.Helper()
	if f == nil {
		t.Fatal("there is no figure")
	}
	text, err := json.Marshal(f.Option())
	if err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(text, &d); err != nil {
		t.Fatal(err)
	}
	return d
}

// only picks the series that pass a test.
func (d drawing) only(test func(drawnSeries) bool) []drawnSeries {
	return slices.DeleteFunc(slices.Clone(d.Series), func(s drawnSeries) bool { return !test(s) })
}

func (d drawing) ofType(kind string) []drawnSeries {
	return d.only(func(s drawnSeries) bool { return s.Type == kind })
}

func (d drawing) ofShape(kind shape) []drawnSeries {
	return d.only(func(s drawnSeries) bool { return s.RenderItem == string(kind) })
}

// race is a finished run in which "none" oversells and each later strategy is faster.
func race(change func(*spec.Experiment), strategies ...string) *record.Run {
	experiment := storetest.Experiment(strategies...)
	experiment.Settings.Requests = 200
	if change != nil {
		change(&experiment)
	}
	run, _ := storetest.Run(experiment)
	for i := range run.Listings {
		run.Listings[i].Colour = "#00000" + strconv.Itoa(i)
	}
	return run
}

func everyone(run *record.Run) []Entrant { return Entrants(run, run.AllResults()) }

func pointLink(point int) string { return "?point=" + strconv.Itoa(point+1) }

// with is an entrant that has only a course.
func with(name string, detail record.Detail) Entrant {
	return Entrant{Name: name, Colour: "#123456", Result: &record.Result{Detail: detail}}
}
