package cli

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"locklab/runner/record"
	"locklab/runner/words"
	"locklab/store"
	"locklab/web"
)

type exportCommand struct {
	ID     runName    `arg:"" help:"${run_help}"`
	Format formatName `default:"json" help:"json (for import), csv (a row per request), html (works offline), markdown (a decision record), toml or command (to run it again)."`
}

// formatName is an export format, in any case or by its extension.
type formatName string

func (f *formatName) UnmarshalText(text []byte) error {
	formats := []string{"json", "csv", "html", "markdown", "toml", "command"}
	name := strings.ToLower(strings.TrimSpace(string(text)))
	if name != "md" && !slices.Contains(formats, name) {
		return fmt.Errorf("there is no format %q; there are %s", text, words.List(formats))
	}
	*f = formatName(name)
	return nil
}

func (*exportCommand) Help() string {
	return examples("locklab export last --format html > result.html", "locklab export last --format toml > sale.toml")
}

func (c *exportCommand) Run(ctx context.Context, at *places) error {
	if c.Format == "command" {
		return at.withRun(ctx, c.ID, func(_ *store.Store, run *record.Run) error {
			_, err := fmt.Println(run.CommandLine())
			return err
		})
	}
	return at.withStore(ctx, func(runs *store.Store) error {
		id, err := c.ID.id(ctx, runs)
		if err != nil {
			return err
		}
		out := bufio.NewWriterSize(os.Stdout, 64<<10)
		if err := web.Export(ctx, out, runs, id, string(c.Format)); err != nil {
			return err
		}
		return out.Flush()
	})
}
