package web

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/labstack/echo/v4"

	"locklab/runner/queue"
	"locklab/runner/record"
	"locklab/runner/report"
	"locklab/runner/words"
	"locklab/templates"
)

const (
	stateTimeout = 5 * time.Second
	// livePoints is how many of a sweep's latest points the live page shows.
	livePoints = 6
	// stockCells is how many cells the stock is drawn as, at most.
	stockCells = 100
)

// livePage is what a run's address shows until the run ends.
func (s *server) livePage(c echo.Context, run *record.Run) error {
	state, err := s.stateOf(c, run.ID)
	if err != nil {
		return err
	}
	page := templates.Page{
		Title: run.Title, Section: "/runs", CSS: []string{"css/results-table.css", "css/points.css", "css/live.css"}, JS: []string{"js/live.js"},
		Description: "A run of " + words.Some(run.Raced(), 4) + " is under way. This address will show its result.",
	}
	return s.render(c, http.StatusOK, page, templates.Live(run, liveStatus(run, state), pointsSoFar(run), s.viewer(c)))
}

func (s *server) stateOf(c echo.Context, name string) (queue.State, error) {
	ctx, stop := context.WithTimeout(c.Request().Context(), stateTimeout)
	defer stop()
	return s.runs(c).State(ctx, name)
}

// cancelRun waits for the run to stop, so that the page it leads to says so.
func (s *server) cancelRun(c echo.Context) error {
	state, err := s.cancel(c)
	if err != nil {
		return err
	}
	return c.Redirect(http.StatusSeeOther, runAddress(state.ID))
}

// cancel returns the run's state once it has ended, or as it is if that takes too long.
func (s *server) cancel(c echo.Context) (queue.State, error) {
	ctx, stop := context.WithTimeout(c.Request().Context(), stateTimeout)
	defer stop()
	return s.runs(c).Cancel(ctx, c.Param("id"))
}

func liveStatus(run *record.Run, state queue.State) templates.LiveStatus {
	status, p := templates.LiveStatus{Status: state.Status, Trials: 1}, state.Progress
	status.Headline, status.Trouble = report.Outlook(p)
	switch {
	case state.Status == record.Queued && state.Unattended && !p.StoreAway:
		status.Headline = "Waiting for a server"
		status.Detail = "No locklab that tests this run's Postgres and Redis is up. It starts when one is."
	case state.Status == record.Queued && state.Position > 0 && !p.StoreAway:
		status.Headline = words.Plural(state.Position, "run") + " ahead of this one"
		status.Detail = "Runs take turns, so that none disturbs another's figures."
	case p.Trials > 0 && p.Result < len(run.Results):
		status.Trials, status.TrialsDone, status.Detail = p.Trials, p.TrialsDone, report.TrialsDone(p)
		status.Trial = liveTrial(run, p)
		return status
	case status.Trouble == "":
		status.Headline, status.Detail = "Starting", "Preparing the servers and the instances."
	}
	status.Entrants = listingsOf(run.Raced())
	return status
}

func liveTrial(run *record.Run, p record.Progress) *templates.LiveTrial {
	trial := &templates.LiveTrial{
		Listing:  run.Listing(run.Results[p.Result].Strategy),
		Point:    run.PointLabel(p.Result),
		Step:     "repeat " + words.Count(p.Repeat),
		Progress: p,
		Left:     max(p.Stock-p.Sold, 0),
		Oversold: max(p.Sold-p.Stock, 0),
	}
	switch {
	case p.Hazard != "":
		trial.Step = "exploring " + p.Hazard.Words()
	case p.Warmup:
		trial.Step = "warm-up, not counted"
	case p.Repeat == 0:
		trial.Step = "searching for its limit"
	}
	// A cell stays lit until its last unit is gone.
	cells := min(p.Stock, stockCells)
	for i := range cells {
		switch start := i * p.Stock / cells; {
		case start < trial.Left:
			trial.Cells = append(trial.Cells, templates.CellLeft)
		case start < trial.Oversold:
			trial.Cells = append(trial.Cells, templates.CellOversold)
		default:
			trial.Cells = append(trial.Cells, templates.CellSold)
		}
	}
	return trial
}

// pointsSoFar gives the latest points that have a trial, or else the first.
func pointsSoFar(run *record.Run) []record.Point {
	points := run.ByPoint()
	begun := slices.DeleteFunc(slices.Clone(points), func(p record.Point) bool {
		return !slices.ContainsFunc(p.Results, func(i int) bool { return run.Results[i].Verdict != "" })
	})
	if len(begun) == 0 {
		return points[:min(len(points), 1)]
	}
	return begun[max(len(begun)-livePoints, 0):]
}
