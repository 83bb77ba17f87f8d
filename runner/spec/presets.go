package spec

import (
	"embed"
	"fmt"
	"io/fs"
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
