package report

import (
	"fmt"
	"slices"
	"strings"

	"locklab/runner/judge"
	"locklab/runner/record"
	"locklab/runner/stats"
	"locklab/runner/words"
)

// across is the conclusion over several points.
func across(races []race) Advice {
	finished := slices.DeleteFunc(slices.Clone(races), race.CutShort)
	var unfinished string
	if last := races[len(races)-1]; last.CutShort() {
		unfinished = "The point " + last.Point.Label + " was not finished, and is not ranked."
	}
	var ranked []*judge.Race
	for _, r := range finished {
		ranked = append(ranked, r.Race)
	}
	all := race{races[0].Merged(ranked)}
	var lead, last string
	var told []int
	switch {
	case len(all.Qualified) == 0 && len(all.RuledOut) > 0:
		lead, told = all.fastestAnyway(func(i int) string { return resultName(all.Run, i) })
		lead = words.Sentences("No strategy qualifies at any point.", lead, all.retriesAcross(all.AlsoRans()))
		last = all.standby()
	case !slices.ContainsFunc(races, func(r race) bool { return len(r.Point.Results) > 1 }):
		lead = all.bestPoint()
	default:
		var trade string
		trade, told = largestTrade(finished)
		lead = words.Sentences(leaders(finished), trade, undecided(finished))
		if open := slices.DeleteFunc(slices.Clone(finished), func(r race) bool { return r.unconfirmed() == "" }); len(open) > 0 {
			last = "At " + pointList(open) + " a lead held in every trial, but it takes more repeats to rule out chance."
		}
	}
	return Advice{lead, words.Sentences(losersAcross(races, told), unfinished, last)}
}

// leaders says who wins at the points that have a winner, and where that changes.
func leaders(races []race) string {
	winners := map[race][]string{}
	decided := slices.DeleteFunc(slices.Clone(races), func(r race) bool {
		if r.Tiers != nil {
			winners[r] = r.Run.StrategiesOf(r.Tiers[0])
		}
		return winners[r] == nil
	})
	if len(decided) == 0 {
		always := everywhere(races, func(r race) []string { return r.Run.StrategiesOf(r.Qualified) })
		return when(len(always) > 0, names(always)+words.Agree(len(always), " qualifies ", " qualify ")+atAll(races)+".")
	}
	always := everywhere(decided, func(r race) []string { return winners[r] })
	wins := "wins"
	switch {
	case len(always) == 0:
		return "The winner changes: " + changingWinners(decided, winners) + "."
	case len(always) > 1:
		wins = "tie for first"
	case slices.ContainsFunc(decided, func(r race) bool { return len(winners[r]) > 1 }):
		wins = "wins or ties for first"
	}
	if len(decided) < len(races[0].Points) {
		return names(always) + " " + wins + " at " + pointList(decided) + "."
	}
	return "Take " + anyOf(always) + ": " + words.Agree(len(always), "it ", "they ") + wins + " " + atAll(races) + "."
}

// everywhere lists the strategies that pick gives at every point.
func everywhere(races []race, pick func(race) []string) []string {
	always := slices.Clone(pick(races[0]))
	for _, r := range races[1:] {
		here := pick(r)
		always = slices.DeleteFunc(always, func(strategy string) bool { return !slices.Contains(here, strategy) })
	}
	return always
}

// atAll is "at all 5 points", and names them if the run has others.
func atAll(races []race) string {
	switch {
	case len(races) < len(races[0].Points):
		return "at " + pointList(races)
	case len(races) == 2:
		return "at both points"
	default:
		return fmt.Sprintf("at all %d points", len(races))
	}
}

