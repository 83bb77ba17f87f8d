package templates

import (
	"time"

	"locklab/runner/audit"
	"locklab/runner/record"
	"locklab/runner/spec"
)

// HistoryView is one page of the stored runs.
type HistoryView struct {
	Filters       HistoryFilters
	Filtered      bool
	Problems      spec.Problems // of the address
	ImportProblem string
	Rows          []HistoryRow
	Pager         Pager
	MostCompared  int

	AfterEdit, AfterDelete string // this list with its filters; empty if it has none
}

// HistoryFilters are the controls above the list.
type HistoryFilters struct {
	Search, Sort Control
	Menus, Days  []Control
}

// HistoryRow is one run in the list.
type HistoryRow struct {
	ID, Title string
	Tags      []string
	Status    record.Status
	Error     string
	Created   time.Time

	Listings        []record.Listing
	Names, Settings string // the first few strategies; the settings that are not at their default

	Verdicts             []VerdictCount
	TopRate, TopStrategy string // the most sales a second among the results that held
	Comparable           bool
}

// VerdictCount is how many of a run's results have a verdict.
type VerdictCount struct {
	Verdict    audit.Verdict
	Results    int
	Strategies string // the first few, unless they held
}

// Pager leads through a list. A link is empty where there is no such page.
type Pager struct{ Position, Previous, Next string }
