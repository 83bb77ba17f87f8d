package cli

import (
	"context"
	"os"
	"strings"

	"locklab/runner/record"
	"locklab/runner/report"
	"locklab/runner/report/terminal"
	"locklab/store"
)

type trendCommand struct {
	ID     runName `arg:"" help:"${run_help} The trend has the runs with its settings and strategies."`
	Metric string  `placeholder:"ID" help:"What to follow: ${metrics}. Default: the first or, for a limit search, the last."`
	Last   uint16  `default:"20" help:"How many of the latest runs to show."`
	JSON   bool    `help:"Print the trend as JSON."`
}

func (*trendCommand) Help() string { return examples("locklab trend last --metric response_p99_ms") }

func (c *trendCommand) Run(ctx context.Context, at *places) error {
	metric, err := record.FindMetric(c.Metric)
	if err != nil && c.Metric != "" {
		return badInput(err)
	}
	return at.withRun(ctx, c.ID, func(runs *store.Store, run *record.Run) error {
		series, err := runs.Series(ctx, run.Fingerprint(), max(1, int(c.Last)))
		if err != nil {
			return err
		}
		if c.Metric == "" {
			metric = run.LeadMetric()
		}
		trend := report.NewTrend(series, metric)
		if c.JSON {
			return printJSON(trend)
		}
		out := terminal.New(os.Stdout)
		out.Trend(trend)
		out.Lines(at.pageLine("/runs/" + run.ID + "/trend"))
		return out.Flush()
	})
}

func metricIDs() string {
	ids := make([]string, len(record.Metrics))
	for i, m := range record.Metrics {
		ids[i] = m.ID
	}
	return strings.Join(ids, ", ")
}
