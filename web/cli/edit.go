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

	WasTitle typedValue `placeholder:"TEXT" help:"The title as you read it. If somebody has changed it since, theirs is kept."`
	WasNotes typedValue `placeholder:"TEXT" help:"The notes as you read them. If somebody has changed them since, theirs are kept."`
	WasTags  typedValue `placeholder:"a,b" help:"The tags as you read them. Only your additions and removals are applied."`
}

func (*editCommand) Help() string {
	return "What is not given stays as it is.\n\n" + examples(`locklab edit last --title "Spring sale" --tags spring,decided`)
}

func labelsOf(title, notes, tags typedValue) service.Labels {
	labels := service.Labels{Title: title.ifGiven(), Notes: notes.ifGiven()}
	if tags.given {
		labels.Tags = &[]string{tags.text}
	}
	return labels
}

func (c *editCommand) Run(ctx context.Context, g *globals) error {
	edit := service.Edit{Labels: labelsOf(c.Title, c.Notes, c.Tags), Was: labelsOf(c.WasTitle, c.WasNotes, c.WasTags)}
	if edit.Labels == (service.Labels{}) {
		return badInput(errors.New("nothing to change; give --title, --notes or --tags"))
	}
	if _, err := edit.Clean(); err != nil {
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
