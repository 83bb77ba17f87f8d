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
		if want := strings.ReplaceAll(s.ID, "-", "_") + ".go"; s.file != want && s.Script == nil {
			t.Errorf("%s is declared in %s, not %s", s.ID, s.file, want)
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
	s := spec.Defaults()
	for _, s.Database = range []spec.Database{spec.Postgres, spec.MySQL} {
		for _, s.Isolation = range spec.Levels {
			for _, id := range judge.Standbys(s) {
				if risks := judge.Risks(Find(id).Listing(), s); len(risks) > 0 {
					t.Errorf("%s on %s at %s: %v", id, s.Database, s.Isolation, risks)
				}
			}
		}
	}
}

func TestRedissonSuggestsItsAlgorithm(t *testing.T) {
	if _, err := (spec.Draft{Strategies: []string{"Redisson"}}).Resolve(Catalog); err == nil || !strings.Contains(err.Error(), "did you mean redis-pubsub?") {
		t.Errorf("error %v", err)
	}
}

func TestASourceComesWithTheSharedFilesThatItUses(t *testing.T) {
	for id, want := range map[string]int{"pessimistic": 1, "optimistic": 0, "batch": 3, "redis-stream": 0, "redis-spin": 1, "rueidislock": 1, "unlock-before-commit": 2} {
		if got := strings.Count(Find(id).Listing().Source, "// ----- shared_"); got != want {
			t.Errorf("%s comes with %d", id, got)
		}
	}
}
