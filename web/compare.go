package web

import (
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/labstack/echo/v4"

	"locklab/runner/record"
	"locklab/runner/spec"
	"locklab/store"
	"locklab/templates"
	"locklab/web/service"
)

// selectionIn reads the runs that the address names, as runs=a,b or runs=a&runs=b.
func selectionIn(c echo.Context) (service.Selection, error) {
	return service.Select(spec.SplitList(strings.Join(c.QueryParams()["runs"], ",")), c.QueryParam("baseline"))
}

func (s *server) comparisonIn(c echo.Context) (view templates.CompareView, err error) {
	selection, err := selectionIn(c)
	if err == nil {
		view.Comparison, view.Full, err = s.runs(c).Compare(c.Request().Context(), selection)
	}
	return view, err
}

func (s *server) comparePage(c echo.Context) error {
	if selection, _ := selectionIn(c); len(selection.Names) < 2 {
		return s.chooseRuns(c, selection.Names)
	}
	view, err := s.comparisonIn(c)
	if err != nil {
		return err
	}
	charted, _ := strconv.Atoi(c.QueryParam("charts")) // anything but a matchup's number picks none
	view.Charted = charted - 1
	view.Downloads = []templates.Download{
		{Name: "HTML", About: service.HTML.About, Address: "/compare/export/html" + view.Query()},
		{Name: "JSON", About: "Its figures and changes", Address: "/compare/export/json" + view.Query()},
	}
	return s.render(c, http.StatusOK, view.Page(), templates.Comparison(view))
}

// chooseRuns offers runs to compare, when the address names one or none.
func (s *server) chooseRuns(c echo.Context, ids []string) error {
	ctx, member := c.Request().Context(), s.viewer(c).Member()
	var chosen *record.Run
	var candidates []templates.Candidate
	if len(ids) == 1 {
		var err error
		if chosen, err = s.runs(c).Get(ctx, ids[0]); err != nil {
			return err
		}
		ids[0] = chosen.ID
	}
	if member {
		recent, err := s.Store.List(ctx, store.Query{Status: record.Done, PerPage: 12})
		if err != nil {
			return err
		}
		for _, entry := range recent.Runs {
			if !slices.Contains(ids, entry.ID) {
				link := "/compare" + templates.CompareQuery(append(slices.Clone(ids), entry.ID), "")
				candidates = append(candidates, templates.Candidate{Title: entry.Title, Link: link, At: entry.CreatedAt})
			}
		}
	}
	page := templates.Page{Title: "Compare runs", Section: "/runs", CSS: []string{"css/compare.css"}}
	return s.render(c, http.StatusOK, page, templates.ChooseRuns(chosen, candidates, member))
}

func (s *server) apiCompare(c echo.Context) error {
	view, err := s.comparisonIn(c)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, view.Comparison)
}

func (s *server) exportComparisonJSON(c echo.Context) error {
	attach(c, "comparison", service.JSON)
	return s.apiCompare(c)
}

func (s *server) exportComparison(c echo.Context) error {
	view, err := s.comparisonIn(c)
	if err != nil {
		return err
	}
	view.Offline = true
	attach(c, "comparison", service.HTML)
	return templates.Layout(view.Page(), templates.Comparison(view)).Render(c.Request().Context(), c.Response())
}
