package report

import (
	"fmt"
	"slices"
	"strings"

	"locklab/runner/audit"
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
func (r *Run) IsIncident() bool {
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
func (r *Run) incidentSide(side string) string {
	results := slices.DeleteFunc(r.AllResults(), func(i int) bool {
		_, found := cutPrefixFold(r.Results[i].PointName, side)
		return !found || !r.Results[i].Measured()
	})
	var parts []string
	for _, g := range groupBy(results, func(i int) string { return r.Results[i].showed() }) {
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
func (r *Result) showed() string {
	trouble := words.List(r.trouble())
	if trouble == "" && r.Verdict == audit.Held && r.ErrorShare() > 0 {
		trouble = words.Percent(r.ErrorShare()) + " of its requests end without a proper answer"
	}
	switch {
	case r.Verdict == audit.Held && trouble == "":
		return r.VerdictText()
	case r.Verdict == audit.Held:
		return "kept the count right but had " + trouble
	case trouble == "":
		return r.failure()
	default:
		return r.failure() + ", with " + trouble
	}
}

// IsGauntlet reports whether the run has several points, each named after a hazard.
func (r *Run) IsGauntlet() bool {
	return len(r.Points) > 1 &&
		!slices.ContainsFunc(r.Points, func(p spec.Point) bool { return !slices.Contains(spec.Hazards, spec.Hazard(p.Name)) })
}

// asksWhatBreaks reports whether the run is about correctness alone, so that nobody misses a ranking.
func (r *Run) asksWhatBreaks() bool { return r.IsIncident() || r.IsGauntlet() }

func (r *Run) gauntletConclusion() string {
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
			fault, idle := r.idleFault(cell.Result)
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
			if slices.ContainsFunc(row.Cells, func(c MatrixCell) bool { return c.Result >= 0 && r.wonARace(c.Result) }) {
				lucky = append(lucky, row.Strategy)
			}
		}
	}
	everywhere := "held under every hazard" + when(r.Status != Done, " that was tried")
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
func (r *race) verdicts() string {
	measured := slices.DeleteFunc(slices.Clone(r.point.Results), func(i int) bool { return !r.result(i).Measured() })
	slices.SortStableFunc(measured, func(a, b int) int {
		return slices.Index(audit.Verdicts, r.result(b).Verdict) - slices.Index(audit.Verdicts, r.result(a).Verdict)
	})
	var parts []string
	for _, g := range groupBy(measured, func(i int) string {
		if fault, _ := r.run.idleFault(i); r.held(i) && fault.Missed > 0 {
			return "did not meet the fault"
		}
		return r.result(i).briefFailure()
	}) {
		parts = append(parts, names(r.strategies(g.members))+" "+g.key)
	}
	return clauses(parts)
}
