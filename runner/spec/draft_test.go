package spec_test

import (
	"errors"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"locklab/runner/spec"
)

func TestAllProblemsComeAtOnce(t *testing.T) {
	_, err := fromJSON(`{"stock": -1, "work": 5, "items": [1], "wokers": 3, "strategies": ["pesimistic"],
		"title": "\u001b[2J", "kill_instance": true, "sweep": {"lease": ["1s", "soon"]}}`)
	for key, words := range map[string]string{
		"stock": "out of range", "work": "unit", "items": "not a number", "wokers": "workers", "title": "U+001B",
		"strategies": "did you mean pessimistic?", "kill_instance": "instances = 2", "sweep": "lease",
	} {
		wantProblem(t, err, key, words)
	}
}

func TestARefusedValueCausesNoFalseConflict(t *testing.T) {
	_, err := fromTOML("instances = \"two\"\nkill_instance = true")
	if problems, _ := errors.AsType[spec.Problems](err); len(problems) != 1 {
		t.Errorf("got %v, want only the problem with instances", err)
	}
}

func numbers(n int) string {
	values := make([]string, n)
	for i := range values {
		values[i] = strconv.Itoa(i + 1)
	}
	return "[" + strings.Join(values, ",") + "]"
}

func TestConflictsAndLimits(t *testing.T) {
	for _, c := range []struct{ toml, key, want string }{
		{"instances = 4; workers = 3", "instances", "3 workers"},
		{"instances = 4; pool_size = 3", "instances", "pool_size of 3"},
		{"freeze = '1s'", "freeze", "instances = 2"},
		{"freeze = '1s'; kill_instance = true; instances = 2", "kill_instance", "instances = 3"},
		{"hosts = 3; instances = 2", "hosts", "instances = 3"},
		{"hosts = 2; instances = 2; freeze = '1s'", "freeze", "across hosts"},
		{"hosts = 2; instances = 2; kill_instance = true", "kill_instance", "across hosts"},
		{"instances = 2; redis_loss = true; [sweep]; hosts = [1, 2]", "redis_loss", "where the sweep has hosts = 2"},
		{"basket = 2; strategies = 'pessimistic'", "basket", "items = 2"},
		{"find_limit = true", "find_limit", "require_p99"},
		{"stall_share = 0.1; stall = 0", "stall", "is 0"},
		{"backoff_base = '1s'", "backoff_cap", "less than backoff_base"},
		{"rate = 10", "rate", "within the timeout of 60s"},
		{"instances = 3; [sweep]; workers = [50, 2]", "instances", "where the sweep has workers = 2"},
		{"[[points]]; name = 'x'; kill_instance = true", "kill_instance", `at the point "x"`},
		{"[sweep]; workers = [1]; [[points]]; name = 'x'", "sweep", "points"},
		{"[sweep]; workers = [1]; stock = [1]; items = [1]", "sweep", "the limit is 2"},
		{"[sweep]; workers = []", "sweep", "0 values"},
		{"[sweep]; work = ['1ms', '1000us']", "sweep", "1ms twice"},
		{"[sweep]; wokers = [1]", "sweep", "did you mean workers?"},
		{"[[points]]; name = 'x'; [[points]]; name = 'x'", "points", "two are named"},
		{"[[points]]; name = 'x'; work = 5", "points", `in "x", work`},
		{"[[points]]; strategies = ['nun']", "points", "did you mean none?"},
		{"strategies = []", "strategies", "at least one"},
		{"[[published]]; strategy = 'none'", "published", "figure and a source"},

		{"requests = 20_000_000; basket = 3; items = 3", "basket", "requests × basket"},
		{"requests = 20_000_000; quantity = 101", "quantity", "2,000,000,000"},
		{"stock = 100_000_000; items = 21", "stock", "stock × items"},
		{"bystander_rate = 10000; timeout = '1h'", "bystander_rate", "5,000,000"},
		{"[sweep]; workers = " + numbers(51), "sweep", "from 1 to 50"},
		{"[sweep]; workers = " + numbers(50) + "; stock = " + numbers(50), "sweep", "5,000 results"},
		{"repeats = 100; [sweep]; workers = " + numbers(26), "repeats", "5,200 trials"},
		{"requests = 20_000_000; [sweep]; workers = " + numbers(7), "requests", "280,000,000"},
		{"notes = '" + strings.Repeat("x", spec.MaxNotesLength+1) + "'", "notes", "10,000"},
		{"tags = " + numbers(21), "tags", "at most 20"},
		{strings.Repeat("#", spec.MaxFileBytes+1), "experiment", "256 KiB"},
	} {
		t.Run(c.key, func(t *testing.T) {
			_, err := fromTOML(strings.ReplaceAll(c.toml, "; ", "\n"))
			wantProblem(t, err, c.key, c.want)
		})
	}
}

func TestRealUseIsWithinTheLimits(t *testing.T) {
	mustTOML(t, "requests = 10_000_000\nstock = 10_000_000\nworkers = 10_000\ninstances = 16\nstrategies = ['all']")
	mustTOML(t, "backoff = 'fixed'\nbackoff_base = '1s'")
	mustTOML(t, "kill_instance = true\n[sweep]\ninstances = [2, 3]")
}

