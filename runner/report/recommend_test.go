package report_test

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"locklab/runner/audit"
	"locklab/runner/history"
	"locklab/runner/judge"
	"locklab/runner/record"
	rt "locklab/runner/record/recordtest"
	"locklab/runner/report"
	"locklab/runner/spec"
)

// play gives each strategy the behaviour that its id promises.
func play(c spec.Case, repeat int) *history.Trial {
	switch c.Strategy {
	case "racy":
		return rt.Oversold()
	case "shy":
		return rt.History(history.Sale{Stock: 2}, []int64{1}, rt.Bought(), rt.Told(history.GaveUp))
	case "hasty": // twice as fast as "fast", by way of errors
		h := rt.Steady(4000, repeat)
		for i := rt.Stock; i < rt.Requests; i++ {
			h.Requests[i].Outcome = history.TimedOut
		}
		return h
	case "local": // right on one instance only
		if c.Settings.Instances > 1 {
			return rt.Oversold()
		}
		return rt.Steady(1000, repeat)
	case "absent":
		return nil
	case "scaling":
		return rt.Steady(40*float64(c.Settings.Workers), repeat)
	case "noisy":
		return rt.Steady(600*float64(repeat+1), 0)
	}
	if c.Settings.Stock == 0 {
		return rt.Rush(0, rt.Requests, 1000)
	}
	return rt.Steady(map[string]float64{"fast": 2000, "twin": 1990, "slow": 500, "leaky": 7400, "leased": 100}[c.Strategy], repeat)
}

func runOf(t *testing.T, strategies string, lines ...string) *record.Run {
	t.Helper()
	list := "strategies = ['" + strings.ReplaceAll(strategies, " ", "', '") + "']\n"
	run, _ := rt.Run(t, list+strings.Join(lines, "\n"), play)
	for i := range run.Listings {
		switch l := &run.Listings[i]; l.ID {
		case "leaky":
			l.BreaksUnder = []spec.Hazard{spec.Kill, spec.LostReply, spec.RedisLoss}
			l.Harms = map[spec.Hazard]audit.Finding{spec.Kill: audit.Drift, spec.LostReply: audit.Drift, spec.RedisLoss: audit.Oversold}
		case "leased":
			l.BreaksUnder, l.Harms = []spec.Hazard{spec.Stall}, map[spec.Hazard]audit.Finding{spec.Stall: audit.Oversold}
		}
	}
	return run
}

const try = " Try “atomic”, which is not known to break under any hazard."

