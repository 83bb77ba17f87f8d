package web

import (
	"bytes"
	"cmp"
	"net/http"

	"github.com/labstack/echo/v4"

	"locklab/runner/spec"
	"locklab/runner/strategy"
	"locklab/templates"
	"locklab/web/service"
)

// newRunPage shows the form: with the defaults, or filled in from ?preset=ID, ?from=RUN or ?strategies=a,b.
func (s *server) newRunPage(c echo.Context) error {
	var (
		draft  spec.Draft
		origin templates.NewRunOrigin
	)
	switch query := c.QueryParams(); {
	case query.Has("preset"):
		preset, err := spec.FindPreset(query.Get("preset"))
		if err != nil {
			return refuse(http.StatusNotFound, "%v", err)
		}
		draft = preset.Base()
	case query.Has("from"):
		run, err := s.runs(c).Get(c.Request().Context(), query.Get("from"))
		if err != nil {
			return err
		}
		draft = run.Adjustable(s.catalog())
		origin = templates.NewRunOrigin{Lead: "Filled in from the run", Name: run.Title}
	default:
		draft.Strategies = query["strategies"]
	}
	return s.showForm(c, http.StatusOK, filledForm(draft, origin, s.catalog()))
}

func (s *server) showForm(c echo.Context, status int, form templates.NewRunForm) error {
	page := templates.Page{Title: "New run", Section: "/", CSS: []string{"css/newrun.css"}, JS: []string{"js/newrun.js"}, Form: true}
	return s.render(c, status, page, templates.NewRun(form))
}

// submitForm starts a run, unless the button pressed was one that only redraws the form.
func (s *server) submitForm(c echo.Context) error {
	posted, err := readPosted(c)
	if err != nil {
		return err
	}
	values := posted.values
	typed := readForm(values, s.catalog())
	if values.Get("action") == "load" {
		return s.loadFile(c, typed, posted)
	}
	experiment, problems := typed.resolve()
	if problems != nil {
		return s.showForm(c, http.StatusUnprocessableEntity, typed.form(problems))
	}
	if values.Get("action") == "count" {
		return s.showForm(c, http.StatusOK, typed.form(nil))
	}
	run, err := s.runs(c).Start(c.Request().Context(), experiment)
	if err != nil {
		r := explain(err)
		return s.showForm(c, r.status, typed.form(r.asProblems()))
	}
	return c.Redirect(http.StatusSeeOther, runAddress(run.ID))
}

// runPreset starts a preset as it stands. What stops it is shown in the form, where it can be changed.
func (s *server) runPreset(c echo.Context) error {
	preset, err := spec.FindPreset(c.Param("id"))
	if err != nil {
		return refuse(http.StatusNotFound, "%v", err)
	}
	experiment, err := preset.Draft.Resolve(strategy.Catalog)
	if err != nil {
		return err
	}
	run, err := s.runs(c).Start(c.Request().Context(), experiment)
	if err != nil {
		r := explain(err)
		return s.showForm(c, r.status, entryOf(experiment.Adjustable(strategy.Catalog), s.catalog()).form(r.asProblems()))
	}
	return c.Redirect(http.StatusSeeOther, runAddress(run.ID))
}

func runAddress(id string) string { return "/runs/" + id }

// plan answers the form's script with the form as it now stands, of which the script takes what was not typed.
func (s *server) plan(c echo.Context) error {
	values, err := formValues(c)
	if err != nil {
		return err
	}
	c.Response().Header().Set(echo.HeaderContentType, echo.MIMETextHTMLCharsetUTF8)
	typed := readForm(values, s.catalog()).withoutUnused()
	_, problems := typed.resolve()
	return templates.NewRun(typed.form(problems)).Render(c.Request().Context(), c.Response())
}

// loadFile fills the form from an experiment file. One that cannot be read leaves it as it was typed.
func (s *server) loadFile(c echo.Context, typed entry, posted postedForm) error {
	draft, err := service.ReadDraft(posted.fileName, bytes.NewReader(posted.file))
	if posted.fileName == "" {
		err = spec.Problems{{Key: "experiment", Reason: "choose a file first"}}
	}
	if err != nil {
		problems := explain(err).asProblems()
		for i, p := range problems {
			problems[i] = spec.Problem{Key: "file", Reason: p.Key + ": " + p.Reason}
		}
		return s.showForm(c, http.StatusUnprocessableEntity, typed.form(problems))
	}
	// What was typed about the run stays, unless the file says otherwise.
	draft.Title, draft.Notes = cmp.Or(draft.Title, typed.draft.Title), cmp.Or(draft.Notes, typed.draft.Notes)
	if len(draft.Tags) == 0 {
		draft.Tags = spec.SplitList(typed.tags)
	}
	return s.showForm(c, http.StatusOK, filledForm(draft, templates.NewRunOrigin{Lead: "Filled in from the file", Name: posted.fileName}, typed.catalog))
}
