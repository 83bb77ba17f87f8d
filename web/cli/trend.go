package cli

import (
	"context"
	"os"
	"strings"

	"locklab/runner/record"
	"locklab/runner/report"
	"locklab/runner/report/terminal"
	"locklab/web/service"
)

type trendCommand struct {
	ID     runName `arg:"" help:"${run_help} The trend has the runs with its settings and strategies."`
	Metric string  `placeholder:"ID" help:"What to follow: ${metrics}. Default: the first or, for a limit search, the last."`
	Last   string  `placeholder:"20" help:"How many of the latest runs to show."`
	JSON   bool    `help:"Print the trend as JSON."`
}

func (*trendCommand) Help() string { return examples("locklab trend last --metric response_p99_ms") }

func (c *trendCommand) Run(ctx context.Context, g *globals) error {
	query, err := service.ParseTrend(c.Metric, c.Last)
	if err != nil {
		return err
	}
	return g.withRuns(ctx, func(runs service.Runs) error {
		series, err := runs.Trend(ctx, string(c.ID), query)
		if err != nil {
			return err
		}
		trend := report.NewTrend(series.Runs, series.Metric)
		if c.JSON {
			return printJSON(trend)
		}
		out := terminal.New(os.Stdout)
		out.Trend(trend)
		out.Lines(g.pageLine("/runs/" + series.Run.ID + "/trend"))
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
