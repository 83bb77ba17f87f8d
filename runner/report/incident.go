package report

import (
	"fmt"
	"slices"
	"strings"

	"locklab/runner/audit"
	"locklab/runner/judge"
	"locklab/runner/record"
	"locklab/runner/spec"
	"locklab/runner/words"
)

// The points of an incident have names that start with these words.
const (
	brokenPrefix = "broken"
	fixedPrefix  = "fixed"
)

func cutPrefixFold(text, prefix string) (rest string, found bool) {
	if len(text) < len(prefix) || !strings.EqualFold(text[:len(prefix)], prefix) {
		return text, false
	}
	return strings.Trim(text[len(prefix):], " :,-–()"), true
}

// IsIncident reports whether the run sets broken points against fixed ones, and has no others.
func IsIncident(r *record.Run) bool {
	broken, fixed := 0, 0
	for _, point := range r.Points {
		if _, found := cutPrefixFold(point.Name, brokenPrefix); found {
			broken++
		} else if _, found := cutPrefixFold(point.Name, fixedPrefix); found {
			fixed++
		}
	}
	return broken > 0 && fixed > 0 && broken+fixed == len(r.Points)
}

// incidentSide says what the broken, or the fixed, results showed.
func incidentSide(r *record.Run, side string) string {
	results := slices.DeleteFunc(r.AllResults(), func(i int) bool {
		_, found := cutPrefixFold(r.Results[i].PointName, side)
		return !found || !r.Results[i].Measured()
	})
	var parts []string
	for _, g := range groupBy(results, func(i int) string { return showed(&r.Results[i]) }) {
		var who []string
		for _, i := range g.members {
			label := name(r.Results[i].Strategy)
			if detail, _ := cutPrefixFold(r.Results[i].PointName, side); detail != "" {
				label += " (" + detail + ")"
			}
			who = append(who, label)
		}
		parts = append(parts, words.Some(who, mostNamed)+" "+g.key)
	}
	return when(len(parts) > 0, words.Capital(side)+": "+clauses(parts))
}

// showed is what a result did, with the trouble that is no finding.
func showed(r *record.Result) string {
	trouble := words.List(trouble(r))
	if trouble == "" && r.Verdict == audit.Held && r.ErrorShare() > 0 {
		trouble = words.Percent(r.ErrorShare()) + " of its requests end without a proper answer"
	}
	switch {
	case r.Verdict == audit.Held && trouble == "":
		return VerdictText(r)
	case r.Verdict == audit.Held:
		return "kept the count right but had " + trouble
	case trouble == "":
		return failure(r)
	default:
		return failure(r) + ", with " + trouble
	}
}

// IsGauntlet reports whether the run has several points, each named after a hazard.
func IsGauntlet(r *record.Run) bool {
	return len(r.Points) > 1 &&
		!slices.ContainsFunc(r.Points, func(p spec.Point) bool { return !slices.Contains(spec.Hazards, spec.Hazard(p.Name)) })
}

// asksWhatBreaks reports whether the run is about correctness alone, so that nobody misses a ranking.
func asksWhatBreaks(r *record.Run) bool { return IsIncident(r) || IsGauntlet(r) }

func gauntletConclusion(r *record.Run) string {
	m := NewMatrix(r)
	var survivors, lucky, untested []string
	broke := make([]int, len(m.Points))
	for _, row := range m.Rows {
		var worst audit.Verdict
		tested := true
		for column, cell := range row.Cells {
			if cell.Verdict == "" {
				continue
			}
			fault, idle := judge.IdleFault(r, cell.Result)
			if cell.Verdict.WorseThan(audit.Held) && !idle {
				broke[column]++
			}
			tested = tested && fault.Missed == 0
			if cell.Verdict.WorseThan(worst) {
				worst = cell.Verdict
			}
		}
		if worst == audit.Held && !tested {
			untested = append(untested, row.Strategy)
		} else if worst == audit.Held {
			survivors = append(survivors, row.Strategy)
			if slices.ContainsFunc(row.Cells, func(c MatrixCell) bool { return c.Result >= 0 && wonARace(r, c.Result) }) {
				lucky = append(lucky, row.Strategy)
			}
		}
	}
	everywhere := "held under every hazard" + when(r.Status != record.Done, " that was tried")
	lead := "No strategy " + everywhere + "."
	if len(survivors) > 0 {
		lead = fmt.Sprintf("%d of %d %s %s: %s.", len(survivors), len(m.Rows),
			words.Agree(len(m.Rows), "strategy", "strategies"), everywhere, names(survivors))
	}
	if len(lucky) > 0 {
		lead += " " + names(lucky) + " won a race to do so, and may lose the next."
	}
	if len(untested) > 0 {
		lead += " " + names(untested) + " held, but not every fault fired."
	}
	most := slices.Max(broke)
	if most == 0 {
		return lead
	}
	var hardest []string
	for column, n := range broke {
		if n == most {
			hardest = append(hardest, spec.Hazard(m.Points[column]).Words())
		}
	}
	return fmt.Sprintf("%s The hardest %s %s, under which %d broke.", lead, words.Agree(len(hardest), "was", "were"), words.List(hardest), most)
}

// verdicts is the conclusion at one hazard of the gauntlet, which asks what breaks and not what to take.
func (r race) verdicts() string {
	measured := slices.DeleteFunc(slices.Clone(r.Point.Results), func(i int) bool { return !r.Result(i).Measured() })
	slices.SortStableFunc(measured, func(a, b int) int {
		return slices.Index(audit.Verdicts, r.Result(b).Verdict) - slices.Index(audit.Verdicts, r.Result(a).Verdict)
	})
	var parts []string
	for _, g := range groupBy(measured, func(i int) string {
		if fault, _ := judge.IdleFault(r.Run, i); r.Held(i) && fault.Missed > 0 {
			return "did not meet the fault"
		}
		return briefFailure(r.Result(i))
	}) {
		parts = append(parts, names(r.Run.StrategiesOf(g.members))+" "+g.key)
	}
	return clauses(parts)
}
