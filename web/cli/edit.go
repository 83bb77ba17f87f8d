package cli

import (
	"context"
	"errors"
	"os"

	"locklab/runner/report/terminal"
	"locklab/web/service"
)

type editCommand struct {
	ID    runName    `arg:"" help:"${run_help}"`
	Title typedValue `placeholder:"TEXT" help:"The new title; '' gives the default one."`
	Notes typedValue `placeholder:"TEXT" help:"The new notes; '' removes them."`
	Tags  typedValue `placeholder:"a,b" help:"The new tags; '' removes them."`
}

func (*editCommand) Help() string {
	return "What is not given stays as it is.\n\n" + examples(`locklab edit last --title "Spring sale" --tags spring,decided`)
}

func (c *editCommand) Run(ctx context.Context, g *globals) error {
	edit := service.Edit{Title: c.Title.ifGiven(), Notes: c.Notes.ifGiven()}
	if c.Tags.given {
		edit.Tags = &[]string{c.Tags.text}
	}
	if edit == (service.Edit{}) {
		return badInput(errors.New("nothing to change; give --title, --notes or --tags"))
	}
	if _, err := edit.Check(); err != nil {
		return err
	}
	return g.withRuns(ctx, func(runs service.Runs) error {
		run, err := runs.Edit(ctx, string(c.ID), edit)
		if err != nil {
			return err
		}
		out := terminal.New(os.Stdout)
		out.Labels(run)
		return out.Flush()
	})
}
