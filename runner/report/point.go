package report

import (
	"maps"
	"slices"
	"strings"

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
		if i == 0 || !result.samePoint(&r.Results[i-1]) {
			points = append(points, Point{Label: r.PointLabel(i), Overrides: result.Point})
		}
		last := &points[len(points)-1]
		last.Results = append(last.Results, i)
	}
	return points
}

func (r *Result) samePoint(other *Result) bool {
	return r.PointName == other.PointName && maps.Equal(r.Point, other.Point)
}

// PointLabel names a result's point: by its name, else by its overrides in the order of the sweep.
func (r *Run) PointLabel(result int) string {
	res := &r.Results[result]
	if res.PointName != "" {
		return res.PointName
	}
	keys := slices.Sorted(maps.Keys(res.Point))
	if len(r.Sweep) > 0 && len(keys) > 0 && keys[0] != r.Sweep[0].Key {
		slices.Reverse(keys)
	}
	for i, key := range keys {
		keys[i] = key + " = " + res.Point[key]
	}
	return strings.Join(keys, ", ")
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

// Raced lists the strategies that have a result, in order of first appearance.
func (r *Run) Raced() []string {
	var ids []string
	for i := range r.Results {
		if id := r.Results[i].Strategy; !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids
}
