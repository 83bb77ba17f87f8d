package record

import (
	"maps"
	"slices"
	"strings"

	"locklab/runner/audit"
	"locklab/runner/spec"
)

// Point is the results of a run that share their settings, and so compete.
type Point struct {
	Label     string // its name, or "workers = 50"; empty for the only point of a plain run
	Overrides spec.Overrides
	Results   []int // indices into Run.Results
}

// ByPoint groups the results by point, in order.
func (r *Run) ByPoint() []Point {
	var points []Point
	for i := range r.Results {
		result := &r.Results[i]
		if i == 0 || !result.SamePoint(&r.Results[i-1]) {
			points = append(points, Point{Label: r.PointLabel(i), Overrides: result.Point})
		}
		last := &points[len(points)-1]
		last.Results = append(last.Results, i)
	}
	return points
}

// SamePoint reports whether two results belong to one point.
func (r *Result) SamePoint(other *Result) bool {
	return r.PointName == other.PointName && maps.Equal(r.Point, other.Point)
}

// PointLabel names a result's point: by its name, else by its overrides in the order of the sweep.
func (r *Run) PointLabel(result int) string {
	res := &r.Results[result]
	if res.PointName != "" {
		return res.PointName
	}
	var parts []string
	for _, axis := range r.Sweep {
		parts = append(parts, axis.Key+" = "+res.Point[axis.Key])
	}
	return strings.Join(parts, ", ")
}

// SettingsOf returns the settings at a result's point.
func (r *Run) SettingsOf(result int) spec.Settings {
	settings, _ := r.Settings.With(r.Results[result].Point) // checked before the run was stored
	return settings
}

// AllResults lists the index of every result.
func (r *Run) AllResults() []int {
	all := make([]int, len(r.Results))
	for i := range all {
		all[i] = i
	}
	return all
}

// ResultLabel names a result within its run: "atomic", or "atomic (workers = 50)".
func (r *Run) ResultLabel(result int) string {
	if point := r.PointLabel(result); point != "" {
		return r.Results[result].Strategy + " (" + point + ")"
	}
	return r.Results[result].Strategy
}

// Listing describes a strategy as it ran. A run that has not started knows only its id.
func (r *Run) Listing(strategy string) Listing {
	if i := slices.IndexFunc(r.Listings, func(l Listing) bool { return l.ID == strategy }); i >= 0 {
		return r.Listings[i]
	}
	return Listing{ID: strategy, Name: strategy, Colour: "#808080"}
}

// StrategiesOf lists the strategy of each of some results.
func (r *Run) StrategiesOf(results []int) []string {
	ids := make([]string, len(results))
	for n, i := range results {
		ids[n] = r.Results[i].Strategy
	}
	return ids
}

// Verdict is the worst verdict of any result, or empty before the first trial.
func (r *Run) Verdict() audit.Verdict {
	var worst audit.Verdict
	for i := range r.Results {
		if verdict := r.Results[i].Verdict; verdict.WorseThan(worst) {
			worst = verdict
		}
	}
	return worst
}

// SpanPoints reports whether some results come from more than one point.
func (r *Run) SpanPoints(results []int) bool {
	return slices.ContainsFunc(results, func(i int) bool { return !r.Results[i].SamePoint(&r.Results[results[0]]) })
}

// Portable is the experiment as a command or a file must give it, with a user's strategy files by their names.
func (r *Run) Portable() spec.Experiment {
	e := r.Experiment
	d := e.Draft().Renamed(func(id string) string {
		if l := r.Listing(id); l.Own {
			return l.File
		}
		return id
	})
	e.Strategies, e.Points, e.Published = d.Strategies, d.Points, d.Published
	return e
}
