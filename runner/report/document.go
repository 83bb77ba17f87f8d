package report

import (
	"strings"

	"locklab/runner/audit"
	"locklab/runner/record"
)

// Document is a run, or one of its points, as it is read. The page, the terminal and
// Markdown all render it from the top down, and differ only in how deep they go.
type Document struct {
	Title, Point string // Point is the label of the one in view
	Tags         []string
	Story, Notes string
	Headline     Facts // the settings that say most about it

	Advice   Advice
	Warnings []string // what the recommended strategies are known to break under

	Lead     []Block // on the first screen
	Sections []Section
}

// Depth says which readers get a section.
type Depth int

// The depths. A reader at one gets all the sections up to it.
const (
	Brief  Depth = iota // the terminal
	Record              // Markdown
	Full                // the page, and the terminal with --full
)

// Block is one of the types below.
type Block interface{ block() }

type (
	// Section is blocks under a heading.
	Section struct {
		ID, Heading string
		Depth       Depth
		Look        Look
		Tone        Tone

		// For a section about one result.
		Strategy string
		Verdict  Cell
		Aside    string

		Blocks []Block
	}

	// SideBySide is sections to be compared.
	SideBySide []Section

	// Folds is sections of which a page opens one at a time.
	Folds []Section

	// Paragraph is running text.
	Paragraph struct {
		Text  string
		Quiet bool // it explains the block above it
		Link  Link // follows it on a page
	}

	// Notice is what a reader must know before trusting the figures.
	Notice struct {
		Tone  Tone
		Items []string
	}

	// Facts are labelled values.
	Facts []Fact

	// Code is a file.
	Code struct {
		Language   Language
		Name, Text string
	}

	// Messages is part of a conversation with the servers.
	Messages []record.Message

	// Evidence is a witness, with every finding that its requests prove.
	Evidence struct {
		record.Witness
		Strategy string
		Proves   []record.Witness
	}

	// Charts is a set of charts of some results. Text leaves them out.
	Charts struct {
		Kind    ChartKind
		Results []int
	}

	// Table has a heading cell at the start of each row.
	Table struct {
		Name    string
		Layout  Layout
		Columns []Column
		Rows    []Row
	}
)

func (Section) block()    {}
func (SideBySide) block() {}
func (Folds) block()      {}
func (Paragraph) block()  {}
func (Notice) block()     {}
func (Facts) block()      {}
func (Code) block()       {}
func (Messages) block()   {}
func (Evidence) block()   {}
func (Charts) block()     {}
func (Table) block()      {}

// Language is what a Code is written in, by its name in Markdown.
type Language string

// The languages.
const (
	Go       Language = "go"
	Starlark Language = "starlark"
	Shell    Language = "sh"
	Diff     Language = "diff"
)

// Look is how a page sets a section within another.
type Look int

// The looks.
const (
	Bare Look = iota
	Card
	Shut // a fold
	Open // a fold that starts open
)

// Tone colours a figure, a badge or a notice.
type Tone string

// The tones.
const (
	Good    Tone = "good"
	Bad     Tone = "bad"
	Warn    Tone = "warn"
	Faint   Tone = "plain"
	Changed Tone = "info"
)

// Fact is one labelled line of a description.
type Fact struct{ Name, Value, Help string }

// ChartKind names a set of charts.
type ChartKind int

// The sets of charts.
const (
	SweepCharts ChartKind = iota
	LimitCharts
	SpikeCharts
	ReadCharts
	BystanderCharts
	LatencyCharts
	StockChart
	HoldsChart
	TimeSpentChart
	AttemptCharts
	MatchupCharts // of a comparison; Results holds the index of the matchup
)

// Layout names a table that a page styles in its own way.
type Layout string

// The layouts.
const (
	SummaryLayout   Layout = "summary"
	StandingsLayout Layout = "standings"
	MatrixLayout    Layout = "matrix"
	MapLayout       Layout = "map"
	RunsLayout      Layout = "side-by-side"
)

// Column is the heading of one.
type Column struct {
	Name    string
	Content Content
	Code    bool // its text is statements
}

// Content is what a column holds.
type Content int

// The contents.
const (
	Words Content = iota
	Figures
	Prose // sentences, which wrap
)

// Row is a line of a table.
type Row struct {
	ID    string
	Cells []Cell
}

// Cell is text, with what a renderer may add to it.
type Cell struct {
	Text     string
	Asides   []Cell        // in smaller print
	Strategy bool          // the text is a strategy's id
	Verdict  audit.Verdict // gives it that verdict's look
	Tone     Tone
	Badge    bool
	Link     Link
	Gauge    *Gauge
}

// Gauge is a result's speed as a bar. Its lengths are shares of the longest in the table; High is 0 without an interval.
type Gauge struct {
	Strategy          string
	Median, Low, High float64
	Held              bool
}

// Link leads to a place in the run: an anchor on the page of a point.
type Link struct {
	Text   string // of a link that stands by itself
	Point  int    // from 1; 0 for no link
	Anchor string
}

// Within returns the blocks that text can show at a depth. It leaves out charts, and the sections that they leave empty.
func Within(depth Depth, blocks []Block) []Block {
	var kept []Block
	for _, b := range blocks {
		switch b := b.(type) {
		case Section:
			if b.Blocks = Within(depth, b.Blocks); b.Depth <= depth && len(b.Blocks) > 0 {
				kept = append(kept, b)
			}
		case SideBySide:
			kept = append(kept, Within(depth, Blocks(b))...)
		case Folds:
			kept = append(kept, Within(depth, Blocks(b))...)
		case Schedule:
			kept = append(kept, b.table())
		case Charts:
		default:
			kept = append(kept, b)
		}
	}
	return kept
}

// Blocks makes blocks of sections.
func Blocks(sections []Section) []Block {
	blocks := make([]Block, len(sections))
	for i, s := range sections {
		blocks[i] = s
	}
	return blocks
}

// Title is the section's heading as one line of text.
func (s Section) Title() string {
	return joined(": ", s.Heading, joined("; ", s.Verdict.Text, strings.TrimSuffix(s.Aside, ".")))
}

// String is the cell as one line of text, its asides in brackets.
func (c Cell) String() string {
	var asides []string
	for _, aside := range c.Asides {
		asides = append(asides, aside.Text)
	}
	return c.Text + when(asides != nil, " ("+strings.Join(asides, "; ")+")")
}

// Lines is the timeline as text: who waited for whom, and what each request did.
func (e Evidence) Lines() (lines []string) {
	for _, wait := range e.Waits {
		lines = append(lines, wait.Text())
	}
	for _, lane := range e.Lanes {
		lines = append(lines, lane.Text())
	}
	return lines
}