func TestConclusion(t *testing.T) {
	const incident = "repeats = 1\nkind = 'incident'\npoints = [{name = 'broken', role = 'broken', strategies = ['racy']}, " +
		"{name = 'fixed: one instance', role = 'fixed', strategies = ['fast']}]"
	for _, c := range []struct {
		strategies, settings string
		decision             judge.Decision
		want                 string
	}{
		{"racy slow fast", "", judge.DecisionWinner, "Take “fast”: 2,050 sales/s, 4 times as fast as “slow”. “racy” oversold."},
		{"twin slow fast", "", judge.DecisionTie,
			"Take “fast” or “twin”: there is no clear difference between them, and the best figure is 2,050 sales/s."},
		{"slow fast", "repeats = 3", judge.DecisionTooFew,
			"“fast” and “slow” qualify. There are too few repeats to say which is fastest: that takes at least 4."},
		{"racy slow shy", "", judge.DecisionOnly, "Take “slow”: 513 sales/s. “racy” oversold; “shy” left stock unsold."},
		{"fast", "", judge.DecisionOnly, "“fast” qualifies. It held in 6 trials, at 2,050 sales/s."},
		{"racy shy", "", judge.DecisionNone,
			"No strategy qualifies. The fastest is “racy”, with 5,000 sales/s, but it oversold. “shy” left stock unsold." + try},
		{"fast slow", "stock = 0", judge.DecisionNoSales, "“fast” and “slow” qualify, but there is no speed to rank: no buyer was told yes."},
		{"fast slow", "require_p99 = '20ms'", judge.DecisionOnly, "Take “fast”: 2,050 sales/s. “slow” missed the required p99."},
		{"fast slow", "require_sales_per_s = 5000", judge.DecisionNone, "No strategy qualifies. The fastest that held is “fast”, " +
			"with 2,050 sales/s, but it missed the required sales/s. “slow” missed the required sales/s."},

		{"leaky fast slow leased", "", judge.DecisionWinner, "Take “fast”: 2,050 sales/s. “leaky” is 3.7 times as fast, " +
			"but loses coupons when an instance dies. “leased” oversells when a holder outlives its lease."},
		{"leaky fast", "must_survive = ['redis-loss']", judge.DecisionOnly,
			"Take “fast”: 2,050 sales/s. “leaky” is 3.7 times as fast, but oversells when Redis loses writes."},
		{"leaky fast", "must_survive = ['stall', 'freeze']", judge.DecisionWinner, "Take “leaky”: 7,585 sales/s, 3.7 times as fast as “fast”."},
		{"leaky fast", "must_survive = []", judge.DecisionWinner, "Take “leaky”: 7,585 sales/s, 3.7 times as fast as “fast”."},
		{"leaky fast", "repeats = 1", judge.DecisionOnly, "Take “fast”: 2,000 sales/s. “leaky” loses coupons when an instance dies."},
		{"leaky", "", judge.DecisionNone, "“leaky” does not qualify. It held in 6 trials, at 7,585 sales/s, but loses coupons when " +
			"an instance dies or when a reply is lost, and oversells when Redis loses writes." + try},
		{"leased", "watchdog = true", judge.DecisionOnly, "“leased” qualifies. It held in 6 trials, at 103 sales/s."},
		{"fast", "resends = 1\nrequest_key = false", judge.DecisionNone, "“fast” does not qualify. It held in 6 trials, at 2,050 sales/s, but makes " +
			"duplicate orders when a reply is lost. With resends and no request_key, every strategy makes duplicate orders when a reply is lost."},
		{"hasty fast", "", judge.DecisionOnly,
			"Take “fast”: 2,050 sales/s. “hasty” is 2 times as fast, but left too many requests without a proper answer."},
		{"hasty fast", "max_error_share = '50%'", judge.DecisionWinner, "Take “hasty”: 4,100 sales/s, 2 times as fast as “fast”."},

		{"racy fast", incident, judge.DecisionNone,
			"Broken: “racy” oversold by 10 coupons and miscounted the stock by 17 coupons. Fixed: “fast” (one instance) held in 1 trial."},
		{"fast scaling racy", "sweep = {workers = [5, 10, 200]}", judge.DecisionWinner,
			"The winner changes: “fast” wins at workers = 5 and 10; “scaling” wins at workers = 200. “racy” oversold at every point."},
		{"fast slow", "sweep = {workers = [5, 50]}", judge.DecisionWinner, "Take “fast”: it wins at both points."},
		{"fast scaling", "sweep = {workers = [5, 10, 50]}", judge.DecisionWinner, "Take “fast”: it wins or ties for first at all 3 points."},
		{"leaky scaling", "sweep = {workers = [5, 50]}", judge.DecisionOnly,
			"Take “scaling”: it wins at both points. At workers = 5, “leaky” is 37 times as fast, but loses coupons when an instance dies."},
		{"leaky leased", "sweep = {workers = [5, 50]}", judge.DecisionNone, "No strategy qualifies at any point. The fastest that held, " +
			"though not clearly, is “leaky” at workers = 5, with 7,585 sales/s, but it loses coupons when an instance dies. " +
			"“leased” oversells when a holder outlives its lease." + try},
		{"scaling slow", "require_sales_per_s = 1000\nsweep = {workers = [5, 50]}", judge.DecisionNone, "“scaling” wins at workers = 50. " +
			"No strategy qualifies at workers = 5. “slow” missed the required sales/s at every point; “scaling” missed the required sales/s at workers = 5."},
		{"local fast", "repeats = 1\nsweep = {instances = [1, 2]}", judge.DecisionTooFew, "“fast” wins at instances = 2. At instances = 1 there are " +
			"too few repeats to say which is fastest: that takes at least 4. “local” oversold at instances = 2."},
		{"local fast", "require_sales_per_s = 1500\nsweep = {instances = [1, 2]}", judge.DecisionOnly,
			"Take “fast”: it wins at both points. “local” oversold at instances = 2; “local” missed the required sales/s at 1 other point."},
		{"scaling", "sweep = {workers = [5, 50]}", judge.DecisionOnly,
			"“scaling” at workers = 50 is fastest, with 2,050 sales/s; workers = 5 is clearly slower, with 205 sales/s."},
		{"fast", "sweep = {workers = [5, 50]}", judge.DecisionOnly,
			"There is no clear difference between the 2 points that qualify; the best figure is 2,050 sales/s."},
	} {
		run := runOf(t, c.strategies, c.settings)
		equal(t, c.strategies+" "+c.settings, report.Conclusion(run), c.want)
		equal(t, c.strategies+" "+c.settings, report.Recommend(run)[0].Decision, c.decision)
	}
}