func TestObjectionsAreToldOnceWithTheirStrategies(t *testing.T) {
	_, err := fromTOML("strategies = ['all']\nbasket = 2\n[sweep]\nitems = [2, 3, 4]")
	if want := "basket: the strategies none, optimistic and redis-lua: cannot sell a basket"; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestStrategies(t *testing.T) {
	for toml, want := range map[string]string{
		"":                                       "none pessimistic",
		"strategies = ' Redis_Lua, none,NONE, '": "redis-lua none",
		"strategies = ['check-then-lock', 'ALL']": "check-then-lock none pessimistic optimistic redis-lua",
		"[[points]]\nstrategies = ['optimistic']": "optimistic",
	} {
		if got := strings.Join(mustTOML(t, toml).Strategies, " "); got != want {
			t.Errorf("%q races %s, want %s", toml, got, want)
		}
	}
}

func TestCasesGoPointByPoint(t *testing.T) {
	e := mustTOML(t, "[sweep]\nworkers = [5, 50]\nrepeats = [1, 2]")
	var got []string
	for _, c := range e.Cases() {
		got = append(got, c.Strategy[:1]+strconv.Itoa(c.Settings.Workers)+"/"+c.Point["repeats"])
	}
	if want := "n5/1 p5/1 n5/2 p5/2 n50/1 p50/1 n50/2 p50/2"; strings.Join(got, " ") != want || e.Trials() != 12 {
		t.Errorf("got %v in %d trials, want %s in 12", got, e.Trials(), want)
	}
}

func TestParseSweep(t *testing.T) {
	for typed, want := range map[string]string{
		"workers=5,50,100":           "workers=5|50|100",
		" Pool-Size = 5, 50, ":       "pool_size=5|50",
		"work=0,1 ms,2ms":            "work=0|1 ms|2ms",
		"requests=1,000; 10,000":     "requests=1,000|10,000",
		"requests=1 000, 20 000":     "requests=1 000|20 000",
		"requests=5 100; 200":        "requests=5 100|200",
		"stall_share=0,0.005,0.05,1": "stall_share=0|0.005|0.05|1",
	} {
		axis, err := spec.ParseSweep(typed)
		if got := axis.Key + "=" + strings.Join(axis.Values, "|"); err != nil || got != want {
			t.Errorf("%q gave %s, %v; want %s", typed, got, err, want)
		}
	}
	for typed, want := range map[string]string{
		"requests=1,000": "ambiguous", "requests=500,10,000": "ambiguous", "work=1,000ms": "ambiguous", "workers": "workers=5,50",
		"requests=200, 1,500": `"1,500" is ambiguous`, "requests=1,500, 200": `"1,500" is ambiguous`, "skew=0,5, 1": `"0,5" is ambiguous`,
		"workers=5 100": `"5 100" is ambiguous`, "workers=2, 5\u00a0100": `"5 100" is ambiguous`, "workers=5 50": "ambiguous",
		"work=1ms 5ms": `"1ms 5ms" is ambiguous`, "work=1s 0.5ms": "ambiguous",
	} {
		_, err := spec.ParseSweep(typed)
		wantProblem(t, err, "sweep", want)
	}
}

func TestFlagsWinOverAFileEverywhere(t *testing.T) {
	flags := spec.Draft{Strategies: []string{"optimistic"}, Values: map[string]string{"Workers": "7", "stock": ""}}
	for _, file := range []string{
		"[sweep]\nworkers = [1, 2]",
		"[[points]]\nworkers = 1\nstrategies = ['none']",
	} {
		base, err := spec.ParseTOML([]byte("title = 'kept'\nstock = 3\nworkers = 9\n" + file))
		before := base.Over(spec.Draft{})
		e, err := resolve(flags.Over(base), err)
		if err != nil {
			t.Fatal(err)
		}
		cases := e.Cases()
		if c := cases[0]; len(cases) != 1 || c.Strategy != "optimistic" || c.Settings.Workers != 7 || c.Settings.Stock != 3 || e.Title != "kept" {
			t.Errorf("over %q: %+v", file, cases)
		}
		if !reflect.DeepEqual(base.Over(spec.Draft{}), before) {
			t.Errorf("Over changed its base to %+v", base)
		}
	}
}

func TestFingerprint(t *testing.T) {
	var prints []string
	for _, toml := range []string{"", "workers = 5", "strategies = ['none']", "[sweep]\nworkers = [5, 50]", "seed = 2"} {
		prints = append(prints, mustTOML(t, toml).Fingerprint())
	}
	same := mustTOML(t, "title = 'x'\ntags = ['y']\nstock = 100\nstrategies = ['pessimistic', 'none']").Fingerprint()
	if same != prints[0] {
		t.Error("labels or the order of strategies change the fingerprint")
	}
	if len(slices.Compact(slices.Sorted(slices.Values(prints)))) != len(prints) {
		t.Errorf("different experiments share a fingerprint: %v", prints)
	}
}

func TestValidateGuardsAnImportedExperiment(t *testing.T) {
	e := mustTOML(t, "")
	e.Strategies = []string{"from-another-release"}
	if err := e.Validate(); err != nil {
		t.Errorf("an unknown strategy: %v", err)
	}
	e.Settings.Requests, e.Title = 1<<40, "\x00"
	wantProblem(t, e.Validate(), "requests", "out of range")
	wantProblem(t, e.Validate(), "title", "U+0000")
}
