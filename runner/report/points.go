package report

import (
	"slices"

	"locklab/runner/audit"
	"locklab/runner/judge"
	"locklab/runner/record"
	"locklab/runner/spec"
	"locklab/runner/words"
)

var matrixNote = Paragraph{Quiet: true, Text: "“Not affected” means that the fault hit a server that the strategy does not use, " +
	"and “not exercised” that it never fired. Neither puts the strategy to the test."}

// pointList has each point's conclusion.
func (r Report) pointList() Section {
	t := Table{Name: "Points", Columns: []Column{{Name: "Point", Content: Words}, {Name: "Conclusion", Content: Prose}}}
	for n, at := range r.races {
		label := Cell{Text: at.Point.Label, Link: Link{Point: n + 1}}.with(Cell{Text: when(len(r.Run.Sweep) == 0, at.Point.Overrides.String())})
		t.Rows = append(t.Rows, Row{Cells: []Cell{label, {Text: at.sentence().String()}}})
	}
	return Section{ID: "points", Heading: "Point by point", Blocks: []Block{t}}
}

// troubleList has the first witness of each result that has one. The rest of the evidence is with its point.
func (r Report) troubleList() Section {
	const mostOnView = 6
	t := Table{Name: "Evidence", Columns: []Column{{Name: "Result", Content: Words}, {Name: "Evidence", Content: Prose}}}
	for i, res := range r.Run.Results {
		if len(res.Detail.Witnesses) > 0 {
			t.Rows = append(t.Rows, Row{Cells: []Cell{{Text: r.Run.ResultLabel(i), Link: r.evidenceLink(i)}, {Text: res.Detail.Witnesses[0].Text()}}})
		}
	}
	section := Section{ID: "findings", Heading: "What went wrong", Blocks: blocksIf(len(t.Rows) > 0, t)}
	if len(t.Rows) > mostOnView {
		section.Blocks = []Block{Folds{{Heading: words.Plural(len(t.Rows), "result"), Look: Shut, Blocks: section.Blocks}}}
	}
	return section
}

// Matrix is the verdict of every strategy at every point.
func (r Report) Matrix() Table {
	t := Table{Name: "Verdicts by strategy and point", Layout: MatrixLayout, Columns: columns(Words, "Strategy")}
	ids := distinct(r.Run.StrategiesOf(r.Run.AllResults()))
	for _, id := range ids {
		t.Rows = append(t.Rows, Row{Cells: append([]Cell{{Text: id, Strategy: true}}, make([]Cell, len(r.Points))...)})
	}
	for n, point := range r.Points {
		t.Columns = append(t.Columns, Column{Name: point.Label, Content: Words})
		for _, i := range point.Results {
			t.Rows[slices.Index(ids, r.Result(i).Strategy)].Cells[1+n] = r.matrixCell(i)
		}
	}
	return t
}

// matrixCell is "held", "oversold 12", "not affected" or "not exercised".
func (r Report) matrixCell(i int) Cell {
	res := r.Result(i)
	cell := Cell{Text: string(res.Verdict), Verdict: res.Verdict, Badge: true, Link: r.evidenceLink(i)}
	fault, idle := judge.IdleFault(r.Run, i)
	switch found := findingTexts(res.Summary.Findings); {
	case !res.Measured():
		cell.Text = VerdictText(res)
	case res.Verdict != audit.Stalled && len(found) > 0:
		cell.Text = found[0]
	case res.Verdict != audit.Held:
	case res.ErrorShare() > r.Settings[i].MaxErrorShare:
		cell.Text, cell.Tone = cell.Text+when(wonARace(r.Run, i), " this time")+", "+ErrorsText(res), Warn
	case r.missedMark(i):
		cell.Text, cell.Tone = "held, but "+r.brief(i, 1), Warn
	case idle:
		cell.Text, cell.Tone = faultNote(fault), Faint
	case r.Run.Kind == spec.Gauntlet && !r.Settings[i].SetsUp(hazardOf(r.Run, i)):
		cell.Text, cell.Tone = "not exercised", Faint
	case wonARace(r.Run, i):
		cell.Text = "held this time"
	}
	return cell
}

// wonARace reports whether a result's point is a hazard that its strategy survives only by luck.
func wonARace(run *record.Run, i int) bool {
	res := &run.Results[i]
	return slices.Contains(run.Listing(res.Strategy).At(run.SettingsOf(i)).MayBreakUnder, hazardOf(run, i))
}
