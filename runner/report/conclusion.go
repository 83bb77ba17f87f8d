package report

import (
	"cmp"
	"fmt"
	"slices"

	"locklab/runner/spec"
	"locklab/runner/stats"
	"locklab/runner/words"
)

var tooFewRepeats = fmt.Sprintf("There are too few repeats to say which is fastest: that takes at least %d.", stats.MinToCompare)

// Conclusion is the answer of a whole run, in a few sentences.
func Conclusion(run *Run) string {
	opening := when(run.Status != Done, "The run "+run.progressText()+".")
	races := slices.DeleteFunc(judge(run).races(), func(r *race) bool { return len(r.pending) == len(r.point.Results) })
	switch {
	case len(races) == 0 || !run.Status.Ended():
		return cmp.Or(opening, "The run measured nothing.")
	case run.IsIncident():
		return words.Sentences(opening, run.incidentSide(brokenPrefix), run.incidentSide(fixedPrefix))
	case run.IsGauntlet():
		return words.Sentences(opening, run.gauntletConclusion())
	case len(races) == 1:
		label := races[0].point.Label
		return words.Sentences(opening, when(label != "", "At "+label+":"), races[0].sentence(races[0].decide()), notReached(races))
	default:
		return words.Sentences(opening, across(races), notReached(races))
	}
}

// notReached counts the points that a stopped run never came to.
func notReached(races []*race) string {
	n := len(races[0].points) - len(races)
	return when(n > 0, words.Plural(n, "point")+words.Agree(n, " was", " were")+" not measured.")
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

// sentence is the conclusion at one point: what to take, what that gives up, and what became of the rest.
func (r *race) sentence(decision Decision, tiers [][]int) string {
	qualified := names(r.strategies(r.qualified)) + words.Agree(len(r.qualified), " qualifies", " qualify")
	var lead, last string
	var told []int
	switch {
	case decision == DecisionPending:
		return "Not every strategy has been measured here."
	case r.run.IsGauntlet():
		return r.verdicts()
	case decision == DecisionNone && len(r.point.Results) == 1:
		only := r.ruledOut[0]
		return words.Sentences(name(r.result(only).Strategy)+" does not qualify. It "+words.Lower(r.whyRuledOut(only)), r.standby())
	case decision == DecisionNone:
		lead, told = r.fastestAnyway(func(i int) string { return name(r.result(i).Strategy) })
		lead, last = "No strategy qualifies. "+lead, r.standby()
	case decision == DecisionNoSales:
		lead = qualified + ", but there is no speed to rank: " + r.noSales() + "."
	case decision == DecisionTooFew:
		lead = qualified + ". " + tooFewRepeats
	default:
		if i, found := r.tempting(tiers[0][0]); found {
			lead, told = r.take(tiers[:1])+" "+r.trade(i, tiers[0][0]), []int{i}
		} else {
			lead = r.take(tiers)
		}
	}
	return words.Sentences(lead, r.losers(told), r.bystanders(), last)
}

// noSales goes by the answers: where every reply is lost, the ledger fills up all the same.
func (r *race) noSales() string {
	some := slices.ContainsFunc(r.qualified, func(i int) bool { return r.result(i).Summary.Outcomes.Sold > 0 })
	return when(some, "in most trials ") + "no buyer was told yes"
}

// take names the first tier, and its lead over the second if there is one.
func (r *race) take(tiers [][]int) string {
	first, winners := tiers[0][0], r.strategies(tiers[0])
	switch {
	case len(r.point.Results) == 1:
		return names(winners) + " qualifies. It " + words.Lower(r.heldAt(first)) + "."
	case len(winners) > 1:
		return fmt.Sprintf("Take %s: there is no clear difference between them, and the best figure is %s.", anyOf(winners), r.pace(first))
	case len(tiers) == 1:
		return fmt.Sprintf("Take %s: %s.", names(winners), r.pace(first))
	}
	second := slices.MaxFunc(slices.Concat(tiers[1:]...), func(a, b int) int { return cmp.Compare(r.score(a), r.score(b)) })
	margin, than := faster(stats.Ratio(r.score(first), r.score(second)))
	return fmt.Sprintf("Take %s: %s, %s %s %s.", names(winners), r.pace(first), margin, than, name(r.result(second).Strategy))
}

func anyOf(strategies []string) string {
	if len(strategies) == 2 {
		return name(strategies[0]) + " or " + name(strategies[1])
	}
	return when(len(strategies) > 1, "any of ") + names(strategies)
}

// trade says what the winner gives up in speed, and what it gets for that.
func (r *race) trade(tempting, winner int) string {
	margin, _ := faster(stats.Ratio(r.score(tempting), r.score(winner)))
	return fmt.Sprintf("%s is %s, but %s.", name(r.result(tempting).Strategy), margin, r.brief(tempting, 1))
}

// fastestAnyway names the fastest where nothing qualifies, and returns its result.
func (r *race) fastestAnyway(who func(result int) string) (string, []int) {
	rivals := r.alsoRans()
	if len(rivals) == 0 {
		return "", nil
	}
	first := rivals[0]
	unclear := slices.ContainsFunc(rivals[1:], func(i int) bool { return !r.behind(first, i) })
	return fmt.Sprintf("The fastest%s%s is %s, with %s, but it %s.", when(r.held(first), " that held"),
		when(unclear, ", though not clearly,"), who(first), r.pace(first), r.brief(first, 1)), rivals[:1]
}

// standby names a strategy that is worth a run where none qualified.
func (r *race) standby() string {
	s := r.settings[r.ruledOut[0]]
	if resendsBuyAgain(s) && (s.MustSurvive.Has(spec.LostReply) || s.LostReplyShare > 0) {
		return "With resends and no request_key, every strategy makes duplicate orders when a reply is lost."
	}
	if !slices.ContainsFunc(r.ruledOut, func(i int) bool { return r.flaws[i][0].kind != flawUntested }) {
		return ""
	}
	for _, id := range Standbys {
		if !slices.Contains(r.strategies(r.point.Results), id) {
			return "Try " + name(id) + ", which is not known to break under any hazard."
		}
	}
	return ""
}

// losers names those that were ruled out and not yet told of, grouped by why.
func (r *race) losers(told []int) string {
	rest := slices.DeleteFunc(slices.Clone(r.ruledOut), func(i int) bool { return slices.Contains(told, i) })
	slices.SortStableFunc(rest, r.graver)
	var parts []string
	for _, g := range groupBy(rest, func(i int) string { return r.brief(i, 1) }) {
		parts = append(parts, names(r.strategies(g.members))+" "+r.brief(g.members[0], len(g.members)))
	}
	if len(r.pending) > 0 {
		parts = append(parts, names(r.strategies(r.pending))+words.Agree(len(r.pending), " was", " were")+" not measured")
	}
	return clauses(parts)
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
