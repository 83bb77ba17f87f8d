package terminal

import (
	"slices"
	"strings"

	"locklab/runner/judge"
	"locklab/runner/record"
	"locklab/runner/report"
	"locklab/runner/spec"
	"locklab/runner/words"
)

// Run prints a run from the top down: the conclusion, the figures and evidence
// at each point, what not to trust, and where it was measured.
func (p *Printer) Run(run *record.Run) {
	p.Labels(run)
	p.block()
	p.wrap(bold, "", "", words.Sentences(report.Conclusion(run), run.Error))
	if !slices.ContainsFunc(run.Results, func(r record.Result) bool { return r.Measured() || r.Limit != nil }) {
		return
	}
	switch {
	case report.IsGauntlet(run):
		p.matrix(run)
	case len(run.Sweep) == 2 && len(run.Strategies) > 1:
		p.winnerMap(report.NewWinnerMap(run))
		p.points(run)
	default:
		p.points(run)
	}
	p.section("Published figures, from another stack and machine", published(run))
	p.section("Read with care", report.Caveats(run, run.AllResults()))

	var settings []string
	for _, f := range spec.Fields() {
		if value := report.SettingText(run, f); value != f.Default {
			settings = append(settings, f.Key+" = "+value)
		}
	}
	facts := [][2]string{{"Settings", strings.Join(settings, ", ")}}
	for _, fact := range report.Facts(run.Environment) {
		facts = append(facts, [2]string{fact.Name, fact.Value})
	}
	p.heading("Measured on")
	p.definitions(facts)
}

// Labels prints a run's title, tags and notes.
func (p *Printer) Labels(run *record.Run) {
	p.heading(withTags(run.Title, run.Tags))
	if run.Notes != "" {
		p.wrap(faint, "", "", run.Notes)
	}
}

func withTags(title string, tags []string) string {
	if len(tags) == 0 {
		return title
	}
	return title + " [" + strings.Join(tags, ", ") + "]"
}

// points gives each point its own table, unless no strategies compete at any:
// then it is the points that are to be compared, in one table.
func (p *Printer) points(run *record.Run) {
	points := run.ByPoint()
	if len(points) > 1 && (len(points) == len(run.Results) || report.IsIncident(run)) {
		p.block()
		p.results(run, run.AllResults(), run.ResultLabel)
		p.section("Before you choose", report.Warnings(run))
		return
	}
	recommendations := report.Recommend(run)
	for i, point := range points {
		if len(points) > 1 {
			p.heading(point.Label)
			p.wrap(plain, "", "", recommendations[i].Sentence)
		}
		p.block()
		p.results(run, point.Results, func(result int) string { return run.Results[result].Strategy })
	}
	if len(points) == 1 && len(run.Results) > 1 {
		p.standings(recommendations[0])
	}
	p.section("Before you choose", report.Warnings(run))
}

// results prints their table, then what else there is to say of each.
func (p *Printer) results(run *record.Run, results []int, label func(result int) string) {
	table := report.ResultsTable(run, results)
	rows := make([][]cell, len(results))
	for row, i := range results {
		rows[row] = cells(plain, table.Rows[row]...)
		rows[row][0].text = label(i)
		rows[row][1] = verdictCell(run.Results[i].Verdict, rows[row][1].text)
	}
	p.table(table.Columns, rows)

	for _, i := range results {
		result := &run.Results[i]
		notes := report.Notes(result)
		for _, fault := range judge.Faults(run, i) {
			if fault.Tested() { // the table has the others
				notes = append(notes, words.Capital(report.FaultText(fault))+".")
			}
		}
		if len(notes)+len(result.Detail.Witnesses) > 0 {
			p.heading(label(i))
		}
		for _, w := range result.Detail.Witnesses {
			p.witness(w)
		}
		for _, note := range notes {
			p.item(note)
		}
	}
}

func (p *Printer) witness(w record.Witness) {
	const lead, indent = "      ", "        "
	p.item(w.Subject.Title() + ": " + w.Text())
	for _, lane := range w.Lanes {
		p.wrap(faint, lead, indent, lane.Text())
	}
	for _, wait := range w.Waits {
		p.wrap(faint, lead, indent, wait.Text())
	}
}

func (p *Printer) standings(r report.Recommendation) {
	ruledOut := func(s report.Standing) bool {
		return s.Place == judge.PlaceRuledOut || s.Place == judge.PlaceUntested
	}
	if r.Decision == judge.DecisionTooFew && !slices.ContainsFunc(r.Standings, ruledOut) || r.Decision == judge.DecisionPending {
		return
	}
	var reasons [][2]string
	for _, s := range r.Standings {
		reasons = append(reasons, [2]string{s.Strategy, s.Reason})
	}
	p.heading("Standings")
	p.definitions(reasons)
}

func (p *Printer) matrix(run *record.Run) {
	m := report.NewMatrix(run)
	var rows [][]cell
	var evidence []string
	for _, strategy := range m.Rows {
		row := cells(plain, strategy.Strategy)
		for _, c := range strategy.Cells {
			if c.Idle {
				row = append(row, cell{c.Text, faint})
			} else {
				row = append(row, verdictCell(c.Verdict, c.Text))
			}
			if c.Result >= 0 && len(run.Results[c.Result].Detail.Witnesses) > 0 {
				evidence = append(evidence, run.ResultLabel(c.Result)+": "+run.Results[c.Result].Detail.Witnesses[0].Text())
			}
		}
		rows = append(rows, row)
	}
	p.block()
	p.table(append([]string{"Strategy"}, m.Points...), rows)
	p.section("Evidence", evidence)
}

func (p *Printer) winnerMap(m report.WinnerMap) {
	headings := []string{"Winner"}
	for _, x := range m.XValues {
		headings = append(headings, m.XKey+" = "+x)
	}
	rows := make([][]cell, len(m.YValues))
	for i, y := range m.YValues {
		rows[i] = make([]cell, len(headings))
		rows[i][0].text = m.YKey + " = " + y
	}
	for _, c := range m.Cells {
		rows[c.Y][c.X+1].text = c.Label
	}
	p.block()
	p.table(headings, rows)
}

func published(run *record.Run) []string {
	var figures []string
	for _, f := range run.Published {
		who := f.Strategy
		if f.Point != "" {
			who += " (" + f.Point + ")"
		}
		figures = append(figures, who+": "+f.Figure+", in "+f.Source+".")
	}
	return figures
}
