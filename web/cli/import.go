package cli

import (
	"fmt"
	"os"

	"locklab/runner/report/export"
	"locklab/store"
)

type importCommand struct {
	File string `arg:"" help:"What locklab export --format json wrote; - reads standard input."`
}

func (*importCommand) Help() string {
	return "It prints the run's id. A run that is already stored is left as it is.\n\n" + examples("locklab import run.json")
}

func (c *importCommand) Run(at *places) error {
	file, err := openInput(c.File)
	if err != nil {
		return err
	}
	defer file.Close()
	run, records, err := export.ReadJSON(file)
	if err != nil {
		return badInput(fmt.Errorf("%s: %w", file.Name(), err))
	}
	ctx := interruptible()
	return at.withStore(ctx, func(runs *store.Store) error {
		created, err := runs.Import(ctx, run, records)
		switch {
		case err != nil:
			return err
		case created:
			fmt.Fprintln(os.Stderr, "Imported.", at.pageLine("/runs/"+run.ID))
		default:
			fmt.Fprintln(os.Stderr, "This run is already stored; nothing was changed.")
		}
		_, err = fmt.Println(run.ID)
		return err
	})
}
