package runner_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"locklab/runner/audit"
	"locklab/runner/judge"
	"locklab/runner/record"
	"locklab/runner/spec"
	"locklab/runner/strategy"
)

// promises reports whether a strategy declares that it survives all of some hazards.
func promises(id string, hazards ...spec.Hazard) bool {
	s := strategy.Find(id)
	return !slices.ContainsFunc(hazards, func(h spec.Hazard) bool {
		return slices.Contains(s.BreaksUnder, h) || slices.Contains(s.MayBreakUnder, h)
	})
}

func crowd(instances int) []spec.Hazard {
	if instances > 1 {
		return []spec.Hazard{spec.Contention, spec.Instances}
	}
	return []spec.Hazard{spec.Contention}
}

func TestEveryStrategySellsExactlyTheStockOrIsCaught(t *testing.T) {
	t.Parallel()
	for _, instances := range []int{1, 3} {
		t.Run(fmt.Sprint(instances, " instances"), func(t *testing.T) {
			t.Parallel()
			// The work holds each sale open for long enough that unguarded ones must overlap.
			run := execute(t, experiment(t, `strategies = ["all"]; instances = %d; work = "3ms"; max_attempts = 10000`, instances))
			if len(run.Results) < 21 {
				t.Fatalf("only %d strategies raced", len(run.Results))
			}
			for _, r := range run.Results {
				trial := r.ShownTrial()
				if !promises(r.Strategy, crowd(instances)...) {
					if r.Verdict != audit.Violated || trial.Findings.Drift == 0 {
						t.Errorf("not caught: %s", describe(r))
					}
					continue
				}
				if r.Verdict != audit.Held || trial.UnitsSold != 20 || trial.StockLeft != 0 || trial.Outcomes.Sold != 20 {
					t.Errorf("did not sell exactly the stock: %s", describe(r))
				}
			}
		})
	}
}

// awkwardSettings are the corners of a sale: odd and empty stock, quantities that do not divide it,
// baskets, duplicates, tiny pools, fewer requests than workers, stages, reads, holds, and lost replies with resends.
var awkwardSettings = rapid.Custom(func(t *rapid.T) map[string]string {
	pick := func(key string, values ...int) int { return rapid.SampledFrom(values).Draw(t, key) }
	instances, items := pick("instances", 1, 1, 3), pick("items", 1, 3, 7)
	values := map[string]int{
		"instances": instances,
		"items":     items,
		"basket":    min(items, pick("basket", 1, 2, 3)),
		"stock":     pick("stock", 7, 13, 0, 1, 41),
		"quantity":  pick("quantity", 1, 2, 3, 5),
		"requests":  pick("requests", 40, 25, 2),
		"workers":   pick("workers", 8, 3, 12),
		"pool_size": max(instances, pick("pool_size", 15, 1, 3)),
		"shards":    pick("shards", 8, 3, 1),
		"skew":      pick("skew", 0, 1),
		"seed":      rapid.IntRange(1, 1000).Draw(t, "seed"),
	}
	settings := map[string]string{
		"one_per_buyer":      strconv.FormatBool(rapid.Bool().Draw(t, "one_per_buyer")),
		"double_click_share": rapid.SampledFrom([]string{"0.5", "0"}).Draw(t, "double_click_share"),
		"backoff":            rapid.SampledFrom([]string{"full_jitter", "none", "fixed", "exponential", "equal_jitter", "decorrelated"}).Draw(t, "backoff"),
		"work":               rapid.SampledFrom([]string{"0", "200us"}).Draw(t, "work"),
		"lock_wait":          "100ms", // a starved pool is a legitimate outcome, and should be a quick one
		"poll":               "2ms",
		"backoff_cap":        "10ms",
	}
	if rapid.Bool().Draw(t, "lossy") {
		settings["lost_reply_share"], settings["resends"] = "0.2", "2"
	}
	settings["reads_per_buy"] = rapid.SampledFrom([]string{"0", "3", "0.5"}).Draw(t, "reads_per_buy")
	if stages := rapid.SampledFrom([]string{"", "5ms@5000, 5ms@0, 10ms@1000", "20ms@0-3000"}).Draw(t, "stages"); stages != "" {
		settings["stages"], settings["arrival"] = stages, rapid.SampledFrom([]string{"poisson", "even"}).Draw(t, "arrival")
		delete(values, "requests")
	}
	settings["sold_out_cache"] = rapid.SampledFrom([]string{"0", "0", "1s"}).Draw(t, "sold_out_cache")
	if hold := rapid.SampledFrom([]string{"0", "0", "5ms", "40ms"}).Draw(t, "hold"); hold != "0" {
		shares := rapid.SampledFrom([][3]string{{"0.4", "0.2", "0.2"}, {"0", "1", "0"}, {"0", "0", "0.5"}}).Draw(t, "shares")
		settings["hold"], settings["pay_share"], settings["late_pay_share"], settings["cancel_share"] = hold, shares[0], shares[1], shares[2]
		settings["repeat_share"] = rapid.SampledFrom([]string{"1", "0.3", "0"}).Draw(t, "repeat_share")
	}
	for key, value := range values {
		settings[key] = strconv.Itoa(value)
	}
	return settings
})

