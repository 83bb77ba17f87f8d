package templates

import (
	"slices"
	"strconv"

	"github.com/a-h/templ"

	"locklab/runner/record"
	"locklab/runner/report"
	"locklab/templates/chart"
)

// frame is what a page adds to the blocks of a document.
type frame struct {
	runs   []*record.Run // whose listings give the strategies their colours
	scope  string        // keeps ids apart where a page holds several documents
	href   func(report.Link) string
	charts func(report.Charts) templ.Component
}

func (f frame) listing(strategy string) record.Listing {
	raced := slices.IndexFunc(f.runs, func(run *record.Run) bool { return slices.Contains(run.Raced(), strategy) })
	return f.runs[max(0, raced)].Listing(strategy)
}

// id is a block's id attribute, if it has one.
func (f frame) id(name string) templ.Attributes {
	if name == "" {
		return nil
	}
	return templ.Attributes{"id": f.scope + name}
}

// link is where a link leads, or nothing.
func (f frame) link(l report.Link) string {
	switch {
	case l.Point > 0:
		return f.href(l)
	case l.Anchor != "":
		return "#" + f.scope + l.Anchor
	default:
		return ""
	}
}

// hasClocks reports whether any of the blocks is a chart that can be drawn by either clock.
func hasClocks(blocks []report.Block) bool {
	return slices.ContainsFunc(blocks, func(block report.Block) bool {
		switch b := block.(type) {
		case report.Charts:
			return b.Kind == report.LatencyCharts || b.Kind == report.TimeSpentChart || b.Kind == report.MatchupCharts
		case report.Section:
			return hasClocks(b.Blocks)
		default:
			return false
		}
	})
}

func toneOf(tone report.Tone) Tone {
	if tone == "" {
		return ""
	}
	return Tone("tone-" + tone)
}

// cellClass styles a cell by its column, and marks the two that a summary moves up on a phone.
func cellClass(column report.Column, cell report.Cell) templ.CSSClasses {
	return templ.Classes(
		templ.KV("num", column.Content == report.Figures), templ.KV("prose", column.Content == report.Prose), templ.KV("mono", column.Code),
		templ.KV("verdict", cell.Badge), templ.KV("sales", cell.Gauge != nil))
}

// hasGauge reports whether a column's figures have bars, which take a column of their own.
func hasGauge(t report.Table, column int) bool {
	return slices.ContainsFunc(t.Rows, func(row report.Row) bool { return row.Cells[column].Gauge != nil })
}

func percent(share float64) string { return strconv.FormatFloat(100*share, 'f', 1, 64) + "%" }

func anyFigure(figures ...*chart.Figure) bool {
	return slices.ContainsFunc(figures, func(f *chart.Figure) bool { return f != nil })
}
