package spec_test

import (
	"strings"
	"testing"

	"locklab/runner/spec"
	"locklab/runner/strategy"
)

func TestAValueThatNoPointRunsWithIsRefused(t *testing.T) {
	for _, c := range []struct{ toml, key, want string }{
		{"Workers = 7; [sweep]; workers = [7, 50]", "workers", `"7" is not used, as it is set by the sweep (7, 50)`},
		{"work = '1ms'; [[points]]; work = '2ms'; [[points]]; work = 0", "work", "set by the named points (2ms, 0)"},
		{"strategies = ['optimistic']; [[points]]; strategies = ['none']", "strategies", "set by the named points (none)"},
	} {
		draft, _ := spec.ParseTOML([]byte(strings.ReplaceAll(c.toml, "; ", "\n")))
		_, err := resolve(draft, nil)
		wantProblem(t, err, c.key, c.want)

		rest, unused := draft.WithoutUnused()
		wantProblem(t, unused, c.key, c.want)
		if _, err := resolve(rest, nil); err != nil {
			t.Errorf("without it: %v", err)
		}
	}
	mustTOML(t, "workers = 50\n[sweep]\nworkers = [1, 2]")
	mustTOML(t, "workers = 7\n[[points]]\nworkers = 1\n[[points]]\nstock = 1")
	mustTOML(t, "strategies = ['None']\n[[points]]\nstrategies = ['none']")
}

func TestASweepOrPointsWinOverTheValuesBelowThem(t *testing.T) {
	base := spec.Draft{Strategies: []string{"optimistic"}, Values: map[string]string{"workers": "7"}}
	for _, toml := range []string{"[sweep]\nworkers = [1]", "[[points]]\nworkers = 1\nstrategies = ['none']"} {
		top, _ := spec.ParseTOML([]byte(toml))
		if e, err := resolve(top.Over(base), nil); err != nil || e.Cases()[0].Settings.Workers != 1 {
			t.Errorf("%q gave %+v, %v", toml, e.Cases(), err)
		}
	}
}

func TestAStoredRunWithAnUnusedValueCanBeImportedAndRunAgain(t *testing.T) {
	e := mustTOML(t, "[sweep]\nworkers = [1, 2]")
	e.Settings.Workers = 7
	if err := e.Validate(); err != nil || strings.Contains(e.CommandLine(), "--workers") || mustTOML(t, string(e.TOML())).Fingerprint() != e.Fingerprint() {
		t.Errorf("%v: %s", err, e.CommandLine())
	}
	e.Settings.Workers = -1
	wantProblem(t, e.Validate(), "workers", "out of range")
}

func adjusted(t *testing.T, id, toml string) spec.Experiment {
	t.Helper()
	preset, _ := spec.FindPreset(id)
	changes, _ := spec.ParseTOML([]byte(toml))
	e, err := changes.Over(preset.Base()).Resolve(strategy.Catalog)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func TestAPresetKeepsItsWordsWhileItMeasuresTheSame(t *testing.T) {
	for toml, kept := range map[string]bool{
		"": true, "stock = 100": true, "repeats = 2\nrequire_p99 = '1s'\ntags = ['x']\nnotes = 'mine'": true,
		"strategies = ['optimistic', 'pessimistic', 'redis-pubsub']": true,
		"stock = 5": false, "strategies = ['pessimistic']": false, "[sweep]\nworkers = [5, 50]": false,
	} {
		e := adjusted(t, "coupon-rush", toml)
		for _, has := range []bool{e.Title != "", e.Text != "", e.Question != "", e.Published != nil} {
			if has != kept {
				t.Errorf("with %q: %+v", toml, e)
			}
		}
	}
	if e := adjusted(t, "coupon-rush", "stock = 5\ntitle = 'Coupon rush'\nstory = 'Mine.'"); e.Title != "Coupon rush" || e.Story != (spec.Story{Text: "Mine."}) {
		t.Errorf("the user's own words became %+v", e)
	}
}

func TestAnIncidentLosesSidesThatNoLongerRunWhatTheySay(t *testing.T) {
	if e := adjusted(t, "lost-update", "stock = 50"); e.Kind != spec.Incident || e.Fix != "" {
		t.Errorf("with more stock: %+v", e)
	}
	if e := adjusted(t, "lost-update", "strategies = ['atomic']"); e.Kind != spec.Race || e.Points != nil {
		t.Errorf("with one strategy on both sides: %+v", e)
	}
	for id, change := range map[string]string{"mutex-two-instances": "instances = 1", "lease-expiry": "stall_share = 0"} {
		if e := adjusted(t, id, change); e.Kind != spec.Race || len(e.Tags) > 0 || len(e.Cases()) != len(e.Raced())+len(e.Points)/2 || e.Validate() != nil {
			t.Errorf("without what it is about: %+v", e)
		}
	}
	e := adjusted(t, "lease-expiry", "strategies = ['redis-spin']")
	if len(e.Points) != 2 || e.Points[1].Name != "watchdog = true" || e.Validate() != nil {
		t.Errorf("with points that still differ: %+v", e)
	}
}

func TestARunOfTheFirstReleaseIsKnownForItsPreset(t *testing.T) {
	e := adjusted(t, "lost-update", "title = 'Mine'")
	e.Notes, e.Story = e.Text+"\n\n"+e.Fix, spec.Story{}
	if d := e.Adjustable(strategy.Catalog); d.Preset != "lost-update" || d.Title != "Mine" || d.Notes != "" || d.Published != nil {
		t.Errorf("got %+v", d)
	}
	e.Title, e.Notes = "The lost update", e.Notes+" Ask Ann."
	if d := e.Adjustable(strategy.Catalog); d.Preset != "lost-update" || d.Title != "" || d.Notes != e.Notes {
		t.Errorf("with a sentence of the user's: %+v", d)
	}
}
