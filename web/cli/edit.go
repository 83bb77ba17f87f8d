package cli

import (
	"context"
	"errors"
	"os"

	"locklab/runner/record"
	"locklab/runner/report/terminal"
	"locklab/runner/spec"
	"locklab/store"
)

type editCommand struct {
	ID    runName    `arg:"" help:"${run_help}"`
	Title typedValue `placeholder:"TEXT" help:"The new title."`
	Notes typedValue `placeholder:"TEXT" help:"The new notes; '' removes them."`
	Tags  typedValue `placeholder:"a,b" help:"The new tags; '' removes them."`
}

func (*editCommand) Help() string {
	return "What is not given stays as it is.\n\n" + examples(`locklab edit last --title "Spring sale" --tags spring,decided`)
}

func (c *editCommand) Run(ctx context.Context, at *places) error {
	if !c.Title.given && !c.Notes.given && !c.Tags.given {
		return badInput(errors.New("nothing to change; give --title, --notes or --tags"))
	}
	labels, err := spec.Labels{Title: c.Title.text, Notes: c.Notes.text, Tags: []string{c.Tags.text}}.Clean()
	if err != nil {
		return err
	}
	if c.Title.given && labels.Title == "" {
		return badInput(errors.New("title: a run needs one"))
	}
	return at.withRun(ctx, c.ID, func(runs *store.Store, run *record.Run) error {
		if c.Title.given {
			run.Title = labels.Title
		}
		if c.Notes.given {
			run.Notes = labels.Notes
		}
		if c.Tags.given {
			run.Tags = labels.Tags
		}
		if err := runs.Edit(ctx, run.ID, run.Title, run.Notes, run.Tags); err != nil {
			return err
		}
		out := terminal.New(os.Stdout)
		out.Labels(run)
		return out.Flush()
	})
}
