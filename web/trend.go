package web

import (
	"net/http"
	"strconv"

	"github.com/labstack/echo/v4"

	"locklab/runner/report"
	"locklab/templates"
	"locklab/web/service"
)

func (s *server) seriesIn(c echo.Context) (service.Series, error) {
	query, err := service.ParseTrend(c.QueryParam("metric"), c.QueryParam("last"))
	if err != nil {
		return service.Series{}, err
	}
	return s.runs(c).Trend(c.Request().Context(), c.Param("id"), query)
}

// trendPage shows one point at a time, as a line for every result of a sweep could not be read.
func (s *server) trendPage(c echo.Context) error {
	series, err := s.seriesIn(c)
	if err != nil {
		return err
	}
	points := series.Run.ByPoint()
	point, err := pointIn(c, len(points))
	if err != nil {
		return err
	}
	view := templates.TrendView{Run: series.Run, Runs: series.Runs, Capped: series.Capped, Point: max(point, 0)}
	if query := c.Request().URL.Query(); len(points) > 1 {
		for i := range points {
			query.Set("point", strconv.Itoa(i+1))
			view.Links = append(view.Links, "?"+query.Encode())
		}
	}
	return s.render(c, http.StatusOK, templates.ReportPage("Trend of "+series.Run.Title, ""), templates.Trend(view))
}

func (s *server) apiTrend(c echo.Context) error {
	series, err := s.seriesIn(c)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, report.NewTrend(series.Runs, series.Metric))
}
