package terminal

import (
	"cmp"

	"locklab/runner/report"
)

// Comparison prints runs against their baseline, with the settings that differ or all of them.
func (p *Printer) Comparison(c report.Comparison, allSettings bool) {
	p.paragraph(c.Sentence)
	p.block()
	for i, run := range c.Runs {
		line := run.Label + gutter + run.ID + gutter + run.Title
		if i == c.Baseline {
			line += " (baseline)"
		}
		p.write(safeLine(line))
	}
	depth := report.Brief
	if allSettings {
		depth = report.Full
	}
	p.blocks(report.Within(depth, append(c.Lead(), report.Blocks(c.Sections())...)), 0)
}

// Trend prints one metric of an experiment, run by run.
func (p *Printer) Trend(t report.Trend) {
	p.paragraph(t.Sentence)
	blocks := report.Notices(t.Notices)
	for _, line := range t.Lines {
		table := report.Table{Columns: []report.Column{{Name: "Made"}, {Name: "Run"}, {Name: t.Metric.Name, Content: report.Figures}, {Name: "Verdict"}}}
		for _, point := range line.Points {
			cells := report.Texts(moment(point.At), point.RunID, t.Metric.Text(point.Estimate))
			table.Rows = append(table.Rows, report.Row{Cells: append(cells, report.Cell{Text: cmp.Or(string(point.Verdict), "no rate passed"), Verdict: point.Verdict})})
		}
		blocks = append(blocks, report.Section{Heading: line.Label, Blocks: []report.Block{table}})
	}
	p.blocks(blocks, 0)
}
