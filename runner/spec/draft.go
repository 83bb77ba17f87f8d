package spec

import (
	"cmp"
	"slices"
	"strconv"

	"locklab/runner/words"
)

// Draft is an experiment as it was typed, not yet checked.
type Draft struct {
	// Preset is the id of the one that it started from. That gives it a title, story and
	// published figures where it has none, for as long as it measures what the preset does.
	Preset string

	Kind       ExperimentKind // empty for a race or a limit search
	Story      Story
	Title      string
	Notes      string
	Tags       []string
	Strategies []string // nil for the default ones
	Values     map[string]string
	Sweep      Sweep
	Points     []Point
	Published  []Published
}

// Resolve checks the draft and fills in the defaults. The error is Problems,
// with everything that is wrong.
func (d Draft) Resolve(catalog Catalog) (Experiment, error) {
	labels, problems := Labels{Title: d.Title, Notes: d.Notes, Tags: d.Tags}.clean()
	values, bad := Overrides(d.Values).check()
	r := resolver{catalog: catalog, problems: append(problems, bad...), refused: map[string]bool{}}
	r.distrust(bad)
	d, unused := d.WithoutUnused()
	for _, p := range unused {
		r.problems.add(p.Key, "%s; keep one or the other", p.Reason)
	}

	e := Experiment{
		Title: labels.Title, Notes: labels.Notes, Tags: labels.Tags,
		Settings:   defaults.apply(values),
		Strategies: r.strategies(d.Strategies, keyStrategies, ""),
		Sweep:      r.sweep(d.Sweep),
		Points:     r.points(d.Points),
	}
	if len(d.Sweep) > 0 && len(d.Points) > 0 {
		r.problems.add(keySweep, "cannot be combined with points; keep one of the two")
	}
	if d.Strategies == nil {
		e.Strategies = r.impliedStrategies(e)
	}
	e.Story = r.story(d.Story)
	e.Kind = r.kind(d.Kind, e)
	if r.fits(e) {
		r.heedStages(e, values)
		if e.Kind == Explore && len(r.problems) == 0 { // so that nothing is refused for a setting that it would not heed
			e = e.Exploration()
		}
		r.crossCheck(e)
		e.Published = r.published(d.Published, e.Raced())
	}
	if len(r.problems) > 0 {
		return Experiment{}, r.problems
	}
	if d.Preset == "" {
		return e, nil
	}
	return e.startedFrom(d.Preset, catalog)
}

// resolver gathers the problems of one draft.
type resolver struct {
	catalog  Catalog
	problems Problems
	// refused holds the settings whose value could not be read. A default
	// stands in for each, which must not be blamed for a conflict.
	refused map[string]bool
}

func (r *resolver) distrust(problems Problems) {
	for _, p := range problems {
		r.refused[p.Key] = true
	}
}

func (r *resolver) strategies(typed []string, key, where string) []string {
	if typed == nil {
		return nil
	}
	var names, ids []string
	for _, item := range typed {
		names = append(names, SplitList(item)...)
	}
	if len(names) == 0 || len(names) > MaxCases {
		r.problems.add(key, "%sname at least one strategy, each of them once", where)
		return nil
	}
	for _, name := range names {
		if fold(name) == "all" {
			ids = appendNew(ids, r.catalog.Serious()...)
		} else if id := r.catalog.KnownAs(fold(name)); id != "" {
			r.problems.add(key, "%s%s is not a strategy; did you mean %s?", where, quote(name), id)
		} else if id, err := choose(name, r.catalog.IDs(), "strategy"); err != nil {
			r.problems.add(key, "%s%v", where, err)
		} else {
			ids = appendNew(ids, id)
		}
	}
	return ids
}

// impliedStrategies are those of an experiment that names none at its top.
func (r *resolver) impliedStrategies(e Experiment) []string {
	if (Draft{Points: e.Points}).Overridden(keyStrategies).Everywhere {
		return e.Raced()
	}
	ids := slices.Clone(r.catalog.Defaults())
	if e.Strategies = ids; e.caseCount() > MaxCases {
		return ids
	}
	// Few strategies take holds, and nobody asked for the others.
	for _, p := range e.allPoints() {
		if s := e.Settings.apply(p.Overrides); s.Hold > 0 && len(p.Strategies) == 0 {
			ids = slices.DeleteFunc(ids, func(id string) bool { return Problems(r.catalog.Objections(id, s)).has("hold") })
		}
	}
	return ids
}

func (r *resolver) points(typed []Point) []Point {
	if len(typed) > MaxCases {
		r.problems.add(keyPoints, "there are %s; a run holds at most %s results", words.Count(len(typed)), words.Count(MaxCases))
		return nil
	}
	var points []Point
	for i, p := range typed {
		name, err := cleanLine(p.Name, MaxNameLength)
		if err != nil {
			r.problems.add(keyPoints, "the name of point %d %v", i+1, err)
		}
		name = cmp.Or(name, tidy(string(p.Role)), "point "+strconv.Itoa(i+1))
		if slices.ContainsFunc(points, func(earlier Point) bool { return earlier.Name == name }) {
			r.problems.add(keyPoints, "two are named %s; rename one", quote(name))
		}
		where := "in " + quote(name) + ", "
		overrides, bad := p.Overrides.check()
		r.distrust(bad)
		for _, problem := range bad {
			r.problems.add(keyPoints, "%s%s: %s", where, problem.Key, problem.Reason)
		}
		point := Point{Name: name, Role: p.Role, Overrides: overrides}
		if len(p.Strategies) > 0 {
			point.Strategies = r.strategies(p.Strategies, keyPoints, where)
		}
		points = append(points, point)
	}
	return points
}

// published keeps the figures that have a measured one to stand beside.
func (r *resolver) published(typed []Published, raced []string) []Published {
	if len(typed) > MaxPublished {
		r.problems.add(keyPublished, "there are %s figures; the limit is %d", words.Count(len(typed)), MaxPublished)
		return nil
	}
	var kept []Published
	for i, p := range typed {
		var err error
		for _, text := range []*string{&p.Point, &p.Figure, &p.Source} {
			if *text, err = cleanLine(*text, MaxQuoteLength); err != nil {
				r.problems.add(keyPublished, "figure %d %v", i+1, err)
			}
		}
		if p.Figure == "" || p.Source == "" {
			r.problems.add(keyPublished, "entry %d needs a figure and a source", i+1)
		}
		if p.Strategy, err = choose(p.Strategy, r.catalog.IDs(), "strategy"); err != nil {
			r.problems.add(keyPublished, "%v", err)
		} else if slices.Contains(raced, p.Strategy) {
			kept = append(kept, p)
		}
	}
	return kept
}

func appendNew(list []string, items ...string) []string {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
