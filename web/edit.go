package web

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/labstack/echo/v4"

	"locklab/runner/spec"
	"locklab/templates"
	"locklab/web/service"
)

func (s *server) editPage(c echo.Context) error {
	run, err := s.runIn(c)
	if err != nil {
		return err
	}
	return s.showEdit(c, http.StatusOK, run.ID, url.Values{"title": {run.Title}, "notes": {run.Notes}, "tags": run.Tags}, nil)
}

func (s *server) showEdit(c echo.Context, status int, id string, values url.Values, problems spec.Problems) error {
	form := aboutForm(values.Get("title"), values.Get("notes"), strings.Join(values["tags"], ", "), problems)
	return s.render(c, status, templates.Page{Title: "Edit a run", Section: "/runs"}, templates.EditRun(id, form))
}

func (s *server) submitEdit(c echo.Context) error {
	values, err := formValues(c)
	if err != nil {
		return err
	}
	var edit service.Edit
	if values.Has("title") {
		edit.Title = new(values.Get("title"))
	}
	if values.Has("notes") {
		edit.Notes = new(values.Get("notes"))
	}
	if values.Has("tags") {
		edit.Tags = new(values["tags"])
	}
	run, err := s.runs(c).Edit(c.Request().Context(), c.Param("id"), edit)
	if r := explain(err); r.Problems != nil {
		return s.showEdit(c, r.status, c.Param("id"), values, r.Problems)
	}
	if err != nil {
		return err
	}
	return c.Redirect(http.StatusSeeOther, runAddress(run.ID))
}

func (s *server) deletePage(c echo.Context) error {
	run, err := s.runIn(c)
	if err != nil {
		return err
	}
	return s.render(c, http.StatusOK, templates.Page{Title: "Delete a run", Section: "/runs"}, templates.DeleteRun(run))
}

func (s *server) submitDelete(c echo.Context) error {
	if err := s.runs(c).Delete(c.Request().Context(), c.Param("id")); err != nil {
		return err
	}
	return c.Redirect(http.StatusSeeOther, "/runs")
}
