package report_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"locklab/runner/audit"
	"locklab/runner/history"
	"locklab/runner/judge"
	"locklab/runner/measure"
	"locklab/runner/record"
	rt "locklab/runner/record/recordtest"
	"locklab/runner/report"
	"locklab/runner/spec"
)

// withLast is a sale of 1,000 requests at 10 a millisecond, whose last n end otherwise.
func withLast(n int, outcome history.Outcome, faults ...history.FaultKind) func(spec.Case, int) *history.Trial {
	return func(spec.Case, int) *history.Trial {
		h := rt.Rush(10, 1000, 10_000)
		for i := range n {
			h.Requests[999-i].Outcome = outcome
		}
		h.Tally.Faults = map[history.FaultKind]int{}
		for _, kind := range faults {
			h.Tally.Faults[kind]++
		}
		return h
	}
}

func TestRequestsWithoutAProperAnswer(t *testing.T) {
	for name, c := range map[string]struct {
		settings string
		play     func(spec.Case, int) *history.Trial
		want     []string
	}{
		"at the mark":   {"", withLast(10, history.TimedOut), nil},
		"over the mark": {"", withLast(11, history.GaveUp), []string{"“a” left 1.1% of its requests without a proper answer, over the allowed 1%."}},
		"quick failures meet no latency mark": {"max_error_share = 1\nrequire_p99 = '1h'", withLast(970, history.TimedOut),
			[]string{"“a” had no response p99 within the required 60 min, as over 1% of its requests got no proper answer."}},
		"swallowed by a fault": {"lost_reply_share = 0.05\nrequire_p99 = '1s'", withLast(50, history.Unknown, history.FaultLostReply), nil},
		"not swallowed by it": {"lost_reply_share = 0.05", withLast(50, history.Failed, history.FaultLostReply),
			[]string{"“a” left 5% of its requests without a proper answer, over the allowed 1%."}},
	} {
		run, _ := rt.Run(t, "strategies = ['a']\n"+c.settings, c.play)
		equal(t, name, report.Check(run), c.want)
	}
}

func TestTheAdviceSaysWhatTheFaultsSwallowed(t *testing.T) {
	run, _ := rt.Run(t, "strategies = ['a']\nlost_reply_share = 0.5", withLast(500, history.Unknown, history.FaultLostReply))
	equal(t, "warning", report.New(run).Whole().Warnings[1], "The faults left 50% of the requests to “a” without an answer, which the pass marks do not count.")
}

func TestAFewQuickErrorsPushTheP99Up(t *testing.T) {
	run, _ := rt.Run(t, "strategies = ['a']\nrequire_p99 = '99.5ms'", func(spec.Case, int) *history.Trial {
		h := rt.Rush(10, 1000, 10_000)
		for i := range 10 {
			h.Requests[20+i].Outcome = history.TimedOut
		}
		return h
	})
	equal(t, "misses", report.Check(run), []string{"“a” had a response p99 of 100 ms, over the required 99.5 ms."})
	equal(t, "beside the verdict", report.New(run).Results([]int{0}).Rows[0].Cells[1].String(), "held in 6 trials (1% timed out; missed the required p99)")
}

func TestAResultThatAFaultMissedIsNotRanked(t *testing.T) {
	run, _ := rt.Run(t, "strategies = ['hit', 'missed']\nlost_reply_share = 0.01\nredis_loss = true", func(c spec.Case, repeat int) *history.Trial {
		if c.Strategy == "missed" && repeat == 2 {
			return rt.Rush(10, 1000, 90_000)
		}
		return withLast(0, history.Unknown, history.FaultLostReply)(c, repeat)
	})
	got := report.Recommend(run)[0]
	equal(t, "winners", got.Winners, []string{"hit"})
	equal(t, "place", got.Standings[1].Place, judge.PlaceUntested)
	equal(t, "misses", report.Check(run), []string{"“missed” was not tested against the lost reply, which never fired in 1 of 6 trials."})
}

func TestWhatBreaksUnderContentionSurvivesNothing(t *testing.T) {
	for mustSurvive, misses := range map[string]int{"all": 1, "kill": 1, "none": 0} {
		run := runOf(t, "fast", "must_survive = '"+mustSurvive+"'")
		run.Listings[0].BreaksUnder = []spec.Hazard{spec.Contention}
		equal(t, mustSurvive, len(report.Check(run)), misses)
	}
}

