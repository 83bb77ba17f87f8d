package runner_test

import (
	"fmt"
	"strings"
	"testing"

	"locklab/runner/audit"
	"locklab/runner/record"
	"locklab/runner/report"
	"locklab/runner/spec"
	"locklab/runner/strategy"
)

const holders = `strategies = ["pessimistic", "atomic", "skip-locked", "batch", "redis-lua"];`

func TestReleasedUnitsAreSoldToLaterBuyers(t *testing.T) {
	t.Parallel()
	for _, database := range []string{"postgres", "mysql"} {
		t.Run(database, func(t *testing.T) {
			t.Parallel()
			run := execute(t, experiment(t, holders+`database = %q; instances = 2; stages = ["20ms@1500", "1500ms@20"]; reads_per_buy = 1;`+
				`hold = "30ms"; pay_share = 0.3; late_pay_share = 0.2; cancel_share = 0.25; repeat_share = 0.5`, database))
			for _, r := range run.Results {
				trial := r.ShownTrial()
				h := trial.Holds
				if r.Verdict != audit.Held || h.Total() != trial.Outcomes.Sold || h.Resold != h.Total()-20 || h.Kept > 0 || trial.Events.Failed+trial.Events.Lost > 0 {
					t.Errorf("%+v, events %+v: %s", h, trial.Events, describe(r))
				}
				if h.Resold == 0 || h.Cancelled+h.Expired == 0 || int64(h.Paid) != trial.UnitsSold || trial.StockLeft != 20-trial.UnitsSold {
					t.Errorf("%+v: %s", h, describe(r))
				}
			}
		})
	}
}

func TestHoldsOutliveTheirInstanceAndLostReplies(t *testing.T) {
	t.Parallel()
	const safe = `strategies = ["pessimistic", "batch"]; hold = "300ms"; pay_share = 0; cancel_share = 0.5; instances = 2;`
	for _, fault := range []string{`kill_instance = true`, `lost_reply_share = 0.3`, `lost_reply_share = 0.3; resends = 2`} {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			for _, r := range execute(t, experiment(t, "%s", safe+fault)).Results {
				if trial := r.ShownTrial(); r.Verdict != audit.Held || trial.FaultsFired == 0 || trial.StockLeft != 20 || trial.Holds.Total() < 20 {
					t.Errorf("%+v: %s", trial.Holds, describe(r))
				}
			}
		})
	}
}

func TestAStaleSoldOutFlagLosesTheSalesOfReleasedStock(t *testing.T) {
	t.Parallel()
	// Five holds and a refusal; all are given up; then ten more buyers.
	run := execute(t, experiment(t, `strategies = ["atomic"]; stock = 5; workers = 1; stages = ["6ms@1000", "2s@0", "10ms@1000"]; arrival = "even";`+
		`hold = "1s"; pay_share = 0; cancel_share = 1; sold_out_cache = "1m"`))
	r := run.Results[0]
	if trial := r.ShownTrial(); r.Verdict != audit.Undersold || trial.Findings.Unsold != 5 || trial.Remembered != 10 || trial.Holds != (record.Holds{Cancelled: 5}) {
		t.Fatalf("%+v, %d remembered: %s", trial.Holds, trial.Remembered, describe(r))
	}
	for _, text := range []string{r.Detail.Witnesses[0].Text(), report.Conclusion(run)} {
		if !strings.Contains(text, "sold_out_cache") {
			t.Error(text)
		}
	}
}

func TestACheckoutWhosePaymentsAllFailIsNotRecommended(t *testing.T) {
	t.Parallel()
	source := edited(t, strategy.Find("guarded-state").Script.Source,
		"def pay(order):\n", "def pay(order):\n    db.exec(\"DO $$ BEGIN RAISE serialization_failure; END $$\")\n")
	run := runFile(t, source, `hold = "20ms"; stock = 2; requests = 2; pay_share = 1`)
	if r := run.Results[0]; r.Verdict != audit.Held || r.ShownTrial().Holds != (record.Holds{Expired: 2}) {
		t.Fatalf("%+v: %s", r.ShownTrial().Holds, describe(r))
	}
	if said := report.Conclusion(run); !strings.Contains(said, "failed 50% of its payments, cancellations and expiries") {
		t.Error(said)
	}
}

func TestOtherStrategiesRefuseAHoldBeforeTheRun(t *testing.T) {
	t.Parallel()
	_, err := spec.Draft{Strategies: []string{"optimistic", "atomic"}, Values: map[string]string{"hold": "1s"}}.Resolve(strategy.Catalog)
	if said := fmt.Sprint(err); !strings.HasPrefix(said, "hold: optimistic: ") {
		t.Error(said)
	}
}

func TestTheExampleWithHoldsRunsAsWritten(t *testing.T) {
	t.Parallel()
	const sale = "items = 2; stock = 7; quantity = 3; one_per_buyer = true; double_click_share = 0.5; reads_per_buy = 1;"
	run := runFile(t, example(t, "holds"), sale+`database = "mysql"; hold = "30ms"; rate = 300; pay_share = 0; late_pay_share = 0.3; cancel_share = 0.3; repeat_share = 1`)
	if r := run.Results[0]; r.Verdict != audit.Held || r.ShownTrial().Holds.Total() < 4 || strings.Contains(fmt.Sprint(report.Caveats(run, []int{0})), "not tried") {
		t.Error(describe(r))
	}
	run = runFile(t, example(t, "holds"), sale)
	if said := report.Caveats(run, []int{0}); run.Results[0].Verdict != audit.Held || !strings.Contains(said[0], "expiries of “mine” were not tried") {
		t.Error(said, describe(run.Results[0]))
	}
}

func TestAShopsOwnSweeperGetsTheTimeToCome(t *testing.T) {
	t.Parallel()
	// A round releases one hold, 100 ms after its expiry, so the second is left until the sale is over.
	source := edited(t, strategy.Find("guarded-state").Script.Source, `return release(order, "expired")`, `db.exec("UPDATE sale SET buyer = -1 - buyer WHERE id = $1", order.key)
    return False

def background():
    last = db.value("SELECT min(id) FROM sale WHERE state = 'held' AND buyer < 0")
    if last != None:
        sleep(100)
        release(last, "expired")
    sleep(5)`, "SELECT buyer, state", "SELECT greatest(buyer, -1 - buyer) AS buyer, state",
		"def release(order, state)", "def release(key, state)", "order.key, state)", "key, state)")
	if r := runFile(t, source, `hold = "20ms"; stock = 2; requests = 2; pay_share = 0; lock_wait = "1m"`).Results[0]; r.Verdict != audit.Held || r.ShownTrial().Holds.Expired != 2 {
		t.Errorf("%+v: %s", r.ShownTrial().Holds, describe(r))
	}
}

func TestAStateThatCouldMeanEitherIsRefused(t *testing.T) {
	t.Parallel()
	_, err := tryFile(t, strings.ReplaceAll(example(t, "holds"), "'paid'", "'confirmed'"), `hold = "20ms"; pay_share = 1`)
	if !strings.Contains(fmt.Sprint(err), `state is "confirmed"; have it give held, paid`) {
		t.Error(err)
	}
}
