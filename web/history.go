package web

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/labstack/echo/v4"

	"locklab/runner/audit"
	"locklab/runner/report"
	"locklab/runner/spec"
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
		Filters:       historyFilters(query, params, tags, s.catalog().IDs()),
		Filtered:      query.Filtered() || query.Page > 1,
		Problems:      problems,
		ImportProblem: importProblem,
		Pager:         pager(found, params),
		MostCompared:  report.MaxCompared,
	}
	if len(params) > 0 {
		view.AfterEdit = "/runs?" + params.Encode()
	}
	if view.AfterDelete = view.AfterEdit; len(found.Runs) == 1 && found.Page > 1 {
		view.AfterDelete = view.Pager.Previous // this page will be empty
	}
	for _, entry := range found.Runs {
		view.Rows = append(view.Rows, historyRow(entry, query.Strategy))
	}
	page := templates.Page{Title: "History", Section: "/runs", CSS: []string{"css/history.css"}, JS: []string{"js/history.js"}}
	return s.render(c, status, page, templates.History(view))
}

var sortLabels = map[store.Sort]string{
	store.Newest: "Newest first", store.Oldest: "Oldest first", store.ByTitle: "By title", store.Fastest: "Most sales/s",
}

func historyFilters(query store.Query, params url.Values, tags, ids []string) templates.HistoryFilters {
	strategies := templates.Control{Name: "strategy", Label: "Strategy", Value: query.Strategy, Options: []templates.Option{{Label: "Any"}}}
	if query.Strategy != "" && !slices.Contains(ids, query.Strategy) { // a file that is not on offer here
		ids = append(ids, query.Strategy)
	}
	for _, id := range ids {
		strategies.Options = append(strategies.Options, templates.Option{Value: id, Label: id})
	}
	sort := templates.Control{Name: "sort", Label: "Order", Value: string(query.Sort), Options: []templates.Option{{Label: sortLabels[store.Sorts[0]]}}}
	if query.Sort == store.Sorts[0] {
		sort.Value = ""
	}
	for _, order := range store.Sorts[1:] {
		sort.Options = append(sort.Options, templates.Option{Value: string(order), Label: sortLabels[order]})
	}
	return templates.HistoryFilters{
		Search: templates.Control{Name: "q", Label: "Search", Value: query.Search, Placeholder: "Words, an id or a link"},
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
		if strings.EqualFold(string(choice), string(value)) {
			menu.Value = string(choice)
		}
		menu.Options = append(menu.Options, templates.Option{Value: string(choice), Label: string(choice)})
	}
	return menu
}

// someStrategies names the first few, starting with the one that the list is filtered by.
func someStrategies(ids []string, wanted string) string {
	if at := slices.Index(ids, wanted); at > 0 {
		ids = slices.Concat(ids[at:at+1], ids[:at], ids[at+1:])
	}
	return words.Some(ids, 3)
}

func historyRow(entry store.Entry, wanted string) templates.HistoryRow {
	row := templates.HistoryRow{
		ID: entry.ID, Title: entry.Title, Tags: entry.Tags, Status: entry.Status, Error: entry.Error, Created: entry.CreatedAt,
		Listings: listingsOf(entry.Strategies), Names: someStrategies(entry.Strategies, wanted), Settings: changedSettings(entry),
	}
	for _, verdict := range audit.Verdicts {
		if n := entry.Verdicts[verdict]; n > 0 {
			count := templates.VerdictCount{Verdict: verdict, Results: n}
			if verdict != audit.Held {
				count.Strategies = someStrategies(words.Quoted(entry.StrategiesByVerdict[verdict]...), words.Quoted(wanted)[0])
			}
			row.Verdicts = append(row.Verdicts, count)
		}
	}
	row.Comparable = entry.Status.Ended() && row.Verdicts != nil && entry.Kind != spec.Explore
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
