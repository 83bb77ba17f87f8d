package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"locklab/runner/stats"
	"locklab/runner/words"
)

var tooFewRepeats = fmt.Sprintf("There are too few repeats to say which is fastest: that takes at least %d.", stats.MinToCompare)

// Conclusion is the answer of a whole run, in a sentence or two.
func Conclusion(run *Run) string {
	var opening string
	if run.Status != Done {
		opening = "The run " + run.progressText() + "."
	}
	var races []*race
	for _, point := range run.ByPoint() {
		if r := newRace(run, point); len(r.pending) < len(point.Results) {
			races = append(races, r)
		}
	}
	switch {
	case len(races) == 0 || !run.Status.Ended():
		return cmp.Or(opening, "The run measured nothing.")
	case run.IsIncident():
		return words.Sentences(opening, run.incidentSide(brokenPrefix), run.incidentSide(fixedPrefix))
	case run.IsGauntlet():
		return words.Sentences(opening, run.gauntletConclusion())
	}
	// The point at which a run was stopped is half measured, and would pass for a change of winner.
	if last := len(races) - 1; last > 0 && races[last].cutShort() {
		races = races[:last]
	}
	switch {
	case len(races) == 1 && races[0].point.Label != "":
		return words.Sentences(opening, "At "+races[0].point.Label+":", races[0].sentence(races[0].decide()))
	case len(races) == 1:
		return words.Sentences(opening, races[0].sentence(races[0].decide()))
	default:
		return words.Sentences(opening, leadersAcross(races), ruledOutAcross(races))
	}
}

func (r *race) cutShort() bool {
	return r.run.Status != Done &&
		slices.ContainsFunc(r.point.Results, func(i int) bool { return len(r.result(i).Trials) < r.settings.Repeats })
}

// progressText follows "The run".
func (r *Run) progressText() string {
	done := 0
	for i := range r.Results {
		done += len(r.Results[i].Trials)
	}
	stopped := map[Status]string{Cancelled: "was cancelled", Failed: "failed", Interrupted: "was interrupted"}[r.Status]
	trials := words.Count(done) + " of " + words.Plural(r.Trials(), "trial")
	switch {
	case r.Status == Queued:
		return "is waiting its turn"
	case r.Status == Running:
		return "is under way, with " + trials + " done"
	case done == 0:
		return stopped + " before it finished a trial"
	default:
		return stopped + " after " + trials
	}
}

// sentence is the conclusion at one point.
func (r *race) sentence(decision Decision, tiers [][]int) string {
	qualify := "held"
	if r.settings.RequireP99 > 0 && !r.settings.FindLimit || r.settings.RequireSalesPerS > 0 {
		qualify = "held and met the pass marks"
	}
	var lead string
	switch decision {
	case DecisionPending:
		return "Not every strategy has been measured here."
	case DecisionNone:
		if len(r.point.Results) == 1 {
			only := r.result(r.ruledOut[0])
			return name(only.Strategy) + " " + only.misses(r.settings)[0].full + "."
		}
		if r.settings.FindLimit {
			qualify = "qualified" // one that passed at no rate may well have held
		}
		lead = "No strategy " + qualify + "."
	case DecisionNoSales:
		lead = names(r.strategies(r.qualified)) + " held but sold nothing, so there is no speed to rank."
	case DecisionTooFew:
		if r.run.asksWhatBreaks() {
			return words.Sentences(r.losers(), names(r.strategies(r.qualified))+" "+qualify+".")
		}
		lead = fmt.Sprintf("%s %s. %s", names(r.strategies(r.qualified)), qualify, tooFewRepeats)
	default:
		lead = r.winners(qualify, tiers)
	}
	return words.Sentences(lead, r.losers(), r.bystanders())
}

// bystanders names the strategies beside which unrelated queries fared worst and best.
func (r *race) bystanders() string {
	p99 := func(i int) float64 { return r.result(i).Summary.BystanderP99MS.Median }
	measured := slices.DeleteFunc(slices.Clone(r.point.Results), func(i int) bool { return p99(i) == 0 })
	if len(measured) < 2 {
		return ""
	}
	best, worst := extremes(measured, p99)
	return fmt.Sprintf("The p99 of unrelated queries ranged from %s beside %s to %s beside %s.",
		words.MS(p99(best)), name(r.result(best).Strategy), words.MS(p99(worst)), name(r.result(worst).Strategy))
}

// extremes picks the results with the lowest and the highest figure.
func extremes(results []int, figure func(int) float64) (lowest, highest int) {
	sorted := slices.SortedStableFunc(slices.Values(results), func(a, b int) int { return cmp.Compare(figure(a), figure(b)) })
	return sorted[0], sorted[len(sorted)-1]
}

func (r *race) winners(qualify string, tiers [][]int) string {
	first := tiers[0][0]
	who, pace := names(r.strategies(tiers[0])), r.pace(first)
	best := "the fastest that " + qualify
	if r.settings.FindLimit {
		best = "the highest limit"
	}
	switch {
	case len(r.point.Results) == 1 && r.settings.FindLimit:
		return fmt.Sprintf("%s has a limit of %s.", who, pace)
	case len(r.point.Results) == 1:
		return fmt.Sprintf("%s %s, at %s.", who, r.result(first).VerdictText(), pace)
	case len(r.qualified) == 1:
		return fmt.Sprintf("Only %s %s, at %s.", who, qualify, pace)
	case len(tiers[0]) > 1:
		return fmt.Sprintf("%s tie for %s, at up to %s: there is no clear difference between them.", who, best, strings.TrimPrefix(pace, "at least "))
	}
	verb, second := "is", tiers[1][0]
	if r.settings.FindLimit {
		verb = "has"
	}
	margin := faster(stats.Ratio(r.score(first), r.score(second)))
	than := " than "
	if strings.HasSuffix(margin, "as fast") {
		than = " as "
	}
	return fmt.Sprintf("%s %s %s: %s, %s.", who, verb, best, pace, margin+than+name(r.result(second).Strategy))
}

// losers names those that were ruled out, grouped by what they did.
func (r *race) losers() string {
	var parts []string
	for _, g := range groupBy(r.ruledOut, func(i int) string { return r.result(i).misses(r.settings)[0].brief }) {
		parts = append(parts, names(r.strategies(g.members))+" "+g.key)
	}
	if len(r.pending) > 0 {
		parts = append(parts, names(r.strategies(r.pending))+words.Agree(len(r.pending), " was", " were")+" not measured")
	}
	return clauses(parts)
}

// clauses makes one sentence of any number of clauses.
func clauses(parts []string) string { return when(len(parts) > 0, strings.Join(parts, "; ")+".") }
