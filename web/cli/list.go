package cli

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"strings"

	"locklab/runner/audit"
	"locklab/runner/report/terminal"
	"locklab/runner/words"
	"locklab/store"
	"locklab/web/service"
)

type listCommand struct {
	Words    []string `arg:"" optional:"" help:"The same as --search."`
	Search   string   `placeholder:"WORDS" help:"Words that must all occur in the title, notes, tags or strategies; or a run's id or link."`
	Strategy string   `placeholder:"ID" help:"Only runs that raced this strategy."`
	Verdict  string   `help:"Only runs with such a result: held, undersold, stalled or violated, or an exploration's deadlocked, incomplete or untried. With --strategy, a result of that strategy."`
	Status   string   `help:"Only runs that are queued, running, done, cancelled, failed or interrupted."`
	Tag      string   `help:"Only runs with this tag, in any case."`
	From     string   `placeholder:"YYYY-MM-DD" help:"Only runs made on or after this day."`
	To       string   `placeholder:"YYYY-MM-DD" help:"Only runs made on or before this day."`
	Sort     string   `placeholder:"newest" help:"The order: newest, oldest, title or fastest."`
	Page     string   `placeholder:"1" help:"The page to show."`
	PerPage  string   `placeholder:"25" help:"Runs on a page."`
	JSON     bool     `help:"Print the page's runs as a JSON list."`
}

func (*listCommand) Help() string {
	return examples("locklab list spring sale", "locklab list --verdict violated --from 2027-01-01 --sort oldest")
}

func (c *listCommand) Run(ctx context.Context, g *globals) error {
	query, problems := service.ParseQuery(url.Values{
		"q":        {strings.Join(append(c.Words, c.Search), " ")},
		"strategy": {c.Strategy}, "verdict": {c.Verdict}, "status": {c.Status}, "tag": {c.Tag},
		"from": {c.From}, "to": {c.To}, "sort": {c.Sort}, "page": {c.Page}, "per_page": {c.PerPage},
		"zone": {"Local"},
	})
	if len(problems) > 0 {
		return problems
	}
	return g.withRuns(ctx, func(runs service.Runs) error {
		page, err := runs.Store.List(ctx, query)
		if err != nil {
			return err
		}
		if c.JSON {
			err = printJSON(page.Runs)
		} else {
			err = printEntries(page.Runs)
		}
		switch {
		case page.Pages > 1 || page.Page > 1:
			fmt.Fprintf(os.Stderr, "Page %s of %s (%s); --page shows another.\n",
				words.Count(page.Page), words.Count(page.Pages), words.Plural(page.Total, "run"))
		case page.Total == 0 && !c.JSON:
			fmt.Fprintln(os.Stderr, "No runs found. locklab run makes one.")
		}
		return err
	})
}

func printEntries(entries []store.Entry) error {
	rows := make([]terminal.Entry, len(entries))
	for i, e := range entries {
		rows[i] = terminal.Entry{ID: e.ID, CreatedAt: e.CreatedAt, Status: e.Status, Verdict: e.Verdict, Title: e.Title, Tags: e.Tags}
		if e.Verdict != audit.Held {
			rows[i].Broken = e.StrategiesByVerdict[e.Verdict]
		}
	}
	out := terminal.New(os.Stdout)
	out.Entries(rows)
	return out.Flush()
}
