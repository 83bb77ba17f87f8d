package web

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"locklab/runner/report"
	"locklab/templates"
)

// livePage is what a run's address shows until the run ends.
func (s *server) livePage(c echo.Context, run *report.Run) error {
	return s.render(c, http.StatusOK, templates.Page{Title: run.Title}, templates.Badge(run.Status))
}
