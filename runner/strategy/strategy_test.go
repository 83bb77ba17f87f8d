package strategy

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"locklab/runner/judge"
	"locklab/runner/spec"
)

func TestEveryDeclarationIsWhole(t *testing.T) {
	colours := map[string]string{}
	for _, s := range All() {
		if slices.Contains([]string{s.Name, s.Summary, s.How, s.Promise, s.When, s.Breaks}, "") || s.Open == nil {
			t.Errorf("%s leaves something unsaid", s.ID)
		}
		if want := strings.ReplaceAll(s.ID, "-", "_") + ".go"; s.file != want {
			t.Errorf("%s is declared in %s, not %s", s.ID, s.file, want)
		}
		for _, file := range s.BuildsOn {
			if _, err := sources.ReadFile(file); err != nil {
				t.Errorf("%s: %v", s.ID, err)
			}
		}
		if !regexp.MustCompile(`^#[0-9A-F]{6}$`).MatchString(s.Colour) {
			t.Errorf("%s has the colour %q", s.ID, s.Colour)
		}
		if other, taken := colours[s.Colour]; taken && s.Family != Pitfalls {
			t.Errorf("%s has the colour of %s", s.ID, other)
		}
		colours[s.Colour] = s.ID
	}
}

func TestTheDefaultExperiment(t *testing.T) {
	want := []string{"none", "pessimistic", "optimistic", "atomic", "batch", "redis-pubsub", "redis-lua"}
	if got := Catalog.Defaults(); !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestTheStandbysSurviveEveryHazard(t *testing.T) {
	for _, id := range judge.Standbys {
		if risks := judge.Risks(Find(id).Listing(), spec.Defaults()); len(risks) > 0 {
			t.Errorf("%s breaks under %v", id, risks)
		}
	}
}
