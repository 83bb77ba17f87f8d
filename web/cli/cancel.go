package cli

import (
	"cmp"
	"context"
	"fmt"

	"locklab/runner"
	"locklab/runner/embedded"
	"locklab/runner/queue"
	"locklab/store"
)

type cancelCommand struct {
	ID runName `arg:"" help:"${run_help}"`
}

func (*cancelCommand) Help() string {
	return "The run may belong to any locklab on the same store. Its finished trials are kept.\n\n" + examples("locklab cancel last")
}

func (c *cancelCommand) Run(ctx context.Context, at *places) error {
	return at.open(ctx, embedded.Need{}, func(runs *store.Store, own *embedded.Servers) error {
		run, err := c.ID.load(ctx, runs)
		if err != nil {
			return err
		}
		// The lab only cuts off the load of a suspended run, which is not worth starting a server for.
		var lab queue.Lab
		if url := cmp.Or(at.PostgresURL, own.PostgresURL); url != "" {
			if lab, err = runner.New(url, ""); err != nil {
				return badInput(err)
			}
		}
		line := queue.New(runs, lab)
		if err := line.Cancel(ctx, run.ID); err != nil {
			return err
		}
		for state := range line.Watch(ctx, run.ID) {
			run.Status = state.Status
		}
		fmt.Printf("Run %s: %s\n", run.ID, run.Status)
		return ctx.Err()
	})
}
