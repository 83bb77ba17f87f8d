package report_test

import (
	"strings"
	"testing"
	"time"

	"locklab/runner/history"
	"locklab/runner/measure"
	"locklab/runner/record"
	rt "locklab/runner/record/recordtest"
	"locklab/runner/report"
	"locklab/runner/report/export"
	"locklab/runner/report/markdown"
	"locklab/runner/spec"
)

// spiked has "quick" keep up with a spike, and "slow" fall behind and fail a tenth of its reads.
func spiked(t *testing.T, more string) (*record.Run, map[int][]byte) {
	return rt.Run(t, "strategies = ['quick', 'slow']\nstages = ['1s@200', '3s@10']\nreads_per_buy = 1\n"+more, func(c spec.Case, _ int) *history.Trial {
		each := map[string]time.Duration{"quick": time.Millisecond, "slow": 10 * time.Millisecond}[c.Strategy]
		_, h := rt.Queued(c.Settings.Stages, each)
		for i := range 200 { // of 230
			h.Bystanders = append(h.Bystanders, history.Bystander{Start: each, End: 2 * each, Read: true, Failed: c.Strategy == "slow" && i < 20})
		}
		return h
	})
}

func TestTheSpikeAndTheReadsAreTold(t *testing.T) {
	run, records := spiked(t, "")
	equal(t, "conclusion", report.Conclusion(run), "Take “quick”: 217 sales/s. “slow” failed too many reads. “quick” kept up with the spike, with no backlog. "+
		"The p99 of reads ranged from 2 ms beside “quick” to 20 ms beside “slow”.")
	equal(t, "check", strings.Join(report.Check(run), "\n"), "“slow” failed 10% of its reads, over the allowed 1%.")
	var text strings.Builder
	if err := markdown.Write(&text, run); err != nil {
		t.Fatal(err)
	}
	if err := export.WriteCSV(&text, run, func(i int) ([]byte, error) { return records[i], nil }); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"The backlog cleared 1.11 s after the spike.", "no backlog", "Read p99", "180 more lost to a kill or cut-off", ",read_p99_ms\n", ",200,20,20.000,20.000\n"} {
		if !strings.Contains(text.String(), want) {
			t.Errorf("%q is not in\n%.4000s", want, &text)
		}
	}
}

func TestEachLatencyMarkGoesByItsOwnPercentile(t *testing.T) {
	// Of 100 requests in turn, the 95th is answered after 95 ms. Two fail, which is too many for a p99.
	for mark, want := range map[string]string{
		"require_p95 = '96ms'": "",
		"require_p95 = '94ms'": "“a” had a response p95 of 95 ms, over the required 94 ms.",
		"require_p99 = '1h'":   "over 1% of its requests got no proper answer",
	} {
		h := rt.Rush(10, 100, 1000)
		h.Requests[98].Outcome, h.Requests[99].Outcome = history.Failed, history.Failed
		run, _ := rt.Run(t, "strategies = ['a']\nmax_error_share = 1\n"+mark, func(spec.Case, int) *history.Trial { return h })
		if got := strings.Join(report.Check(run), "\n"); !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("%s: %q", mark, got)
		}
		if step := measure.Probe(1000, measure.Of(h, run.Settings), run.Settings); step.Passed != (want == "") {
			t.Errorf("%s: as a probe, %+v", mark, step)
		}
	}
}
