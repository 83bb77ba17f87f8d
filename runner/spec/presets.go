package spec

import (
	"cmp"
	"embed"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
)

//go:embed presets/*.toml
var presetFiles embed.FS

// Preset is an experiment that comes with locklab.
type Preset struct {
	ID    string
	Draft Draft
}

// Incident reports whether the preset belongs to the incident gallery.
func (p Preset) Incident() bool { return p.Draft.Kind == Incident }

// Base is the preset as something to adjust. It leaves its own words for Resolve to add, if they still apply.
func (p Preset) Base() Draft {
	d := p.Draft
	d.Preset, d.Title, d.Story, d.Published = p.ID, "", Story{}, nil
	return d
}

// startedFrom adds a preset's words, unless the experiment has been adjusted to measure something else.
func (e Experiment) startedFrom(id string, catalog Catalog) (Experiment, error) {
	preset, err := FindPreset(id)
	if err != nil {
		return Experiment{}, err
	}
	original, err := preset.Draft.Resolve(catalog)
	if err != nil {
		return Experiment{}, err
	}
	if !e.measuresTheSame(original) {
		if e.Kind == Incident && e.fingerprint(Settings.anySize) != original.fingerprint(Settings.anySize) {
			e.forgetSides()
			e.Tags = slices.DeleteFunc(slices.Clone(e.Tags), func(tag string) bool { return slices.Contains(original.Tags, tag) })
		}
		return e, nil
	}
	e.Title, e.Story = cmp.Or(e.Title, original.Title), cmp.Or(e.Story, original.Story)
	if e.Published == nil {
		e.Published = original.Published
	}
	return e, nil
}

func (e Experiment) measuresTheSame(other Experiment) bool {
	return e.fingerprint(Settings.Conditions) == other.fingerprint(Settings.Conditions)
}

// anySize is the conditions but for how large the sale is, on which no incident's name for a point rests.
func (s Settings) anySize() Settings {
	s.Stock, s.Requests, s.Seed = 0, 0, 0
	return s.Conditions()
}

// forgetSides makes a plain race of an incident, whose names for its points, such as "broken: a mutex
// on three instances", may no longer be true. Points that have the same settings become one, named by those.
func (e *Experiment) forgetSides() {
	var points []Point
	for _, p := range e.Points {
		overrides := maps.Clone(p.Overrides)
		maps.DeleteFunc(overrides, func(key, value string) bool { f, _ := FindField(key); return f.Get(e.Settings) == value })
		name := cmp.Or(clipTo(overrides.String(), MaxNameLength-1), "as set")
		i := slices.IndexFunc(points, func(earlier Point) bool { return earlier.Name == name })
		if i < 0 {
			i, points = len(points), append(points, Point{Name: name, Overrides: overrides})
		}
		points[i].Strategies = appendNew(points[i].Strategies, p.Strategies...)
	}
	if len(points) == 1 && len(points[0].Overrides) == 0 {
		e.Strategies, points = e.Raced(), nil
	}
	e.Points = points
	e.Kind = e.raceOrLimit()
}

// Adjustable is the draft of a run to be made again. If the run was of a preset, the preset's words are left to Resolve.
func (e Experiment) Adjustable(catalog Catalog) Draft {
	d := e.Draft()
	for _, p := range Presets() {
		// The first release kept a preset's story in the notes.
		storyInNotes := p.Draft.Story.includes(e.Notes)
		if e.Title != p.Draft.Title && e.Story != p.Draft.Story && !storyInNotes {
			continue
		}
		if original, err := p.Draft.Resolve(catalog); err != nil || !e.measuresTheSame(original) {
			continue
		}
		d.Preset = p.ID
		if d.Title == p.Draft.Title {
			d.Title = ""
		}
		if d.Story == p.Draft.Story {
			d.Story = Story{}
		}
		if storyInNotes {
			d.Notes = ""
		}
		if slices.Equal(d.Published, p.Draft.Published) {
			d.Published = nil
		}
	}
	return d
}

// includes reports whether a text is much of the story, and has no sentence of its own.
func (s Story) includes(text string) bool {
	all := strings.ToLower(s.Question + s.Text + s.Fix)
	return len(text) > len(s.Text)/2 && text != "" && !slices.ContainsFunc(strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return r == '.' || r == '?' }),
		func(sentence string) bool { return !strings.Contains(all, strings.TrimSpace(sentence)) })
}

// Presets lists them all: the experiments, then the incidents, each by id.
// Every call returns fresh drafts, which the caller may change.
func Presets() []Preset {
	var experiments, incidents []Preset
	for _, id := range presetIDs() {
		if p := loadPreset(id); p.Incident() {
			incidents = append(incidents, p)
		} else {
			experiments = append(experiments, p)
		}
	}
	return append(experiments, incidents...)
}

// FindPreset returns the preset of that id. The error is Problems.
func FindPreset(id string) (Preset, error) {
	id, err := choose(id, presetIDs(), "preset")
	if err != nil {
		return Preset{}, refusal("preset", "%v", err)
	}
	return loadPreset(id), nil
}

func presetIDs() []string {
	ids, _ := fs.Glob(presetFiles, "presets/*.toml") // the pattern is well formed
	for i, path := range ids {
		ids[i] = strings.TrimSuffix(strings.TrimPrefix(path, "presets/"), ".toml")
	}
	return ids
}

// loadPreset panics on a bad file, which is part of the program.
func loadPreset(id string) Preset {
	data, err := presetFiles.ReadFile("presets/" + id + ".toml")
	var draft Draft
	if err == nil {
		draft, err = ParseTOML(data)
	}
	if err != nil {
		panic(fmt.Sprintf("spec: preset %s: %v", id, err))
	}
	return Preset{ID: id, Draft: draft}
}
