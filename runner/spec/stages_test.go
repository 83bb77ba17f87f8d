package spec_test

import (
	"strings"
	"testing"
	"time"

	"locklab/runner/spec"
)

func TestStagesAsPeopleTypeThem(t *testing.T) {
	for want, spellings := range map[spec.Stages][]string{
		"1s@25000, 9s@2800": {
			"1s@25000,9s@2800", "1s@25,000, 9s@2,800", "1s@25,000,9s@2,800", "1s@25000 9s@2800", "1s@25 000 9s@2 800", " 1 S @ 25_000 ; 9 seconds @ 2800 , ",
			`["1s@25000", "9s@2800"]`, `['1s@25000','9s@2800']`, "“1s@25000”, “9s@2800”", "1000ms@25000/s then 9s@2800 rps", "1s@2.5e4\n9s@2800", "１s＠25000，9s@2800",
		},
		"10s@100-4000":                 {"10s@100–4000", "10s @ 100 — 4,000", "10s@100 to 4000", "10s@100..4000", "10s@100->4000", "10s@100/s-4000/s"},
		"1s@100, 500ms@0, 90s@2.5-0":   {"1s@100,500ms@0,1m30s@2.5-0", "1s@100-100 0.5s@0 1m 30s@2.5-0"},
		"1s@100, 1.5s@1000, 500ms@200": {"1s@100, 1,500ms@1,000,500ms@200"},
		spec.NoStages:                  {"none", "None", "[]"},
	} {
		for _, typed := range spellings {
			everyWayIn("stages", typed, func(way string, e spec.Experiment, err error) {
				if err != nil || e.Settings.Stages != want {
					t.Errorf("%s: %q reads as %q, %v", way, typed, e.Settings.Stages, err)
				}
			})
		}
	}
}

func TestBadStagesNameTheCause(t *testing.T) {
	for typed, want := range map[string]string{
		"1@500": "needs a unit", "1s@5 2@7": "needs a unit", "1s@25k": "in digits", "1s@2.500": "ambiguous", "1s@2,50": "ambiguous", "500@1s": "needs a unit",
		"1s": "such as 10s@500", "1s@5, 2s": `in "2s"`, "1s@": "a rate", "@5": "a length", "1s@-5": "0 or more", "1s@1-2-3": "ramp", "1s@5@6": "commas", "1s@NaN": "not a number",
		"0s@5": "length is out of range", "-1s@5": "length is out of range", "1s@1e8": "rate is out of range", "1s@0.1": "@0 for a pause", "1s@0, 2s@0": "all pauses",
		"1h@10000": "36,000,000 requests", "4h@1, 3h@1": "7h in all", strings.Repeat("1s@1,", 51): "limit is 50", "none, 1s@5": `in "none"`,
	} {
		everyWayIn("stages", typed, func(_ string, _ spec.Experiment, err error) { wantProblem(t, err, "stages", want) })
	}
}

func TestStagesDecideTheRequests(t *testing.T) {
	for file, want := range map[string][]int{
		`stages = ["1s@25000", "2s@0", "10s@100-4000"]`:                                         {45_500},
		"stages = ['2m@5']\nrequests = 600\nrate = 0\ntimeout = '1s'":                           {600},
		"[sweep]\nstages = [['1s@500', '4s@50'], ['5s@10']]":                                    {700, 50},
		"requests = 7\nrate = 9\n[sweep]\nstages = '1s@1,000, 1s@5; none'":                      {1005, 7},
		"stages = ['1s@20']\n[[points]]\n[[points]]\nstages = []\nrequests = 3":                 {20, 3},
		"requests = 3\n[[points]]\n[[points]]\nstages = ['1s@20', '1s@0', '1s@5']\nworkers = 2": {3, 25},
	} {
		e := mustTOML(t, file)
		for i, s := range e.PointSettings() {
			if s.Requests != want[i] || s.Stages.Given() && s.Rate != 0 {
				t.Errorf("%s: point %d has %d requests at a rate of %v", file, i, s.Requests, s.Rate)
			}
		}
		checkRoundTrips(t, e)
		for _, axis := range e.Sweep {
			if again, err := spec.ParseSweep(axis.String()); err != nil || again.Reading() != axis.Reading() {
				t.Errorf("%s reads as %v, %v", axis, again, err)
			}
		}
	}
	again := mustTOML(t, "stages = ['1s@20']").Draft()
	again.Values["stages"] = "1s@30"
	if e, err := resolve(again, nil); err != nil || e.Settings.Requests != 30 || strings.Contains(e.CommandLine(), "requests") {
		t.Errorf("run again with other stages: %s, %v", e.CommandLine(), err)
	}
}

