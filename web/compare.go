package web

import (
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/labstack/echo/v4"

	"locklab/runner/record"
	"locklab/runner/report"
	"locklab/runner/spec"
	"locklab/store"
	"locklab/templates"
)

// idsIn lists each run that the address names, as runs=a,b or runs=a&runs=b.
func idsIn(c echo.Context) []string {
	var ids []string
	for _, id := range spec.SplitList(strings.Join(c.QueryParams()["runs"], ",")) {
		if len(ids) <= report.MaxCompared && !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids
}

// comparisonIn compares the runs that the address names, against its baseline or else the first.
func (s *server) comparisonIn(c echo.Context) (view templates.CompareView, err error) {
	ids := idsIn(c)
	if len(ids) < 2 || len(ids) > report.MaxCompared {
		return view, refuse(http.StatusBadRequest, "A comparison takes from 2 to %d different runs, as runs=ID,ID.", report.MaxCompared)
	}
	baseline := 0
	if id := c.QueryParam("baseline"); id != "" {
		if baseline = slices.Index(ids, id); baseline < 0 {
			return view, refuse(http.StatusBadRequest, "The baseline must be the id of one of the compared runs.")
		}
	}
	view.Full, err = s.Store.GetMany(c.Request().Context(), ids)
	if errors.Is(err, store.ErrNotFound) {
		return view, s.missingAmong(c, ids)
	} else if err != nil {
		return view, err
	}
	view.Comparison, err = report.Compare(view.Full, baseline)
	return view, err
}

// missingAmong tells which id to take out of the address.
func (s *server) missingAmong(c echo.Context, ids []string) error {
	found, err := s.Store.Statuses(c.Request().Context(), slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return !record.ValidID(id) }))
	if err != nil {
		return err
	}
	missing := max(0, slices.IndexFunc(ids, func(id string) bool { return found[id] == "" }))
	return refuse(http.StatusNotFound, "There is no run %.40q to compare. It may have been deleted, or the link cut short.", ids[missing])
}

func (s *server) comparePage(c echo.Context) error {
	if ids := idsIn(c); len(ids) < 2 {
		return s.chooseRuns(c, ids)
	}
	view, err := s.comparisonIn(c)
	if err != nil {
		return err
	}
	charted, _ := strconv.Atoi(c.QueryParam("charts")) // anything but a matchup's number picks none
	view.Charted = charted - 1
	view.Downloads = []templates.Download{
		{Name: "HTML", About: "This page in one file, with charts that work offline", Address: "/compare/export/html" + view.Query()},
		{Name: "JSON", About: "Its figures and changes", Address: "/compare/export/json" + view.Query()},
	}
	return s.render(c, http.StatusOK, view.Page(), templates.Comparison(view))
}

// chooseRuns helps from one run, or none, to a comparison.
func (s *server) chooseRuns(c echo.Context, ids []string) error {
	ctx, member := c.Request().Context(), s.viewer(c).Member()
	var chosen *record.Run
	var candidates []templates.Candidate
	if len(ids) == 1 {
		var err error
		if chosen, err = s.Store.Get(ctx, ids[0]); err != nil {
			return err
		}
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
	attach(c, "comparison", "json", echo.MIMEApplicationJSON)
	return s.apiCompare(c)
}

func (s *server) exportComparison(c echo.Context) error {
	view, err := s.comparisonIn(c)
	if err != nil {
		return err
	}
	view.Offline = true
	attach(c, "comparison", "html", echo.MIMETextHTMLCharsetUTF8)
	return templates.Layout(view.Page(), templates.Comparison(view)).Render(c.Request().Context(), c.Response())
}
