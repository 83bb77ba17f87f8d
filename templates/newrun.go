package templates

import (
	"locklab/runner/record"
	"locklab/runner/spec"
)

// NewRunForm is the form for a new run, as it was typed.
type NewRunForm struct {
	Origin    NewRunOrigin // what filled it in, if anything did
	Preset    PresetNote
	Kind      spec.ExperimentKind // carried along unseen, as is the story
	Story     spec.Story
	Problems  []FormProblem
	Basics    []Control
	Picker    Picker
	Folds     []Fold
	Sweep     Fold
	Points    []Kept
	Published []Kept
	About     AboutForm
	AboutOpen bool
	Plan      Plan
	Presets   []PresetLink
}

// NewRunOrigin is the run or file that a form started from.
type NewRunOrigin struct {
	Lead, Name string
	Unused     []FormProblem // its values that no point runs with
}

// PresetNote is the preset that a form started from.
type PresetNote struct {
	ID, Title, Story string
	Adjusted         bool // so its words no longer apply
}

// FormProblem is one entry of the list above a refused form.
type FormProblem struct {
	Field         string // the name of the control at fault; empty if the form has none for it
	Label, Reason string
}

// Picker is the choice of strategies.
type Picker struct {
	Families []Family
	Pitfalls []record.Listing
	Chosen   map[string]bool
	Unfolded bool // a pitfall is chosen
	Problem  string
	SetBy    SetBy
}

// Family is the strategies that stand under one heading.
type Family struct {
	Name     string
	Listings []record.Listing
}

// Fold is a group of settings that is shut until it matters.
type Fold struct {
	Title    string
	Gist     string // what it holds
	Open     bool
	Controls []Control
}

// Kept is a named point or a published figure. The form carries it along in a
// checkbox, and clearing the box drops it.
type Kept struct{ Field, Value, Name, Detail string }

// AboutForm is a run's title, notes and tags.
type AboutForm struct{ Title, Notes, Tags Control }

// Plan says how much work a form asks for.
type Plan struct {
	Total, Detail string
	Refused       bool
}

// PresetLink leads to the form as a preset fills it.
type PresetLink struct{ ID, Title, Question string }
