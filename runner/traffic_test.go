package runner_test

import (
	"testing"
	"time"

	"locklab/runner/audit"
	"locklab/runner/record"
)

func TestASaleFollowsItsStagesAndSendsAllItsReads(t *testing.T) {
	t.Parallel()
	// One worker of 5 ms on each instance cannot keep up with the spike.
	run := record.NewRun(experiment(t, `strategies = ["pessimistic", "redis-lua"]; stages = ["50ms@2000", "50ms@0", "100ms@50-150"];`+
		`stock = 110; work = "5ms"; workers = 2; instances = 2; reads_per_buy = 2.5; bystander_rate = 100; warmup = true`))
	var packed []byte
	var expected float64
	err := newLab(t).Execute(t.Context(), run, notebook{records: func(p []byte) { packed = p }, progress: func(p record.Progress) {
		if expected == 0 {
			expected = p.LeftMS
		}
	}})
	if err != nil {
		t.Fatal(err)
	}
	for _, r := range run.Results {
		trial := r.ShownTrial()
		if reads := trial.Reads; r.Verdict != audit.Held || reads.Queries != 275 || reads.Lost+reads.Failed+reads.Timeouts > 0 || trial.Bystanders.Queries == 0 {
			t.Errorf("reads %+v, bystanders %+v: %s", reads, trial.Bystanders, describe(r))
		}
		if trial.Recovery.SpikeEndMS != 50 || trial.Recovery.MostWaiting < 80 {
			t.Errorf("%s: %+v", r.Strategy, trial.Recovery)
		}
	}
	var perStage [4]int
	err = run.DecodeRecords(1, packed, func(r *record.Record) error {
		perStage[r.Due/(50*time.Millisecond)]++
		return nil
	})
	if err != nil || perStage[0] != 100 || perStage[1] != 0 || perStage[2]+perStage[3] != 10 {
		t.Errorf("in each 50 ms %v were due, %v", perStage, err)
	}
	if expected < 200 || expected > 400 {
		t.Errorf("two sales of 200 ms were first expected to take %v ms", expected)
	}
}

func TestReadsQueueForTheBuyersPool(t *testing.T) {
	t.Parallel()
	// The one buyer keeps the one connection through its work, in which a read falls due and runs out of patience.
	run := execute(t, experiment(t, `strategies = ["pessimistic", "redis-lua"]; stages = ["1s@1"]; arrival = "even"; reads_per_buy = 4;`+
		`pool_size = 1; work = "900ms"; lock_wait = "200ms"`))
	if pooled, inRedis := run.Results[0].Summary.Reads, run.Results[1].Summary.Reads; pooled.Queries != 4 || pooled.Timeouts == 0 || inRedis.Queries != 4 || inRedis.Errors() > 0 {
		t.Errorf("from the database %+v, from Redis %+v", pooled, inRedis)
	}
}

func TestAKilledInstancesReadsAreLostAndNotFailed(t *testing.T) {
	t.Parallel()
	r := execute(t, experiment(t, `strategies = ["atomic"]; stages = ["10ms@2000", "500ms@0", "10ms@1000"]; reads_per_buy = 2; instances = 2;`+
		`kill_instance = true; fault_at = 0`)).Results[0]
	if reads := r.Summary.Reads; r.Verdict != audit.Held || reads.Planned() != 60 || reads.Lost == 0 || reads.Lost > 30 || reads.Errors() > 0 {
		t.Errorf("%+v: %s", reads, describe(r))
	}
}
