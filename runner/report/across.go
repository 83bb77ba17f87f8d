package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"locklab/runner/words"
)

// decided is a point with winners.
type decided struct {
	race    *race
	winners []string
}

// leadersAcross says who leads over several points, and where that changes.
func leadersAcross(races []*race) string {
	if !slices.ContainsFunc(races, func(r *race) bool { return len(r.point.Results) > 1 }) {
		return bestPoint(races)
	}
	var points []decided
	tooFew := false
	for _, r := range races {
		decision, tiers := r.decide()
		tooFew = tooFew || decision == DecisionTooFew
		if tiers != nil {
			points = append(points, decided{r, r.strategies(tiers[0])})
		}
	}
	switch {
	case tooFew:
		return tooFewRepeats
	case len(points) == 0:
		return "No strategy qualified and made a sale at any point."
	}
	where := fmt.Sprintf("at all %d points", len(races))
	if len(points) < len(races) {
		where = fmt.Sprintf("at the %s of %d where any qualified", words.Plural(len(points), "point"), len(races))
	} else if len(races) == 2 {
		where = "at both points"
	}
	always := slices.DeleteFunc(slices.Clone(points[0].winners), func(strategy string) bool {
		return slices.ContainsFunc(points, func(p decided) bool { return !slices.Contains(p.winners, strategy) })
	})
	switch {
	case len(always) == 0:
		return "The winner changes: " + changingWinners(points) + "."
	case len(always) > 1:
		return names(always) + " tie for first " + where + "."
	case slices.ContainsFunc(points, func(p decided) bool { return len(p.winners) > 1 }):
		return names(always) + " wins or ties for first " + where + "."
	default:
		return names(always) + " wins " + where + "."
	}
}

func changingWinners(points []decided) string {
	groups := groupBy(points, func(p decided) string {
		if len(p.winners) == 1 {
			return names(p.winners) + " wins"
		}
		return names(slices.Sorted(slices.Values(p.winners))) + " tie"
	})
	var parts []string
	for i, g := range groups {
		if i == mostNamed && len(groups) > mostNamed+1 {
			parts = append(parts, "the other points differ again")
			break
		}
		var races []*race
		for _, p := range g.members {
			races = append(races, p.race)
		}
		parts = append(parts, g.key+" at "+pointList(races))
	}
	return strings.Join(parts, "; ")
}

// pointList names a few points and counts many: "workers = 5 and 50", "7 points".
func pointList(races []*race) string {
	sweep := races[0].run.Sweep
	if len(races) > mostNamed || len(races) > 1 && len(sweep) > 1 {
		return words.Plural(len(races), "point")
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
func bestPoint(races []*race) string {
	run := races[0].run
	all := &race{run: run, settings: races[0].settings}
	for _, r := range races {
		if r.settings.FindLimit == all.settings.FindLimit {
			all.qualified = append(all.qualified, r.qualified...)
		}
	}
	slices.SortStableFunc(all.qualified, func(a, b int) int { return cmp.Compare(all.score(b), all.score(a)) })
	if len(all.qualified) == 0 {
		return ""
	}
	best := all.qualified[0]
	switch {
	case len(all.qualified) == 1:
		return fmt.Sprintf("Only %s qualified, at %s.", run.resultName(best), all.pace(best))
	case all.tooFewRepeats():
		return fmt.Sprintf("%d results held. %s", len(all.qualified), tooFewRepeats)
	}
	// Where all points race the same strategy, they go by their labels.
	label := func(i int) string {
		if len(run.Raced()) == 1 {
			return run.PointLabel(i)
		}
		return run.resultName(i)
	}
	return words.Sentences(all.fastestPoint(label), all.retriesAcross(label))
}

func (r *race) fastestPoint(label func(int) string) string {
	best, tiers := r.qualified[0], r.tiers()
	if len(tiers) == 1 {
		return fmt.Sprintf("There is no clear difference in sales/s between the %d points that held; the highest median is %s.",
			len(r.qualified), r.pace(best))
	}
	lead := "is fastest"
	if others := len(tiers[0]) - 1; others > 0 {
		lead = "ties with " + words.Plural(others, "other point") + " for the fastest"
	}
	worst, _ := extremes(tiers[len(tiers)-1], r.score)
	return fmt.Sprintf("%s %s, with %s; %s is clearly slower, with %s.", r.run.resultName(best), lead, r.pace(best), label(worst), r.pace(worst))
}

// retriesAcross gives the points with the fewest and the most retries, if they clearly differ.
func (r *race) retriesAcross(label func(int) string) string {
	retries := func(i int) float64 { return r.result(i).Summary.RetriesPerSale.Median }
	fewest, most := extremes(r.qualified, retries)
	if !MetricRetriesPerSale.change(r.result(fewest), r.result(most)).Clear() {
		return ""
	}
	return fmt.Sprintf("Retries per sale ranged from %s (%s) to %s (%s).",
		words.Number(retries(fewest)), label(fewest), words.Number(retries(most)), label(most))
}

// ruledOutAcross names the strategies that were ruled out anywhere, and where.
func ruledOutAcross(races []*race) string {
	type ruling struct {
		race     *race
		strategy string
		brief    string
	}
	var rulings []ruling
	for _, r := range races {
		for _, i := range r.ruledOut {
			rulings = append(rulings, ruling{r, r.result(i).Strategy, r.result(i).misses(r.settings)[0].brief})
		}
	}
	byStrategy := groupBy(rulings, func(r ruling) string { return r.strategy })
	alike := groupBy(byStrategy, func(g group[ruling]) string {
		did := g.members[0].brief
		var where []*race
		for _, r := range g.members {
			where = append(where, r.race)
			if r.brief != g.members[0].brief {
				did = "did not qualify"
			}
		}
		if len(where) == len(races) {
			return did + " at every point"
		}
		return did + " at " + pointList(where)
	})
	var parts []string
	named := 0
	for _, g := range alike[:min(len(alike), mostNamed)] {
		var strategies []string
		for _, member := range g.members {
			strategies = append(strategies, member.key)
		}
		named += len(strategies)
		parts = append(parts, names(strategies)+" "+g.key)
	}
	if more := len(byStrategy) - named; more > 0 {
		parts = append(parts, words.Count(more)+" more did not qualify everywhere")
	}
	return clauses(parts)
}
