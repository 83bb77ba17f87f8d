package runner_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"locklab/runner/audit"
	"locklab/runner/history"
	"locklab/runner/record"
	"locklab/runner/strategy"
)

// served runs one trial, and returns its result and its requests.
func served(t *testing.T, format string, args ...any) (record.Result, []history.Request) {
	t.Helper()
	run := record.NewRun(experiment(t, format, args...))
	var packed []byte
	if err := newLab(t).Execute(t.Context(), run, notebook{records: func(p []byte) { packed = p }}); err != nil {
		t.Fatal(err)
	}
	var requests []history.Request
	if err := run.DecodeRecords(0, packed, func(r *record.Record) error {
		requests = append(requests, r.Request)
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	return run.Results[0], requests
}

func TestAKilledInstancesUnsentRequestsGoToTheSurvivors(t *testing.T) {
	t.Parallel()
	for _, arrivals := range []string{"rate = 0", "rate = 300"} {
		// Each instance has one worker, so the only request in flight on the dead one is the one that it died in.
		r, requests := served(t, `strategies = ["pessimistic"]; instances = 3; workers = 3; kill_instance = true; fault_at = 0; %s`, arrivals)
		if o := r.ShownTrial().Outcomes; r.Verdict != audit.Held || o.Unknown != 1 || o.Sold != 20 || o.SoldOut != 39 {
			t.Fatalf("%s: %s", arrivals, describe(r))
		}
		victim := r.Detail.Faults[0].Request
		dead := requests[victim]
		if dead.Outcome != history.Unknown || dead.Attempts != 1 || dead.Start < dead.Due || dead.End <= dead.Start {
			t.Errorf("%s: the request in flight: %+v", arrivals, dead)
		}
		tookOver := map[uint8]int{}
		for id := victim + 3; id < len(requests); id += 3 {
			tookOver[requests[id].Instance]++
			if requests[id].Start < dead.End || requests[id].Due < requests[id-1].Due {
				t.Errorf("%s: request %d: %+v", arrivals, id, requests[id])
			}
		}
		if len(tookOver) != 2 || tookOver[dead.Instance] > 0 {
			t.Errorf("%s: instance %d died, and its requests went to %v", arrivals, dead.Instance, tookOver)
		}
	}
}

func TestAKillDoesNotUndoAnotherFault(t *testing.T) {
	t.Parallel()
	r, requests := served(t, `strategies = ["pessimistic"]; instances = 3; kill_instance = true; freeze = "50ms"; fault_at = 0`)
	faults := r.Detail.Faults
	if len(faults) != 2 || requests[faults[0].Request].Instance == requests[faults[1].Request].Instance || r.Verdict != audit.Held {
		t.Errorf("faults %+v: %s", faults, describe(r))
	}
	if slices.ContainsFunc(requests, func(r history.Request) bool { return !r.Timed() }) {
		t.Errorf("a request was never served: %s", describe(r))
	}
}

func TestEveryFaultFiresInEveryStrategyThatItCanReach(t *testing.T) {
	t.Parallel()
	const faults = `instances = 3; kill_instance = true; freeze = "20ms"; redis_loss = true;` +
		`stall_share = 0.0001; stall = "1ms"; lost_reply_share = 0.0001; lease = "100ms"; lock_wait = "300ms"; requests = 24`
	for name, sale := range map[string]string{
		"at the very end":    `fault_at = 1; stock = 6; workers = 24; pool_size = 27`,
		"skewed baskets":     `fault_at = 0.9; items = 30; skew = 3; basket = 2; quantity = 2; stock = 9`,
		"few who can be won": `stock = 500; one_per_buyer = true; double_click_share = 1; max_attempts = 1; work = "2ms"`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for _, r := range execute(t, experiment(t, `strategies = ["all"]; %s; %s`, faults, sale)).Results {
				want := 4
				if strategy.Find(r.Strategy).Layout.Redis {
					want++
				}
				if r.ShownTrial().UnitsSold == 0 && r.ShownTrial().Faults[history.FaultLostReply] == 0 {
					want-- // nothing was committed, so there was no reply to lose
				}
				if fired := r.ShownTrial().Faults; len(fired) != want {
					t.Errorf("only %v fired: %s", fired, describe(r))
				}
			}
		})
	}
}

func TestAFaultReachesASaleOfOneStep(t *testing.T) {
	t.Parallel()
	run := execute(t, experiment(t, `strategies = ["redis-lua", "redis-stream"]; stock = 1; instances = 3; lease = "100ms";`+
		`kill_instance = true; freeze = "10ms"; lost_reply_share = 0.01; stall_share = 0.01; stall = "1ms"`))
	for _, r := range run.Results {
		if fired := r.ShownTrial().Faults; len(fired) != 4 {
			t.Errorf("only %v fired: %s", fired, describe(r))
		}
	}
}

func TestAResendWithoutAKeyBreaksABatchAsItDoesOneSale(t *testing.T) {
	t.Parallel()
	run := execute(t, experiment(t, `strategies = ["atomic", "batch"]; stock = 60; lost_reply_share = 0.05; resends = 1; request_key = false; repeats = 3`))
	for _, r := range run.Results {
		for _, trial := range r.Trials {
			if trial.Findings.Duplicates == 0 {
				t.Errorf("%s: %+v", r.Strategy, trial)
			}
		}
	}
}

func TestAFaultHasOneTimeInAWitnessAndOnTheChart(t *testing.T) {
	t.Parallel()
	r := execute(t, experiment(t, `strategies = ["redis-lua"]; redis_loss = true; redis_latency = "2ms"`)).Results[0]
	moment, w := record.Moment(r.Detail.Faults[0].AtMS), r.Detail.Witnesses[0]
	inLane := func(l record.Lane) bool {
		return strings.Contains(l.Text(), fmt.Sprint("Redis fell back at ", moment))
	}
	if !strings.Contains(w.Cause, "earlier state at "+moment) || !slices.ContainsFunc(w.Lanes, inLane) {
		t.Errorf("the mark is at %s: %+v", moment, w)
	}
}
