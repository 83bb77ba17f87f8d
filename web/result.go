package web

import (
	"net/http"
	"strconv"

	"github.com/labstack/echo/v4"

	"locklab/runner/words"
	"locklab/templates"
)

// resultRoutes are those on which runs are read. Whoever holds the ids may use
// them, except for the trend, which finds other runs.
func (s *server) resultRoutes(e *echo.Echo) {
	e.GET("/runs/:id", s.resultPage)
	e.GET("/runs/:id/export/:format", s.exportRun)
	e.GET("/runs/:id/trend", s.trendPage, s.membersOnly)
	e.POST("/runs/:id/explore", s.exploreRun, s.membersOnly)
	e.GET("/compare", s.comparePage)
	e.GET("/compare/export/html", s.exportComparison)
	e.GET("/compare/export/json", s.exportComparisonJSON)
	e.GET("/api/compare", s.apiCompare)
	e.GET("/api/runs/:id/trend", s.apiTrend, s.membersOnly)
}

func (s *server) resultPage(c echo.Context) error {
	run, err := s.runIn(c)
	if err != nil {
		return err
	}
	if !run.Status.Ended() {
		return s.livePage(c, run)
	}
	view := templates.NewRunView(run)
	view.Member, view.Downloads = s.viewer(c).Member(), downloadsOf(run)
	if view.Point, err = pointIn(c, view.Points()); err != nil {
		return err
	}
	page, body := view.Result()
	return s.render(c, http.StatusOK, page, body)
}

// exploreRun starts an exploration of a run's strategies. What stops it is shown in the form, where it can be changed.
func (s *server) exploreRun(c echo.Context) error {
	run, err := s.runIn(c)
	if err != nil {
		return err
	}
	for _, id := range run.Raced() {
		if l := run.Listing(id); l.Own && s.catalog().Find(id) == nil {
			return refuse(http.StatusConflict, "%s is not in this dashboard's --strategy-dir. Where the file is, run: locklab explore --strategies %[1]s", l.File)
		}
	}
	draft := run.Exploration().Draft()
	draft.Title, draft.Notes, draft.Tags = "", "", nil
	experiment, err := draft.Resolve(s.catalog())
	if err == nil {
		run, err = s.runs(c).Start(c.Request().Context(), experiment)
	}
	if err != nil {
		r := explain(err)
		return s.showForm(c, r.status, entryOf(draft, s.catalog()).form(r.asProblems()))
	}
	return c.Redirect(http.StatusSeeOther, runAddress(run.ID))
}

// pointIn gives the index of the point that the address names, counting from 1, or templates.WholeRun.
func pointIn(c echo.Context, points int) (int, error) {
	given := c.QueryParam("point")
	if given == "" {
		return templates.WholeRun, nil
	}
	number, err := strconv.Atoi(given)
	if err != nil || number < 1 || number > points {
		return 0, refuse(http.StatusNotFound, "This run has no point %.20q. It has %s, numbered from 1.", given, words.Plural(points, "point"))
	}
	return number - 1, nil
}
