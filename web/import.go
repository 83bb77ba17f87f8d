package web

import (
	"io"
	"net/http"
	"strconv"

	"github.com/labstack/echo/v4"

	"locklab/runner/words"
	"locklab/web/service"
)

// importUpload reads the file as it arrives, so that none of it lands in a temporary file.
func (s *server) importUpload(c echo.Context) error {
	var body io.Reader
	parts, err := c.Request().MultipartReader()
	if err == nil {
		body, err = parts.NextPart()
	}
	if err != nil {
		return s.showHistory(c, http.StatusBadRequest, "Choose a file that locklab exported as JSON.")
	}
	var done service.Imported
	file, err := service.ReadExport("file", body)
	if err == nil {
		done, err = s.runs(c).Import(c.Request().Context(), file, false)
	}
	switch {
	case err != nil:
		r := s.explainAndLog(c, err)
		return s.showHistory(c, r.status, words.Capital(r.asProblems()[0].Reason))
	case done.Conflicts != nil:
		form := conflictForm(c, done.Run, editValues(file.Run), done.Conflicts)
		form.Imported = true
		return s.showEdit(c, http.StatusOK, form)
	}
	return c.Redirect(http.StatusSeeOther, runAddress(done.Run.ID))
}

func (s *server) apiImport(c echo.Context) error {
	replace, err := strconv.ParseBool(c.QueryParam("replace"))
	if err != nil && c.QueryParams().Has("replace") {
		return refuse(http.StatusBadRequest, "replace must be true or false.")
	}
	file, err := service.ReadExport("file", c.Request().Body)
	if err != nil {
		return err
	}
	done, err := s.runs(c).Import(c.Request().Context(), file, replace)
	if err != nil {
		return err
	}
	status := http.StatusOK
	if done.Created {
		status = http.StatusCreated
	}
	return acknowledge(c, status, receipt{ID: done.Run.ID, Imported: &done})
}
