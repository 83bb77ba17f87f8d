package web

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"locklab/runner/report"
	"locklab/runner/spec"
	"locklab/runner/strategy"
	"locklab/runner/words"
	"locklab/templates"
	"locklab/web/service"
)

// filledForm shows a draft that was not typed into the form: in its canonical
// spelling if it is sound, else as it is, with what is wrong.
func filledForm(draft spec.Draft, origin templates.NewRunOrigin, catalog strategy.Set) templates.NewRunForm {
	draft, unused := service.Adjustable(catalog.ByID(draft), catalog)
	origin.Unused = listProblems(unused)
	own := draft
	own.Preset = "" // or its words would pass for typed ones
	experiment, err := own.Resolve(catalog)
	if err == nil {
		own = experiment.Draft()
	} else {
		own = respelt(own, catalog)
	}
	own.Preset = draft.Preset
	form := entryOf(own, catalog).form(problemsIn(err))
	form.Origin = origin
	return form
}

// respelt lets the form show the sound parts of an unsound draft.
func respelt(draft spec.Draft, catalog strategy.Set) spec.Draft {
	values := map[string]string{}
	for key, text := range draft.Values {
		if f, known := spec.FindField(key); known {
			values[f.Key] = text
		}
	}
	draft.Values = values
	var ids []string
	for _, name := range spec.SplitList(strings.Join(draft.Strategies, ",")) {
		alone, _ := spec.Draft{Strategies: []string{name}}.Resolve(catalog) // a bad name is among the problems
		ids = append(ids, alone.Strategies...)
	}
	if draft.Strategies == nil && !draft.Overridden("strategies").Everywhere {
		ids = catalog.Defaults()
	}
	draft.Strategies = ids
	return draft
}

func (e entry) form(problems spec.Problems) templates.NewRunForm {
	draft, _ := e.read()
	problems = placed(problems, draft)
	experiment, unsound := e.resolve()
	groups := spec.Groups()
	form := templates.NewRunForm{
		Problems: listProblems(problems),
		Preset:   presetNote(draft.Preset, experiment, unsound),
		Basics:   fold(draft, groups[0], problems).Controls,
		Picker:   picker(draft, e.catalog, problems.For("strategies")),
		Sweep:    e.sweep(problems),
		About:    aboutForm(e.draft.Title, e.draft.Notes, e.tags, problems),
		Plan:     planOf(experiment, unsound),
		Presets:  presetLinks(),
		Kind:     e.draft.Kind, Story: e.draft.Story,
	}
	form.AboutOpen = e.draft.Title+e.draft.Notes+e.tags+draft.Preset != ""
	if form.Preset.ID != "" {
		form.About.Title.Placeholder = "The preset's, unless you adjust it"
	}
	for _, group := range groups[1:] {
		form.Folds = append(form.Folds, fold(draft, group, problems))
	}
	for _, p := range e.draft.Points {
		form.Points = append(form.Points, keep("points", p, p.Name, strings.Join(p.Strategies, ", "), p.Overrides.String()))
	}
	for _, p := range e.draft.Published {
		form.Published = append(form.Published, keep("published", p, p.Strategy, p.Point, p.Figure, p.Source))
	}
	return form
}

// placed moves a problem with a setting to the sweep or the points, if all its values come from there.
func placed(problems spec.Problems, draft spec.Draft) spec.Problems {
	_, unused := draft.WithoutUnused()
	problems = slices.Clone(problems)
	for i, p := range problems {
		if o := draft.Overridden(p.Key); o.Everywhere && unused.For(p.Key) == "" {
			problems[i] = spec.Problem{Key: overrideField(o), Reason: p.Key + ": " + p.Reason}
		}
	}
	return problems
}

func overrideField(o spec.Override) string {
	if o.Points == nil {
		return "sweep"
	}
	return "points"
}

// setBy tells beside a control what overrides it. One with a problem stays in use, so that it can be corrected.
func setBy(o spec.Override, problem string) templates.SetBy {
	switch {
	case o.Everywhere && problem == "":
		return templates.SetBy{Field: overrideField(o), Name: o.By(), Values: strings.Join(o.Values, ", ")}
	case !o.Everywhere && o.Points != nil:
		return templates.SetBy{Except: "Not at “" + strings.Join(o.Points, "”, “") + "”, which " + words.Agree(len(o.Points), "has its", "have their") + " own."}
	default:
		return templates.SetBy{}
	}
}

