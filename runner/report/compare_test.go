package report_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"locklab/runner/history"
	"locklab/runner/record"
	rt "locklab/runner/record/recordtest"
	"locklab/runner/report"
	"locklab/runner/spec"
)

func compare(t *testing.T, baseline int, runs ...*record.Run) report.Comparison {
	t.Helper()
	c, err := report.Compare(runs, baseline)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

const asBefore = " held as before, with no clear difference in sales/s, service p99 or response p99."

func TestCompareAgainstABaseline(t *testing.T) {
	c := compare(t, 1, runOf(t, "fast scaling", "workers = 20"), runOf(t, "scaling fast", "workers = 10"))
	equal(t, "sentence", c.Sentence, "Against run B: “scaling” went from 410 to 820 sales/s (2×), from 2.44 ms to 1.22 ms in service p99 (−50%) "+
		"and from 48.8 ms to 24.4 ms in response p99 (−50%); 1 other result"+asBefore)
	equal(t, "notices", c.Notices, []string{})
	equal(t, "settings that differ", slices.DeleteFunc(c.Settings, func(r report.SettingRow) bool { return !r.Differs }),
		[]report.SettingRow{{Key: "workers", Label: "Workers", Values: []string{"20", "10"}, Shown: []string{"20", "10"}, Differs: true}})

	same, doubled := c.Groups[1].Entries[0].Figures[0], c.Groups[0].Entries[0].Figures
	equal(t, "the same speed", same.ChangeText, "no clear difference")
	equal(t, "twice the speed", doubled[0].ChangeText, "2× (+94% to 2.1×)")
	equal(t, "more sales and less time are better", []bool{same.Better, doubled[0].Better, doubled[1].Better}, []bool{false, true, true})
	equal(t, "the baseline's own change", c.Groups[1].Entries[1].Figures[0].ChangeText, "")
}

func TestAComparisonAccountsForEveryResult(t *testing.T) {
	const sweep = "sweep = {workers = [2, 4]}"
	slowTail, _ := rt.Run(t, "strategies = ['fast']", func(_ spec.Case, repeat int) *history.Trial {
		h := rt.Steady(2000, repeat)
		last := &h.Requests[rt.Requests-1]
		last.End = last.End * 36 / 10
		last.Start = last.End - h.Requests[0].End
		return h
	})
	for want, runs := range map[string][]*record.Run{
		"from “slow” to “fast”, the figures went from 513 to 2,050 sales/s (4×), from 1.95 ms to 488 µs in service p99 (−75%) " +
			"and from 39 ms to 9.76 ms in response p99 (−75%).": {runOf(t, "slow"), runOf(t, "fast")},
		"“racy” oversold, where “slow” held; “shy” in run A left stock unsold, and has no counterpart.": {runOf(t, "slow shy"), runOf(t, "racy")},
		"“racy” oversold again; 1 other result" + asBefore:                                              {runOf(t, "racy fast"), runOf(t, "racy fast")},
		"“local” in run C oversold, where it held before; 5 other results" + asBefore: {
			runOf(t, "local fast", sweep), runOf(t, "local fast", sweep), runOf(t, "local fast", "workers = 4", "instances = 2")},
		"1 result" + strings.TrimSuffix(asBefore, ".") + "; 1 result that held has no counterpart to compare with.": {
			runOf(t, "scaling", sweep), runOf(t, "scaling", "workers = 4", "repeats = 8", "require_p99 = '1s'")},
		"“local” in run B oversold, and has no counterpart; 2 results that held have no counterpart to compare with.": {
			runOf(t, "local", sweep), runOf(t, "local", "instances = 2")},
		"“hasty” left 50% of its requests without a proper answer, where “fast” left 0%, and the figures went from 2,000 to 4,000 sales/s (2×), from 500 µs to 250 µs " +
			"in service p99 (−50%) and from 10 ms to 5 ms in response p99 (−50%), which the repeats cannot confirm.": {runOf(t, "fast", "repeats = 1"), runOf(t, "hasty", "repeats = 1")},
		"1 result held as the baseline did, with no clear difference in sales/s, service p99 or response p99.": {runOf(t, "fast"), runOf(t, "twin")},
		"“fast” went from 9.76 ms to 35.1 ms in response p99 (3.6×).":                                          {runOf(t, "fast"), slowTail},
		"1 result held as before, with too few repeats to compare speed, which takes at least 4.":              {runOf(t, "fast"), runOf(t, "fast", "repeats = 1")},
	} {
		equal(t, "sentence", compare(t, 0, runs...).Sentence, "Against run A: "+want)
	}
}

func TestATrendSpeaksOfEveryPointAndOfTheMachines(t *testing.T) {
	older, newer := runOf(t, "local", "sweep = {instances = [1, 2]}"), runOf(t, "local", "sweep = {instances = [1, 2]}")
	newer.CreatedAt, newer.Environment.Cores = older.CreatedAt.Add(time.Hour), 1
	trend := report.NewTrend([]*record.Run{older, newer}, record.MetricSales)
	equal(t, "sentence", trend.Sentence, "The latest of 2 runs, against the one before: “local” at instances = 2 oversold again; 1 other result"+asBefore)
	equal(t, "notices", trend.Notices, []string{"The machines differ. 1 earlier run: 8 cores, linux/amd64; the latest run: 1 core, linux/amd64."})
}

func TestABrokenResultIsNeverBetter(t *testing.T) {
	sales := compare(t, 0, runOf(t, "slow"), runOf(t, "racy")).Groups[0].Entries[1].Figures[0]
	if !sales.Change.Clear() || sales.Better {
		t.Errorf("got %+v", sales)
	}
}

func TestCompareNoticesWhatElseDiffers(t *testing.T) {
	other := runOf(t, "fast")
	other.Environment.Cores, other.Environment.Postgres.Version, other.Listings[0].Source = 1, "18.0", "changed"
	equal(t, "notices", compare(t, 0, runOf(t, "fast"), other, runOf(t, "fast")).Notices, []string{
		"The machines differ. A and C: 8 cores, linux/amd64; B: 1 core, linux/amd64.",
		"The Postgres servers differ. A and C: 17.2, fsync on, synchronous_commit on; B: 18.0, fsync on, synchronous_commit on.",
		"The source of “fast” is not the same in all runs.",
	})
}

func TestCompareRefusesABadRequest(t *testing.T) {
	run := []*record.Run{runOf(t, "fast")}
	for _, c := range [][2]int{{1, 0}, {report.MaxCompared + 1, 0}, {2, 2}, {2, -1}} {
		if _, err := report.Compare(slices.Repeat(run, c[0]), c[1]); err == nil {
			t.Errorf("compared %d runs against number %d", c[0], c[1])
		}
	}
}

func TestTrend(t *testing.T) {
	older, newer := runOf(t, "fast"), runOf(t, "slow")
	newer.Results[0].Strategy, newer.CreatedAt = "fast", older.CreatedAt.Add(time.Hour)
	trend := report.NewTrend([]*record.Run{newer, runOf(t, "absent"), older}, record.MetricSales)
	equal(t, "sentence", trend.Sentence, "The latest of 2 runs, against the one before: “fast” went from 2,050 to 513 sales/s (−75%), "+
		"from 488 µs to 1.95 ms in service p99 (4×) and from 9.76 ms to 39 ms in response p99 (4×).")
	equal(t, "of a time", report.NewTrend([]*record.Run{newer, older}, record.MetricElapsed).Sentence,
		"The latest of 2 runs, against the one before: “fast” went from 9.76 ms to 39 ms in time (4×).")
	points := trend.Lines[0].Points
	equal(t, "order", []string{points[0].RunID, points[1].RunID}, []string{older.ID, newer.ID})
}

func BenchmarkLargestSweep(b *testing.B) {
	const sweep = "strategies = ['fast', 'twin', 'slow', 'scaling', 'racy']\n" +
		"sweep = {workers = [5, 10, 20, 30, 40, 50, 60, 70, 80, 90], stock = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]}"
	run, _ := rt.Run(b, sweep, play)
	for name, work := range map[string]func(){
		"Conclusion": func() { report.Conclusion(run) },
		"Document":   func() { report.New(run).Whole() },
		"Caveats":    func() { report.Caveats(run, run.AllResults()) },
		"Compare8":   func() { _, _ = report.Compare(slices.Repeat([]*record.Run{run}, report.MaxCompared), 0) },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				work()
			}
		})
	}
}
