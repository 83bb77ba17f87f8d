package report_test

import (
	"strings"
	"testing"
	"time"

	"locklab/runner/history"
	"locklab/runner/record"
	rt "locklab/runner/record/recordtest"
	"locklab/runner/report"
	"locklab/runner/spec"
)

func TestCaveatsSpeakOfTheHostsAndNotOfThisMachine(t *testing.T) {
	run := runOf(t, "fast", "hosts = 2", "instances = 2")
	run.Environment.Cores, run.Results[0].Summary.CPUCores = 2, 5
	run.Environment.Hosts = []record.Host{
		{Name: "large", Cores: 16, CPUCores: map[int]float64{0: 4}, ClockErrorMS: 0.1},
		{Name: "small", Cores: 2, CPUCores: map[int]float64{0: 1}, ClockErrorMS: 0.1},
	}
	if caveats := report.Caveats(run, []int{0}); len(caveats) > 0 {
		t.Errorf("hosts with room to spare: %q", caveats)
	}

	small := &run.Environment.Hosts[1]
	small.CPUCores[0], small.ClockErrorMS = 1.9, 900
	caveats := strings.Join(report.Caveats(run, []int{0}), "\n")
	for _, want := range []string{"short of CPU", "small was 95% busy, so", "only to within 900 ms"} {
		if !strings.Contains(caveats, want) {
			t.Errorf("%q is not in %q", want, caveats)
		}
	}
}

func TestHostsThatMayNotHaveMetProveNothing(t *testing.T) {
	for within, want := range map[time.Duration]string{
		10 * time.Millisecond: "",
		60 * time.Millisecond: "was not tested across hosts: they may have started 60 ms apart, and a sale was over in 100 ms",
	} {
		run, _ := rt.Run(t, "strategies = ['a']\nhosts = 2\ninstances = 2", func(spec.Case, int) *history.Trial {
			h := rt.Rush(100, 200, 1000)
			h.ClockError = within
			return h
		})
		if said := strings.Join(report.Check(run), ""); !strings.Contains(said, want) || (said == "") != (want == "") {
			t.Errorf("within %v: %q", within, said)
		}
	}
}

func TestErrorsThatAreAllOnOneHostNameIt(t *testing.T) {
	run, _ := rt.Run(t, "strategies = ['a']\nhosts = 2\ninstances = 4", func(spec.Case, int) *history.Trial {
		h := rt.Rush(100, 200, 1000)
		for id := 100; id < 200; id++ {
			if r := &h.Requests[id]; id%2 == 1 {
				r.Instance, r.Outcome, h.Stalled = uint8(id%4), history.Unknown, true
			}
		}
		return h
	})
	run.Environment.Hosts = []record.Host{{Name: "near"}, {Name: "far"}}
	if said := strings.Join(report.Caveats(run, []int{0}), "") + report.Conclusion(run); !strings.Contains(said, "was on the agent far") || strings.Contains(said, "Try ") {
		t.Error(said)
	}
}
