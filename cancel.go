package main

import (
	"context"
	"fmt"

	"locklab/runner/queue"
	"locklab/runner/report"
	"locklab/store"
)

type cancelCommand struct {
	ID runName `arg:"" help:"${run_help}"`
}

func (*cancelCommand) Help() string {
	return "The run may belong to any locklab on the same store. Its finished trials are kept.\n\n" + examples("locklab cancel last")
}

func (c *cancelCommand) Run(ctx context.Context, at *places) error {
	return at.withRun(ctx, c.ID, func(runs *store.Store, run *report.Run) error {
		line := queue.New(runs, nil) // it executes nothing, so it needs no lab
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
