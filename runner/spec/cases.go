package spec

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Cases lists what the experiment measures: point by point, and the strategies
// within each. A sweep's last axis varies fastest.
func (e Experiment) Cases() []Case {
	var cases []Case
	for _, p := range e.allPoints() {
		settings := e.Settings.apply(p.Overrides)
		for _, id := range e.strategiesAt(p) {
			cases = append(cases, Case{Strategy: id, PointName: p.Name, Point: p.Overrides, Settings: settings})
		}
	}
	return cases
}

// PointSettings lists the settings at each point.
func (e Experiment) PointSettings() []Settings {
	var all []Settings
	for _, p := range e.allPoints() {
		all = append(all, e.Settings.apply(p.Overrides))
	}
	return all
}

// Trials is the number of trials that count: warm-ups and the search for a limit come on top.
// An exploration has a search for each hazard in their place.
func (e Experiment) Trials() int {
	trials := 0
	for _, c := range e.Cases() {
		if e.Kind == Explore {
			trials += len(c.Settings.Explored())
		} else {
			trials += c.Settings.Repeats
		}
	}
	return trials
}

// Raced lists every strategy that runs at some point, in order of appearance.
func (e Experiment) Raced() []string {
	if len(e.Points) == 0 {
		return slices.Clone(e.Strategies)
	}
	var ids []string
	for _, p := range e.Points {
		ids = appendNew(ids, e.strategiesAt(p)...)
	}
	return ids
}

// Fingerprint is the same for experiments that measure the same cases,
// whatever their order, title, notes and tags. Settings at their default stay
// out of it, so that a new setting does not end the trend of an old experiment.
func (e Experiment) Fingerprint() string {
	return e.fingerprint(func(s Settings) Settings { return s })
}

func (e Experiment) fingerprint(relevant func(Settings) Settings) string {
	var lines []string
	var changed string
	cases := e.Cases()
	for i, c := range cases {
		if i == 0 || c.Settings != cases[i-1].Settings {
			changed = relevant(c.Settings).Changed().String()
		}
		lines = append(lines, c.Strategy+" "+changed)
	}
	if slices.Sort(lines); e.Kind == Explore {
		lines = append(lines, string(Explore))
	}
	sum := sha256.Sum256([]byte(strings.Join(lines, "\n")))
	return hex.EncodeToString(sum[:12])
}

// Changed returns the settings that are not at their default.
func (s Settings) Changed() Overrides {
	changed := Overrides{}
	for _, f := range fields {
		if value := f.Get(s); value != f.Default {
			changed[f.Key] = value
		}
	}
	return changed
}

// String gives the overrides as "workers = 5, work = 2ms".
func (o Overrides) String() string {
	var parts []string
	for _, key := range o.Keys() {
		parts = append(parts, fmt.Sprintf("%s = %s", key, o[key]))
	}
	return strings.Join(parts, ", ")
}

// allPoints returns the named points, or those of the sweep, or else one that overrides nothing.
func (e Experiment) allPoints() []Point {
	if len(e.Points) > 0 {
		return e.Points
	}
	points := []Point{{Overrides: Overrides{}}}
	for _, axis := range e.Sweep {
		var crossed []Point
		for _, p := range points {
			for _, value := range axis.Values {
				overrides := maps.Clone(p.Overrides)
				overrides[axis.Key] = value
				crossed = append(crossed, Point{Overrides: overrides})
			}
		}
		points = crossed
	}
	return points
}

func (e Experiment) strategiesAt(p Point) []string {
	if len(p.Strategies) > 0 {
		return p.Strategies
	}
	return e.Strategies
}

// caseCount is len(e.Cases()), without making them.
func (e Experiment) caseCount() int {
	n := 0
	for _, p := range e.Points {
		n += len(e.strategiesAt(p))
	}
	if len(e.Points) > 0 {
		return n
	}
	n = max(1, len(e.Strategies))
	for _, axis := range e.Sweep {
		n *= len(axis.Values)
	}
	return n
}

// Renamed gives each strategy that the draft names another name.
func (d Draft) Renamed(rename func(name string) string) Draft {
	each := func(typed []string) []string {
		if len(typed) == 0 {
			return typed
		}
		names := []string{}
		for _, name := range SplitList(strings.Join(typed, ",")) {
			names = append(names, rename(name))
		}
		return names
	}
	d.Strategies, d.Points, d.Published = each(d.Strategies), slices.Clone(d.Points), slices.Clone(d.Published)
	for i := range d.Points {
		d.Points[i].Strategies = each(d.Points[i].Strategies)
	}
	for i := range d.Published {
		d.Published[i].Strategy = rename(d.Published[i].Strategy)
	}
	return d
}
