package report

import (
	"slices"

	"locklab/runner/judge"
	"locklab/runner/record"
	"locklab/runner/stats"
	"locklab/runner/words"
)

// sweepMap lays the points of a sweep of two settings out as a table, with the curves below it.
func (r Report) sweepMap() []Block {
	across, down := r.Run.Sweep[0], r.Run.Sweep[1]
	t := Table{Name: "The winner", Layout: MapLayout}
	note := "Each cell has the fastest strategy that qualifies, its median, and the strategies that broke or missed a pass mark."
	if len(r.Run.Strategies) == 1 {
		t.Name, note = r.Run.Strategies[0], "Each cell has the median, and says if the strategy broke or missed a pass mark."
	}
	t.Columns = columns(Words, t.Name)
	t.Name += " by " + across.Key + " and " + down.Key
	order := across.Order()
	for _, x := range order {
		t.Columns = append(t.Columns, Column{Name: across.Key + " = " + across.Values[x], Content: Words})
	}
	var best float64
	for _, at := range r.races {
		if i, found := at.leader(); found && at.Decision != judge.DecisionPending {
			best = max(best, at.Score(i))
		}
	}
	for _, y := range down.Order() {
		row := Row{Cells: Texts(down.Key + " = " + down.Values[y])}
		for _, x := range order {
			n := x*len(down.Values) + y // the second setting varies fastest
			cell := Cell{Text: "not measured", Tone: Faint}
			if n < len(r.races) {
				cell = r.races[n].mapCell(best)
				cell.Link = Link{Point: n + 1}
			}
			row.Cells = append(row.Cells, cell)
		}
		t.Rows = append(t.Rows, row)
	}
	return []Block{t, Paragraph{Quiet: true, Text: note}, Charts{Kind: SweepCharts}}
}

// leader is the fastest result that qualifies or, if none does, the fastest of the rest.
func (r race) leader() (result int, found bool) {
	all := slices.Concat(r.Qualified, r.AlsoRans(), r.RuledOut)
	if len(all) == 0 {
		return 0, false
	}
	return all[0], true
}

// mapCell sums a point up. Its bar is the leader's speed as a share of the best.
func (r race) mapCell(best float64) Cell {
	i, found := r.leader()
	if !found {
		return Cell{Text: "not measured", Tone: Faint}
	}
	alone, leader, speed := len(r.Point.Results) == 1, r.Result(i).Strategy, words.Number(r.Score(i))+" "+r.Metric.Unit
	cell := Cell{Text: leader, Asides: Texts(speed)}
	switch {
	case r.Decision == judge.DecisionPending:
		cell = Cell{Text: "not finished", Tone: Faint}
	case alone:
		cell = Cell{Text: speed}
	case r.Decision == judge.DecisionTie:
		cell.Text = "tie: " + words.Some(r.Winners(), 2)
	case r.Decision == judge.DecisionTooFew:
		cell.Asides = Texts(speed + ", too few repeats to rank")
	case r.Decision == judge.DecisionNoSales:
		cell = Cell{Text: "no speed to rank"}
	case r.Decision == judge.DecisionNone:
		cell = Cell{Text: "no strategy qualifies", Asides: Texts(name(leader) + ": " + speed)}
	}
	if r.Decision != judge.DecisionPending {
		cell.Gauge = &Gauge{Strategy: leader, Median: stats.Ratio(r.Score(i), best), Held: len(r.Qualified) > 0 || alone && !r.fellShort(i)}
	}

	j := r.words()
	short := slices.DeleteFunc(slices.Clone(r.RuledOut), func(i int) bool { return !r.fellShort(i) })
	slices.SortStableFunc(short, r.Graver)
	for _, g := range groupBy(short, func(i int) string { return j.brief(i, 1) }) {
		first := g.members[0]
		mark := Cell{Text: when(!alone, names(r.Run.StrategiesOf(g.members))+" ") + j.brief(first, len(g.members)), Tone: Warn}
		if !r.Held(first) {
			mark.Tone = Bad
		}
		cell = cell.with(mark)
	}
	return cell
}

// fellShort reports whether what rules a result out happened at its point, unlike a known risk, which is the same at all.
func (r race) fellShort(i int) bool {
	return len(r.Flaws[i]) > 0 && r.Flaws[i][0].Kind != judge.FlawRisk
}

func (j judgement) missedMark(i int) bool {
	return len(j.Flaws[i]) > 0 && !slices.Contains([]judge.FlawKind{judge.FlawVerdict, judge.FlawRisk, judge.FlawUntested}, j.Flaws[i][0].Kind)
}

// MissedMarks has, for each result that held and missed a pass mark, words such as "missed the required p99".
func MissedMarks(run *record.Run) map[int]string {
	j, missed := judgement{judge.New(run)}, map[int]string{}
	for i := range run.Results {
		if j.missedMark(i) {
			missed[i] = j.brief(i, 1)
		}
	}
	return missed
}
