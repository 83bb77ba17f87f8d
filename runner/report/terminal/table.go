package terminal

import (
	"regexp"
	"slices"
	"strings"

	"locklab/runner/audit"
	"locklab/runner/words"
)

const gutter = "  "

type cell struct {
	text  string
	style style
}

func cells(s style, texts ...string) []cell {
	row := make([]cell, len(texts))
	for i, text := range texts {
		row[i] = cell{text, s}
	}
	return row
}

func verdictCell(verdict audit.Verdict, text string) cell {
	return cell{text, map[audit.Verdict]style{
		audit.Held: green, audit.Undersold: yellow, audit.Stalled: yellow, audit.Violated: red,
	}[verdict]}
}

// column is one of a table, its heading first, made safe and measured.
type column struct {
	cells   []cell
	width   int
	figures bool // which stand to the right
}

var figure = regexp.MustCompile(`^([+−-]?\d[\d,.]*( |%|$)|` + words.None + `$|$)`)

func newColumn(heading string, rows [][]cell, at int) column {
	c := column{cells: cells(faint, safeLine(heading)), figures: at > 0}
	for _, row := range rows {
		var next cell
		if at < len(row) {
			next = cell{safeLine(row[at].text), row[at].style}
		}
		c.cells = append(c.cells, next)
		c.figures = c.figures && figure.MatchString(next.text)
	}
	for _, cell := range c.cells {
		c.width = max(c.width, width(cell.text))
	}
	return c
}

// table prints rows under their headings. What is too wide for the terminal
// goes on in another table below, which repeats the first column.
func (p *Printer) table(headings []string, rows [][]cell) {
	var fitting []column
	used := 0
	for i, heading := range headings {
		c := newColumn(heading, rows, i)
		if p.columns > 0 && len(fitting) > 1 && used+c.width > p.columns {
			p.columnsSideBySide(fitting)
			p.block()
			fitting, used = slices.Clip(fitting[:1]), fitting[0].width+len(gutter)
		}
		fitting, used = append(fitting, c), used+c.width+len(gutter)
	}
	p.columnsSideBySide(fitting)
}

func (p *Printer) columnsSideBySide(columns []column) {
	for row := range columns[0].cells {
		line := make([]string, len(columns))
		for i, c := range columns {
			cell := c.cells[row]
			if c.figures {
				line[i] = pad(cell.text, c.width) + p.styled(cell.style, cell.text)
			} else {
				line[i] = p.styled(cell.style, cell.text) + pad(cell.text, c.width)
			}
		}
		p.write(strings.Join(line, gutter))
	}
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
			p.wrap(plain, gutter+term+pad(term, termWidth)+gutter, gutter+pad("", termWidth)+gutter, pair[1])
		}
	}
}
