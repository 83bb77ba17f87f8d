package spec

import (
	"slices"
	"strings"
)

// ExperimentKind is the question that an experiment asks.
type ExperimentKind string

// The kinds of experiment.
const (
	Race     ExperimentKind = "race"     // which strategy to take
	Limit    ExperimentKind = "limit"    // the same, by the highest rate: find_limit is on
	Incident ExperimentKind = "incident" // what goes wrong, beside what fixes it
	Gauntlet ExperimentKind = "gauntlet" // what breaks under each hazard
	Explore  ExperimentKind = "explore"  // whether any order of events breaks it
)

// Role is the part that a point plays: a side of an incident, or a hazard of the gauntlet.
type Role string

// The sides of an incident.
const (
	Broken Role = "broken"
	Fixed  Role = "fixed"
)

// roles lists those that the kind's points may have.
func (k ExperimentKind) roles() []string {
	return map[ExperimentKind][]string{Incident: {string(Broken), string(Fixed)}, Gauntlet: hazardNames()}[k]
}

// AsksWhatBreaks reports whether the experiment is about correctness alone, so that nobody misses a ranking.
func (k ExperimentKind) AsksWhatBreaks() bool { return k.roles() != nil }

// Story is what a preset says of itself. It is kept apart from the notes, which are the user's.
type Story struct {
	Question string `json:"question,omitempty"` // in one line
	Text     string `json:"story,omitempty"`    // in an incident, what goes wrong
	Fix      string `json:"fix,omitempty"`      // in an incident, what fixes it
}

// RoleOf gives the role of the point with that name.
func (e Experiment) RoleOf(point string) Role {
	if i := slices.IndexFunc(e.Points, func(p Point) bool { return p.Name == point }); i >= 0 {
		return e.Points[i].Role
	}
	return ""
}

// kind checks the declared kind against the points, and respells their roles.
func (r *resolver) kind(typed ExperimentKind, e Experiment) ExperimentKind {
	kind := e.raceOrLimit()
	if typed != "" {
		name, err := choose(string(typed), []string{string(Race), string(Limit), string(Incident), string(Gauntlet), string(Explore)}, "kind")
		switch declared := ExperimentKind(name); {
		case err != nil:
			r.problems.add(keyKind, "%v", err)
			return kind
		case declared.AsksWhatBreaks(), declared == Explore:
			kind = declared
		case declared == Limit && kind != Limit:
			r.problems.add(keyKind, "limit needs find_limit = true")
		}
	}
	if e.Fix != "" && kind != Incident {
		r.problems.add(keyFix, `says what fixes an incident, and needs kind = "incident"`)
	}
	roles := strings.Join(kind.roles(), ", ")
	if kind.AsksWhatBreaks() && len(e.Points) == 0 {
		r.problems.add(keyKind, "%s needs [[points]], each with a role: %s", kind, roles)
	}
	for i, p := range e.Points {
		role, err := choose(string(p.Role), kind.roles(), "role")
		switch e.Points[i].Role = Role(role); {
		case kind.AsksWhatBreaks() && err != nil:
			r.problems.add(keyPoints, "%s needs one of these as its role: %s", quote(p.Name), roles)
		case !kind.AsksWhatBreaks() && p.Role != "":
			r.problems.add(keyPoints, `%s has a role, which needs kind = "incident" or "gauntlet"`, quote(p.Name))
		}
	}
	return kind
}

func (e Experiment) raceOrLimit() ExperimentKind {
	if e.caseCount() <= MaxCases && slices.ContainsFunc(e.PointSettings(), func(s Settings) bool { return s.FindLimit }) {
		return Limit
	}
	return Race
}

func (r *resolver) story(typed Story) Story {
	for key, text := range map[string]*string{keyQuestion: &typed.Question, keyStory: &typed.Text, keyFix: &typed.Fix} {
		var err error
		if *text, err = cleanText(*text, MaxNotesLength); err != nil {
			r.problems.add(key, "%v", err)
		}
	}
	return typed
}

// DeclareKind gives a kind to an experiment of the first release, which stored none and went by the names of the points.
func (e *Experiment) DeclareKind() {
	if e.Kind != "" {
		return
	}
	e.Kind = e.raceOrLimit()
	for _, kind := range []ExperimentKind{Incident, Gauntlet} {
		points, seen := slices.Clone(e.Points), map[Role]bool{}
		for i, p := range points {
			for _, role := range kind.roles() {
				if p.Name == role || kind == Incident && strings.HasPrefix(strings.ToLower(p.Name), role) {
					points[i].Role = Role(role)
				}
			}
			seen[points[i].Role] = true
		}
		if len(seen) > 1 && !seen[""] {
			e.Kind, e.Points = kind, points
			return
		}
	}
}