func TestConclusionTellsOfBystandersAndRetries(t *testing.T) {
	run := runOf(t, "fast slow")
	run.Results[0].Summary.BystanderP99MS.Median, run.Results[1].Summary.BystanderP99MS.Median = 80, 2
	equal(t, "bystanders", report.Conclusion(run), "Take “fast”: 2,050 sales/s, 4 times as fast as “slow”. "+
		"The p99 of unrelated queries ranged from 2 ms beside “slow” to 80 ms beside “fast”.")

	run, _ = rt.Run(t, "strategies = ['fast']\nsweep = {workers = [2, 6]}", func(c spec.Case, repeat int) *history.Trial {
		h := rt.Steady(2000, repeat)
		h.Requests[0].Attempts += int32(rt.Stock * c.Settings.Workers)
		return h
	})
	equal(t, "retries", report.Conclusion(run), "There is no clear difference between the 2 points that qualify; "+
		"the best figure is 2,050 sales/s. Among 2 of them, retries per sale ranged from 2 (workers = 2) to 6 (workers = 6).")
}

func TestAnUnfinishedRunSaysSo(t *testing.T) {
	run := runOf(t, "fast absent")
	run.Status = record.Running
	equal(t, "while running", report.Conclusion(run), "The run is under way, with 6 of 12 trials done.")
	equal(t, "its decision", report.Recommend(run)[0].Decision, judge.DecisionPending)
	run.Status = record.Cancelled
	equal(t, "once cancelled", report.Conclusion(run),
		"The run was cancelled after 6 of 12 trials. Take “fast”: 2,050 sales/s. “absent” was not measured.")
	equal(t, "as a gate", report.Check(run), []string{"“absent” was not measured."})
	run.Results = nil
	equal(t, "before it started", report.Check(run), []string{"The run was cancelled before it finished a trial."})
}

func TestAStoppedRunClaimsNothingOfWhatItDidNotMeasure(t *testing.T) {
	stoppedAfter := func(results int, run *record.Run) string {
		run.Status = record.Cancelled
		for i, c := range run.Cases()[results:] {
			run.Results[results+i] = record.NewResult(c)
		}
		return report.Conclusion(run)
	}
	equal(t, "a sweep", stoppedAfter(5, runOf(t, "slow fast", "sweep = {workers = [5, 10, 50]}")),
		"The run was cancelled after 30 of 36 trials. “fast” wins at workers = 5 and 10. The point workers = 50 was not finished, and is not ranked.")
	equal(t, "an oversell at the last point", stoppedAfter(3, runOf(t, "local fast", "sweep = {instances = [1, 2, 3]}")),
		"The run was cancelled after 18 of 36 trials. “fast” wins at instances = 1. “local” oversold at instances = 2. "+
			"The point instances = 2 was not finished, and is not ranked. 1 point was not measured.")
	equal(t, "a gauntlet", stoppedAfter(2, runOf(t, "fast racy", "repeats = 1", "kind = 'gauntlet'", "points = [{role = 'contention'}, {role = 'instances', instances = 2}]")),
		"The run was cancelled after 2 of 4 trials. 1 of 2 strategies held under plain contention: “fast”. "+
			"The hardest was plain contention, under which 1 broke. 1 point was not measured.")
}

