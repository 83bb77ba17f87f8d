package web

import (
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/labstack/echo/v4"

	"locklab/runner/record"
	"locklab/runner/spec"
	"locklab/store"
	"locklab/templates"
	"locklab/web/service"
)

// wasPrefix marks the hidden fields that hold the labels as the edit form first showed them.
const wasPrefix = "was_"

func (s *server) editPage(c echo.Context) error {
	run, err := s.runIn(c)
	if err != nil {
		return err
	}
	return s.showEdit(c, http.StatusOK, editForm(c, run.ID, editValues(run), nil))
}

func editValues(run *record.Run) url.Values {
	values := url.Values{}
	for _, key := range service.LabelKeys {
		values.Set(key, service.LabelText(run, key))
		values.Set(wasPrefix+key, values.Get(key))
	}
	return values
}

func editForm(c echo.Context, id string, values url.Values, problems spec.Problems) templates.EditForm {
	form := templates.EditForm{
		ID: id, Next: nextAddress(c, ""), Hidden: url.Values{},
		About: aboutForm(values.Get("title"), values.Get("notes"), strings.Join(values["tags"], ", "), problems),
	}
	for _, key := range service.LabelKeys {
		form.Hidden[wasPrefix+key] = values[wasPrefix+key]
	}
	return form
}

// conflictForm has the stored labels, except that where one conflicts it has the
// proposed text, with the stored one above it. Saving it replaces that one.
func conflictForm(c echo.Context, stored *record.Run, proposed url.Values, conflicts spec.Problems) templates.EditForm {
	values := editValues(stored)
	for _, p := range conflicts {
		values[p.Key] = proposed[p.Key]
	}
	form := editForm(c, stored.ID, values, nil)
	for _, p := range conflicts {
		form.Conflicts = append(form.Conflicts, templates.Conflict{Key: p.Key, Stored: service.LabelText(stored, p.Key)})
	}
	return form
}

func (s *server) showEdit(c echo.Context, status int, form templates.EditForm) error {
	page := templates.Page{Title: "Edit a run", Section: "/runs", CSS: []string{"css/history.css"}, Form: true}
	return s.render(c, status, page, templates.EditRun(form))
}

func labelsIn(values url.Values, prefix string) (labels service.Labels) {
	if values.Has(prefix + "title") {
		labels.Title = new(values.Get(prefix + "title"))
	}
	if values.Has(prefix + "notes") {
		labels.Notes = new(values.Get(prefix + "notes"))
	}
	if values.Has(prefix + "tags") {
		labels.Tags = new(values[prefix+"tags"])
	}
	return labels
}

func (s *server) submitEdit(c echo.Context) error {
	values, err := formValues(c)
	if err != nil {
		return err
	}
	run, err := s.runs(c).Edit(c.Request().Context(), c.Param("id"), service.Edit{Labels: labelsIn(values, ""), Was: labelsIn(values, wasPrefix)})
	if err == nil {
		return c.Redirect(http.StatusSeeOther, nextAddress(c, runAddress(run.ID)))
	}
	// Whatever went wrong, the form comes back with what was typed.
	r := s.explainAndLog(c, err)
	if errors.As(err, new(service.Conflicts)) {
		return s.showEdit(c, r.status, conflictForm(c, run, values, r.Problems))
	}
	form := editForm(c, c.Param("id"), values, r.Problems)
	if r.Problems == nil {
		form.Failure = r.Message
	}
	return s.showEdit(c, r.status, form)
}

func (s *server) deletePage(c echo.Context) error {
	run, err := s.runIn(c)
	if err != nil {
		return err
	}
	return s.render(c, http.StatusOK, templates.Page{Title: "Delete a run", Section: "/runs"}, templates.DeleteRun(run, nextAddress(c, "")))
}

// submitDelete takes a run that has gone already for deleted: the form may have been sent twice.
func (s *server) submitDelete(c echo.Context) error {
	err := s.runs(c).Delete(c.Request().Context(), c.Param("id"))
	if gone := errors.Is(err, store.ErrNotFound) && record.ValidID(c.Param("id")); err != nil && !gone {
		return err
	}
	return c.Redirect(http.StatusSeeOther, nextAddress(c, "/runs"))
}