// presetNote has a preset's story for as long as a run would have it.
func presetNote(id string, e spec.Experiment, unsound spec.Problems) templates.PresetNote {
	preset, err := spec.FindPreset(id)
	if err != nil {
		return templates.PresetNote{}
	}
	story := words.Sentences(e.Text, e.Question)
	return templates.PresetNote{ID: preset.ID, Title: preset.Draft.Title, Story: story, Adjusted: unsound == nil && story == ""}
}

func keep[T spec.Point | spec.Published](field string, item T, name string, details ...string) templates.Kept {
	value, _ := json.Marshal(item) // both hold only text
	details = slices.DeleteFunc(details, func(d string) bool { return d == "" })
	return templates.Kept{Field: field, Value: string(value), Name: name, Detail: strings.Join(details, " · ")}
}

func listProblems(problems spec.Problems) []templates.FormProblem {
	var listed []templates.FormProblem
	for _, p := range problems {
		item := templates.FormProblem{Label: p.Key, Reason: p.Reason}
		if f, known := spec.FindField(p.Key); known {
			item.Field, item.Label = f.Key, f.Label
		} else if slices.Contains([]string{"title", "notes", "tags", "strategies", "sweep", "points", "file"}, p.Key) {
			item.Field, item.Label = p.Key, words.Capital(p.Key)
		}
		listed = append(listed, item)
	}
	return listed
}

func fold(draft spec.Draft, group spec.Group, problems spec.Problems) templates.Fold {
	fold := templates.Fold{Title: group.Title}
	search, _ := spec.FindField("find_limit")
	searching, _ := search.Parse(draft.Values[search.Key]) // a bad value has its own problem
	var labels []string
	for _, f := range group.Fields {
		control := settingControl(f, draft.Values[f.Key], problems.For(f.Key))
		control.SetBy = setBy(draft.Overridden(f.Key), control.Problem)
		if searching == "true" && f.SetBySearch() && control.SetBy.Field == "" && control.Problem == "" {
			control.SetBy = templates.SetBy{Field: search.Key, Name: "the search", Values: "for each probe"}
		}
		if stages := draft.Stages(); stages.Given() && f.SetByStages() && control.SetBy.Field == "" && control.Problem == "" {
			control.SetBy = templates.SetBy{Field: "stages", Name: "the stages", Values: string(stages)}
			if f.Key == "requests" {
				control.SetBy.Values = words.Count(stages.Requests())
			}
		}
		labels = append(labels, f.Label)
		fold.Open = fold.Open || control.Changed || control.Problem != ""
		fold.Controls = append(fold.Controls, control)
	}
	fold.Gist = strings.Join(labels, " · ")
	return fold
}

// settingControl makes a menu of a boolean: a cleared checkbox is not sent, and could not be told from a default.
func settingControl(f spec.Field, typed, problem string) templates.Control {
	control := templates.Control{
		Name: f.Key, Label: f.Label, Help: f.Help, Problem: problem,
		Value: cmp.Or(typed, f.Default), Default: f.Default, Placeholder: f.Default,
	}
	choices := f.Choices
	if f.Kind == spec.KindBool {
		choices = []string{"false", "true"}
	}
	for _, choice := range choices {
		control.Options = append(control.Options, templates.Option{Value: choice, Label: words.Capital(report.ChoiceWords(choice))})
	}
	value, err := f.Parse(control.Value)
	if err == nil && control.Options != nil {
		control.Value = value
	}
	if f.Kind == spec.KindList && err == nil {
		control.Options = nil
		for _, h := range spec.Hazards {
			control.Boxes = append(control.Boxes, templates.Box{Value: string(h), Label: words.Capital(h.Words()), Ticked: spec.HazardSet(value).Has(h)})
		}
	}
	if f.Kind == spec.KindStages {
		control.Wide, control.Stages, control.Placeholder = true, spec.Stages(value), "none, or such as 1s@2500, 9s@280"
		if control.Value == f.Default {
			control.Value = ""
		}
	}
	control.Changed = value != f.Default
	return control
}

func picker(draft spec.Draft, catalog strategy.Set, problem string) templates.Picker {
	o := draft.Overridden("strategies")
	picker := templates.Picker{Chosen: map[string]bool{}, Problem: problem, SetBy: setBy(o, problem)}
	if o.Everywhere && draft.Strategies == nil {
		draft.Strategies = o.Values // for when the points are dropped
	}
	for _, id := range draft.Strategies {
		picker.Chosen[id] = true
	}
	picker.Families, picker.Pitfalls = families(catalog)
	for _, l := range picker.Pitfalls {
		picker.Unfolded = picker.Unfolded || picker.Chosen[l.ID]
	}
	return picker
}