func TestAnUnfinishedPointIsNotJudged(t *testing.T) {
	run := runOf(t, "local fast", "sweep = {instances = [1, 2]}")
	run.Status, run.Results[3] = record.Cancelled, record.NewResult(run.Cases()[3])
	got := report.Recommend(run)[1]
	equal(t, "decision", got.Decision, judge.DecisionPending)
	twice := runOf(t, "local fast", "sweep = {instances = [1, 2], seed = [1, 2]}")
	twice.Status, twice.Results[7] = record.Cancelled, record.NewResult(twice.Cases()[7])
	rows := report.Within(report.Brief, report.New(twice).Whole().Lead)[0].(report.Table).Rows
	equal(t, "on a map", rows[1].Cells[2].String(), "not finished (“local” oversold)")
	equal(t, "sentence", got.Sentence, "The race was not finished, so nothing is ranked. “local” oversold; “fast” was not measured.")
}

func TestALargeLeadInEveryTrialIsNoTie(t *testing.T) {
	speeds := map[string][]float64{"quick": {7000, 15000, 16000, 40000}, "slow": {900, 2000, 2600, 2800}, "near": {6000, 7500, 8000, 9000}}
	run, _ := rt.Run(t, "repeats = 4\nstrategies = 'quick,slow,near,a,b,c,d,e'", func(c spec.Case, repeat int) *history.Trial {
		if speeds[c.Strategy] == nil {
			return rt.Oversold()
		}
		return rt.Steady(speeds[c.Strategy][repeat], 0)
	})
	got := report.Recommend(run)[0]
	equal(t, "winners", got.Winners, []string{"quick", "near"})
	if !strings.HasSuffix(got.Sentence, "“quick” beat “slow” in every trial, but it takes more repeats to rule out chance.") {
		t.Error(got.Sentence)
	}
}

func TestTheDefaultTitleLeavesOutWhatVaries(t *testing.T) {
	equal(t, "title", record.DefaultTitle(runOf(t, "fast", "requests = 20", "sweep = {stock = [5, 10]}").Experiment), "fast, 20 requests, by stock")
}

func TestStandingsSayWhy(t *testing.T) {
	run := runOf(t, "racy slow twin fast", "must_survive = 'stall'")
	run.Listings[3].BreaksUnder = []spec.Hazard{spec.Kill, spec.RedisLoss}
	got := report.Recommend(run)[0]
	equal(t, "standings", got.Standings, []report.Standing{
		{Result: 3, Place: judge.PlaceTied, Rank: 1, Strategy: "fast", Reason: "Held in 6 trials, at 2,050 sales/s. No clear difference from “twin”."},
		{Result: 2, Place: judge.PlaceTied, Rank: 1, Strategy: "twin", Reason: "Held in 6 trials, at 2,040 sales/s. No clear difference from “fast”."},
		{Result: 1, Place: judge.PlaceSlower, Rank: 3, Strategy: "slow",
			Reason: "Held, but at 513 sales/s, where “fast” was 4 times as fast. It spent 75% of its service time in the steps that take a lock."},
		{Result: 0, Place: judge.PlaceRuledOut, Strategy: "racy",
			Reason: "Oversold by 10 coupons and miscounted the stock by 17 coupons in trial 1 (violated in 6 of 6 trials)."},
	})
	equal(t, "warnings", got.Warnings, []string{
		"“fast” breaks when an instance dies or when Redis loses writes. must_survive allows that here.",
		"“twin” is not known to break under any hazard.",
	})
}

func TestLosersStandInTheOrderOfTheirMedians(t *testing.T) {
	run, _ := rt.Run(t, "strategies = ['noisy', 'third', 'second', 'first']", func(c spec.Case, repeat int) *history.Trial {
		if c.Strategy == "noisy" {
			return play(c, repeat)
		}
		return rt.Steady(map[string]float64{"first": 9000, "second": 2800, "third": 2400}[c.Strategy], repeat)
	})
	var order []string
	for _, s := range report.Recommend(run)[0].Standings {
		order = append(order, s.Strategy)
	}
	equal(t, "order", order, []string{"first", "second", "third", "noisy"})
}

func TestCheck(t *testing.T) {
	equal(t, "a run that passes", len(report.Check(runOf(t, "fast slow", "require_p99 = '1s'"))), 0)
	equal(t, "one that does not", report.Check(runOf(t, "fast slow shy", "repeats = 1", "require_sales_per_s = 1000")), []string{
		"“slow” made 500 sales/s, under the required 1,000.", "“shy” left 1 coupon unsold.",
		"“shy” left 50% of its requests without a proper answer, over the allowed 1%.",
	})
}

