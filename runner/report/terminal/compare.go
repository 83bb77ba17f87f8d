package terminal

import (
	"locklab/runner/record"
	"locklab/runner/report"
)

// Comparison prints runs against their baseline, with the settings that differ or all of them.
func (p *Printer) Comparison(c report.Comparison, allSettings bool) {
	p.paragraph(c.Sentence)
	p.block()
	headings := []string{"Setting"}
	for i, run := range c.Runs {
		line := run.Label + gutter + run.ID + gutter + run.Title
		if i == c.Baseline {
			line += " (baseline)"
		}
		p.write(safeLine(line))
		headings = append(headings, run.Label)
	}
	p.section("Not like for like", c.Notices)

	var settings [][]cell
	for _, s := range c.Settings {
		if s.Differs || allSettings {
			settings = append(settings, append(cells(plain, s.Key), cells(plain, s.Values...)...))
		}
	}
	if len(settings) == 0 {
		p.paragraph("The settings are the same.")
	} else {
		p.block()
		p.table(headings, settings)
	}
	for _, group := range c.Groups {
		p.matchup(group, c.Metrics)
	}
}

// matchup has a column for each run, since there are fewer runs than metrics as a rule.
func (p *Printer) matchup(group report.Matchup, metrics []record.Metric) {
	headings := []string{""}
	rows := [][]cell{cells(plain, "Verdict")}
	for _, m := range metrics {
		rows = append(rows, cells(plain, m.Name))
	}
	for _, entry := range group.Entries {
		headings = append(headings, entry.Label)
		rows[0] = append(rows[0], cell{text: entry.Verdict})
		for i, f := range entry.Figures {
			rows[i+1] = append(rows[i+1], figureCell(f))
		}
	}
	p.heading(group.Title)
	p.table(headings, rows)
}

func figureCell(f report.Figure) cell {
	c := cell{text: f.Text}
	if f.ChangeText != "" {
		c.text += ": " + f.ChangeText
	}
	switch {
	case f.Better:
		c.style = green
	case f.Worse:
		c.style = red
	}
	return c
}

// Trend prints one metric of an experiment, run by run.
func (p *Printer) Trend(t report.Trend) {
	p.paragraph(t.Sentence)
	p.section("Not like for like", t.Notices)
	for _, line := range t.Lines {
		var rows [][]cell
		for _, point := range line.Points {
			row := cells(plain, moment(point.At), point.RunID, t.Metric.Text(point.Estimate))
			rows = append(rows, append(row, verdictCell(point.Verdict, string(point.Verdict))))
		}
		p.heading(line.Label)
		p.table([]string{"Made", "Run", t.Metric.Name, "Verdict"}, rows)
	}
}
