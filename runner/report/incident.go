package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"locklab/runner/audit"
	"locklab/runner/judge"
	"locklab/runner/record"
	"locklab/runner/spec"
	"locklab/runner/words"
)

// sideOf lists the results on one side of an incident.
func sideOf(run *record.Run, side spec.Role) []int {
	return slices.DeleteFunc(run.AllResults(), func(i int) bool { return run.RoleOf(run.Results[i].PointName) != side })
}

// pointDetail is what a point's name adds to its role: "one instance" of "fixed: one instance".
func pointDetail(run *record.Run, i int) string {
	point := run.Results[i].PointName
	return strings.TrimLeft(strings.TrimPrefix(point, string(run.RoleOf(point))), ": ")
}

// incidentSide says what the broken, or the fixed, results showed.
func incidentSide(r *record.Run, side spec.Role) string {
	results := slices.DeleteFunc(sideOf(r, side), func(i int) bool { return !r.Results[i].Measured() })
	var parts []string
	for _, g := range groupBy(results, func(i int) string { return showed(&r.Results[i]) }) {
		var who []string
		for _, i := range g.members {
			label := name(r.Results[i].Strategy)
			if detail := pointDetail(r, i); detail != "" {
				label += " (" + detail + ")"
			}
			who = append(who, label)
		}
		parts = append(parts, words.Some(who, mostNamed)+" "+g.key)
	}
	return when(len(parts) > 0, words.Capital(string(side))+": "+clauses(parts))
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

// hazardOf is the role of a result's point in a gauntlet.
func hazardOf(r *record.Run, i int) spec.Hazard { return spec.Hazard(r.RoleOf(r.Results[i].PointName)) }

func gauntletConclusion(r *record.Run) Advice {
	var survivors, lucky, untested, failing []string
	broke := map[string]int{} // by point
	measured := slices.DeleteFunc(r.AllResults(), func(i int) bool { return !r.Results[i].Measured() })
	for _, g := range groupBy(measured, func(i int) string { return r.Results[i].Strategy }) {
		held, tested := true, true
		for _, i := range g.members {
			fault, idle := judge.IdleFault(r, i)
			if r.Results[i].Verdict != audit.Held && !idle && r.SettingsOf(i).SetsUp(hazardOf(r, i)) {
				broke[r.Results[i].PointName]++
			}
			held, tested = held && r.Results[i].Verdict == audit.Held, tested && fault.Missed == 0
		}
		switch {
		case held && !tested:
			untested = append(untested, g.key)
		case held && slices.ContainsFunc(g.members, func(i int) bool {
			return r.Results[i].ErrorShare() > r.SettingsOf(i).MaxErrorShare && !wonARace(r, i)
		}):
			failing = append(failing, g.key)
		case held && slices.ContainsFunc(g.members, func(i int) bool { return wonARace(r, i) }):
			survivors, lucky = append(survivors, g.key), append(lucky, g.key)
		case held:
			survivors = append(survivors, g.key)
		}
	}
	var tried, idle []string
	for _, i := range measured {
		if hazard := hazardOf(r, i); r.SettingsOf(i).SetsUp(hazard) {
			tried = append(tried, hazard.Words())
		} else {
			idle = append(idle, hazard.Words())
		}
	}
	tried, idle = distinct(tried), distinct(idle)
	unset := when(len(idle) > 0, "The settings do not bring about "+words.Either(idle)+", so nothing is known of that.")
	if slices.ContainsFunc(measured, func(i int) bool {
		return r.Listing(r.Results[i].Strategy).Own && hazardOf(r, i) == spec.LostReply && r.SettingsOf(i).Resends == 0
	}) {
		unset = words.Sentences(unset, "No buyer asked again after a lost reply: set resends to 1 to see whether a file of yours then sells twice.")
	}
	everywhere := "held under " + cmp.Or(when(len(tried) == len(spec.Hazards), "every hazard"), words.List(tried))
	lead := "No strategy " + everywhere + "."
	if len(tried) == 0 {
		lead = "No hazard was tried."
	} else if len(survivors) > 0 {
		lead = fmt.Sprintf("%d of %d %s %s: %s.", len(survivors), len(r.Raced()),
			words.Agree(len(r.Raced()), "strategy", "strategies"), everywhere, names(survivors))
	}
	if len(lucky) > 0 {
		lead += " " + names(lucky) + " won a race to do so, and may lose the next."
	}
	if len(failing) > 0 {
		lead += " " + names(failing) + " kept count of the stock, but left too many buyers without a proper answer."
	}
	if len(untested) > 0 {
		lead += " " + names(untested) + " held, but not every fault fired."
	}
	if len(broke) == 0 {
		return Advice{lead, unset}
	}
	most := slices.Max(slices.Collect(maps.Values(broke)))
	var hardest []string
	for _, point := range r.Points {
		if broke[point.Name] == most {
			hardest = append(hardest, spec.Hazard(point.Role).Words())
		}
	}
	return Advice{lead, words.Sentences(unset, fmt.Sprintf("The hardest %s %s, under which %d broke.", words.Agree(len(hardest), "was", "were"), words.List(hardest), most))}
}

// verdicts is the conclusion at one hazard of the gauntlet, which asks what breaks and not what to take.
func (r race) verdicts() string {
	measured := slices.DeleteFunc(slices.Clone(r.Point.Results), func(i int) bool { return !r.Result(i).Measured() })
	slices.SortStableFunc(measured, func(a, b int) int {
		return slices.Index(audit.Verdicts, r.Result(b).Verdict) - slices.Index(audit.Verdicts, r.Result(a).Verdict)
	})
	var parts []string
	for _, g := range groupBy(measured, func(i int) string {
		if fault, _ := judge.IdleFault(r.Run, i); r.Held(i) && (fault.Missed > 0 || !r.Settings[i].SetsUp(hazardOf(r.Run, i))) {
			return "did not meet the fault"
		}
		return briefFailure(r.Result(i))
	}) {
		parts = append(parts, names(r.Run.StrategiesOf(g.members))+" "+g.key)
	}
	return clauses(parts)
}
