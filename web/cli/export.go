package cli

import (
	"bufio"
	"context"
	"os"

	"locklab/web/service"
)

type exportCommand struct {
	ID     runName `arg:"" help:"${run_help}"`
	Format string  `default:"json" help:"json (for import), csv (a row per request), html (works offline), markdown (a decision record), toml or command (to run it again)."`
}

func (*exportCommand) Help() string {
	return examples("locklab export last --format html > result.html", "locklab export last --format toml > sale.toml")
}

func (c *exportCommand) Run(ctx context.Context, g *globals) error {
	format, err := service.FindFormat(c.Format)
	if err != nil {
		return err
	}
	return g.withRuns(ctx, func(runs service.Runs) error {
		run, err := runs.Get(ctx, string(c.ID))
		if err != nil {
			return err
		}
		out := bufio.NewWriterSize(os.Stdout, 64<<10)
		if err := runs.Export(ctx, out, run, format); err != nil {
			return err
		}
		return out.Flush()
	})
}
