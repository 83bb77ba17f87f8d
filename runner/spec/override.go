package spec

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// Over lays d over a file or preset. Whatever d gives wins everywhere: a
// setting that it fixes is no longer swept or overridden by the base's points,
// its strategies replace those of the base's points, and its stages the base's requests and rate.
func (d Draft) Over(base Draft) Draft {
	given := map[string]bool{}
	values := map[string]string{}
	for key, text := range d.Values {
		if _, known := FindField(key); !known || tidy(text) != "" {
			given[fold(key)], values[key] = true, text
		}
	}
	if d.Stages().Given() {
		for _, key := range stagedKeys {
			given[key] = true
		}
	}
	sweepsStages := d.Overridden("stages")
	onlyStages := sweepsStages.Everywhere && !slices.ContainsFunc(sweepsStages.Values, func(text string) bool {
		return !(Draft{Values: map[string]string{"stages": text}}).Stages().Given()
	})
	for key, text := range Overrides(base.Values).without(given) {
		if f, _ := FindField(key); !d.Overridden(key).Everywhere && (!onlyStages || !f.SetByStages()) {
			values[key] = text
		}
	}

	merged := d
	merged.Preset, merged.Title, merged.Notes = cmp.Or(d.Preset, base.Preset), cmp.Or(d.Title, base.Title), cmp.Or(d.Notes, base.Notes)
	merged.Kind, merged.Story, merged.Values = cmp.Or(d.Kind, base.Kind), cmp.Or(d.Story, base.Story), values
	if d.Tags == nil {
		merged.Tags = base.Tags
	}
	if d.Strategies == nil && !d.Overridden(keyStrategies).Everywhere {
		merged.Strategies = base.Strategies
	}
	if d.Published == nil {
		merged.Published = base.Published
	}
	if len(d.Sweep) == 0 {
		merged.Sweep = slices.DeleteFunc(slices.Clone(base.Sweep), func(a Axis) bool { return given[fold(a.Key)] })
	}
	if len(d.Points) > 0 { // the base's kind and story were about its own points
		merged.Kind, merged.Story = d.Kind, d.Story
	} else {
		merged.Points = slices.Clone(base.Points)
		for i, p := range merged.Points {
			merged.Points[i].Overrides = p.Overrides.without(given)
			if d.Strategies != nil {
				merged.Points[i].Strategies = nil
			}
		}
	}
	return merged
}

func (o Overrides) without(foldedKeys map[string]bool) Overrides {
	rest := maps.Clone(o)
	maps.DeleteFunc(rest, func(key, _ string) bool { return foldedKeys[fold(key)] })
	return rest
}

// Override is how a sweep or named points take the place of a setting, or of the strategies.
type Override struct {
	Values     []string // each once; none if nothing overrides it
	Points     []string // the names of those that do; none for a sweep
	Everywhere bool     // so no point runs with the experiment's own value
}

// By is "the sweep" or "the named points".
func (o Override) By() string {
	if o.Points == nil {
		return "the sweep"
	}
	return "the named points"
}

// Overridden says what overrides a setting, or the key "strategies".
func (d Draft) Overridden(key string) Override {
	key = canonicalKey(key)
	for _, axis := range d.Sweep {
		if canonicalKey(axis.Key) == key {
			return Override{Values: axis.Values, Everywhere: true}
		}
	}
	var o Override
	for _, p := range d.Points[:min(len(d.Points), MaxCases)] { // Resolve refuses more
		own := p.Strategies
		if key != keyStrategies {
			own = slices.DeleteFunc([]string{tidy(p.Overrides[key])}, func(value string) bool { return value == "" })
		}
		if len(own) > 0 {
			o.Values, o.Points = appendNew(o.Values, own[:min(len(own), MaxCases-len(o.Values))]...), append(o.Points, p.Name)
		}
	}
	o.Everywhere = len(d.Points) > 0 && len(o.Points) == len(d.Points)
	return o
}

// WithoutUnused removes what the sweep or the named points override at every point, and lists
// what is lost by that. A default is no loss, as a form or a list of all settings has to give one.
func (d Draft) WithoutUnused() (Draft, Problems) {
	var lost Problems
	unused := func(key, typed string, o Override) {
		lost.add(key, "%s is not used, as it is set by %s (%s)", quote(typed), o.By(), clipTo(strings.Join(o.Values, ", "), 100))
	}
	d.Values = maps.Clone(d.Values)
	for _, key := range slices.Sorted(maps.Keys(d.Values)) {
		f, known := FindField(key)
		if !known {
			continue
		}
		if o, typed := d.Overridden(key), d.Values[key]; o.Everywhere {
			if value, _ := f.Parse(typed); tidy(typed) != "" && value != f.Default {
				unused(f.Key, typed, o)
			}
			delete(d.Values, key)
		}
	}
	if o := d.Overridden(keyStrategies); o.Everywhere {
		if d.Strategies != nil && !slices.Equal(nameSet(d.Strategies), nameSet(o.Values)) {
			unused(keyStrategies, strings.Join(d.Strategies, ", "), o)
		}
		d.Strategies = nil
	}
	return d, lost
}

func nameSet(typed []string) []string {
	names := SplitList(strings.Join(typed, ","))
	for i, name := range names {
		names[i] = fold(name)
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// SetBySearch reports whether find_limit sets the field anew for each probe.
func (f Field) SetBySearch() bool { return f.Key == "stock" || f.Key == "requests" || f.Key == "rate" }
