package store

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/pgdialect"

	"locklab/runner/audit"
	"locklab/runner/record"
	"locklab/runner/spec"
)

// The sizes of a page.
const (
	DefaultPerPage = 25
	MaxPerPage     = 1000
)

// shortestIDPrefix is how much of an id it takes to find a run. Less would match by chance.
const shortestIDPrefix = 4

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
	// tags or strategies. A word may also begin the id or, as a link does, hold it.
	Search string
	Names  map[string]string // of the strategies, by id; Search looks in these too

	Strategy string
	Verdict  audit.Verdict // of any of Strategy's results, or else of any of the run's
	Status   record.Status
	Tag      string    // in any case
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
	ID         string              `json:"id"`
	Status     record.Status       `json:"status"`
	Kind       spec.ExperimentKind `json:"kind"`
	Error      string              `json:"error,omitempty"`
	CreatedAt  time.Time           `json:"created_at"`
	StartedAt  time.Time           `json:"started_at,omitzero"`
	FinishedAt time.Time           `json:"finished_at,omitzero"`
	Title      string              `json:"title"`
	Notes      string              `json:"notes"`
	Tags       []string            `json:"tags"`
	Strategies []string            `json:"strategies"` // those that race at any point
	Settings   spec.Settings       `json:"settings"`
	Sweep      spec.Sweep          `json:"sweep,omitempty"`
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

// Filtered reports whether the query can leave any run out.
func (q Query) Filtered() bool {
	return q.Search+q.Strategy+string(q.Verdict)+string(q.Status)+q.Tag != "" || !q.From.IsZero() || !q.To.IsZero()
}

func (q Query) filter(runs *bun.SelectQuery) *bun.SelectQuery {
	// Unlike LIKE, strpos gives no character a meaning.
	for word := range strings.FieldsSeq(fold(q.Search)) {
		named := []string{}
		for id, name := range q.Names {
			if strings.Contains(fold(name), word) {
				named = append(named, id)
			}
		}
		runs.Where("strpos(words, ?0) > 0 OR ?1 AND (starts_with(id, ?0) OR strpos(?0, id) > 0) OR strategies && ?2",
			word, len(word) >= shortestIDPrefix, pgdialect.Array(named))
	}
	if q.Verdict != "" {
		runs.Where("? = ANY (verdicts)", verdictKey(q.Strategy, q.Verdict))
	}
	for condition, value := range map[string]string{
		"? = ANY (strategies)":  q.Strategy,
		"? = ANY (folded_tags)": fold(q.Tag),
		"? = status":            string(q.Status),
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
		ID: run.ID, Status: run.Status, Kind: run.Kind, Error: run.Error,
		CreatedAt: run.CreatedAt, StartedAt: run.StartedAt, FinishedAt: run.FinishedAt,
		Title: run.Title, Notes: run.Notes, Tags: run.Tags,
		Strategies: run.Raced(), Settings: run.Settings, Sweep: run.Sweep,
	}
	err := row.Digest.unpack(&entry.Digest)
	return entry, err
}

// Tags lists the tags in use, in order. Each is spelt as in the first run that has it.
func (s *Store) Tags(ctx context.Context) ([]string, error) {
	var tags []string
	err := s.db.NewRaw(`SELECT DISTINCT ON (folded) tag FROM (
			SELECT folded, tag, min(created_at) AS first FROM locklab.runs, unnest(tags, folded_tags) t (tag, folded)
			WHERE folded IS NOT NULL GROUP BY folded, tag
		) spellings ORDER BY folded, first`).Scan(ctx, &tags)
	return tags, err
}
