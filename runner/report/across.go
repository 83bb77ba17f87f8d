package report

import (
	"fmt"
	"slices"
	"strings"

	"locklab/runner/stats"
	"locklab/runner/words"
)

// across is the conclusion over several points.
func across(races []*race) string {
	// The point at which a run was stopped is half measured, and would pass for a change of winner.
	finished := slices.DeleteFunc(slices.Clone(races), (*race).cutShort)
	var unfinished string
	if last := races[len(races)-1]; last.cutShort() {
		unfinished = "The point " + last.point.Label + " was not finished, and is not ranked."
	}
	all := merged(finished)
	var lead, last string
	var told []int
	switch {
	case len(all.qualified) == 0 && len(all.ruledOut) > 0:
		lead, told = all.fastestAnyway(all.run.resultName)
		lead = words.Sentences("No strategy qualifies at any point.", lead, all.retriesAcross(all.alsoRans()))
		last = all.standby()
	case !slices.ContainsFunc(races, func(r *race) bool { return len(r.point.Results) > 1 }):
		lead = all.bestPoint()
	default:
		var trade string
		trade, told = largestTrade(finished)
		lead = words.Sentences(leaders(finished), trade, undecided(finished))
	}
	return words.Sentences(lead, losersAcross(races, told), unfinished, last)
}

func (r *race) cutShort() bool {
	return r.run.Status != Done && slices.ContainsFunc(r.point.Results, func(i int) bool {
		result := r.result(i)
		return len(result.Trials) < r.settings[i].Repeats && (result.Limit == nil || !result.Limit.Found || result.Limit.Rate > 0)
	})
}

// merged lets the results of several points compete, as far as they are ranked by the same figure.
func merged(races []*race) *race {
	var all Point
	for _, r := range races {
		if r.metric.ID == races[0].metric.ID {
			all.Results = append(all.Results, r.point.Results...)
		}
	}
	return races[0].race(all)
}

// leaders says who wins at the points that have a winner, and where that changes.
func leaders(races []*race) string {
	winners := map[*race][]string{}
	decided := slices.DeleteFunc(slices.Clone(races), func(r *race) bool {
		if _, tiers := r.decide(); tiers != nil {
			winners[r] = r.strategies(tiers[0])
		}
		return winners[r] == nil
	})
	if len(decided) == 0 {
		always := everywhere(races, func(r *race) []string { return r.strategies(r.qualified) })
		return when(len(always) > 0, names(always)+words.Agree(len(always), " qualifies ", " qualify ")+atAll(races)+".")
	}
	always := everywhere(decided, func(r *race) []string { return winners[r] })
	wins := "wins"
	switch {
	case len(always) == 0:
		return "The winner changes: " + changingWinners(decided, winners) + "."
	case len(always) > 1:
		wins = "tie for first"
	case slices.ContainsFunc(decided, func(r *race) bool { return len(winners[r]) > 1 }):
		wins = "wins or ties for first"
	}
	if len(decided) < len(races[0].points) {
		return names(always) + " " + wins + " at " + pointList(decided) + "."
	}
	return "Take " + anyOf(always) + ": " + words.Agree(len(always), "it ", "they ") + wins + " " + atAll(races) + "."
}

// everywhere lists the strategies that pick gives at every point.
func everywhere(races []*race, pick func(*race) []string) []string {
	always := slices.Clone(pick(races[0]))
	for _, r := range races[1:] {
		here := pick(r)
		always = slices.DeleteFunc(always, func(strategy string) bool { return !slices.Contains(here, strategy) })
	}
	return always
}

// atAll is "at all 5 points", and names them if the run has others.
func atAll(races []*race) string {
	switch {
	case len(races) < len(races[0].points):
		return "at " + pointList(races)
	case len(races) == 2:
		return "at both points"
	default:
		return fmt.Sprintf("at all %d points", len(races))
	}
}

func changingWinners(races []*race, winners map[*race][]string) string {
	groups := groupBy(races, func(r *race) string {
		return names(slices.Sorted(slices.Values(winners[r]))) + words.Agree(len(winners[r]), " wins", " tie")
	})
	var parts []string
	for i, g := range groups {
		if i == mostNamed && len(groups) > mostNamed+1 {
			parts = append(parts, "the other points differ again")
			break
		}
		parts = append(parts, g.key+" at "+pointList(g.members))
	}
	return strings.Join(parts, "; ")
}

// undecided accounts for the points without a winner.
func undecided(races []*race) string {
	var sentences []string
	for _, g := range groupBy(races, func(r *race) string { decision, _ := r.decide(); return string(decision) }) {
		where := "at " + pointList(g.members)
		switch Decision(g.key) {
		case DecisionNone:
			sentences = append(sentences, "No strategy qualifies "+where+".")
		case DecisionNoSales:
			sentences = append(sentences, words.Capital(where)+" "+g.members[0].noSales()+".")
		case DecisionTooFew:
			if len(g.members) == len(races) {
				return tooFewRepeats
			}
			sentences = append(sentences, words.Capital(where)+" "+words.Lower(tooFewRepeats))
		default:
		}
	}
	return words.Sentences(sentences...)
}

// largestTrade tells of the point at which the winner gives up the most speed, and returns the faster result.
func largestTrade(races []*race) (trade string, told []int) {
	var largest float64
	for _, r := range races {
		_, tiers := r.decide()
		if tiers == nil {
			continue
		}
		if i, found := r.tempting(tiers[0][0]); found && r.score(i)/r.score(tiers[0][0]) > largest {
			largest = r.score(i) / r.score(tiers[0][0])
			trade, told = "At "+r.point.Label+", "+r.trade(i, tiers[0][0]), []int{i}
		}
	}
	return trade, told
}

