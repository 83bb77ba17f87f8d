package cli

import (
	"fmt"
	"os"

	"locklab/runner/report/terminal"
	"locklab/runner/words"
	"locklab/web/service"
)

type importCommand struct {
	File    string `arg:"" help:"What locklab export --format json wrote; - reads standard input."`
	Replace bool   `help:"If the run is stored already, give it the file's title, notes and tags in place of its own."`
}

func (*importCommand) Help() string {
	return "It prints the run's id. A run that is stored already gains the file's tags, and the file's title and notes if it has none of its own.\n\n" + examples("locklab import run.json")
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
		done, err := runs.Import(ctx, exported, c.Replace)
		if err != nil {
			return err
		}
		message := "This run is already stored; nothing was changed."
		if done.Created {
			message = "Imported. " + g.pageLine("/runs/"+done.Run.ID)
		} else if len(done.Updated) > 0 {
			message = "This run is already stored; updated its " + words.List(done.Updated) + " from the file."
		}
		if done.Conflicts != nil {
			message += "\n" + done.Conflicts.Error() + "\nTo take the file's, import it again with --replace."
		}
		fmt.Fprintln(os.Stderr, terminal.Safe(message))
		_, err = fmt.Println(exported.Run.ID)
		return err
	})
}