func changingWinners(races []race, winners map[race][]string) string {
	groups := groupBy(races, func(r race) string {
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
func undecided(races []race) string {
	var sentences []string
	for _, g := range groupBy(races, func(r race) string { return string(r.Decision) }) {
		where := "at " + pointList(g.members)
		switch judge.Decision(g.key) {
		case judge.DecisionNone:
			sentences = append(sentences, "No strategy qualifies "+where+".")
		case judge.DecisionNoSales:
			sentences = append(sentences, words.Capital(where)+" "+g.members[0].noSales()+".")
		case judge.DecisionTooFew:
			if len(g.members) == len(races) {
				return words.Capital(tooFewRepeats)
			}
			sentences = append(sentences, words.Capital(where)+" "+tooFewRepeats)
		default:
		}
	}
	return words.Sentences(sentences...)
}

// largestTrade tells of the point at which the winner gives up the most speed, and returns the faster result.
func largestTrade(races []race) (trade string, told []int) {
	var largest float64
	for _, r := range races {
		tiers := r.Tiers
		if tiers == nil {
			continue
		}
		if i, found := r.Tempting(tiers[0][0]); found && r.Score(i)/r.Score(tiers[0][0]) > largest {
			largest = r.Score(i) / r.Score(tiers[0][0])
			trade, told = "At "+r.Point.Label+", "+r.trade(i, tiers[0][0]), []int{i}
		}
	}
	return trade, told
}

// pointList names a few points and counts many: "workers = 5 and 50", "7 points".
func pointList(races []race) string {
	sweep := races[0].Run.Sweep
	if len(races) > mostNamed || len(races) > 1 && len(sweep) > 1 {
		return words.Count(len(races)) + " of " + words.Plural(len(races[0].Points), "point")
	}
	var labels []string
	for i, r := range races {
		if i > 0 && len(sweep) == 1 {
			labels = append(labels, r.Point.Overrides[sweep[0].Key])
		} else {
			labels = append(labels, r.Point.Label)
		}
	}
	return words.List(labels)
}

// bestPoint answers a run with one strategy at each point, where it is the points that compete.
func (r race) bestPoint() string {
	best := r.Qualified[0]
	switch {
	case r.Score(best) == 0:
		return "There is no speed to rank: " + r.noSales() + "."
	case len(r.Qualified) == 1:
		return fmt.Sprintf("Only %s qualifies, with %s.", resultName(r.Run, best), r.pace(best))
	case r.Tiers == nil:
		return fmt.Sprintf("%d results qualify. %s", len(r.Qualified), words.Capital(tooFewRepeats))
	}
	return words.Sentences(r.fastestPoint(), r.retriesAcross(r.Qualified))
}

// label names a result among the points. Where all race the same strategy, they go by their labels.
func (r race) label(i int) string {
	if len(r.Run.Raced()) == 1 {
		return r.Run.PointLabel(i)
	}
	return resultName(r.Run, i)
}

func (r race) fastestPoint() string {
	best, tiers := r.Qualified[0], r.Tiers
	if len(tiers) == 1 {
		return fmt.Sprintf("There is no clear difference between the %d points that qualify; the best figure is %s.", len(r.Qualified), r.pace(best))
	}
	lead := "is fastest"
	if others := len(tiers[0]) - 1; others > 0 {
		lead = "ties with " + words.Plural(others, "other point") + " for the fastest"
	}
	worst, _ := extremes(slices.Concat(tiers[1:]...), r.Score)
	return fmt.Sprintf("%s %s, with %s; %s is %sslower, with %s.", resultName(r.Run, best), lead, r.pace(best),
		r.label(worst), when(r.ClearlyBehind(best, worst), "clearly "), r.pace(worst))
}

// retriesAcross gives the results with the fewest and the most retries, if they clearly differ.
func (r race) retriesAcross(results []int) string {
	if len(results) < 2 {
		return ""
	}
	retries := func(i int) float64 { return r.Result(i).Summary.RetriesPerSale.Median }
	fewest, most := extremes(results, retries)
	if judge.Change(record.MetricRetriesPerSale, r.Comparisons, r.Result(fewest), r.Result(most)).Direction != stats.Higher {
		return ""
	}
	return fmt.Sprintf("Among %d of them, retries per sale ranged from %s (%s) to %s (%s).", len(results),
		words.Number(retries(fewest)), r.label(fewest), words.Number(retries(most)), r.label(most))
}

// losersAcross names the strategies that were ruled out anywhere, why and where: the gravest first.
func losersAcross(races []race, told []int) string {
	j := races[0].words()
	raceOf := map[int]race{}
	var losers []int
	for _, r := range races {
		for _, i := range r.RuledOut {
			raceOf[i], losers = r, append(losers, i)
		}
	}
	slices.SortStableFunc(losers, j.Graver)

	// A ruling is the results of one strategy that share their gravest flaw.
	rulings := groupBy(losers, func(i int) string { return j.Result(i).Strategy + " " + j.brief(i, 1) })
	where := func(g group[int]) string {
		var points []race
		for _, i := range g.members {
			points = append(points, raceOf[i])
		}
		switch {
		case j.Flaws[g.members[0]][0].Kind == judge.FlawRisk && j.RiskyThroughout(g.members[0]):
			return ""
		case len(points) == len(j.Points):
			return " at every point"
		case slices.ContainsFunc(losers[:slices.Index(losers, g.members[0])], func(i int) bool { return j.Result(i).Strategy == j.Result(g.members[0]).Strategy }):
			// It may have done the same where it did worse, so this is no count of all such points.
			return " at " + words.Plural(len(points), "other point")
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
			strategies = append(strategies, j.Result(g.members[0]).Strategy)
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
