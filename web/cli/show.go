package cli

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"strings"

	"locklab/runner/record"
	"locklab/runner/report"
	"locklab/runner/report/export"
	"locklab/runner/report/terminal"
	"locklab/web/service"
)

type showCommand struct {
	ID runName `arg:"" help:"${run_help}"`
	output
}

func (*showCommand) Help() string { return examples("locklab show last", "locklab show last --check") }

func (c *showCommand) Run(ctx context.Context, g *globals) error {
	return c.withJUnit(func() (run *record.Run, err error) {
		err = g.withRuns(ctx, func(runs service.Runs) (err error) {
			if run, err = runs.Get(ctx, string(c.ID)); err != nil {
				return err
			}
			if err := c.print(g, run); err != nil {
				return err
			}
			return c.check(run)
		})
		return run, err
	})
}

// output is the flags of the commands that print a run.
type output struct {
	JSON  bool `help:"Print the run as JSON, and nothing else, on standard output."`
	Full  bool `help:"Print all that the page has but its charts: each point, the conversations, the trials and the code."`
	Check bool `help:"Exit with 3 unless every result held, met its pass marks and is not known to break under --must-survive."`

	JUnit string `name:"junit" placeholder:"FILE" help:"Also write a JUnit report: a test case for each result, which fails where --check would."`
}

func (o output) print(g *globals, run *record.Run) error {
	if o.JSON {
		return export.WriteJSON(os.Stdout, run, nil)
	}
	out := terminal.New(os.Stdout)
	out.Run(run, o.Full)
	out.Lines("Run "+run.ID, g.pageLine("/runs/"+run.ID))
	return out.Flush()
}

func (o output) check(run *record.Run) error {
	if misses := report.Check(run); o.Check && len(misses) > 0 {
		return exitError{errors.New("--check missed:\n" + strings.Join(misses, "\n")), exitCheckMissed}
	}
	return nil
}

func printJSON[T any](value T) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}