func TestCaveats(t *testing.T) {
	for want, spoil := range map[string]func(*record.Run){
		"":                            func(*record.Run) {},
		"Durability was switched off": func(r *record.Run) { r.Environment.Postgres.Fsync = "off" },
		"Too few repeats":             func(r *record.Run) { *r = *runOf(t, "fast", "repeats = 5") },
		"Noisy repeats: “noisy” ranged from 600 to 3,600 sales/s": func(r *record.Run) { *r = *runOf(t, "fast noisy") },
		"The load generator ran late":                             func(r *record.Run) { r.Results[0].Summary.LatenessMS = 3 },
		"The load generator was short of CPU":                     func(r *record.Run) { r.Results[0].Summary.CPUCores = 7.5 },
		"The required p99 was met by the median only: “fast” missed it in 1 of 6 trials.": func(r *record.Run) {
			r.Settings.RequireP99, r.Results[0].Trials[2].ProperP99MS = time.Second, 9000
		},
		"The added latency overshot": func(r *record.Run) {
			r.Settings.RedisLatency, r.Results[0].Summary.RedisDelayMS = time.Millisecond, 2
		},
	} {
		run := runOf(t, "fast")
		spoil(run)
		got := report.Caveats(run, run.AllResults())
		if len(got) != min(1, len(want)) || !strings.HasPrefix(strings.Join(got, ""), want) {
			t.Errorf("got %q, want only %q", got, want)
		}
	}
}

func TestFaultsThatNeverReachedAStrategy(t *testing.T) {
	run := runOf(t, "fast slow racy", "repeats = 1",
		"kind = 'gauntlet'", "points = [{role = 'stall', stall_share = 0.1, lease = '100ms'}, {role = 'redis-loss', redis_loss = true}]")
	run.Listings[1].UsesRedis = true
	run.Results[0].Trials[0].Faults = map[history.FaultKind]int{history.FaultStall: 1}
	run.Results[2].Trials[0].Faults = run.Results[0].Trials[0].Faults
	equal(t, "note", report.FaultText(judge.Faults(run, 0)[0]), "stall: fired once")
	var cells []string
	for _, row := range report.New(run).Matrix().Rows {
		cells = append(cells, row.Cells[1].Text+", "+row.Cells[2].Text)
	}
	equal(t, "matrix", cells, []string{"held, not affected", "not exercised, not exercised", "oversold 10, oversold 10"})
	equal(t, "conclusion", report.Conclusion(run),
		"1 of 3 strategies held under a stall past the lease and Redis losing writes: “fast”. “slow” held, but not every fault fired. "+
			"The hardest was a stall past the lease, under which 1 broke.")
	equal(t, "at one hazard", report.Recommend(run)[0].Sentence, "“racy” oversold; “fast” held; “slow” did not meet the fault.")
}

func TestAGauntletClaimsOnlyWhatItsSettingsBringAbout(t *testing.T) {
	run := runOf(t, "fast", "repeats = 1", "kind = 'gauntlet'", "points = [{role = 'contention'}, {role = 'freeze'}]")
	equal(t, "conclusion", report.Conclusion(run),
		"1 of 1 strategy held under plain contention: “fast”. The settings do not bring about a frozen instance, so nothing is known of that.")
	equal(t, "cell", report.New(run).Matrix().Rows[0].Cells[2].Text, "not exercised")
}

func TestTheNamesOfPointsDecideNothing(t *testing.T) {
	run := runOf(t, "leaky", "must_survive = []", `notes = "One.\n\nTwo."`, "points = [{name = 'broken'}, {name = 'fixed'}]")
	d := report.New(run).Whole()
	equal(t, "kind", run.Kind, spec.Race)
	equal(t, "notes", d.Notes, "One.\n\nTwo.")
	equal(t, "warnings", d.Warnings, []string{"“leaky” loses coupons when an instance dies or when a reply is lost, " +
		"and oversells when Redis loses writes. must_survive allows that here."})
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}