func TestEveryStrategyKeepsItsPromiseUnderAwkwardSettings(t *testing.T) {
	t.Parallel()
	for seed := range 18 {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			values := awkwardSettings.Example(seed)
			if seed%6 == 0 {
				values["database"] = "mysql"
			}
			t.Log(values)
			ids := []string{"all"}
			if values["hold"] != "" {
				ids = []string{"pessimistic", "atomic", "skip-locked", "batch", "redis-lua"}
			}
			run := execute(t, resolve(t, spec.Draft{Strategies: ids, Values: values}.Over(quick)))
			hazards := crowd(run.Settings.Instances)
			if run.Settings.LostReplyShare > 0 {
				hazards = append(hazards, spec.LostReply)
			}
			for _, r := range run.Results {
				atRisk := slices.ContainsFunc(judge.Risks(run.Listing(r.Strategy), run.Settings), func(risk judge.Risk) bool { return slices.Contains(hazards, risk.Hazard) })
				if !atRisk && !keptItsWord(r, run.Settings) {
					t.Error(describe(r))
				}
				if reads := r.Summary.Reads; reads.Queries != run.Settings.Reads() || reads.Failed > 0 {
					t.Errorf("%s: reads %+v", r.Strategy, reads)
				}
			}
		})
	}
}

// keptItsWord allows unsold stock only where a buyer ran out of time or attempts, or a cache kept one from released stock.
func keptItsWord(r record.Result, s spec.Settings) bool {
	o := r.ShownTrial().Outcomes
	unlucky := o.GaveUp + o.TimedOut + o.Failed
	answered := o.Sold+o.SoldOut+o.Duplicate+o.Unknown+unlucky == s.Requests
	// A counter in Redis calls a second click a duplicate before the first has its order, which may then time out.
	if f := r.ShownTrial().Findings; strategy.Find(r.Strategy).Layout.StockHash != "" && f.BrokenPromises > 0 {
		return answered && f.BrokenPromises <= int64(min(o.Duplicate, o.TimedOut)) && f == audit.Findings{BrokenPromises: f.BrokenPromises, Unsold: f.Unsold}
	}
	return answered && (r.Verdict == audit.Held || r.Verdict == audit.Undersold && (unlucky > 0 || s.Hold > 0 && r.ShownTrial().Remembered > 0))
}

func TestARefusedDuplicateUsesNoStock(t *testing.T) {
	t.Parallel()
	run := execute(t, experiment(t, `strategies = ["all"]; stock = 100; requests = 40; instances = 2; pool_size = 20;`+
		`one_per_buyer = true; double_click_share = 1; max_attempts = 10000; lock_wait = "3s"`))
	for _, r := range run.Results {
		trial := r.ShownTrial()
		o := trial.Outcomes
		// Twenty buyers click twice each. A lock library may leave a click waiting until it times out.
		once := o.Sold <= 20 && o.Duplicate > 0 && o.Sold+o.Duplicate+o.TimedOut == 40 && trial.StockLeft == int64(100-o.Sold)
		if promises(r.Strategy, crowd(2)...) && (!once || !keptItsWord(r, run.Settings)) {
			t.Error(describe(r))
		}
	}
}

func TestEveryWinnersSecondClickCountsAsADuplicate(t *testing.T) {
	t.Parallel()
	run := execute(t, experiment(t, `strategies = ["all"]; stock = 5; requests = 20; workers = 1; one_per_buyer = true; double_click_share = 1`))
	for _, r := range run.Results {
		if o := r.ShownTrial().Outcomes; o != (record.Outcomes{Sold: 5, Duplicate: 5, SoldOut: 10}) || r.Verdict != audit.Held {
			t.Error(describe(r))
		}
	}
}

func TestADuplicateOfAnOrderThatWasNeverWrittenIsABrokenPromise(t *testing.T) {
	t.Parallel()
	// The first buyer's insert keeps the one connection for longer than the second buyer's may wait.
	r := execute(t, experiment(t, `strategies = ["redis-lua"]; requests = 4; workers = 4; one_per_buyer = true; double_click_share = 1;`+
		`pool_size = 1; lock_wait = "200ms"; postgres_latency = "500ms"`)).Results[0]
	if r.ShownTrial().Findings.BrokenPromises != 1 {
		t.Fatal(describe(r))
	}
	text := r.Detail.Witnesses[0].Text()
	for _, want := range []string{"1 buyer was refused as a duplicate and has no order.", "had taken stock, which counted as an order, but it timed out"} {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in: %s", want, text)
		}
	}
}

func TestAResendWithAKeyFindsItsOrderAfterSellOut(t *testing.T) {
	t.Parallel()
	run := execute(t, experiment(t, `strategies = ["pessimistic", "atomic", "batch", "redis-lua"];`+
		`stock = 1; requests = 1; lost_reply_share = 1; resends = 2`))
	for _, r := range run.Results[:3] {
		if trial := r.ShownTrial(); r.Verdict != audit.Held || trial.Outcomes.Sold != 1 || trial.Retries != 1 {
			t.Error(describe(r))
		}
	}
	// Here every reply of the script is lost, so no order is ever written; but the stock is taken only once.
	if r := run.Results[3]; r.ShownTrial().StockLeft != 0 || r.ShownTrial().Outcomes.Unknown != 1 {
		t.Error(describe(r))
	}
}

func TestBatchGrantsInOrderOfArrival(t *testing.T) {
	t.Parallel()
	r := execute(t, experiment(t, `strategies = ["batch"]; stock = 7; requests = 20; workers = 1`)).Results[0]
	if trial := r.ShownTrial(); trial.FirstComeShare != 1 || trial.UnitsSold != 7 {
		t.Errorf("first come share %v: %s", trial.FirstComeShare, describe(r))
	}
}

func TestBatchPaysForTheWorkOfEachBuyerItSellsTo(t *testing.T) {
	t.Parallel()
	r := execute(t, experiment(t, `strategies = ["batch"]; work = "10ms"; stall_share = 1; stall = "1ms"`)).Results[0]
	// Twenty sales of 11 ms each, one after the other. The forty who are refused add no stall.
	if trial := r.ShownTrial(); trial.DurableMS < 220 || trial.FaultsFired != 20 || r.Verdict != audit.Held {
		t.Errorf("%v ms: %s", trial.DurableMS, describe(r))
	}
}
