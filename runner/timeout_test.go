package runner_test

import (
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"locklab/runner/audit"
	"locklab/runner/record"
)

func TestTheTimeoutCountsFromWhenTheLastRequestIsDue(t *testing.T) {
	t.Parallel()
	// With this seed the arrivals happen to take longer than the timeout.
	r, requests := served(t, `strategies = ["atomic"]; requests = 10; rate = 10.5; timeout = "1s"; seed = 7`)
	if last := requests[9].Due; last.Seconds() <= 1 || r.Verdict != audit.Held {
		t.Errorf("the last was due at %v: %s", last, describe(r))
	}
}

// ownInstances lists the ids of the instances that this process has started.
func ownInstances(t *testing.T) (ids []string) {
	t.Helper()
	table, err := exec.Command("ps", "-A", "-ww", "-o", "pid=,ppid=,args=").Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(table)) {
		if f := strings.Fields(line); f[1] == strconv.Itoa(os.Getpid()) && f[len(f)-1] == "(instance)" {
			ids = append(ids, f[0])
		}
	}
	return ids
}

func TestATrialThatWasSuspendedIsRunAgain(t *testing.T) {
	for name, processes := range map[string]func() []string{
		"the parent":    func() []string { return []string{strconv.Itoa(os.Getpid())} },
		"the instances": func() []string { return ownInstances(t) },
	} {
		run := record.NewRun(experiment(t, `strategies = ["atomic"]; instances = 2; stock = 60; rate = 150; arrival = "even"; timeout = "1s"`))
		suspend := whileSelling(func() {
			script := []string{"-c", `kill -STOP "$@"; sleep 1.6; kill -CONT "$@"`, "sh"}
			if err := exec.Command("sh", append(script, processes()...)...).Run(); err != nil {
				t.Error(err)
			}
		})
		var starts int
		err := newLab(t).Execute(t.Context(), run, notebook{progress: func(p record.Progress) {
			if p.Answered == 0 && p.TrialsDone == 0 {
				starts++
			}
			suspend.Progress(p)
		}})
		if err != nil {
			t.Fatal(err)
		}
		if r := run.Results[0]; starts < 2 || len(r.Trials) != 1 || r.Verdict != audit.Held || r.ShownTrial().ResponseMS.All().Max > 1500 {
			t.Errorf("%s: %d starts, %+v", name, starts, r.Trials)
		}
	}
}