func TestWhatContradictsTheStagesOrDoesNothingIsRefused(t *testing.T) {
	for _, c := range []struct{ file, key, want string }{
		{"stages = ['1s@20']; requests = 1000", "requests", "bring 20"},
		{"stages = ['1s@20']; rate = 20", "rate", "stages give the rates"},
		{"stages = ['1s@20']; [sweep]; requests = [20, 30]", "requests", "requests = 30"},
		{"requests = 5; [sweep]; stages = ['1s@20', '1s@30']", "requests", "bring 20"},
		{"stages = ['1s@20']; find_limit = true; require_p95 = '1s'", "find_limit", "no stages"},
		{"stages = ['10s@100000']; reads_per_buy = 10", "reads_per_buy", "10,000,000 reads"},
		{"stages = ['1h@1']; bystander_rate = 5000", "bystander_rate", "stages"},
		{"pay_share = 0.5", "pay_share", "hold is 0"},
		{"[sweep]; repeat_share = [0, 0.5]", "repeat_share", "hold is 0"},
	} {
		_, err := fromTOML(strings.ReplaceAll(c.file, "; ", "\n"))
		wantProblem(t, err, c.key, c.want)
	}
	mustTOML(t, "cancel_share = 0.1\n[sweep]\nhold = [0, '1s']")
}

func TestStagesReplaceTheRequestsAndRateBelowThem(t *testing.T) {
	file, _ := spec.ParseTOML([]byte("requests = 50\nrate = 10"))
	for _, flags := range []spec.Draft{
		{Values: map[string]string{"stages": "1s@20"}},
		{Sweep: spec.Sweep{{Key: "stages", Values: []string{"1s@20", "1s@30"}}}},
	} {
		if e, err := resolve(flags.Over(file), nil); err != nil || e.PointSettings()[0].Requests != 20 {
			t.Errorf("%+v: %v", flags, err)
		}
	}
}

func TestTheSpikeIsTheStageWithTheHighestRate(t *testing.T) {
	for stages, want := range map[spec.Stages][2]time.Duration{
		"1s@500, 9s@50, 3s@0":           {1, 10},
		"2s@0-900, 1s@900, 2s@900-0":    {3, 5},
		"2s@100-900, 2s@900-100":        {2, 4},
		"1s@500, 1s@0, 1s@500, 5s@5-50": {3, 8},
	} {
		if got := [2]time.Duration{stages.SpikeEnd() / time.Second, stages.Length() / time.Second}; got != want {
			t.Errorf("%s: the spike and the arrivals end at %d s, want %d", stages, got, want)
		}
	}
}

func TestTheDefaultStrategiesLeaveOutThoseThatTakeNoHolds(t *testing.T) {
	for _, file := range []string{"hold = '1s'", "[sweep]\nhold = [0, '1s']"} {
		if e := mustTOML(t, file); strings.Join(e.Strategies, ",") != "pessimistic" {
			t.Errorf("%s races %v", file, e.Strategies)
		}
	}
	_, err := fromTOML("hold = '1s'\nstrategies = ['none', 'pessimistic']")
	wantProblem(t, err, "hold", "none: takes no holds")
}
