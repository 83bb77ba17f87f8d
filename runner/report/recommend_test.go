package report_test

import (
	"cmp"
	"strconv"
	"strings"
	"testing"

	"locklab/runner/history"
	"locklab/runner/report"
	rt "locklab/runner/report/reporttest"
	"locklab/runner/spec"
)

// play gives each strategy the behaviour that its id promises.
func play(c spec.Case, repeat int) *history.Trial {
	switch c.Strategy {
	case "racy":
		return rt.Oversold()
	case "shy":
		return rt.History(history.Sale{Stock: 2}, []int64{1}, rt.Bought(), rt.Told(history.GaveUp))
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
	return rt.Steady(map[string]float64{"fast": 2000, "twin": 1990, "slow": 500}[c.Strategy], repeat)
}

func runOf(t *testing.T, strategies string, lines ...string) *report.Run {
	t.Helper()
	list := "strategies = ['" + strings.ReplaceAll(strategies, " ", "', '") + "']\n"
	run, _ := rt.Run(t, list+strings.Join(lines, "\n"), play)
	return run
}

func TestConclusion(t *testing.T) {
	const incident = "repeats = 1\npoints = [{name = 'broken', strategies = ['racy']}, {name = 'fixed: one instance', strategies = ['fast']}]"
	for _, c := range []struct {
		strategies, settings string
		decision             report.Decision
		want                 string
	}{
		{"racy slow fast", "", report.DecisionWinner,
			"“fast” is the fastest that held: 2,050 sales/s, 4× as fast as “slow”. “racy” oversold."},
		{"twin slow fast", "", report.DecisionTie,
			"“fast” and “twin” tie for the fastest that held, at up to 2,050 sales/s: there is no clear difference between them."},
		{"slow fast", "repeats = 3", report.DecisionTooFew,
			"“fast” and “slow” held. There are too few repeats to say which is fastest: that takes at least 4."},
		{"racy slow shy", "", report.DecisionOnly, "Only “slow” held, at 513 sales/s. “racy” oversold; “shy” left stock unsold."},
		{"fast", "", report.DecisionOnly, "“fast” held in 6 trials, at 2,050 sales/s."},
		{"racy shy", "", report.DecisionNone, "No strategy held. “racy” oversold; “shy” left stock unsold."},
		{"shy", "repeats = 1", report.DecisionNone, "“shy” left 1 coupon unsold."},
		{"fast slow", "stock = 0", report.DecisionNoSales, "“fast” and “slow” held but sold nothing, so there is no speed to rank."},
		{"fast slow", "require_p99 = '20ms'", report.DecisionOnly,
			"Only “fast” held and met the pass marks, at 2,050 sales/s. “slow” missed the required p99."},
		{"fast slow", "require_sales_per_s = 5000", report.DecisionNone,
			"No strategy held and met the pass marks. “fast” and “slow” missed the required sales/s."},

		{"racy fast", incident, report.DecisionNone,
			"Broken: “racy” oversold by 10 coupons and miscounted the stock by 17 coupons. Fixed: “fast” (one instance) held in 1 trial."},
		{"fast scaling racy", "sweep = {workers = [5, 10, 200]}", report.DecisionWinner,
			"The winner changes: “fast” wins at workers = 5 and 10; “scaling” wins at workers = 200. “racy” oversold at every point."},
		{"fast slow", "sweep = {workers = [5, 50]}", report.DecisionWinner, "“fast” wins at both points."},
		{"fast scaling", "sweep = {workers = [5, 10, 50]}", report.DecisionWinner, "“fast” wins or ties for first at all 3 points."},
		{"scaling", "sweep = {workers = [5, 50]}", report.DecisionOnly,
			"“scaling” at workers = 50 is fastest, with 2,050 sales/s; workers = 5 is clearly slower, with 205 sales/s."},
		{"fast", "sweep = {workers = [5, 50]}", report.DecisionOnly,
			"There is no clear difference in sales/s between the 2 points that held; the highest median is 2,050 sales/s."},
	} {
		run := runOf(t, c.strategies, c.settings)
		equal(t, c.strategies+" "+c.settings, report.Conclusion(run), c.want)
		equal(t, c.strategies+" "+c.settings, report.Recommend(run)[0].Decision, c.decision)
	}
}

func TestConclusionTellsOfBystandersAndRetries(t *testing.T) {
	run := runOf(t, "fast slow")
	run.Results[0].Summary.BystanderP99MS.Median, run.Results[1].Summary.BystanderP99MS.Median = 80, 2
	equal(t, "bystanders", report.Conclusion(run), "“fast” is the fastest that held: 2,050 sales/s, 4× as fast as “slow”. "+
		"The p99 of unrelated queries ranged from 2 ms beside “slow” to 80 ms beside “fast”.")

	run, _ = rt.Run(t, "strategies = ['fast']\nsweep = {workers = [2, 6]}", func(c spec.Case, repeat int) *history.Trial {
		h := rt.Steady(2000, repeat)
		h.Requests[0].Attempts += int32(rt.Stock * c.Settings.Workers)
		return h
	})
	equal(t, "retries", report.Conclusion(run), "There is no clear difference in sales/s between the 2 points that held; "+
		"the highest median is 2,050 sales/s. Retries per sale ranged from 2 (workers = 2) to 6 (workers = 6).")
}

func TestAnUnfinishedRunSaysSo(t *testing.T) {
	run := runOf(t, "fast absent")
	run.Status = report.Running
	equal(t, "while running", report.Conclusion(run), "The run is under way, with 6 of 12 trials done.")
	equal(t, "its decision", report.Recommend(run)[0].Decision, report.DecisionPending)
	run.Status = report.Cancelled
	equal(t, "once cancelled", report.Conclusion(run),
		"The run was cancelled after 6 of 12 trials. Only “fast” held, at 2,050 sales/s. “absent” was not measured.")
	equal(t, "as a gate", report.Check(run), []string{"“absent” was not measured."})
	run.Results = nil
	equal(t, "before it started", report.Check(run), []string{"The run was cancelled before it finished a trial."})
}

func TestAStoppedRunClaimsNothingOfWhatItDidNotMeasure(t *testing.T) {
	stoppedAfter := func(results int, run *report.Run) string {
		run.Status = report.Cancelled
		for i, c := range run.Cases()[results:] {
			run.Results[results+i] = report.NewResult(c)
		}
		return report.Conclusion(run)
	}
	equal(t, "a sweep", stoppedAfter(5, runOf(t, "slow fast", "sweep = {workers = [5, 10, 50]}")),
		"The run was cancelled after 30 of 36 trials. “fast” wins at both points.")
	equal(t, "a gauntlet", stoppedAfter(2, runOf(t, "fast racy", "repeats = 1", "points = [{name = 'contention'}, {name = 'instances'}]")),
		"The run was cancelled after 2 of 4 trials. 1 of 2 strategies held under every hazard that was tried: “fast”. "+
			"The hardest was plain contention, under which 1 broke.")
}

func TestTheDefaultTitleLeavesOutWhatVaries(t *testing.T) {
	equal(t, "title", report.DefaultTitle(runOf(t, "fast", "requests = 20", "sweep = {stock = [5, 10]}").Experiment), "fast, 20 requests, by stock")
}

func TestStandingsSayWhy(t *testing.T) {
	run := runOf(t, "racy slow twin fast")
	run.Listings[3].BreaksUnder = []spec.Hazard{spec.Kill, spec.RedisLoss}
	got := report.Recommend(run)[0]
	equal(t, "standings", got.Standings, []report.Standing{
		{Result: 3, Strategy: "fast", Place: report.PlaceTied, Rank: 1, Reason: "Held in 6 trials, at 2,050 sales/s. No clear difference from “twin”."},
		{Result: 2, Strategy: "twin", Place: report.PlaceTied, Rank: 1, Reason: "Held in 6 trials, at 2,040 sales/s. No clear difference from “fast”."},
		{Result: 1, Strategy: "slow", Place: report.PlaceSlower, Rank: 3,
			Reason: "Held, but at 513 sales/s, where “fast” was 4× as fast. It spent 75% of its service time waiting for locks."},
		{Result: 0, Strategy: "racy", Place: report.PlaceRuledOut,
			Reason: "Oversold by 10 coupons and miscounted the stock by 17 coupons in trial 1 (violated in 6 of 6 trials)."},
	})
	equal(t, "warnings", got.Warnings, []string{
		"“fast” is known to break under a killed instance and Redis losing writes.",
		"“twin” is not known to break under any of the gauntlet's hazards.",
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
	})
}

func TestCaveats(t *testing.T) {
	for want, spoil := range map[string]func(*report.Run){
		"":                            func(*report.Run) {},
		"Durability was switched off": func(r *report.Run) { r.Environment.Postgres.Fsync = "off" },
		"Too few repeats":             func(r *report.Run) { *r = *runOf(t, "fast", "repeats = 5") },
		"Noisy repeats: “noisy” ranged from 600 to 3,600 sales/s": func(r *report.Run) { *r = *runOf(t, "fast noisy") },
		"The load generator ran late":                             func(r *report.Run) { r.Results[0].Summary.LatenessMS = 3 },
		"The load generator was short of CPU":                     func(r *report.Run) { r.Results[0].Summary.CPUCores = 7.5 },
		"The added latency overshot": func(r *report.Run) {
			r.Settings.RedisLatency, r.Results[0].Summary.RedisDelayMS = ms, 2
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
		"points = [{name = 'stall', stall_share = 0.1}, {name = 'redis-loss', redis_loss = true}]")
	run.Listings[1].UsesRedis = true
	run.Results[0].Summary.Faults = map[history.FaultKind]int{history.FaultStall: 1}
	run.Results[2].Summary.Faults = run.Results[0].Summary.Faults
	equal(t, "note", run.FaultNotes(0)[0].Text(), "stall: fired once")
	var cells []string
	for _, row := range report.NewMatrix(run).Rows {
		cells = append(cells, row.Cells[0].Text+", "+row.Cells[1].Text)
	}
	equal(t, "matrix", cells, []string{"held, not affected", "not exercised, not exercised", "oversold 10, oversold 10"})
	equal(t, "conclusion", report.Conclusion(run),
		"2 of 3 strategies held under every hazard: “fast” and “slow”. The hardest was a stall past the lease, under which 1 broke.")
	equal(t, "at one hazard", report.Recommend(run)[0].Sentence, "“racy” oversold. “fast” and “slow” held.")
}

func TestSweepsAsData(t *testing.T) {
	curves := report.NewCurves(runOf(t, "fast scaling", "sweep = {workers = [5, 200]}"), report.MetricSales)
	near(t, "the second line's second point", curves.Lines[1].Points[1].Estimate.Median, 8200)

	var cells []string
	for _, cell := range report.NewWinnerMap(runOf(t, "fast scaling", "sweep = {workers = [5, 50, 200], stock = [10, 20]}")).Cells {
		cells = append(cells, strconv.Itoa(cell.X)+strconv.Itoa(cell.Y)+" "+cell.Label)
	}
	equal(t, "map", cells, []string{"00 fast", "01 fast", "10 tie: fast and scaling", "11 tie: fast and scaling", "20 scaling", "21 scaling"})
}

// probe offers a rate to a server that sells at its capacity.
func probe(rate, capacity float64) *history.Trial {
	h, arrivals := rt.Rush(1000, 1000, min(rate, capacity)), rt.Rush(1000, 1000, rate)
	for i := range h.Requests {
		h.Requests[i].Due = arrivals.Requests[i].Start
	}
	return h
}

func TestLimits(t *testing.T) {
	run, _ := rt.Run(t, "strategies = ['a', 'b', 'c']\nfind_limit = true\nrequire_p99 = '200ms'", func(spec.Case, int) *history.Trial { return nil })
	for i, capacity := range []float64{1100, 4500, 10} {
		result, limit := &run.Results[i], 0.0
		for _, rate := range []float64{5000, 1000, 4000} {
			if result.AddLimitStep(rate, report.Measure(probe(rate, capacity), run.Settings), run.Settings) {
				limit = rate
			}
		}
		result.SetLimit(report.Limit{Rate: limit})
		if limit > 0 {
			result.Add(report.Measure(probe(limit, capacity), run.Settings))
		}
	}
	var steps []string
	for _, step := range run.Results[1].Limit.Steps {
		steps = append(steps, cmp.Or(step.Reason, "passed"))
	}
	equal(t, "steps", steps, []string{"passed", "passed", "fell behind, at 4,500 requests/s"})
	equal(t, "conclusion", report.Conclusion(run), "“b” has the highest limit: 4,000 requests/s, 4× as fast as “a”. “c” passed at no rate.")
	equal(t, "misses", len(report.Check(run)), 1)
}
