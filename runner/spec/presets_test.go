package spec_test

import (
	"reflect"
	"slices"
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
			if e.Title == "" || e.Text+e.Question == "" || e.Notes != "" {
				t.Error("a preset needs a title and a story, and leaves the notes to its user")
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
	if e.Fix == "" {
		t.Error("an incident says what fixes it")
	}
	sides := map[spec.Role]bool{}
	for _, p := range e.Points {
		sides[p.Role] = true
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