// pointList names a few points and counts many: "workers = 5 and 50", "7 points".
func pointList(races []*race) string {
	sweep := races[0].run.Sweep
	if len(races) > mostNamed || len(races) > 1 && len(sweep) > 1 {
		return words.Count(len(races)) + " of " + words.Plural(len(races[0].points), "point")
	}
	var labels []string
	for i, r := range races {
		if i > 0 && len(sweep) == 1 {
			labels = append(labels, r.point.Overrides[sweep[0].Key])
		} else {
			labels = append(labels, r.point.Label)
		}
	}
	return words.List(labels)
}

// bestPoint answers a run with one strategy at each point, where it is the points that compete.
func (r *race) bestPoint() string {
	best := r.qualified[0]
	switch {
	case r.score(best) == 0:
		return "There is no speed to rank: " + r.noSales() + "."
	case len(r.qualified) == 1:
		return fmt.Sprintf("Only %s qualifies, with %s.", r.run.resultName(best), r.pace(best))
	case r.tooFewRepeats():
		return fmt.Sprintf("%d results qualify. %s", len(r.qualified), tooFewRepeats)
	}
	return words.Sentences(r.fastestPoint(), r.retriesAcross(r.qualified))
}

// label names a result among the points. Where all race the same strategy, they go by their labels.
func (r *race) label(i int) string {
	if len(r.run.Raced()) == 1 {
		return r.run.PointLabel(i)
	}
	return r.run.resultName(i)
}

func (r *race) fastestPoint() string {
	best, tiers := r.qualified[0], r.tiers()
	if len(tiers) == 1 {
		return fmt.Sprintf("There is no clear difference between the %d points that qualify; the best figure is %s.", len(r.qualified), r.pace(best))
	}
	lead := "is fastest"
	if others := len(tiers[0]) - 1; others > 0 {
		lead = "ties with " + words.Plural(others, "other point") + " for the fastest"
	}
	worst, _ := extremes(slices.Concat(tiers[1:]...), r.score)
	return fmt.Sprintf("%s %s, with %s; %s is clearly slower, with %s.", r.run.resultName(best), lead, r.pace(best), r.label(worst), r.pace(worst))
}

// retriesAcross gives the results with the fewest and the most retries, if they clearly differ.
func (r *race) retriesAcross(results []int) string {
	if len(results) < 2 {
		return ""
	}
	retries := func(i int) float64 { return r.result(i).Summary.RetriesPerSale.Median }
	fewest, most := extremes(results, retries)
	if MetricRetriesPerSale.change(r.comparisons, r.result(fewest), r.result(most)).Direction != stats.Higher {
		return ""
	}
	return fmt.Sprintf("Among %d of them, retries per sale ranged from %s (%s) to %s (%s).", len(results),
		words.Number(retries(fewest)), r.label(fewest), words.Number(retries(most)), r.label(most))
}

// losersAcross names the strategies that were ruled out anywhere, why and where: the gravest first.
func losersAcross(races []*race, told []int) string {
	j := races[0].judgement
	raceOf := map[int]*race{}
	var losers []int
	for _, r := range races {
		for _, i := range r.ruledOut {
			raceOf[i], losers = r, append(losers, i)
		}
	}
	slices.SortStableFunc(losers, j.graver)

	// A ruling is the results of one strategy that share their gravest flaw.
	rulings := groupBy(losers, func(i int) string { return j.result(i).Strategy + " " + j.brief(i, 1) })
	where := func(g group[int]) string {
		var points []*race
		for _, i := range g.members {
			points = append(points, raceOf[i])
		}
		switch {
		case j.flaws[g.members[0]][0].kind == flawRisk && j.riskyThroughout(g.members[0]):
			return ""
		case len(points) == len(j.points):
			return " at every point"
		default:
			return " at " + pointList(points)
		}
	}
	rulings = slices.DeleteFunc(rulings, func(g group[int]) bool {
		return len(told) > 0 && slices.Contains(g.members, told[0]) && (len(g.members) == 1 || where(g) == "")
	})

	const mostClauses = 4
	var parts []string
	unnamed := 0
	for n, alike := range groupBy(rulings, func(g group[int]) string { return j.brief(g.members[0], 1) + where(g) }) {
		var strategies []string
		for _, g := range alike.members {
			strategies = append(strategies, j.result(g.members[0]).Strategy)
			if n >= mostClauses {
				unnamed += len(g.members)
			}
		}
		if first := alike.members[0]; n < mostClauses {
			parts = append(parts, names(strategies)+" "+j.brief(first.members[0], len(strategies))+where(first))
		}
	}
	if unnamed > 0 {
		parts = append(parts, words.Plural(unnamed, "more result")+words.Agree(unnamed, " does", " do")+" not qualify")
	}
	return clauses(parts)
}

// riskyThroughout reports whether a result's first risk rules its strategy out wherever that was judged.
func (j *judgement) riskyThroughout(result int) bool {
	risk := j.flaws[result][0].risks[0]
	for i, flaws := range j.flaws {
		if j.result(i).Strategy == j.result(result).Strategy && j.result(i).judged(j.settings[i]) &&
			!slices.ContainsFunc(flaws, func(f flaw) bool { return slices.Contains(f.risks, risk) }) {
			return false
		}
	}
	return true
}
