package report_test

import (
	"strings"
	"testing"

	"locklab/runner/history"
	"locklab/runner/record/recordtest"
	"locklab/runner/report"
	"locklab/runner/spec"
)

func TestTheMapOfTwoSettings(t *testing.T) {
	// Each worker makes 100 sales a second, "slow" half as many, and "none" oversells at seed 2.
	play := func(c spec.Case, _ int) *history.Trial {
		if c.Strategy == "none" && c.Settings.Seed == 2 {
			return recordtest.Oversold()
		}
		pace := map[string]float64{"fast": 100, "twin": 100, "slow": 50, "none": 50}[c.Strategy]
		return recordtest.Steady(pace*float64(c.Settings.Workers), 0)
	}
	for head, want := range map[string][2]string{
		`strategies = ["fast"]`:                            {"100 sales/s | 200 sales/s | 1,000 sales/s"},
		"strategies = ['fast']\nrequire_sales_per_s = 150": {"100 sales/s (missed the required sales/s) | 200 sales/s | 1,000 sales/s"},
		`strategies = ["slow", "fast"]`:                    {"fast (100 sales/s) | fast (200 sales/s)"},
		`strategies = ["twin", "fast"]`:                    {"tie: twin and fast (100 sales/s)"},
		"strategies = ['none', 'slow', 'fast']\nrepeats = 1": {
			"fast (100 sales/s, too few repeats to rank) |", "fast (100 sales/s, too few repeats to rank; “none” oversold)",
		},
		"strategies = ['slow', 'fast']\nrequire_sales_per_s = 150": {
			"no strategy qualifies (“fast”: 100 sales/s; “fast” and “slow” missed the required sales/s) | fast (200 sales/s; “slow” missed the required sales/s) | fast (1,000 sales/s)",
		},
	} {
		run, _ := recordtest.Run(t, head+"\n[sweep]\nworkers = [10, 1, 2]\nseed = [2, 1]", play)
		for _, block := range report.Within(report.Brief, report.New(run).Whole().Lead) {
			table, _ := block.(report.Table)
			if table.Layout != report.MapLayout {
				continue
			}
			for i, row := range table.Rows {
				var cells []string
				for _, cell := range row.Cells[1:] {
					cells = append(cells, cell.String())
				}
				if got := strings.Join(cells, " | "); !strings.HasPrefix(got, want[i]) {
					t.Errorf("%s\nat %s: %s\nwant %s", head, row.Cells[0], got, want[i])
				}
			}
			if first := table.Rows[0].Cells[1]; table.Columns[1].Name != "workers = 1" || run.ByPoint()[first.Link.Point-1].Label != "workers = 1, seed = 1" {
				t.Errorf("the first cell, under %q, leads to point %d", table.Columns[1].Name, first.Link.Point)
			}
			want[0] = ""
		}
		if want[0] != "" {
			t.Errorf("%s: no map", head)
		}
	}
}

func TestAMissedPassMarkIsMarkedInTheTablesOfPoints(t *testing.T) {
	run, _ := recordtest.Run(t, "strategies = ['fast']\nrequire_sales_per_s = 150\n[sweep]\nworkers = [1, 2]",
		func(c spec.Case, _ int) *history.Trial { return recordtest.Steady(100*float64(c.Settings.Workers), 0) })
	r := report.New(run)
	for i, missed := range []bool{true, false} {
		for _, cell := range []report.Cell{r.Results(run.AllResults()).Rows[i].Cells[1], r.Matrix().Rows[0].Cells[1+i]} {
			if strings.Contains(cell.String(), "missed the required sales/s") != missed {
				t.Errorf("point %d reads %q", i+1, cell)
			}
		}
	}
}