func axisFields(i int) (key, values string) {
	return fmt.Sprintf("sweep_key_%d", i+1), fmt.Sprintf("sweep_values_%d", i+1)
}

func (e entry) sweep(problems spec.Problems) templates.Fold {
	options := []templates.Option{{Label: "None"}}
	for _, f := range spec.Fields() {
		options = append(options, templates.Option{Value: f.Key, Label: f.Label})
	}
	fold := templates.Fold{Title: "Sweep", Gist: "See where the winner changes"}
	for i, axis := range e.axes {
		key, values := axisFields(i)
		list := templates.Control{Name: values, Label: "Its values", Value: axis.values, Placeholder: [...]string{"such as 5, 50, 200", "such as 0, 1ms, 5ms"}[i]}
		if axis != (typedAxis{}) {
			fold.Open, list.Problem = true, reasonsFor(axis, e.axes[len(e.axes)-1-i], problems)
		}
		if read, err := axis.parse(); err == nil && read.Reading() != "" {
			list.Help = "Read as " + read.Reading()
		}
		fold.Controls = append(fold.Controls,
			templates.Control{Name: key, Label: [...]string{"Setting", "Second setting"}[i], Value: axis.key, Options: options}, list)
	}
	return fold
}

// reasonsFor leaves out of a sweep's problems those that start with the other axis's setting.
func reasonsFor(axis, other typedAxis, problems spec.Problems) string {
	return slices.DeleteFunc(slices.Clone(problems), func(p spec.Problem) bool {
		subject, _, _ := strings.Cut(p.Reason, " ")
		return other.key != axis.key && other.key == strings.TrimSuffix(subject, ":")
	}).For("sweep")
}

func aboutForm(title, notes, tags string, problems spec.Problems) templates.AboutForm {
	return templates.AboutForm{
		Title: templates.Control{Name: "title", Label: "Title", Value: title, Problem: problems.For("title"), Placeholder: "Made from the settings if left empty"},
		Tags:  templates.Control{Name: "tags", Label: "Tags", Value: tags, Problem: problems.For("tags"), Placeholder: "black-friday, staging", Help: "Separated by commas."},
		Notes: templates.Control{Name: "notes", Label: "Notes", Value: notes, Problem: problems.For("notes")},
	}
}

func planOf(e spec.Experiment, problems spec.Problems) templates.Plan {
	if problems != nil {
		first := listProblems(problems)[0]
		return templates.Plan{Refused: true, Total: words.Plural(len(problems), "thing") + " to fix", Detail: first.Label + ": " + first.Reason}
	}
	cases, strategies := e.Cases(), len(e.Raced())
	detail := words.Count(strategies) + words.Agree(strategies, " strategy", " strategies")
	if len(e.Points) > 0 {
		detail = words.Plural(len(e.Points), "point") + ", " + words.Plural(len(cases), "result")
	} else if len(e.Sweep) > 0 {
		detail += " × " + words.Plural(len(cases)/strategies, "point")
	}
	if e.Kind == spec.Explore {
		return templates.Plan{Total: report.TrialCount(e.Trials(), true), Detail: detail + ", explored under each hazard"}
	}
	if e.Trials() == len(cases)*e.Settings.Repeats {
		detail += " × " + words.Plural(e.Settings.Repeats, "repeat")
	}
	if e.Settings.FindLimit {
		detail += ", after the search for each limit"
	}
	var least time.Duration
	for _, c := range cases {
		least += time.Duration(int64(c.Settings.Repeats) * int64(c.Settings.LeastLength()))
	}
	if least >= time.Second {
		detail += "; at least " + words.Duration(least)
	}
	return templates.Plan{Total: words.Plural(e.Trials(), "trial"), Detail: detail}
}

// presetLinks lists the presets that ask a question. The other incidents are in their gallery.
func presetLinks() []templates.PresetLink {
	var links []templates.PresetLink
	for _, p := range presets() {
		if p.Draft.Story.Question != "" {
			links = append(links, templates.PresetLink{ID: p.ID, Title: p.Draft.Title, Question: p.Draft.Story.Question})
		}
	}
	return links
}
