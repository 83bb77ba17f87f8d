package report_test

import (
	"strings"
	"testing"

	"locklab/runner/record"
	"locklab/runner/report"
)

func TestCaveatsSpeakOfTheHostsAndNotOfThisMachine(t *testing.T) {
	run := runOf(t, "fast", "hosts = 2", "instances = 2")
	run.Environment.Cores, run.Results[0].Summary.CPUCores = 2, 5
	run.Environment.Hosts = []record.Host{
		{Machine: record.Machine{Name: "large", Cores: 16}, CPUCores: map[int]float64{0: 4}, ClockErrorMS: 0.1},
		{Machine: record.Machine{Name: "small", Cores: 2}, CPUCores: map[int]float64{0: 1}, ClockErrorMS: 0.1},
	}
	if caveats := report.Caveats(run, []int{0}); len(caveats) > 0 {
		t.Errorf("hosts with room to spare: %q", caveats)
	}

	small := &run.Environment.Hosts[1]
	small.CPUCores[0], small.ClockErrorMS = 1.9, 900
	caveats := strings.Join(report.Caveats(run, []int{0}), "\n")
	for _, want := range []string{"short of CPU", "small kept 1.9 of its 2 cores busy", "only to within 900 ms"} {
		if !strings.Contains(caveats, want) {
			t.Errorf("%q is not in %q", want, caveats)
		}
	}
}
