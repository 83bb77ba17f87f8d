package spec_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"locklab/runner/spec"
	"locklab/runner/strategy"
)

func TestEveryPresetResolvesAndSurvivesAsAFile(t *testing.T) {
	for _, p := range spec.Presets() {
		t.Run(p.ID, func(t *testing.T) {
			e, err := p.Draft.Resolve(strategy.Catalog)
			if err != nil {
				t.Fatal(err)
			}
			if e.Title == "" || e.Notes == "" {
				t.Error("a preset needs a title, and notes that say what it asks")
			}
			if len(e.Published) != len(p.Draft.Published) {
				t.Error("a published figure is of a strategy that does not race")
			}
			for _, figure := range e.Published {
				if !slices.ContainsFunc(e.Cases(), func(c spec.Case) bool { return c.Strategy == figure.Strategy && c.PointName == figure.Point }) {
					t.Errorf("%v has no result to stand beside", figure)
				}
			}
			draft, err := spec.ParseTOML(e.TOML())
			if again, _ := draft.Resolve(strategy.Catalog); err != nil || !reflect.DeepEqual(again, e) {
				t.Errorf("as a file it reads as %+v, %v", again, err)
			}
			if p.Incident() {
				checkIncident(t, e)
			}
		})
	}
}

func checkIncident(t *testing.T, e spec.Experiment) {
	t.Helper()
	if strings.Count(e.Notes, "\n\n") != 1 {
		t.Error("the notes must be two paragraphs: what goes wrong, and what fixes it")
	}
	sides := map[bool]int{}
	for _, p := range e.Points {
		broken := strings.HasPrefix(p.Name, "broken")
		if !broken && !strings.HasPrefix(p.Name, "fixed") {
			t.Errorf("the point %q is neither broken nor fixed", p.Name)
		}
		sides[broken]++
	}
	if len(sides) != 2 {
		t.Error("an incident needs a broken and a fixed point")
	}
}

func TestFindPreset(t *testing.T) {
	p, err := spec.FindPreset(" Coupon_Rush ")
	if err != nil || p.ID != "coupon-rush" {
		t.Fatalf("got %s, %v", p.ID, err)
	}
	p.Draft.Values["stock"] = "1"
	if again, _ := spec.FindPreset(p.ID); again.Draft.Values["stock"] != "100" {
		t.Error("one caller's change reached the next")
	}
	_, err = spec.FindPreset("../settings.go")
	wantProblem(t, err, "preset", "not a preset")
}
