package report

import (
	"slices"
	"strconv"

	"locklab/runner/audit"
	"locklab/runner/words"
)

// Notices is a warning of these things, or nothing.
func Notices(items []string) []Block { return blocksIf(len(items) > 0, Notice{Warn, items}) }

var comparisonNote = Paragraph{Quiet: true,
	Text: "Each median is followed by its 95% interval, where the repeats give one, and by its change against the baseline."}

// MatchupAnchor is the id of a matchup's section, by its index.
func MatchupAnchor(group int) string { return "matchup-" + strconv.Itoa(group+1) }

// Lead is what follows the comparison's sentence: the notices, and the first metric of every matchup.
func (c Comparison) Lead() []Block {
	t := c.table(c.Metrics[0].Name+" by run", c.Metrics[0].Name)
	for n, group := range c.Groups {
		cells := slices.Repeat([]Cell{{Text: "not raced", Tone: Faint}}, 1+len(c.Runs))
		if cells[0] = (Cell{Text: group.Title}); c.detailed(group) {
			cells[0].Link.Anchor = MatchupAnchor(n)
		}
		for _, e := range group.Entries {
			res := e.result(c.runs)
			cells[1+e.Run] = c.figureCell(e, 0).with(Cell{Text: when(res.Verdict != audit.Held, VerdictText(res)), Verdict: res.Verdict, Badge: true}).
				with(Cell{Text: ErrorsText(res), Tone: Bad})
		}
		t.Rows = append(t.Rows, Row{Cells: cells})
	}
	return append(Notices(c.Notices), blocksIf(len(c.Groups) > 1, t, comparisonNote)...)
}

// Sections are the settings, the changes to the code, and each matchup with all its metrics.
func (c Comparison) Sections() []Section {
	differing, same := c.table("Settings that differ", "Setting"), c.table("Settings that are the same", "Setting")
	for _, setting := range c.Settings {
		row := Row{Cells: Texts(append([]string{setting.Label}, setting.Shown...)...)}
		for run, value := range setting.Values {
			row.Cells[1+run].Tone = Tone(when(value != setting.Values[c.Baseline], string(Changed)))
		}
		if setting.Differs {
			differing.Rows = append(differing.Rows, row)
		} else {
			same.Rows = append(same.Rows, row)
		}
	}
	settings := append(blocksIf(len(differing.Rows) > 0, differing), blocksIf(len(differing.Rows) == 0, Paragraph{Text: "The settings are the same."})...)
	settings = append(settings, Folds{{Heading: "The " + words.Plural(len(same.Rows), "setting") + " that are the same", Look: Shut, Depth: Full, Blocks: []Block{same}}})

	results := blocksIf(len(c.Groups) == 1, comparisonNote)
	for n, group := range c.Groups {
		results = append(results, blocksIf(c.detailed(group), Section{
			ID: MatchupAnchor(n), Heading: group.Title, Strategy: group.Entries[len(group.Entries)-1].Strategy, Look: Card,
			Blocks: []Block{c.matchupTable(group), Charts{Kind: MatchupCharts, Results: []int{n}}},
		})...)
	}
	return filled([]Section{{ID: "settings", Heading: "Settings", Blocks: settings}, c.sources(), {ID: "results", Heading: "Results", Blocks: results}})
}

// sources opens the diffs of users' files: a built-in strategy changes with the release, not with the question.
func (c Comparison) sources() Section {
	var folds Folds
	for _, d := range c.Sources {
		fold := Section{Heading: d.Strategy, Strategy: d.Strategy, Aside: runLabels(d.Runs) + " against " + runLabel(d.Against), Look: Shut}
		if d.own {
			fold.Look = Open
		}
		fold.Blocks = append(blocksIf(d.Diff != "", Code{Language: Diff, Text: d.Diff}), blocksIf(d.Note != "", Paragraph{Text: d.Note, Quiet: true})...)
		folds = append(folds, fold)
	}
	return Section{ID: "source", Heading: "Changes to the code", Blocks: blocksIf(len(folds) > 0, folds)}
}

// detailed leaves out a result with nothing to set against it, while any other has.
func (c Comparison) detailed(group Matchup) bool {
	several := func(m Matchup) bool { return len(m.Entries) > 1 }
	return several(group) || !slices.ContainsFunc(c.Groups, several)
}

// table has a column for each run.
func (c Comparison) table(name, corner string) Table {
	t := Table{Name: name, Layout: RunsLayout, Columns: columns(Words, corner)}
	for run := range c.Runs {
		t.Columns = append(t.Columns, c.column(run))
	}
	return t
}

func (c Comparison) column(run int) Column {
	return Column{Name: runLabel(run) + when(run == c.Baseline, " (baseline)"), Content: Words}
}

func (c Comparison) matchupTable(group Matchup) Table {
	t := Table{Name: group.Title, Layout: RunsLayout, Columns: columns(Words, "Run"), Rows: []Row{{Cells: Texts("Verdict")}}}
	for _, m := range c.Metrics {
		t.Rows = append(t.Rows, Row{Cells: Texts(m.Name)})
	}
	for _, e := range group.Entries {
		res := e.result(c.runs)
		t.Columns = append(t.Columns, c.column(e.Run))
		t.Rows[0].Cells = append(t.Rows[0].Cells, verdictCell(res).with(Cell{Text: SoldText(res) + " sold"}).with(Cell{Text: ErrorsText(res), Tone: Bad}))
		for m := range c.Metrics {
			t.Rows[1+m].Cells = append(t.Rows[1+m].Cells, c.figureCell(e, m))
		}
	}
	return t
}

func (c Comparison) figureCell(e Entry, metric int) Cell {
	f := e.Figures[metric]
	change := Cell{Text: f.ChangeText}
	switch {
	case f.Better:
		change = Cell{Text: "better: " + f.ChangeText, Tone: Good}
	case f.Worse:
		change = Cell{Text: "worse: " + f.ChangeText, Tone: Bad}
	}
	m := c.Metrics[metric]
	return Cell{Text: m.Median(f.Estimate)}.with(Cell{Text: m.Interval(f.Estimate)}).with(change)
}
