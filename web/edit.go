package web

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"locklab/runner/record"
	"locklab/runner/spec"
	"locklab/templates"
)

// runIn loads the run that the address names.
func (s *server) runIn(c echo.Context) (*record.Run, error) {
	return s.Store.Get(c.Request().Context(), c.Param("id"))
}

func (s *server) editPage(c echo.Context) error {
	run, err := s.runIn(c)
	if err != nil {
		return err
	}
	return s.showEdit(c, http.StatusOK, spec.Labels{Title: run.Title, Notes: run.Notes, Tags: run.Tags}, nil)
}

func (s *server) showEdit(c echo.Context, status int, labels spec.Labels, problems spec.Problems) error {
	form := aboutForm(labels.Title, labels.Notes, strings.Join(labels.Tags, ", "), problems)
	return s.render(c, status, templates.Page{Title: "Edit a run", Section: "/runs"}, templates.EditRun(c.Param("id"), form))
}

func (s *server) submitEdit(c echo.Context) error {
	run, err := s.runIn(c)
	if err != nil {
		return err
	}
	values, err := formValues(c)
	if err != nil {
		return err
	}
	typed := spec.Labels{Title: values.Get("title"), Notes: values.Get("notes"), Tags: values["tags"]}
	if err := s.relabel(c.Request().Context(), run, typed); err != nil {
		if r := explain(err); r.Problems != nil {
			return s.showEdit(c, r.status, typed, r.Problems)
		}
		return err
	}
	return c.Redirect(http.StatusSeeOther, runAddress(run.ID))
}

// relabel checks and stores a run's title, notes and tags, and sets them on run.
func (s *server) relabel(ctx context.Context, run *record.Run, typed spec.Labels) error {
	labels, err := typed.Clean()
	if err != nil {
		return err
	}
	run.Title, run.Notes, run.Tags = cmp.Or(labels.Title, record.DefaultTitle(run.Experiment)), labels.Notes, labels.Tags
	return s.Store.Edit(ctx, run.ID, run.Title, run.Notes, run.Tags)
}

func (s *server) deletePage(c echo.Context) error {
	run, err := s.runIn(c)
	if err != nil {
		return err
	}
	return s.render(c, http.StatusOK, templates.Page{Title: "Delete a run", Section: "/runs"}, templates.DeleteRun(run))
}

func (s *server) submitDelete(c echo.Context) error {
	if err := s.Store.Delete(c.Request().Context(), c.Param("id")); err != nil {
		return err
	}
	return c.Redirect(http.StatusSeeOther, "/runs")
}
