package export

import (
	"fmt"
	"io"
	"regexp"
	"strings"

	"locklab/runner/judge"
	"locklab/runner/record"
	"locklab/runner/report"
	"locklab/runner/spec"
	"locklab/runner/words"
)

// WriteMarkdown writes a run as a decision record: the answer, the evidence,
// and what it takes to run it again.
func WriteMarkdown(w io.Writer, run *record.Run) error {
	m := &markdown{run: run}
	m.heading(1, run.Title)
	m.paragraph(fmt.Sprintf("A locklab run of %s, id %s.", run.CreatedAt.UTC().Format("2 January 2006, 15:04 UTC"), run.ID))
	m.quote(run.Notes)
	if len(run.Tags) > 0 {
		m.paragraph("Tags: " + strings.Join(run.Tags, ", "))
	}

	m.heading(2, "Conclusion")
	m.paragraph(report.Conclusion(run))
	m.quote(run.Error)
	m.list(report.Caveats(run, run.AllResults()))
	if report.IsGauntlet(run) {
		m.table(matrixTable(run), len(run.Points)+1)
	}
	points := run.ByPoint()
	for i, recommendation := range report.Recommend(run) {
		m.point(points[i], recommendation)
	}
	m.published()
	m.setup()
	_, err := io.WriteString(w, strings.TrimSuffix(m.String(), "\n"))
	return err
}

// matrixTable is a run's matrix of strategies and points, as text.
func matrixTable(run *record.Run) report.Table {
	matrix := report.NewMatrix(run)
	table := report.Table{Columns: append([]string{"Strategy"}, matrix.Points...)}
	for _, row := range matrix.Rows {
		cells := []string{row.Strategy}
		for _, cell := range row.Cells {
			cells = append(cells, cell.Text)
		}
		table.Rows = append(table.Rows, cells)
	}
	return table
}

// markdown builds a document. Every method escapes what it is given.
type markdown struct {
	strings.Builder
	run *record.Run
}

func (m *markdown) point(point record.Point, recommendation report.Recommendation) {
	if point.Label == "" {
		m.heading(2, "Results")
	} else {
		m.heading(2, "Results: "+point.Label)
		m.paragraph(recommendation.Sentence)
	}
	m.table(report.ResultsTable(m.run, point.Results), report.TextColumns)

	var reasons []string
	for _, standing := range recommendation.Standings {
		sentences := append([]string{standing.Strategy + ":", standing.Reason}, report.Notes(&m.run.Results[standing.Result])...)
		for _, note := range judge.Faults(m.run, standing.Result) {
			sentences = append(sentences, words.Capital(report.FaultText(note))+".")
		}
		reasons = append(reasons, words.Sentences(sentences...))
	}
	m.list(reasons)
	m.paragraph(words.Sentences(recommendation.Warnings...))

	for _, i := range point.Results {
		result := &m.run.Results[i]
		if len(result.Detail.Witnesses) > 0 {
			m.heading(3, fmt.Sprintf("Evidence: %s, trial %d", result.Strategy, result.Shown+1))
		}
		for _, w := range result.Detail.Witnesses {
			m.witness(w)
		}
	}
}

func (m *markdown) witness(w record.Witness) {
	fmt.Fprintf(m, "**%s.** %s\n\n", escape(w.Subject.Title()), escape(w.Text()))
	var lines []string
	for _, wait := range w.Waits {
		lines = append(lines, wait.Text())
	}
	for _, lane := range w.Lanes {
		lines = append(lines, lane.Text())
	}
	m.list(lines)
}

func (m *markdown) published() {
	if len(m.run.Published) == 0 {
		return
	}
	m.heading(2, "Published figures")
	m.paragraph("These come from another stack and machine.")
	table := report.Table{Columns: []string{"Strategy", "Figure", "Source"}}
	for _, p := range m.run.Published {
		table.Rows = append(table.Rows, []string{words.Sentences(p.Strategy, p.Point), p.Figure, p.Source})
	}
	m.table(table, len(table.Columns))
}

func (m *markdown) setup() {
	m.heading(2, "Settings")
	m.paragraph("The basics, and every other setting that is not at its default.")
	settings := report.Table{Columns: []string{"Setting", "Value"}}
	basics := spec.Groups()[0].ID
	for _, f := range spec.Fields() {
		if value := report.SettingText(m.run, f); f.Group == basics || value != f.Default {
			settings.Rows = append(settings.Rows, []string{f.Key, value})
		}
	}
	m.table(settings, len(settings.Columns))

	var facts []string
	for _, fact := range report.Facts(m.run.Environment) {
		facts = append(facts, fact.Name+": "+fact.Value)
	}
	if len(facts) > 0 {
		m.heading(2, "Environment")
		m.list(facts)
	}

	m.heading(2, "To run it again")
	m.paragraph("Save this as a file and give it to locklab run.")
	// The labels are above already, and a code block cannot escape them.
	experiment := m.run.Experiment
	experiment.Title, experiment.Notes, experiment.Tags, experiment.Published = "", "", nil, nil
	m.code("toml", string(experiment.TOML()))
}

func (m *markdown) heading(level int, text string) {
	fmt.Fprintf(m, "%s %s\n\n", strings.Repeat("#", level), escape(text))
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

// table aligns the columns after the first textColumns to the right.
func (m *markdown) table(t report.Table, textColumns int) {
	row := func(cells []string) {
		for _, cell := range cells {
			fmt.Fprintf(m, "| %s ", escape(cell))
		}
		fmt.Fprintln(m, "|")
	}
	row(t.Columns)
	textColumns = min(textColumns, len(t.Columns))
	fmt.Fprintln(m, strings.Repeat("|---", textColumns)+strings.Repeat("|--:", len(t.Columns)-textColumns)+"|")
	for _, cells := range t.Rows {
		row(cells)
	}
	fmt.Fprintln(m)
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
