package web

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/labstack/echo/v4"

	"locklab/runner/audit"
	"locklab/runner/report"
	"locklab/runner/words"
	"locklab/store"
	"locklab/templates"
	"locklab/web/service"
)

func (s *server) historyPage(c echo.Context) error { return s.showHistory(c, http.StatusOK, "") }

func (s *server) showHistory(c echo.Context, status int, importProblem string) error {
	ctx, params := c.Request().Context(), c.QueryParams()
	query, problems := service.ParseQuery(params)
	found, err := s.Store.List(ctx, query)
	if err != nil {
		return err
	}
	tags, err := s.Store.Tags(ctx)
	if err != nil {
		return err
	}
	if problems != nil {
		status = http.StatusUnprocessableEntity
	}
	view := templates.HistoryView{
		Filters:       historyFilters(query, params, tags),
		Filtered:      found.Total > 0 || query != store.Query{Sort: query.Sort, Page: query.Page, PerPage: query.PerPage},
		Problems:      problems,
		ImportProblem: importProblem,
		Pager:         pager(found, params),
		MostCompared:  report.MaxCompared,
	}
	for _, entry := range found.Runs {
		view.Rows = append(view.Rows, historyRow(entry))
	}
	page := templates.Page{Title: "History", Section: "/runs", CSS: []string{"css/history.css"}, JS: []string{"js/history.js"}}
	return s.render(c, status, page, templates.History(view))
}

var sortLabels = map[store.Sort]string{
	store.Newest: "Newest first", store.Oldest: "Oldest first", store.ByTitle: "By title", store.Fastest: "Most sales/s",
}

func historyFilters(query store.Query, params url.Values, tags []string) templates.HistoryFilters {
	strategies := templates.Control{Name: "strategy", Label: "Strategy", Value: query.Strategy, Options: []templates.Option{{Label: "Any"}}}
	for _, l := range listings() {
		strategies.Options = append(strategies.Options, templates.Option{Value: l.ID, Label: l.ID})
	}
	sort := templates.Control{Name: "sort", Label: "Order", Value: string(query.Sort), Options: []templates.Option{{Label: sortLabels[store.Sorts[0]]}}}
	if query.Sort == store.Sorts[0] {
		sort.Value = ""
	}
	for _, order := range store.Sorts[1:] {
		sort.Options = append(sort.Options, templates.Option{Value: string(order), Label: sortLabels[order]})
	}
	return templates.HistoryFilters{
		Search: templates.Control{Name: "q", Label: "Search", Value: query.Search, Placeholder: "Title, notes, tag or id"},
		Menus: []templates.Control{
			strategies,
			filterMenu("verdict", query.Verdict, audit.Verdicts),
			filterMenu("status", query.Status, service.Statuses),
			filterMenu("tag", query.Tag, tags),
		},
		Sort: sort,
		Days: []templates.Control{{Name: "from", Label: "From", Value: params.Get("from")}, {Name: "to", Label: "To", Value: params.Get("to")}},
	}
}

func filterMenu[T ~string](name string, value T, choices []T) templates.Control {
	menu := templates.Control{Name: name, Label: words.Capital(name), Value: string(value), Options: []templates.Option{{Label: "Any"}}}
	for _, choice := range choices {
		menu.Options = append(menu.Options, templates.Option{Value: string(choice), Label: string(choice)})
	}
	return menu
}

func historyRow(entry store.Entry) templates.HistoryRow {
	row := templates.HistoryRow{
		ID: entry.ID, Title: entry.Title, Tags: entry.Tags, Status: entry.Status, Error: entry.Error, Created: entry.CreatedAt,
		Listings: listingsOf(entry.Strategies), Names: words.Some(entry.Strategies, 3), Settings: changedSettings(entry),
	}
	for _, verdict := range audit.Verdicts {
		if n := entry.Verdicts[verdict]; n > 0 {
			row.Verdicts = append(row.Verdicts, templates.VerdictCount{Verdict: verdict, Results: n})
		}
	}
	row.Comparable = entry.Status.Ended() && row.Verdicts != nil
	if entry.Fastest != "" {
		row.TopRate, row.TopStrategy = words.Number(entry.SalesPerS), entry.Fastest
	}
	return row
}

// changedSettings tells runs with the same title apart.
func changedSettings(entry store.Entry) string {
	var parts []string
	changed := entry.Settings.Changed()
	for _, axis := range entry.Sweep {
		parts = append(parts, "sweep of "+axis.Key)
		delete(changed, axis.Key)
	}
	if len(changed) > 0 {
		parts = append(parts, changed.String())
	}
	return strings.Join(parts, ", ")
}

func pager(found store.Page, params url.Values) templates.Pager {
	link := func(page int) string {
		if page < 1 || page > found.Pages {
			return ""
		}
		moved := maps.Clone(params)
		maps.DeleteFunc(moved, func(_ string, values []string) bool { return slices.Equal(values, []string{""}) })
		moved.Set("page", strconv.Itoa(page))
		return "/runs?" + moved.Encode()
	}
	pager := templates.Pager{Position: words.Plural(found.Total, "run"), Previous: link(min(found.Page-1, found.Pages)), Next: link(found.Page + 1)}
	if found.Pages > 1 || found.Page > 1 {
		pager.Position += fmt.Sprintf(", page %s of %s", words.Count(found.Page), words.Count(found.Pages))
	}
	return pager
}

// importUpload reads the file as it arrives, so that none of it lands in a temporary file.
func (s *server) importUpload(c echo.Context) error {
	var file io.Reader
	parts, err := c.Request().MultipartReader()
	if err == nil {
		file, err = parts.NextPart()
	}
	if err != nil {
		return s.showHistory(c, http.StatusBadRequest, "Choose a file that locklab exported as JSON.")
	}
	id, _, err := s.importRun(c, file)
	if err == nil {
		return c.Redirect(http.StatusSeeOther, runAddress(id))
	}
	if r := explain(err); r.status != http.StatusInternalServerError {
		return s.showHistory(c, r.status, words.Capital(r.asProblems()[0].Reason))
	}
	return err
}

func (s *server) importRun(c echo.Context, body io.Reader) (id string, created bool, err error) {
	file, err := service.ReadExport("file", body)
	if err != nil {
		return "", false, err
	}
	created, err = s.runs(c).Import(c.Request().Context(), file)
	return file.Run.ID, created, err
}
