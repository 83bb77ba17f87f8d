package web

import (
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strings"

	"locklab/runner/spec"
	"locklab/runner/strategy"
)

// entry is the form as it was typed. Its sweep and tags stay text, so that they come back unchanged.
type entry struct {
	draft spec.Draft // without sweep and tags
	axes  [spec.MaxAxes]typedAxis
	tags  string

	catalog    strategy.Set
	unreadable spec.Problems
}

type typedAxis struct{ key, values string }

func readForm(values url.Values, catalog strategy.Set) entry {
	e := entry{catalog: catalog, tags: values.Get("tags"), draft: spec.Draft{
		Preset: values.Get("preset"), Title: values.Get("title"), Notes: values.Get("notes"), Strategies: values["strategies"], Values: map[string]string{},
		Kind: spec.ExperimentKind(values.Get("kind")), Story: spec.Story{Question: values.Get("question"), Text: values.Get("story"), Fix: values.Get("fix")},
	}}
	for _, f := range spec.Fields() {
		if values.Has(f.Key) {
			e.draft.Values[f.Key] = values.Get(f.Key)
		}
		// A cleared box is not sent, so a list comes with a hidden blank entry.
		if f.Kind == spec.KindList && values.Has(f.Key) {
			e.draft.Values[f.Key] = "[" + strings.Join(values[f.Key], ",") + "]"
		}
	}
	for i := range e.axes {
		key, list := axisFields(i)
		e.axes[i] = typedAxis{values.Get(key), values.Get(list)}
	}
	e.draft.Points = readKept[spec.Point](values, "points", &e.unreadable)
	if e.draft.Kind.AsksWhatBreaks() && len(e.draft.Points) == 0 { // with every point dropped, it is a plain race
		e.draft.Kind, e.draft.Story = "", spec.Story{}
	}
	e.draft.Published = readKept[spec.Published](values, "published", &e.unreadable)
	return e
}

// readKept decodes what the form carried along as JSON.
func readKept[T any](values url.Values, key string, problems *spec.Problems) []T {
	var items []T
	for _, text := range values[key] {
		var item T
		if err := json.Unmarshal([]byte(text), &item); err != nil {
			*problems = append(*problems, spec.Problem{Key: key, Reason: "one could not be read, and was dropped"})
			continue
		}
		items = append(items, item)
	}
	return items
}

func entryOf(draft spec.Draft, catalog strategy.Set) entry {
	e := entry{catalog: catalog, draft: draft, tags: strings.Join(draft.Tags, ", ")}
	for i, axis := range draft.Sweep[:min(len(draft.Sweep), len(e.axes))] {
		e.axes[i] = typedAxis{axis.Key, axis.List(" ")}
	}
	e.draft.Sweep, e.draft.Tags = nil, nil
	return e
}

// read gives the whole draft, and what keeps any of its parts from being read.
func (e entry) read() (spec.Draft, spec.Problems) {
	draft, problems := e.draft, slices.Clone(e.unreadable)
	draft.Tags = []string{e.tags}
	if len(draft.Strategies) == 0 && !draft.Overridden("strategies").Everywhere {
		problems = append(problems, spec.Problem{Key: "strategies", Reason: "pick at least one"})
	}
	for _, typed := range e.axes {
		if typed.key == "" {
			if strings.TrimSpace(typed.values) != "" {
				problems = append(problems, spec.Problem{Key: "sweep", Reason: "choose the setting that takes these values, or clear them"})
			}
			continue
		}
		axis, err := typed.parse()
		if problems = append(problems, problemsIn(err)...); err == nil {
			draft.Sweep = append(draft.Sweep, axis)
		}
	}
	// A form has to send some number of requests, so the default is not one that was typed.
	draft.Values = maps.Clone(draft.Values)
	if f, _ := spec.FindField("requests"); draft.Values[f.Key] == f.Default {
		delete(draft.Values, f.Key)
	}
	return draft, problems
}

func (a typedAxis) parse() (spec.Axis, error) { return spec.ParseSweep(a.key + "=" + a.values) }

// resolve checks everything that was typed.
func (e entry) resolve() (spec.Experiment, spec.Problems) {
	draft, problems := e.read()
	experiment, err := draft.Resolve(e.catalog)
	if problems = append(problems, problemsIn(err)...); len(problems) > 0 {
		return spec.Experiment{}, problems
	}
	return experiment, nil
}

// withoutUnused is what the form sends once the controls that are overridden have been disabled.
func (e entry) withoutUnused() entry {
	draft, _ := e.read()
	draft, _ = draft.WithoutUnused()
	if draft.Stages().Given() {
		maps.DeleteFunc(draft.Values, func(key, _ string) bool { f, _ := spec.FindField(key); return f.SetByStages() })
	}
	e.draft.Values, e.draft.Strategies = draft.Values, draft.Strategies
	return e
}

func problemsIn(err error) spec.Problems {
	if err == nil {
		return nil
	}
	return explain(err).asProblems()
}