func TestAddedLatencyIsNotCalledALock(t *testing.T) {
	run, _ := rt.Run(t, "strategies = ['fast', 'slow']\nworkers = 1", func(c spec.Case, repeat int) *history.Trial {
		h := play(c, repeat)
		h.Tally.RoundTrips, h.Tally.DatabaseDelay = rt.Requests, history.Mean{Sum: h.Elapsed * 9 / 10, Count: rt.Requests}
		return h
	})
	if reason := report.Recommend(run)[0].Standings[1].Reason; !strings.HasSuffix(reason, "It spent 90% of its service time on the added latency of its round trips.") {
		t.Error(reason)
	}
}

// TestEqualStrategiesAreSeldomCalledDifferent is the simulation behind the manual's one run in twenty.
func TestEqualStrategiesAreSeldomCalledDifferent(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 9))
	normal := func() float64 { return math.Exp(random.NormFloat64() / 8) }
	slowSpells := func() float64 { return normal() / float64(1+random.IntN(10)/9*3) }
	slower := func(run *record.Run) (n int) {
		for _, s := range report.Recommend(run)[0].Standings {
			if s.Place == judge.PlaceSlower {
				n++
			}
		}
		return n
	}
	for _, strategies := range []int{2, 4, 21} {
		var ids []string
		for i := range strategies {
			ids = append(ids, fmt.Sprint("s", i))
		}
		run, _ := rt.Run(t, "strategies = '"+strings.Join(ids, ",")+"'", func(spec.Case, int) *history.Trial { return rt.Steady(1000, 0) })
		draw := func(noise func() float64, lead float64) {
			for i := range run.Results {
				for n := range run.Results[i].Trials {
					trial := &run.Results[i].Trials[n]
					trial.DurableSalesPerS = 1000 * noise() * []float64{lead, 1}[min(i, 1)]
					trial.DurableMS = 1000 * rt.Stock / trial.DurableSalesPerS
				}
			}
			measure.Recount(run)
		}
		runs := 4000 / strategies
		for n, noise := range []func() float64{normal, slowSpells} {
			alarms := 0
			for range runs {
				draw(noise, 1)
				alarms += min(1, slower(run))
			}
			if t.Logf("%d strategies, noise %d: %d of %d", strategies, n, alarms, runs); alarms > runs/20 {
				t.Errorf("%d of %d runs of %d equal strategies called one slower", alarms, runs, strategies)
			}
		}
		found := 0
		for range 100 {
			if draw(normal, 2.5); slower(run) == strategies-1 {
				found++
			}
		}
		if found < 90 {
			t.Errorf("among %d strategies, one that is 2.5 times as fast won outright in only %d of 100 runs", strategies, found)
		}
	}
}

func TestVerdictsFollowFromTheCounts(t *testing.T) {
	for name, c := range map[string]struct {
		edit func(*record.Trial)
		want audit.Finding
	}{
		"more sold than there was": {func(t *record.Trial) { t.UnitsSold = 20 }, audit.Oversold},
		"a counter that is off":    {func(t *record.Trial) { t.StockLeft = 3 }, audit.Drift},
		"more yeses than orders":   {func(t *record.Trial) { t.Outcomes.Sold += 2 }, audit.BrokenPromises},
		"more orders than yeses":   {func(t *record.Trial) { t.Outcomes.Sold -= 2 }, audit.SilentOrders},
		"a finding":                {func(t *record.Trial) { t.Findings.Duplicates = 1 }, audit.Duplicates},
	} {
		run := runOf(t, "fast")
		c.edit(&run.Results[0].Trials[4])
		measure.Recount(run)
		equal(t, name, report.VerdictText(&run.Results[0]), "violated in 1 of 6 trials")
		equal(t, name, run.Results[0].Summary.Findings.Found()[0], c.want)
		equal(t, name, len(report.Check(run)), 1)
	}
	run := runOf(t, "fast racy shy hasty")
	before := fmt.Sprint(run.Results)
	measure.Recount(run)
	equal(t, "an honest run", fmt.Sprint(run.Results), before)
	run.Results[0].Trials[0].DurableSalesPerS = 999_999
	measure.Recount(run)
	equal(t, "a speed that the counts cannot give", fmt.Sprint(run.Results), before)
}

