package cli

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"locklab/runner/record"
	"locklab/runner/report"
	"locklab/runner/report/terminal"
	"locklab/store"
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

func (c *compareCommand) Run(ctx context.Context, at *places) error {
	names := c.IDs
	if c.Baseline != "" {
		names = append(names, c.Baseline)
	}
	if len(names) < 2 || len(c.IDs) > report.MaxCompared {
		return badInput(fmt.Errorf("a comparison takes from 2 to %d runs, not %d", report.MaxCompared, len(c.IDs)))
	}
	return at.withRuns(ctx, names, func(_ *store.Store, runs []*record.Run) error {
		baseline := 0
		if c.Baseline != "" {
			// It is last, and may be among the others as well.
			baseline = slices.IndexFunc(runs, func(r *record.Run) bool { return r.ID == runs[len(c.IDs)].ID })
			runs = runs[:max(len(c.IDs), baseline+1)]
		}
		comparison, err := report.Compare(runs, baseline)
		if err != nil {
			return badInput(err)
		}
		if c.JSON {
			return printJSON(comparison)
		}
		out := terminal.New(os.Stdout)
		out.Comparison(comparison, c.All)
		out.Lines(at.pageLine(comparePath(runs, baseline)))
		return out.Flush()
	})
}

func comparePath(runs []*record.Run, baseline int) string {
	ids := make([]string, len(runs))
	for i, run := range runs {
		ids[i] = run.ID
	}
	path := "/compare?runs=" + strings.Join(ids, ",")
	if baseline > 0 {
		path += "&baseline=" + ids[baseline]
	}
	return path
}
