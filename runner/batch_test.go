package runner_test

import (
	"fmt"
	"testing"

	"locklab/runner/audit"
	"locklab/runner/spec"
)

// The gauntlet's sale is slow, so there a batch always has work. These also meet the statements that commit by themselves.
func TestTheBatchingStrategiesSellEveryUnitOnEitherDatabase(t *testing.T) {
	t.Parallel()
	for _, database := range spec.Databases {
		for i, settings := range []string{
			`quantity = 3; stock = 61; lost_reply_share = 0.3; resends = 5; commit_latency = "1ms"`,
			`items = 3; basket = 2; stock = 13; one_per_buyer = true; double_click_share = 0.5`,
			`stock = 40; kill_instance = true; freeze = "100ms"; fault_at = 0.2; lease = "200ms"`,
		} {
			t.Run(fmt.Sprint(database, " ", spec.Levels[i]), func(t *testing.T) {
				t.Parallel()
				run := execute(t, experiment(t, `strategies = ["batch", "batch-sharded", "redis-stream"]; database = %q; isolation = %q;`+
					`instances = 3; requests = 150; workers = 12; pool_size = 6; lock_wait = "20s"; %s`, database, spec.Levels[i], settings))
				for _, r := range run.Results {
					trial := r.ShownTrial()
					lastBasketShort := run.Settings.Basket > 1 // one item may be left that nobody gets without another
					if r.Verdict != audit.Held || trial.Outcomes.Sold == 0 || trial.Outcomes.Failed > 0 || trial.StockLeft >= int64(run.Settings.Quantity) && !lastBasketShort {
						t.Error(describe(r))
					}
					if faulty := i != 1; faulty != (trial.FaultsFired > 0) {
						t.Errorf("%d faults: %s", trial.FaultsFired, describe(r))
					}
				}
			})
		}
	}
}
