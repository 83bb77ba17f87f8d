package web

import (
	"cmp"
	"context"
	"net/http"
	"strconv"

	"github.com/labstack/echo/v4"

	"locklab/runner/record"
	"locklab/runner/report"
	"locklab/templates"
)

// seriesOf loads the latest finished runs of a run's experiment, the oldest
// first: fewer of a large experiment, as each run is read whole.
func (s *server) seriesOf(ctx context.Context, run *record.Run) (runs []*record.Run, capped bool, err error) {
	const mostRuns, fewestRuns, mostResults = 30, 5, 600
	limit := max(fewestRuns, min(mostRuns, mostResults/max(1, len(run.Results))))
	runs, err = s.Store.Series(ctx, run.Fingerprint(), limit)
	return runs, len(runs) == limit, err
}

// trendPage shows one point at a time: a line for every result of a sweep would be a thicket.
func (s *server) trendPage(c echo.Context) error {
	run, err := s.runIn(c)
	if err != nil {
		return err
	}
	points := run.ByPoint()
	point, err := pointIn(c, len(points))
	if err != nil {
		return err
	}
	view := templates.TrendView{Run: run, Point: max(point, 0)}
	if view.Runs, view.Capped, err = s.seriesOf(c.Request().Context(), run); err != nil {
		return err
	}
	if len(points) > 1 {
		for i := range points {
			view.Links = append(view.Links, "?point="+strconv.Itoa(i+1))
		}
	}
	return s.render(c, http.StatusOK, templates.ReportPage("Trend of "+run.Title, ""), templates.Trend(view))
}

// apiTrend gives the trend of the metric that the address names, or else of what the run is ranked by.
func (s *server) apiTrend(c echo.Context) error {
	run, err := s.runIn(c)
	if err != nil {
		return err
	}
	metric, err := record.FindMetric(cmp.Or(c.QueryParam("metric"), run.LeadMetric().ID))
	if err != nil {
		return refuse(http.StatusBadRequest, "%s", sentence(err))
	}
	runs, _, err := s.seriesOf(c.Request().Context(), run)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, report.NewTrend(runs, metric))
}
