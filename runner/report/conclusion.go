package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"locklab/runner/audit"
	"locklab/runner/judge"
	"locklab/runner/record"
	"locklab/runner/spec"
	"locklab/runner/stats"
	"locklab/runner/words"
)

var tooFewRepeats = fmt.Sprintf("there are too few repeats to say which is fastest: that takes at least %d.", stats.MinToCompare)

// Advice is a conclusion: the answer, and then what became of the other results.
type Advice struct{ Answer, Rest string }

func (a Advice) String() string { return words.Sentences(a.Answer, a.Rest) }

// Conclusion is the answer of a whole run, in a few sentences.
func Conclusion(run *record.Run) string { return advise(run, racesOf(judge.New(run))).String() }

func advise(run *record.Run, races []race) Advice {
	opening := when(run.Status != record.Done, "The run "+progressText(run)+".")
	if run.Kind == spec.Explore && len(races) > 0 && run.Status.Ended() && run.Verdict() != "" {
		a := explorationConclusion(races[0].words())
		return Advice{words.Sentences(opening, a.Answer), a.Rest}
	}
	races = slices.DeleteFunc(slices.Clone(races), func(r race) bool { return len(r.Pending) == len(r.Point.Results) })
	var a Advice
	switch {
	case len(races) == 0 || !run.Status.Ended():
		return Advice{Answer: cmp.Or(opening, "The run measured nothing.")}
	case run.Kind == spec.Incident:
		a.Answer = words.Sentences(incidentSide(run, spec.Broken), incidentSide(run, spec.Fixed))
	case run.Kind == spec.Gauntlet:
		a = gauntletConclusion(run)
	case len(races) == 1:
		label := races[0].Point.Label
		a = races[0].sentence()
		a.Answer = words.Sentences(when(label != "", "At "+label+":"), a.Answer)
	default:
		a = across(races)
	}
	return Advice{words.Sentences(opening, a.Answer), words.Sentences(a.Rest, notReached(races))}
}

// notReached counts the points that a stopped run never came to.
func notReached(races []race) string {
	n := len(races[0].Points) - len(races)
	return when(n > 0, words.Plural(n, "point")+words.Agree(n, " was", " were")+" not measured.")
}

// progressText follows "The run".
func progressText(r *record.Run) string {
	done := 0
	for i := range r.Results {
		if done += len(r.Results[i].Trials); r.Kind == spec.Explore {
			done += len(r.Results[i].Hazards)
		}
	}
	stopped := map[record.Status]string{record.Cancelled: "was cancelled", record.Failed: "failed", record.Interrupted: "was interrupted"}[r.Status]
	trials := words.Count(done) + " of " + TrialCount(r.Trials(), r.Kind == spec.Explore)
	switch {
	case r.Status == record.Queued:
		return "is waiting its turn"
	case r.Status == record.Running:
		return "is under way, with " + trials + " done"
	case done == 0:
		return stopped + " before it finished a " + strings.TrimPrefix(TrialCount(1, r.Kind == spec.Explore), "1 ")
	default:
		return stopped + " after " + trials
	}
}

// sentence is the conclusion at one point: what to take, what that gives up, and what became of the rest.
func (r race) sentence() Advice {
	decision, tiers := r.Decision, r.Tiers
	qualified := names(r.Run.StrategiesOf(r.Qualified)) + words.Agree(len(r.Qualified), " qualifies", " qualify")
	var lead, last string
	var told []int
	switch {
	case r.Run.Kind == spec.Gauntlet && len(r.Pending) == 0:
		return Advice{Answer: r.verdicts()}
	case decision == judge.DecisionPending:
		lead = "The race was not finished, so nothing is ranked."
	case decision == judge.DecisionNone && len(r.Point.Results) == 1:
		only := r.RuledOut[0]
		return Advice{name(r.Result(only).Strategy) + " does not qualify. It " + r.whyRuledOut(only) + ".", r.standby()}
	case decision == judge.DecisionNone:
		lead, told = r.fastestAnyway(func(i int) string { return name(r.Result(i).Strategy) })
		lead, last = "No strategy qualifies. "+lead, r.standby()
	case decision == judge.DecisionNoSales:
		lead = qualified + ", but there is no speed to rank: " + r.noSales() + "."
	case decision == judge.DecisionTooFew:
		lead = qualified + ". " + words.Capital(tooFewRepeats)
	default:
		if i, found := r.Tempting(tiers[0][0]); found {
			lead, told = r.take(tiers[:1])+" "+r.trade(i, tiers[0][0]), []int{i}
		} else {
			lead = r.take(tiers)
		}
		last = r.unconfirmed()
	}
	return Advice{lead, words.Sentences(r.losers(told), r.traffic(), last)}
}

// noSales goes by the answers: where every reply is lost, the ledger fills up all the same.
func (r race) noSales() string {
	some := slices.ContainsFunc(r.Qualified, func(i int) bool { return r.Result(i).Summary.Outcomes.Sold > 0 })
	return when(some, "in most trials ") + "no buyer was told yes"
}

