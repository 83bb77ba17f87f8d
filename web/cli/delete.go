package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"locklab/runner/report/terminal"
	"locklab/web/service"
)

type deleteCommand struct {
	IDs []runName `arg:"" name:"id" help:"${run_help}"`
	Yes bool      `short:"y" help:"Do not ask first."`
}

func (*deleteCommand) Help() string { return examples("locklab delete last") }

func (c *deleteCommand) Run(ctx context.Context, g *globals) error {
	return g.withRuns(ctx, func(runs service.Runs) error {
		var ids []string
		for _, name := range c.IDs {
			run, err := runs.Get(ctx, string(name))
			if err != nil {
				return err
			}
			if !slices.Contains(ids, run.ID) {
				ids = append(ids, run.ID)
				fmt.Fprintf(os.Stderr, "%s  %s\n", run.ID, terminal.Safe(run.Title))
			}
		}
		if !c.Yes && !confirm(ctx, "Delete for good?") {
			return errors.New("nothing was deleted; answer y, or give --yes")
		}
		for _, id := range ids {
			if err := runs.Delete(ctx, id); err != nil {
				return err
			}
			fmt.Println("Deleted", id)
		}
		return nil
	})
}

func confirm(ctx context.Context, question string) bool {
	fmt.Fprint(os.Stderr, question, " [y/N] ")
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n') // no answer is a no
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-answers:
		return answer == "y" || answer == "yes"
	case <-ctx.Done():
		return false
	}
}
