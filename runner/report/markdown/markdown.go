// Package markdown renders a run's document as a decision record.
package markdown

import (
	"fmt"
	"io"
	"regexp"
	"strings"

	"locklab/runner/record"
	"locklab/runner/report"
	"locklab/runner/words"
)

// Write writes the decision, why, what was ruled out, under which conditions, and how to run it again.
func Write(w io.Writer, run *record.Run) error {
	d, m := report.New(run).Whole(), &markdown{}
	m.heading(1, d.Title)
	tags := ""
	if len(d.Tags) > 0 {
		tags = " Tags: " + strings.Join(d.Tags, ", ")
	}
	m.paragraph(fmt.Sprintf("A locklab run of %s, id %s.%s", run.CreatedAt.UTC().Format("2 January 2006, 15:04 UTC"), run.ID, tags))
	m.paragraph(d.Story)
	m.heading(2, "Decision")
	m.quote(d.Notes)
	fmt.Fprintf(m, "**%s**\n\n", escape(d.Advice.Answer))
	m.paragraph(words.Sentences(append([]string{d.Advice.Rest}, d.Warnings...)...))
	m.blocks(report.Within(report.Record, d.Lead), 3)
	m.blocks(report.Within(report.Record, report.Blocks(d.Sections)), 2)
	_, err := io.WriteString(w, strings.TrimSuffix(m.String(), "\n"))
	return err
}

// markdown builds a file. Every method escapes what it is given.
type markdown struct{ strings.Builder }

func (m *markdown) blocks(blocks []report.Block, level int) {
	for _, block := range blocks {
		switch b := block.(type) {
		case report.Section:
			if b.Heading == "" {
				m.blocks(b.Blocks, level)
				continue
			}
			m.heading(level, b.Title())
			m.blocks(b.Blocks, level+1)
		case report.Paragraph:
			m.paragraph(b.Text)
		case report.Notice:
			m.list(b.Items)
		case report.Facts:
			var items []string
			for _, fact := range b {
				items = append(items, fact.Name+": "+fact.Value)
			}
			m.list(items)
		case report.Code:
			m.code(string(b.Language), b.Text)
		case report.Messages:
			m.code("text", b.Text())
		case report.Evidence:
			for _, w := range b.Proves {
				fmt.Fprintf(m, "**%s.** %s\n\n", escape(w.Subject.Title()), escape(w.Text()))
			}
			m.list(b.Lines())
		case report.Table:
			m.table(b)
		}
	}
}

func (m *markdown) table(t report.Table) {
	var head, rule strings.Builder
	for _, column := range t.Columns {
		head.WriteString("| " + escape(column.Name) + " ")
		rule.WriteString(map[bool]string{false: "|---", true: "|--:"}[column.Content == report.Figures])
	}
	fmt.Fprintf(m, "%s|\n%s|\n", &head, &rule)
	for _, row := range t.Rows {
		for _, cell := range row.Cells {
			fmt.Fprintf(m, "| %s ", escape(cell.String()))
		}
		fmt.Fprintln(m, "|")
	}
	fmt.Fprintln(m)
}

func (m *markdown) heading(level int, text string) {
	fmt.Fprintf(m, "%s %s\n\n", strings.Repeat("#", min(level, 6)), escape(text))
}

func (m *markdown) paragraph(text string) {
	if text != "" {
		fmt.Fprintf(m, "%s\n\n", escape(text))
	}
}

func (m *markdown) quote(text string) {
	if text == "" {
		return
	}
	for line := range strings.Lines(text) {
		fmt.Fprintln(m, strings.TrimSpace("> "+escape(line)))
	}
	fmt.Fprintln(m)
}

func (m *markdown) list(items []string) {
	for _, item := range items {
		fmt.Fprintf(m, "- %s\n", escape(item))
	}
	if len(items) > 0 {
		fmt.Fprintln(m)
	}
}

func (m *markdown) code(language, text string) {
	fence := "```"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	fmt.Fprintf(m, "%s%s\n%s\n%s\n\n", fence, language, strings.TrimSpace(text), fence)
}

var (
	html = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

	// An underscore between letters, as in pool_size, is not markup and stays readable.
	markup     = regexp.MustCompile("[\\\\`*\\[\\]|~#$]|\\b_+|_+\\b|^[-+=]")
	listNumber = regexp.MustCompile(`^(\d+)([.)]( |$))`)
)

// escape makes text one line that Markdown shows as it is.
func escape(text string) string {
	text = markup.ReplaceAllStringFunc(html.Replace(words.Sentences(text)), func(marks string) string {
		return strings.Repeat(`\`+marks[:1], len(marks))
	})
	return listNumber.ReplaceAllString(text, `$1\$2`)
}
