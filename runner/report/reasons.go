package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"locklab/runner/history"
	"locklab/runner/judge"
	"locklab/runner/record"
	"locklab/runner/spec"
	"locklab/runner/stats"
	"locklab/runner/words"
)

// pace is a result's score in words.
func (r race) pace(i int) string {
	if r.ByLimit() {
		return "a limit of " + LimitText(r.Result(i).Limit)
	}
	return words.Number(r.Score(i)) + " sales/s" + when(r.Listing(i).WriteBehind, " until durable")
}

// at leads to a pace.
func (r race) at(i int) string {
	if r.ByLimit() {
		return "with " + r.pace(i)
	}
	return "at " + r.pace(i)
}

func (r race) heldAt(i int) string {
	return VerdictText(r.Result(i)) + when(r.Score(i) > 0, ", "+r.at(i))
}

func (r race) whyTied(tier []int, i int) string {
	others := slices.DeleteFunc(slices.Clone(tier), func(other int) bool { return other == i || r.Behind(other, i) || r.Behind(i, other) })
	return words.Capital(r.heldAt(i)) + ". No clear difference from " + names(r.Run.StrategiesOf(others)) + "."
}

func (r race) whySlower(winner, i int) string {
	margin, _ := faster(stats.Ratio(r.Score(winner), r.Score(i)))
	slower := fmt.Sprintf("Held, but %s, where %s was %s.", r.at(i), name(r.Result(winner).Strategy), margin)
	return words.Sentences(slower, bottleneck(r.Result(i)))
}

// whyRuledOut gives all that was measured against a result. What is known of it matters only if there is nothing else.
func (r race) whyRuledOut(i int) string {
	var reasons []string
	for _, f := range r.Flaws[i] {
		if f.Kind != judge.FlawRisk || r.Held(i) {
			reasons = append(reasons, r.words().full(i, f))
		}
	}
	if r.Held(i) {
		return r.heldAt(i) + ", but " + strings.Join(reasons, "; ")
	}
	return strings.Join(reasons, "; ")
}

var phaseWords = map[string]string{
	history.PhasePool.String():    "waiting for a connection",
	history.PhaseLock.String():    "in the steps that take a lock",
	history.PhaseQuery.String():   "running statements",
	history.PhaseWork.String():    "on the application's work and stalls",
	history.PhaseCommit.String():  "committing",
	history.PhaseBackoff.String(): "sleeping between attempts",
}

// bottleneck names the largest part of the service time, and the retries if they matter.
// The phases include their round trips, so added latency is named instead where it is most of the time.
func bottleneck(r *record.Result) string {
	s := &r.Summary
	service := slices.DeleteFunc(slices.Clone(s.TimeSpentMS), func(p record.Part) bool { return phaseWords[p.Name] == "" })
	var total float64
	for _, part := range service {
		total += part.Value
	}
	salesPerRequest := stats.Ratio(s.Outcomes.Sold, s.Outcomes.Total())
	latency := (s.Cost.RoundTrips*s.PostgresDelayMS + s.Cost.RedisCommands*s.RedisDelayMS) * salesPerRequest

	var did []string
	switch {
	case total == 0:
	case latency > total/2:
		did = append(did, fmt.Sprintf("spent %s of its service time on the added latency of its round trips", words.Percent(min(1, latency/total))))
	default:
		largest := slices.MaxFunc(service, func(a, b record.Part) int { return cmp.Compare(a.Value, b.Value) })
		did = append(did, fmt.Sprintf("spent %s of its service time %s", words.Percent(largest.Value/total), phaseWords[largest.Name]))
	}
	if retries := s.RetriesPerSale.Median; retries > 1 {
		did = append(did, "retried "+words.Number(retries)+" times per sale")
	}
	return when(len(did) > 0, "It "+words.List(did)+".")
}

// warnings say what has been let pass for some results: what their strategies are known to break under, and what the faults swallowed.
func (j judgement) warnings(results []int) []string {
	risks := func(i int) []judge.Risk { return judge.Risks(j.Listing(i), j.Settings[i]) }
	var warnings []string
	own := func(i int) string { return when(j.Listing(i).Own && len(risks(i)) == 0, j.ownWarning(i)) }
	for _, g := range groupBy(results, func(i int) string { return risksText(risks(i), 1) + own(i) }) {
		who := distinct(j.Run.StrategiesOf(g.members))
		known := words.Agree(len(who), "is", "are") + " not known to break under any hazard."
		if slices.ContainsFunc(who, j.breaksSomewhere) {
			known = strings.TrimSuffix(known, ".") + " at the points where " + words.Agree(len(who), "it is", "they are") + " recommended."
		}
		switch {
		case g.key == unexplored:
			known = words.Agree(len(who), "is a file of yours, so it is", "are files of yours, so they are") +
				" untried under any hazard that this run did not set up. locklab explore tries them all."
		case own(g.members[0]) != "":
			warnings = append(warnings, g.key)
			continue
		case g.key != "":
			known = risksText(risks(g.members[0]), len(who)) + ". must_survive allows that here."
		}
		warnings = append(warnings, names(who)+" "+known)
	}
	swallowed := func(i int) float64 { return j.Result(i).ImproperShare() - j.Result(i).ErrorShare() }
	if len(results) > 0 {
		if _, worst := extremes(results, swallowed); swallowed(worst) > j.Settings[worst].MaxErrorShare {
			warnings = append(warnings, "The faults left "+words.Percent(swallowed(worst))+" of the requests to "+resultName(j.Run, worst)+
				" without an answer, which the pass marks do not count.")
		}
	}
	return warnings
}

// breaksSomewhere reports whether a strategy is known to break at any of the run's points.
func (j judgement) breaksSomewhere(strategy string) bool {
	return slices.ContainsFunc(j.Run.AllResults(), func(i int) bool {
		return j.Result(i).Strategy == strategy && len(judge.Risks(j.Listing(i), j.Settings[i])) > 0
	})
}

// warningsOf says what the strategies that are recommended at some points are known to break under.
func (j judgement) warningsOf(races []race) []string {
	var recommended []int
	for _, r := range races {
		recommended = append(recommended, r.Recommended()...)
	}
	if j.Run.Kind == spec.Gauntlet {
		return nil
	}
	return j.warnings(recommended)
}
