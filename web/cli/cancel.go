package cli

import (
	"cmp"
	"context"
	"fmt"

	"locklab/runner"
	"locklab/runner/embedded"
	"locklab/runner/queue"
	"locklab/web/service"
)

type cancelCommand struct {
	ID runName `arg:"" help:"${run_help}"`
}

func (*cancelCommand) Help() string {
	return "The run may belong to any locklab on the same store. Its finished trials are kept.\n\n" + examples("locklab cancel last")
}

func (c *cancelCommand) Run(ctx context.Context, g *globals) error {
	return g.open(ctx, embedded.Need{}, func(runs service.Runs, own *embedded.Servers) (err error) {
		// The lab only cuts off the load of a suspended run, which is not worth starting a server for.
		var lab queue.Lab
		if url := cmp.Or(g.PostgresURL, own.PostgresURL); url != "" {
			onPostgres, err := runner.New(url, "")
			mySQL, mySQLErr := g.mySQL()
			if err := cmp.Or(err, mySQLErr); err != nil {
				return badInput(err)
			}
			defer mySQL.close() //nolint:errcheck // nothing was started
			lab = onPostgres.WithMySQL(mySQL.name, mySQL.url)
		}
		runs.Queue = queue.New(runs.Store, lab)
		state, err := runs.Cancel(ctx, string(c.ID))
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		fmt.Printf("Run %s: %s\n", state.ID, cmp.Or(state.Status, "deleted"))
		return nil
	})
}
