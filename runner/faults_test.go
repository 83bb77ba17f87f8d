package runner_test

import (
	"slices"
	"testing"

	"locklab/runner/audit"
	"locklab/runner/history"
	"locklab/runner/report"
)

// served runs one trial, and returns its result and its requests.
func served(t *testing.T, format string, args ...any) (report.Result, []history.Request) {
	t.Helper()
	run := report.NewRun(experiment(t, format, args...))
	var packed []byte
	if err := newLab(t).Execute(t.Context(), run, notebook{records: func(p []byte) { packed = p }}); err != nil {
		t.Fatal(err)
	}
	var requests []history.Request
	if err := run.DecodeRecords(0, packed, func(r *report.Record) error {
		requests = append(requests, r.Request)
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	return run.Results[0], requests
}

func TestAKilledInstancesUnsentRequestsGoToTheSurvivors(t *testing.T) {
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
	r, requests := served(t, `strategies = ["pessimistic"]; instances = 3; kill_instance = true; freeze = "50ms"; fault_at = 0`)
	faults := r.Detail.Faults
	if len(faults) != 2 || requests[faults[0].Request].Instance == requests[faults[1].Request].Instance || r.Verdict != audit.Held {
		t.Errorf("faults %+v: %s", faults, describe(r))
	}
	if slices.ContainsFunc(requests, func(r history.Request) bool { return !r.Timed() }) {
		t.Errorf("a request was never served: %s", describe(r))
	}
}
