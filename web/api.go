package web

import (
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"slices"

	"github.com/labstack/echo/v4"

	"locklab/runner/record"
	"locklab/runner/report/export"
	"locklab/runner/spec"
	"locklab/web/service"
)

func (s *server) apiRoutes(e *echo.Echo) {
	e.GET("/api/strategies", func(c echo.Context) error { return c.JSON(http.StatusOK, s.catalogFor(c).Listings()) })
	e.GET("/api/settings", func(c echo.Context) error { return c.JSON(http.StatusOK, spec.Fields()) })
	e.GET("/api/presets", apiPresets)
	e.GET("/api/runs/:id", s.apiGet)
	e.GET("/api/runs/:id/progress", s.apiProgress)

	e.GET("/api/agents", s.apiAgents, s.membersOnly)
	e.GET("/api/runs", s.apiList, s.membersOnly)
	e.POST("/api/runs", s.apiStart, s.membersOnly)
	e.POST("/api/runs/import", s.apiImport, s.membersOnly)
	e.POST("/api/runs/:id/cancel", s.apiCancel, s.membersOnly)
	e.PATCH("/api/runs/:id", s.apiEdit, s.membersOnly)
	e.DELETE("/api/runs/:id", s.apiDelete, s.membersOnly)
}

// receipt answers a request that adds a run.
type receipt struct {
	ID     string        `json:"id"`
	URL    string        `json:"url"` // of its page, from the root
	Status record.Status `json:"status,omitempty"`
	*service.Imported
	Sweep spec.Sweep `json:"sweep,omitempty"` // as it was read
}

func acknowledge(c echo.Context, status int, r receipt) error {
	r.URL = runAddress(r.ID)
	c.Response().Header().Set(echo.HeaderLocation, "/api"+r.URL)
	return c.JSON(status, r)
}

func (s *server) apiStart(c echo.Context) error {
	body, err := io.ReadAll(c.Request().Body)
	if err != nil {
		return err
	}
	draft, err := service.ParseJSONDraft(body)
	if err != nil {
		return err
	}
	if id, named := draft.Values["preset"]; named {
		preset, err := spec.FindPreset(id)
		if err != nil {
			return err
		}
		delete(draft.Values, "preset")
		draft = draft.Over(preset.Base())
	}
	catalog := s.catalog()
	experiment, err := catalog.ByID(draft).Resolve(catalog)
	if err != nil {
		return err
	}
	run, err := s.runs(c).Start(c.Request().Context(), experiment)
	if err != nil {
		return err
	}
	return acknowledge(c, http.StatusAccepted, receipt{ID: run.ID, Status: run.Status, Sweep: run.Sweep})
}

func (s *server) apiList(c echo.Context) error {
	query, problems := service.ParseQuery(c.QueryParams())
	if problems != nil {
		return problems
	}
	page, err := s.Store.List(c.Request().Context(), query)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, page)
}

func (s *server) apiGet(c echo.Context) error {
	run, err := s.runIn(c)
	if err != nil {
		return err
	}
	return sendRun(c, run)
}

func sendRun(c echo.Context, run *record.Run) error {
	c.Response().Header().Set(echo.HeaderContentType, echo.MIMEApplicationJSON)
	return export.WriteJSON(c.Response(), run, nil)
}

func (s *server) apiProgress(c echo.Context) error {
	state, err := s.stateOf(c, c.Param("id"))
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, state)
}

func (s *server) apiCancel(c echo.Context) error {
	state, err := s.cancel(c)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, state)
}

func (s *server) apiEdit(c echo.Context) error {
	edit, problems := readEdit(c.Request().Body)
	if problems != nil {
		return problems
	}
	run, err := s.runs(c).Edit(c.Request().Context(), c.Param("id"), edit)
	if err != nil {
		return err
	}
	return sendRun(c, run)
}

func readEdit(body io.Reader) (edit service.Edit, problems spec.Problems) {
	var changes, was map[string]json.RawMessage
	if json.NewDecoder(body).Decode(&changes) != nil {
		return edit, spec.Problems{{Key: "body", Reason: `must be a JSON object, such as {"title": "Friday's sale"}`}}
	}
	if changes["was"] != nil && json.Unmarshal(changes["was"], &was) != nil {
		problems = spec.Problems{{Key: "was", Reason: `must be a JSON object, such as {"title": "The title as you read it"}`}}
	}
	delete(changes, "was")
	edit.Labels, edit.Was = readLabels(changes, "", &problems), readLabels(was, "was.", &problems)
	return edit, problems
}

func readLabels(given map[string]json.RawMessage, prefix string, problems *spec.Problems) (labels service.Labels) {
	for _, key := range slices.Sorted(maps.Keys(given)) {
		var refused bool
		reason := "must be text"
		switch key {
		case "title":
			refused = json.Unmarshal(given[key], &labels.Title) != nil
		case "notes":
			refused = json.Unmarshal(given[key], &labels.Notes) != nil
		case "tags":
			labels.Tags = new([]string) // so that null removes them
			refused, reason = json.Unmarshal(given[key], labels.Tags) != nil, `must be a list, such as ["staging"]`
		default:
			refused, reason = true, "cannot be changed; title, notes and tags can"
		}
		if refused {
			*problems = append(*problems, spec.Problem{Key: prefix + key, Reason: reason})
		}
	}
	return labels
}

func (s *server) apiDelete(c echo.Context) error {
	if err := s.runs(c).Delete(c.Request().Context(), c.Param("id")); err != nil {
		return err
	}
	return c.NoContent(http.StatusNoContent)
}

func apiPresets(c echo.Context) error {
	resolved, err := service.ResolvePresets(presets()...)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, resolved)
}
