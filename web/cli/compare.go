package cli

import (
	"context"
	"os"

	"locklab/runner/report/terminal"
	"locklab/templates"
	"locklab/web/service"
)

type compareCommand struct {
	IDs      []runName `arg:"" name:"id" help:"Two to eight runs. ${run_help}"`
	Baseline runName   `placeholder:"ID" help:"The run that the others are measured against. Default: the first."`
	All      bool      `help:"Show every setting, not only those that differ."`
	JSON     bool      `help:"Print the comparison as JSON."`
}

func (*compareCommand) Help() string {
	return examples("locklab compare last~1 last", "locklab compare last~2 last~1 last --baseline last --all")
}

func (c *compareCommand) Run(ctx context.Context, g *globals) error {
	names := make([]string, len(c.IDs))
	for i, name := range c.IDs {
		names[i] = string(name)
	}
	selection, err := service.Select(names, string(c.Baseline))
	if err != nil {
		return err
	}
	return g.withRuns(ctx, func(runs service.Runs) error {
		comparison, compared, err := runs.Compare(ctx, selection)
		if err != nil {
			return err
		}
		if c.JSON {
			return printJSON(comparison)
		}
		ids := make([]string, len(compared))
		for i, run := range compared {
			ids[i] = run.ID
		}
		out := terminal.New(os.Stdout)
		out.Comparison(comparison, c.All)
		out.Lines(g.pageLine("/compare" + templates.CompareQuery(ids, ids[comparison.Baseline])))
		return out.Flush()
	})
}