// queue offers Poisson arrivals to workers who take a time over each, and a quarter of a second over some.
func queue(seed uint64, rate float64, seconds, workers int, each time.Duration, stallEvery int) *history.Trial {
	random := rand.New(rand.NewPCG(seed, 1))
	n := int(rate) * seconds
	h, free := rt.Rush(n, n, rate), make([]time.Duration, workers)
	var due time.Duration
	for i := range h.Requests {
		due += time.Duration(random.ExpFloat64() / rate * float64(time.Second))
		next := 0
		for w := range free {
			if free[w] < free[next] {
				next = w
			}
		}
		r := &h.Requests[i]
		r.Due, r.Start = due, max(due, free[next])
		if r.End = r.Start + each; stallEvery > 0 && (i+1)%stallEvery == 0 {
			r.End += 250 * time.Millisecond
		}
		free[next], h.Elapsed = r.End, max(h.Elapsed, r.End)
	}
	return h
}

func probe(h *history.Trial, rate float64) record.LimitStep {
	s := spec.Defaults()
	s.FindLimit, s.RequireP99 = true, time.Hour
	return measure.Probe(rate, measure.Of(h, s), s)
}

func TestAProbeFailsOnlyIfItsBacklogGrows(t *testing.T) {
	for seed := range uint64(20) {
		for _, rate := range []float64{40, 111, 500, 1500} { // of about 1,900 that it can serve
			if step := probe(queue(seed, rate, 3, 50, time.Millisecond, 10), rate); !step.Passed || step.Achieved != rate {
				t.Errorf("seed %d: slow requests were taken for a backlog: %+v", seed, step)
			}
		}
		for _, rate := range []float64{1200, 3000} { // of 1,000
			if step := probe(queue(seed, rate, 3, 1, time.Millisecond, 0), rate); step.Passed || math.Abs(step.Achieved/1000-1) > 0.1 {
				t.Errorf("seed %d: got %+v, want a miss at about 1,000", seed, step)
			}
		}
	}
}

// searched gives each result of a limit search the probes and repeats of a server with a capacity. At 0 its second probe oversells.
func searched(t *testing.T, experiment string, capacities ...float64) *record.Run {
	t.Helper()
	run, _ := rt.Run(t, "find_limit = true\nrequire_p99 = '200ms'\n"+experiment, func(spec.Case, int) *history.Trial { return nil })
	for i, capacity := range capacities {
		result, limit := &run.Results[i], 0.0
		offer := func(rate float64) measure.Trial {
			if capacity == 0 && rate > 1000 {
				return measure.Of(rt.Oversold(), run.Settings)
			}
			return measure.Of(queue(1, rate, 1, 1, time.Duration(float64(time.Second)/cmp.Or(capacity, 1e6)), 0), run.Settings)
		}
		for _, rate := range []float64{1000, 4000, 16000} {
			step := measure.Probe(rate, offer(rate), run.Settings)
			if result.AddLimitStep(step); step.Passed {
				limit = rate
			}
		}
		if result.SetLimit(record.Limit{Rate: limit}); limit > 0 {
			measure.Fill(result, offer(limit))
		}
	}
	return run
}

func TestLimits(t *testing.T) {
	run := searched(t, "strategies = ['a', 'b', 'c', 'racy']", 2000, 8000, 10, 0)
	equal(t, "conclusion", report.Conclusion(run),
		"Take “b”: a limit of 4,000 requests/s, 4 times as fast as “a”. “racy” violated the audit in a probe; “c” passed at no rate.")
	equal(t, "misses", len(report.Check(run)), 2)
	equal(t, "the verdict of a violated probe", report.VerdictText(&run.Results[3]), "violated in a probe")
	equal(t, "a setting that was not used", compare(t, 0, run, run).Settings[1].Values[0], "set by the search")

	before, after := searched(t, "strategies = ['a']", 2000), searched(t, "strategies = ['a']", 8000)
	after.CreatedAt = before.CreatedAt.Add(time.Hour)
	const rose = "“a” went from 1,000 to 4,000 requests/s (4×)."
	equal(t, "comparison", compare(t, 0, before, after).Sentence, "Against run A: "+rose)
	equal(t, "trend", report.NewTrend([]*record.Run{before, after}, after.LeadMetric()).Sentence, "The latest of 2 runs, against the one before: "+rose)
	equal(t, "against a plain run", compare(t, 0, before, runOf(t, "fast")).Sentence, "Against run A: 2 results that held have no counterpart to compare with.")
	before.Results[0].Limit.Rate = 5000
	measure.Recount(before)
	equal(t, "a limit that no probe passed", before.Results[0].Limit.Rate, 1000.0)
	swept := searched(t, "strategies = ['a']\nsweep = {workers = [1, 4]}", 2000, 8000)
	equal(t, "sweep", swept.LeadMetric().Estimate(&swept.Results[1]).Median, 4000.0)
}
