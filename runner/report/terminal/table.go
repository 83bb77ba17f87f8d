package terminal

import (
	"cmp"
	"slices"
	"strings"

	"locklab/runner/audit"
	"locklab/runner/report"
)

const gutter = "  "

var (
	tones    = map[report.Tone]style{report.Good: green, report.Bad: red, report.Warn: yellow, report.Faint: faint}
	verdicts = map[audit.Verdict]style{audit.Held: green, audit.Incomplete: yellow, audit.Deadlocked: yellow, audit.Undersold: yellow, audit.Stalled: yellow, audit.Violated: red}
)

func styleOf(c report.Cell) style { return cmp.Or(tones[c.Tone], verdicts[c.Verdict]) }

// column is one of a table, its heading first, made safe and measured.
type column struct {
	report.Column
	cells []report.Cell
	width int
}

// column sets asides in brackets. Those of a verdict go on lines of their own, as do those that would take half the terminal.
func (p *Printer) column(t report.Table, at int) column {
	crowded := at == 0 && p.columns > 0 && slices.ContainsFunc(t.Rows, func(row report.Row) bool { return 2*width(row.Cells[0].String()) > p.columns })
	c := column{Column: t.Columns[at], cells: []report.Cell{{Text: t.Columns[at].Name, Tone: report.Faint}}}
	for _, row := range t.Rows {
		cell := row.Cells[at]
		if !cell.Badge && !crowded {
			cell.Text, cell.Asides = cell.String(), nil
		}
		c.cells = append(c.cells, cell)
	}
	for i := range c.cells {
		c.cells[i].Text = safeLine(c.cells[i].Text)
		c.width = max(c.width, width(c.cells[i].Text))
	}
	return c
}

// table prints rows under their headings. What is too wide for the terminal
// goes on in another table below, which repeats the first column.
func (p *Printer) table(t report.Table) {
	if t.Layout == report.MapLayout {
		t.Rows = tiled(t.Rows)
	}
	var fitting []column
	used := 0
	for i := range t.Columns {
		c := p.column(t, i)
		tooWide := c.Content != report.Prose && p.columns > 0 && used+c.width > p.columns
		if len(fitting) > 1 && (tooWide || fitting[len(fitting)-1].Content == report.Prose) {
			p.sideBySide(fitting)
			p.block()
			fitting, used = slices.Clip(fitting[:1]), fitting[0].width+len(gutter)
		}
		fitting, used = append(fitting, c), used+c.width+len(gutter)
	}
	p.sideBySide(fitting)
}

// tiled spreads each row of a map over lines, so that its cells are narrow enough to stand side by side.
func tiled(rows []report.Row) (lines []report.Row) {
	const tileWidth = 26
	for _, row := range rows {
		if len(lines) > 0 {
			lines = append(lines, report.Row{Cells: make([]report.Cell, len(row.Cells))})
		}
		top := len(lines)
		for column, cell := range row.Cells {
			at := top
			for _, part := range append([]report.Cell{cell}, cell.Asides...) {
				for _, text := range wrapped(part.Text, tileWidth) {
					if at == len(lines) {
						lines = append(lines, report.Row{Cells: make([]report.Cell, len(row.Cells))})
					}
					lines[at].Cells[column] = report.Cell{Text: text, Tone: part.Tone}
					at++
				}
			}
		}
	}
	return lines
}

// sideBySide prints columns, of which the last may be prose.
func (p *Printer) sideBySide(columns []column) {
	for row := range columns[0].cells {
		var line string
		var asides []func()
		used := 0
		for _, c := range columns {
			cell, indent := c.cells[row], pad("", used)
			for _, aside := range cell.Asides {
				asides = append(asides, func() { p.wrap(cmp.Or(styleOf(aside), faint), indent, indent, aside.Text) })
			}
			switch text := p.styled(styleOf(cell), cell.Text); c.Content {
			case report.Prose:
				p.prose(styleOf(cell), line, indent, cell.Text)
				line = ""
			case report.Figures:
				line += pad(cell.Text, c.width) + text + gutter
			default:
				line += text + pad(cell.Text, c.width) + gutter
			}
			used += c.width + len(gutter)
		}
		if line != "" {
			p.write(line)
		}
		for _, print := range asides {
			print()
		}
	}
}

// prose wraps text beside the start of a line, or below it if that leaves too little room.
func (p *Printer) prose(s style, lead, indent, text string) {
	const leastRoom = 36
	if p.room()-len(indent) < leastRoom {
		p.write(lead)
		lead, indent = gutter+gutter, gutter+gutter
	}
	p.wrap(s, lead, indent, text)
}

// definitions prints terms, each with its text wrapped beside it.
func (p *Printer) definitions(pairs [][2]string) {
	termWidth := 0
	for _, pair := range pairs {
		termWidth = max(termWidth, width(safeLine(pair[0])))
	}
	for _, pair := range pairs {
		term := safeLine(pair[0])
		if pair[1] != "" {
			p.wrap(plain, gutter+term+pad(term, termWidth)+gutter, strings.Repeat(" ", termWidth+2*len(gutter)), pair[1])
		}
	}
}
