package store

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/uptrace/bun"

	"locklab/runner/audit"
	"locklab/runner/record"
	"locklab/runner/spec"
)

// The sizes of a page.
const (
	DefaultPerPage = 25
	MaxPerPage     = 1000
)

// A shorter word would match the start of some random id by chance.
const shortestIDPrefix = 6

// Sort is an order of runs.
type Sort string

// The orders.
const (
	Newest  Sort = "newest"
	Oldest  Sort = "oldest"
	ByTitle Sort = "title"
	Fastest Sort = "fastest" // by Digest.SalesPerS
)

// Sorts lists the orders, the default first.
var Sorts = []Sort{Newest, Oldest, ByTitle, Fastest}

// Each ends in the id, so that no run is on two pages.
var orders = map[Sort]string{
	Newest:  "created_at DESC, id DESC",
	Oldest:  "created_at, id",
	ByTitle: "title, created_at DESC, id",
	Fastest: "sales_per_s DESC, created_at DESC, id",
}

// Query selects a page of runs. A zero field matches every run.
type Query struct {
	// Search holds words that must all occur, in any case, in the title, notes,
	// tags or strategies, or begin the id.
	Search   string
	Strategy string
	Verdict  audit.Verdict // of any of the run's results
	Status   record.Status
	Tag      string
	From, To time.Time // created at or after From, and before To

	Sort    Sort
	Page    int // from 1; past the last, a page is empty
	PerPage int
}

// Page is one page of the runs that match a query.
type Page struct {
	Runs    []Entry `json:"runs"`
	Total   int     `json:"total"` // on all pages
	Page    int     `json:"page"`
	Pages   int     `json:"pages"` // at least 1
	PerPage int     `json:"per_page"`
}

// Entry is a run as a list shows it.
type Entry struct {
	ID         string        `json:"id"`
	Status     record.Status `json:"status"`
	Error      string        `json:"error,omitempty"`
	CreatedAt  time.Time     `json:"created_at"`
	StartedAt  time.Time     `json:"started_at,omitzero"`
	FinishedAt time.Time     `json:"finished_at,omitzero"`
	Title      string        `json:"title"`
	Notes      string        `json:"notes"`
	Tags       []string      `json:"tags"`
	Strategies []string      `json:"strategies"` // those that race at any point
	Settings   spec.Settings `json:"settings"`
	Sweep      spec.Sweep    `json:"sweep,omitempty"`
	Digest
}

// List returns a page of the runs that match.
func (s *Store) List(ctx context.Context, q Query) (Page, error) {
	order, known := orders[cmp.Or(q.Sort, Newest)]
	if !known {
		return Page{}, fmt.Errorf("cannot sort by %q: choose from %v", q.Sort, Sorts)
	}
	matching := s.db.NewSelect().Model((*runRow)(nil)).Apply(q.filter)
	total, err := matching.Count(ctx)
	if err != nil {
		return Page{}, err
	}
	page := Page{Runs: []Entry{}, Total: int(total), PerPage: min(cmp.Or(max(q.PerPage, 0), DefaultPerPage), MaxPerPage)}
	page.Pages = max(1, (page.Total+page.PerPage-1)/page.PerPage)
	page.Page = max(q.Page, 1)
	if total == 0 || page.Page > page.Pages {
		return page, nil
	}

	// The page is cut first, so that only its own documents are read.
	matching.Column("id", "created_at", "title", "sales_per_s").OrderExpr(order).
		Limit(int64(page.PerPage)).Offset(int64((page.Page - 1) * page.PerPage))
	var rows []documentsRow
	err = s.db.NewSelect().Model(&rows).Column("head", "digest").
		Join("JOIN (?) AS page ON id = run_id", matching).OrderExpr(order).Scan(ctx)
	if err != nil {
		return Page{}, err
	}
	for _, row := range rows {
		entry, err := row.entry()
		if err != nil {
			return Page{}, err
		}
		page.Runs = append(page.Runs, entry)
	}
	return page, nil
}

func (q Query) filter(runs *bun.SelectQuery) *bun.SelectQuery {
	// Unlike LIKE, strpos gives no character a meaning.
	for word := range strings.FieldsSeq(fold(q.Search)) {
		runs.Where("strpos(words, ?0) > 0 OR ?1 AND starts_with(id, ?0)", word, len(word) >= shortestIDPrefix)
	}
	for condition, value := range map[string]string{
		"? = ANY (strategies)": q.Strategy,
		"? = ANY (verdicts)":   string(q.Verdict),
		"? = ANY (tags)":       q.Tag,
		"? = status":           string(q.Status),
	} {
		if value != "" {
			runs.Where(condition, asText(value))
		}
	}
	if !q.From.IsZero() {
		runs.Where("created_at >= to_timestamp(?)", epoch(q.From))
	}
	if !q.To.IsZero() {
		runs.Where("created_at < to_timestamp(?)", epoch(q.To))
	}
	return runs
}

// epoch lets through a year 0, which Go reads and Postgres does not.
func epoch(t time.Time) float64 { return float64(t.UnixMicro()) / 1e6 }

func (row *documentsRow) entry() (Entry, error) {
	var run record.Run
	if err := row.Head.unpack(&run); err != nil {
		return Entry{}, err
	}
	entry := Entry{
		ID: run.ID, Status: run.Status, Error: run.Error,
		CreatedAt: run.CreatedAt, StartedAt: run.StartedAt, FinishedAt: run.FinishedAt,
		Title: run.Title, Notes: run.Notes, Tags: run.Tags,
		Strategies: run.Raced(), Settings: run.Settings, Sweep: run.Sweep,
	}
	err := row.Digest.unpack(&entry.Digest)
	return entry, err
}

// Tags lists the tags in use, in order.
func (s *Store) Tags(ctx context.Context) ([]string, error) {
	var tags []string
	err := s.db.NewRaw("SELECT tag FROM (SELECT DISTINCT unnest(tags) AS tag FROM locklab.runs) t ORDER BY lower(tag), tag").Scan(ctx, &tags)
	return tags, err
}
