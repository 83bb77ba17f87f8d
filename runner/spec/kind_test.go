package spec_test

import (
	"testing"

	"locklab/runner/spec"
	"locklab/runner/strategy"
)

func resolved(file string) (spec.Experiment, error) {
	draft, err := spec.ParseTOML([]byte(file))
	if err != nil {
		return spec.Experiment{}, err
	}
	return draft.Resolve(strategy.Catalog)
}

func TestTheKindIsDeclaredAndSurvivesAFile(t *testing.T) {
	for file, want := range map[string]spec.ExperimentKind{
		"": spec.Race,
		"points = [{name = 'broken'}, {name = 'fixed'}]":                                            spec.Race,
		"points = [{name = 'kill'}, {name = 'stall'}]":                                              spec.Race,
		"find_limit = true\nrequire_p99 = '1s'":                                                     spec.Limit,
		"kind = 'Incident'\npoints = [{name = 'a', role = 'Broken'}, {name = 'b', role = 'fixed'}]": spec.Incident,
		"kind = 'gauntlet'\npoints = [{name = 'a', role = 'redis_loss'}]":                           spec.Gauntlet,
	} {
		e, err := resolved(file)
		if err != nil || e.Kind != want {
			t.Errorf("%q is of the kind %q, want %q: %v", file, e.Kind, want, err)
		}
		if again, err := resolved(string(e.TOML())); err != nil || again.Kind != want || again.RoleOf("a") != e.RoleOf("a") {
			t.Errorf("%q came back as %q: %v", file, again.Kind, err)
		}
	}
}

func TestAKindMustFitThePoints(t *testing.T) {
	for file, want := range map[string][2]string{
		"kind = 'incidnet'": {"kind", "incident"},
		"fix = 'Lock it.'":  {"fix", "incident"},
		"kind = 'limit'":    {"kind", "find_limit"},
		"kind = 'incident'": {"kind", "needs [[points]]"},
		"kind = 'incident'\npoints = [{name = 'broken'}]":                {"points", "broken, fixed"},
		"kind = 'gauntlet'\npoints = [{name = 'a', role = 'broken'}]":    {"points", "contention"},
		"points = [{name = 'a', role = 'broken'}, {name = 'unrelated'}]": {"points", "needs kind"},
	} {
		_, err := resolved(file)
		wantProblem(t, err, want[0], want[1])
	}
}

func TestTheFirstReleaseWentByTheNamesOfPoints(t *testing.T) {
	for names, want := range map[[2]string]spec.ExperimentKind{
		{"broken", "Fixed: one instance"}: spec.Incident,
		{"contention", "redis-loss"}:      spec.Gauntlet,
		{"broken", "other"}:               spec.Race,
		{"broken: a", "broken: b"}:        spec.Race,
	} {
		e := spec.Experiment{Points: []spec.Point{{Name: names[0]}, {Name: names[1]}}}
		if e.DeclareKind(); e.Kind != want || (e.RoleOf(names[1]) != "") != want.AsksWhatBreaks() {
			t.Errorf("%q: the kind %q and the role %q, want %q", names, e.Kind, e.RoleOf(names[1]), want)
		}
	}
}
