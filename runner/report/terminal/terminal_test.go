package terminal

import (
	"strings"
	"testing"

	"locklab/runner/record"
	"locklab/runner/report"
	"locklab/runner/spec"
	"locklab/runner/strategy"
	"locklab/store/storetest"
)

// printed is what a terminal of some width would show, without its colours.
func printed(t *testing.T, columns int, show func(*Printer)) string {
	t.Helper()
	var out strings.Builder
	p := New(&out)
	p.columns = columns
	show(p)
	if err := p.Flush(); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func madeUpRun(t *testing.T, file string) *record.Run {
	t.Helper()
	draft, err := spec.ParseTOML([]byte("stock = 10\nrequests = 30\nstrategies = ['none', 'pessimistic', 'atomic']\n" + file))
	if err != nil {
		t.Fatal(err)
	}
	experiment, err := draft.Resolve(strategy.Catalog)
	if err != nil {
		t.Fatal(err)
	}
	run, _ := storetest.Run(experiment)
	return run
}

func wantAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	flat := func(s string) string { return strings.Join(strings.Fields(s), " ") }
	for _, part := range parts {
		if !strings.Contains(flat(text), flat(part)) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func TestKoreanAlignsAndFiguresStandRight(t *testing.T) {
	got := printed(t, 0, func(p *Printer) {
		p.table(report.Table{
			Columns: []report.Column{{Name: "Name"}, {Name: "Sold", Content: report.Figures}, {Name: "Note"}},
			Rows:    []report.Row{{Cells: report.Texts("쿠폰", "1,000", "x")}, {Cells: report.Texts("coupon", "7", "y")}},
		})
	})
	if want := "Name     Sold  Note\n쿠폰    1,000  x\ncoupon      7  y\n"; got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
	if got := truncate("쿠폰 세일", 5); got != "쿠폰…" {
		t.Errorf("cut to %q", got)
	}
}

func TestARunShowsWhatTheReportSays(t *testing.T) {
	run := madeUpRun(t, "repeats = 4\n[[published]]\nstrategy = 'atomic'\nfigure = '615 ms'\nsource = 'a blog'")
	got := printed(t, 0, func(p *Printer) { p.Run(run, false) })
	wantAll(t, got, report.Conclusion(run), run.Results[0].Detail.Witnesses[0].Text(), "615 ms (a blog)", report.Caveats(run, run.AllResults())[0])
	for _, row := range report.New(run).Results(run.AllResults()).Rows {
		wantAll(t, got, row.Cells[0].Text+" "+row.Cells[1].Text+" "+row.Cells[2].Text+" "+row.Cells[3].Text+" "+row.Cells[4].String())
	}
}

func TestEveryShapeOfRunFitsANarrowTerminal(t *testing.T) {
	for file, want := range map[string]string{
		"notes = '" + strings.Repeat("쿠폰을 팔자 ", 30) + "'":                                                             "Retries",
		"[sweep]\nworkers = [5, 50]":                                                                                  "workers = 50",
		"[sweep]\nworkers = [5, 50]\nwork = ['0', '1ms']":                                                             "The winner",
		"kind = 'incident'\n[[points]]\nname = 'broken'\nrole = 'broken'\n[[points]]\nname = 'fixed'\nrole = 'fixed'": "atomic (fixed)",
		"kind = 'gauntlet'\n[[points]]\nrole = 'contention'\n[[points]]\nrole = 'stall'\nstall_share = 0.1":           "not exercised",
	} {
		run := madeUpRun(t, file)
		got := printed(t, 60, func(p *Printer) { p.Run(run, false) })
		wantAll(t, got, want)
		for line := range strings.Lines(got) {
			if width(strings.TrimSuffix(line, "\n")) > 60 {
				t.Errorf("too wide: %s", line)
			}
		}
	}
}

func TestStoredTextCannotDriveTheTerminal(t *testing.T) {
	const hostile = "a\x1b]0;title\x07\x1b[2J\u009b31m\r\u202eb"
	run := madeUpRun(t, "[[points]]\nname = 'x'\n[[points]]\nname = 'y'")
	run.Title, run.Notes, run.Error, run.Tags, run.Environment.CPU = hostile, hostile, hostile, []string{hostile}, hostile
	run.Results[0].Strategy, run.Results[1].PointName, run.Results[0].Detail.Witnesses[0].Proof = hostile, hostile, hostile
	runs := []*record.Run{run, madeUpRun(t, "")}
	comparison, err := report.Compare(runs, 0)
	if err != nil {
		t.Fatal(err)
	}
	got := printed(t, 80, func(p *Printer) {
		p.Run(run, true)
		p.Comparison(comparison, true)
		p.Trend(report.NewTrend(runs, record.MetricSales))
		p.Entries([]Entry{{ID: run.ID, Title: hostile, Tags: run.Tags}})
	})
	if strings.ContainsAny(got, "\x1b\x07\u009b\r\u202e") || !strings.Contains(got, "]0;title") {
		t.Errorf("got %q", got)
	}
}

func TestOnlyATerminalGetsTheBar(t *testing.T) {
	experiment := storetest.Experiment("atomic")
	for columns, bar := range map[int]bool{0: false, 80: true} {
		var out strings.Builder
		p := NewProgress(&out, experiment)
		p.columns = columns
		for _, position := range []int{2, 2, 1} {
			p.Show(record.Queued, position, record.Progress{})
		}
		p.Show(record.Running, 0, record.Progress{Trials: 4, TrialsDone: 1, Repeat: 1, Requests: 10, Answered: 6, LeftMS: 2500})
		p.Clear()
		rest, waited := strings.CutPrefix(out.String(), "Waiting in the queue, behind 2 runs.\nWaiting in the queue, behind 1 run.\n")
		if !waited || (rest != "") != bar {
			t.Errorf("at %d columns: %q", columns, out.String())
		}
		if bar {
			wantAll(t, rest, "40%", "About 3 s left; 1 of 4 trials done; atomic")
		}
	}
}

func TestProgressSaysWhenItIsHeldUp(t *testing.T) {
	for columns, want := range map[int][]string{0: {"Postgres does not answer. "}, 80: {"No progress for 7 s", "Postgres does not answer; 1 of 4"}} {
		var out strings.Builder
		p := NewProgress(&out, storetest.Experiment("atomic"))
		p.columns = columns
		p.Show(record.Running, 0, record.Progress{Trials: 4, TrialsDone: 1, StillS: 7})
		p.Show(record.Running, 0, record.Progress{Trials: 4, TrialsDone: 1, StoreAway: true})
		wantAll(t, out.String(), want...)
	}
}