// take names the first tier, and its lead over the second if there is one.
func (r race) take(tiers [][]int) string {
	first, winners := tiers[0][0], r.Run.StrategiesOf(tiers[0])
	switch {
	case len(r.Point.Results) == 1:
		return names(winners) + " qualifies. It " + r.heldAt(first) + "."
	case len(winners) > 1:
		return fmt.Sprintf("Take %s: there is no clear difference between them, and the best figure is %s.", anyOf(winners), r.pace(first))
	case len(tiers) == 1:
		return fmt.Sprintf("Take %s: %s.", names(winners), r.pace(first))
	}
	second := slices.MaxFunc(slices.Concat(tiers[1:]...), func(a, b int) int { return cmp.Compare(r.Score(a), r.Score(b)) })
	margin, than := faster(stats.Ratio(r.Score(first), r.Score(second)))
	return fmt.Sprintf("Take %s: %s, %s %s %s.", names(winners), r.pace(first), margin, than, name(r.Result(second).Strategy))
}

// unconfirmed owns up to a lead that rests on its size, and not on the test of a difference.
func (r race) unconfirmed() string {
	if len(r.Tiers) < 2 {
		return ""
	}
	winner := r.Tiers[0][0]
	open := slices.DeleteFunc(slices.Concat(r.Tiers[1:]...), func(i int) bool { return r.ClearlyBehind(winner, i) })
	return when(len(open) > 0, name(r.Result(winner).Strategy)+" beat "+names(r.Run.StrategiesOf(open))+" in every trial, but it takes more repeats to rule out chance.")
}

func anyOf(strategies []string) string {
	if len(strategies) == 2 {
		return name(strategies[0]) + " or " + name(strategies[1])
	}
	return when(len(strategies) > 1, "any of ") + names(strategies)
}

// trade says what the winner gives up in speed, and what it gets for that.
func (r race) trade(tempting, winner int) string {
	margin, _ := faster(stats.Ratio(r.Score(tempting), r.Score(winner)))
	return fmt.Sprintf("%s is %s, but %s.", name(r.Result(tempting).Strategy), margin, r.words().brief(tempting, 1))
}

// fastestAnyway names the fastest where nothing qualifies, and returns its result.
func (r race) fastestAnyway(who func(result int) string) (string, []int) {
	rivals := r.AlsoRans()
	if len(rivals) == 0 {
		return "", nil
	}
	first := rivals[0]
	unclear := slices.ContainsFunc(rivals[1:], func(i int) bool { return !r.Behind(first, i) })
	return fmt.Sprintf("The fastest%s%s is %s, with %s, but it %s.", when(r.Held(first), " that held"),
		when(unclear, ", though not clearly,"), who(first), r.pace(first), r.words().brief(first, 1)), rivals[:1]
}

// standby names a strategy that is worth a run where none qualified.
func (r race) standby() string {
	s := r.Settings[r.RuledOut[0]]
	if judge.ResendsBuyAgain(s) && (s.MustSurvive.Has(spec.LostReply) || s.LostReplyShare > 0) {
		return "With resends and no request_key, every strategy makes duplicate orders when a reply is lost."
	}
	if s.Hold > 0 && slices.ContainsFunc(r.RuledOut, func(i int) bool { return r.Result(i).Verdict == audit.Undersold && r.Result(i).Summary.Remembered > 0 }) {
		return "With holds, sold_out_cache turns buyers away from stock that has come back, whatever the strategy. Shorten it, or set it to 0."
	}
	if !r.AllUnsafe() {
		return ""
	}
	for _, id := range judge.Standbys(s) {
		if !slices.Contains(r.Run.StrategiesOf(r.Point.Results), id) {
			return "Try " + name(id) + ", which is not known to break under any hazard."
		}
	}
	return ""
}

// losers names those that were ruled out and not yet told of, grouped by why.
func (r race) losers(told []int) string {
	rest := slices.DeleteFunc(slices.Clone(r.RuledOut), func(i int) bool { return slices.Contains(told, i) })
	slices.SortStableFunc(rest, r.Graver)
	var parts []string
	for _, g := range groupBy(rest, func(i int) string { return r.words().brief(i, 1) }) {
		parts = append(parts, names(r.Run.StrategiesOf(g.members))+" "+r.words().brief(g.members[0], len(g.members)))
	}
	if len(r.Pending) > 0 {
		parts = append(parts, names(r.Run.StrategiesOf(r.Pending))+words.Agree(len(r.Pending), " was", " were")+" not measured")
	}
	return clauses(parts)
}

// extremes picks the results with the lowest and the highest figure.
func extremes(results []int, figure func(int) float64) (lowest, highest int) {
	sorted := slices.SortedStableFunc(slices.Values(results), func(a, b int) int { return cmp.Compare(figure(a), figure(b)) })
	return sorted[0], sorted[len(sorted)-1]
}
