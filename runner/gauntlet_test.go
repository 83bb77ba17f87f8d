package runner_test

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"locklab/runner/audit"
	"locklab/runner/judge"
	"locklab/runner/record"
	"locklab/runner/report"
	"locklab/runner/spec"
	"locklab/runner/strategy"
)

var update = flag.Bool("update", false, "rewrite the matrix in the manual from this run")

const (
	matrixPage  = "../docs/strategies.md"
	matrixStart = "<!-- gauntlet: go test ./runner -run Gauntlet -update -->\n"
	matrixEnd   = "<!-- end of gauntlet -->\n"
)

func TestTheGauntletAgreesWithWhatStrategiesDeclare(t *testing.T) {
	t.Parallel()
	run := execute(t, preset(t, "gauntlet"))
	if want := len(strategy.Catalog.Serious()) * len(spec.Hazards); len(run.Results) != want {
		t.Fatalf("%d results, want %d", len(run.Results), want)
	}
	for i, r := range run.Results {
		hazard, s := spec.Hazard(r.PointName), strategy.Find(r.Strategy)
		want := audit.Held
		if slices.Contains(s.BreaksUnder, hazard) {
			want = audit.Violated
		}
		if r.Verdict != want && !slices.Contains(s.MayBreakUnder, hazard) {
			t.Errorf("declared %s: %s", want, describe(r))
		}
		// A race with its writer decides whether an order that Redis forgets is sold again or never written.
		vanished := s.WriteBehind && r.Summary.Findings.BrokenPromises > 0
		if harm := run.Listing(s.ID).Harms[hazard]; r.Verdict == audit.Violated && !vanished && r.Summary.Findings.Of(harm) == 0 {
			t.Errorf("declared %q as its harm: %s", harm, describe(r))
		}
		for _, note := range judge.Faults(run, i) {
			if reaches := hazard != spec.RedisLoss || s.Layout.Redis; (note.Affects && note.Missed == 0) != reaches {
				t.Errorf("%s: %s", report.FaultText(note), describe(r))
			}
		}
	}
	if *update && !t.Failed() {
		writeMatrix(t, run)
	}
}

func writeMatrix(t *testing.T, run *record.Run) {
	t.Helper()
	matrix := report.New(run).Matrix()
	var table strings.Builder
	for _, column := range matrix.Columns {
		fmt.Fprintf(&table, "| %s ", column.Name)
	}
	fmt.Fprintf(&table, "|\n%s|\n", strings.Repeat("|---", len(matrix.Columns)))
	for _, row := range matrix.Rows {
		fmt.Fprintf(&table, "| `%s` |", row.Cells[0].Text)
		for _, cell := range row.Cells[1:] {
			text := cell.Text
			if cell.Verdict != audit.Held {
				text = "**" + text + "**"
			}
			fmt.Fprintf(&table, " %s |", text)
		}
		table.WriteString("\n")
	}

	page, err := os.ReadFile(matrixPage)
	if err != nil {
		t.Fatal(err)
	}
	before, rest, _ := strings.Cut(string(page), matrixStart)
	_, after, found := strings.Cut(rest, matrixEnd)
	if !found {
		t.Fatalf("%s has no place for the matrix", matrixPage)
	}
	if err := os.WriteFile(matrixPage, []byte(before+matrixStart+table.String()+matrixEnd+after), 0o644); err != nil {
		t.Fatal(err)
	}
}
