package templates

import "locklab/runner/record"

// LiveStatus is where a run stands.
type LiveStatus struct {
	Status             record.Status
	Headline, Detail   string
	Trouble            string // why the time left is not known
	Trials, TrialsDone int
	Trial              *LiveTrial       // nil until one is under way
	Entrants           []record.Listing // shown until then
}

// LiveTrial is the sale that is going on.
type LiveTrial struct {
	Listing        record.Listing
	Point, Step    string
	Progress       record.Progress
	Left, Oversold int // by what buyers were told
	Cells          []Cell
}

// Cell is one equal part of the stock.
type Cell string

// The states of a cell, which are its classes.
const (
	CellLeft     Cell = "left"
	CellSold     Cell = "sold"
	CellOversold Cell = "over"
)
