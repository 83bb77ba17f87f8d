package report_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"locklab/runner/record"
	"locklab/runner/report"
	"locklab/runner/report/terminal"
)

func withSource(t *testing.T, file, source string) *record.Run {
	t.Helper()
	run := runOf(t, "fast", "")
	run.Listings[0].File, run.Listings[0].Source = file, source
	return run
}

func sourceFolds(c report.Comparison) report.Folds {
	sections := c.Sections()
	if i := slices.IndexFunc(sections, func(s report.Section) bool { return s.ID == "source" }); i >= 0 {
		return sections[i].Blocks[0].(report.Folds)
	}
	return nil
}

func TestAComparisonShowsHowASourceChanged(t *testing.T) {
	before, after := withSource(t, "fast.star", "a\nb\nc\n"), withSource(t, "fast.star", "a\r\nB\r\nc\r\n")
	c := compare(t, 1, after, before, after, before)
	if len(c.Sources) != 1 {
		t.Fatalf("%+v", c.Sources)
	}
	equal(t, "the diff", c.Sources[0].Diff, "--- B/fast.star\n+++ A/fast.star\n@@ -1,3 +1,3 @@\n a\n-b\n+B\n c\n")
	equal(t, "the runs", sourceFolds(c)[0].Aside, "A and C against B")
	equal(t, "a user's file", sourceFolds(c)[0].Look, report.Open)

	var text strings.Builder
	out := terminal.New(&text)
	out.Comparison(c, false)
	if err := out.Flush(); err != nil || !strings.Contains(text.String(), "  -b\n  +B\n") {
		t.Errorf("%v\n%s", err, &text)
	}

	equal(t, "a built-in strategy", sourceFolds(compare(t, 0, withSource(t, "fast.go", "a\n"), withSource(t, "fast.go", "b\n")))[0].Look, report.Shut)
	equal(t, "the same source", len(sourceFolds(compare(t, 0, before, before))), 0)
	equal(t, "a baseline without the strategy", sourceFolds(compare(t, 0, runOf(t, "scaling", ""), before, after))[0].Aside, "C against B")
}

func TestADiffSaysWhatItLeavesOut(t *testing.T) {
	numbered := func(format string, lines int) string {
		var text strings.Builder
		for i := range lines {
			fmt.Fprintf(&text, format, i)
		}
		return text.String()
	}
	for note, sources := range map[string][2]string{
		"Only the line ends": {"a\n", "\ufeffa\r\n"},
		"more lines":         {numbered("a%d\n", 100_000), numbered("b%d\n", 100_000)},
		"1 more line.":       {"", strings.Repeat("세", 100_000) + "\n"},
		"over 1 MiB":         {"a\n", numbered("b%d\n", 200_000)},
	} {
		d := compare(t, 0, withSource(t, "fast.star", sources[0]), withSource(t, "fast.star", sources[1])).Sources[0]
		if !strings.Contains(d.Note, note) || len(d.Diff) > 64<<10 {
			t.Errorf("want %q, not %q after %d bytes", note, d.Note, len(d.Diff))
		}
	}
}
