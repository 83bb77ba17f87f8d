// Package terminal lays report's values and sentences out as text. It works
// nothing out itself.
package terminal

import (
	"bufio"
	"cmp"
	"io"
	"os"
	"strings"
	"unicode"

	"github.com/rivo/uniseg"
	"golang.org/x/term"
)

// proseWidth is the widest that a paragraph gets, in columns.
const proseWidth = 100

// Printer writes blocks of text with a blank line between them. All that it is
// given goes through Safe.
type Printer struct {
	out     *bufio.Writer
	columns int // of the terminal; 0 for a file or pipe, which takes lines of any length
	colour  bool
	started bool

	underHeading bool // the next block needs no blank line
}

// New returns a printer that suits itself to w, if that is a terminal.
func New(w io.Writer) *Printer {
	columns := terminalColumns(w)
	return &Printer{out: bufio.NewWriter(w), columns: columns, colour: columns > 0 && os.Getenv("NO_COLOR") == ""}
}

// terminalColumns is 0 for anything but a terminal that knows escape sequences.
func terminalColumns(w io.Writer) int {
	file, isFile := w.(*os.File)
	if !isFile || os.Getenv("TERM") == "dumb" {
		return 0
	}
	columns, _, err := term.GetSize(int(file.Fd()))
	switch {
	case err != nil:
		return 0
	case columns == 0: // as a pseudo-terminal that nobody has sized reports
		return 80
	default:
		return max(40, columns)
	}
}

// Flush ends the output, and reports the first error in writing it.
func (p *Printer) Flush() error { return p.out.Flush() }

// Safe disarms text for a terminal: nothing in it can move the cursor, set a
// colour or title, or turn the direction of what follows. Line ends stay.
func Safe(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\n':
			return r
		case r == '\t':
			return ' '
		case unicode.IsControl(r), unicode.Is(unicode.Bidi_Control, r):
			return unicode.ReplacementChar
		default:
			return r
		}
	}, text)
}

func safeLine(text string) string { return strings.ReplaceAll(Safe(text), "\n", " ") }

// style is an SGR parameter.
type style string

const (
	plain  style = ""
	bold   style = "1"
	faint  style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
)

func (p *Printer) styled(s style, safe string) string {
	if !p.colour || s == plain || safe == "" {
		return safe
	}
	return "\x1b[" + string(s) + "m" + safe + "\x1b[0m"
}

func (p *Printer) write(line string) {
	_, _ = p.out.WriteString(strings.TrimRight(line, " ") + "\n") // Flush reports it
	p.started = true
}

// block starts a new one.
func (p *Printer) block() {
	if p.started && !p.underHeading {
		p.write("")
	}
	p.underHeading = false
}

// Lines prints a block of lines that are not wrapped, so that they can be copied.
func (p *Printer) Lines(lines ...string) {
	p.block()
	for _, line := range lines {
		p.write(safeLine(line))
	}
}

func (p *Printer) heading(text string) {
	p.block()
	p.wrap(bold, "", "", text)
}

func (p *Printer) paragraph(text string) {
	if text != "" {
		p.block()
		p.wrap(plain, "", "", text)
	}
}

func (p *Printer) item(text string) { p.wrap(plain, "  - ", "    ", text) }

// room is how wide a paragraph may be.
func (p *Printer) room() int { return min(proseWidth, cmp.Or(p.columns, proseWidth)) }

// wrap breaks text at spaces. The first line starts with lead, the others with indent.
func (p *Printer) wrap(s style, lead, indent, text string) {
	for _, line := range wrapped(Safe(text), p.room()-len(indent)) {
		p.write(lead + p.styled(s, line))
		lead = indent
	}
}

// wrapped breaks text into lines between its words.
func wrapped(text string, room int) (lines []string) {
	for paragraph := range strings.SplitSeq(text, "\n") {
		line := ""
		for word := range strings.FieldsSeq(paragraph) {
			if line != "" && width(line)+1+width(word) > room {
				lines, line = append(lines, line), ""
			}
			line = strings.TrimPrefix(line+" "+word, " ")
		}
		lines = append(lines, line)
	}
	return lines
}

// width counts columns, of which a Korean letter takes two.
func width(text string) int { return uniseg.StringWidth(text) }

func pad(text string, columns int) string { return strings.Repeat(" ", max(0, columns-width(text))) }

// truncate cuts text to a number of columns, between whole characters.
func truncate(text string, columns int) string {
	if width(text) <= columns {
		return text
	}
	end := 0
	for characters := uniseg.NewGraphemes(text); characters.Next(); {
		if columns -= characters.Width(); columns < 1 {
			break
		}
		_, end = characters.Positions()
	}
	return text[:end] + "…"
}
