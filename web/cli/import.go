package cli

import (
	"fmt"
	"os"

	"locklab/web/service"
)

type importCommand struct {
	File string `arg:"" help:"What locklab export --format json wrote; - reads standard input."`
}

func (*importCommand) Help() string {
	return "It prints the run's id. A run that is already stored is left as it is.\n\n" + examples("locklab import run.json")
}

func (c *importCommand) Run(g *globals) error {
	file, err := openInput(c.File)
	if err != nil {
		return err
	}
	defer file.Close()
	exported, err := service.ReadExport(file.Name(), file)
	if err != nil {
		return err
	}
	ctx := interruptible()
	return g.withRuns(ctx, func(runs service.Runs) error {
		created, err := runs.Import(ctx, exported)
		switch {
		case err != nil:
			return err
		case created:
			fmt.Fprintln(os.Stderr, "Imported.", g.pageLine("/runs/"+exported.Run.ID))
		default:
			fmt.Fprintln(os.Stderr, "This run is already stored; nothing was changed.")
		}
		_, err = fmt.Println(exported.Run.ID)
		return err
	})
}
