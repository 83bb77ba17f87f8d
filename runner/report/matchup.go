package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"locklab/runner/audit"
	"locklab/runner/stats"
	"locklab/runner/words"
)

// matchResults groups the measured results of several runs by strategy and point.
func matchResults(runs []*Run, baseline int) []Matchup {
	// Runs of one result each are compared whatever their strategies are.
	single := !slices.ContainsFunc(runs, func(r *Run) bool { return len(r.Results) != 1 })
	groups := []Matchup{}
	index := map[string]int{}
	for r, run := range runs {
		for i := range run.Results {
			if !run.Results[i].Measured() {
				continue
			}
			key := run.ResultLabel(i)
			if single {
				key = ""
			}
			if _, seen := index[key]; !seen {
				index[key] = len(groups)
				groups = append(groups, Matchup{})
			}
			group := &groups[index[key]]
			group.Entries = append(group.Entries, newEntry(runs, r, i, baseline))
		}
	}
	for i := range groups {
		groups[i].complete(runs, baseline)
	}
	return groups
}

func newEntry(runs []*Run, run, i, baseline int) Entry {
	result := &runs[run].Results[i]
	return Entry{
		Run: run, Result: i, Strategy: result.Strategy, Baseline: run == baseline,
		Label: runLabel(run) + ": " + runs[run].ResultLabel(i), Verdict: result.VerdictText(),
	}
}

// complete titles a matchup and, if the baseline run has no result in it, lends it the nearest.
func (m *Matchup) complete(runs []*Run, baseline int) {
	var labels []string
	for _, e := range m.Entries {
		if label := runs[e.Run].ResultLabel(e.Result); !slices.Contains(labels, label) {
			labels = append(labels, label)
		}
	}
	m.Title = words.List(labels)
	if m.baseline(runs) != nil {
		return
	}
	if i, found := standIn(runs[baseline], m.Entries[0].result(runs)); found {
		m.Title += ", against " + runs[baseline].ResultLabel(i) + " in run " + runLabel(baseline)
		m.Entries = append(m.Entries, newEntry(runs, baseline, i, baseline))
		slices.SortStableFunc(m.Entries, func(a, b Entry) int { return a.Run - b.Run })
	}
}

// standIn finds what to measure a result against in a run that lacks its like:
// at the same point, or the run's only one, the same strategy or else the fastest that held.
func standIn(run *Run, like *Result) (result int, found bool) {
	onePoint := len(run.Sweep) == 0 && len(run.Points) <= 1
	for i := range run.Results {
		candidate := &run.Results[i]
		switch {
		case !candidate.Measured() || !onePoint && !candidate.samePoint(like):
		case candidate.Strategy == like.Strategy:
			return i, true
		case candidate.Verdict != audit.Held:
		case !found || candidate.Summary.DurableSalesPerS.Median > run.Results[result].Summary.DurableSalesPerS.Median:
			result, found = i, true
		}
	}
	return result, found
}

// difference is one result that is not like its baseline.
type difference struct {
	text string
	size float64
}

// describeChanges names the changed verdicts and the largest clear changes in a metric.
func describeChanges(runs []*Run, groups []Matchup, m Metric) string {
	var differences []difference
	unclear := map[stats.Direction]int{}
	for _, group := range groups {
		base := group.baseline(runs)
		for _, e := range group.Entries {
			if base == nil || e.Baseline {
				continue
			}
			change := m.change(base, e.result(runs))
			if d, differs := e.difference(runs, base, m, change); differs {
				differences = append(differences, d)
			} else {
				unclear[change.Direction]++
			}
		}
	}
	if len(differences) == 0 {
		return noDifference(m, unclear)
	}
	slices.SortStableFunc(differences, func(a, b difference) int { return cmp.Compare(b.size, a.size) })
	var texts []string
	for _, d := range differences[:min(mostNamed, len(differences))] {
		texts = append(texts, d.text)
	}
	if more := len(differences) - len(texts); more > 0 {
		texts = append(texts, words.Plural(more, "more result")+" changed")
	}
	if ties := unclear[stats.Tie]; ties > 0 {
		texts = append(texts, "no clear difference in "+words.Plural(ties, "other result"))
	}
	return strings.Join(texts, "; ") + "."
}

func (e Entry) difference(runs []*Run, base *Result, m Metric, change stats.Change) (d difference, differs bool) {
	result := e.result(runs)
	who := runs[e.Run].resultName(e.Result)
	if len(runs) > 2 {
		who += " in run " + runLabel(e.Run)
	}
	other := result.Strategy != base.Strategy
	switch {
	case result.Verdict != base.Verdict && other:
		return difference{fmt.Sprintf("%s %s, where %s %s", who, result.briefFailure(), name(base.Strategy), base.briefFailure()), math.Inf(1)}, true
	case result.Verdict != base.Verdict:
		return difference{fmt.Sprintf("%s went from %s to %s", who, base.Verdict, result.Verdict), math.Inf(1)}, true
	case !change.Clear():
		return difference{}, false
	}
	from, to := m.Format(m.Estimate(base).Median), m.Format(m.Estimate(result).Median)
	if m.Unit == unitMS {
		to += " in " + strings.ToLower(m.Name)
	} else {
		to += " " + m.Unit
	}
	d = difference{fmt.Sprintf("%s went from %s to %s", who, from, to), math.Abs(math.Log(change.Ratio))}
	if other {
		d.text = fmt.Sprintf("%s had %s, where %s had %s", who, to, name(base.Strategy), from)
	}
	if change.Ratio > 0 {
		d.text += " (" + words.Delta(change.Ratio) + ")"
	}
	if result.Verdict != audit.Held {
		d.text += " and held in neither run"
		d.size = 0
	}
	return d, true
}

func noDifference(m Metric, unclear map[stats.Direction]int) string {
	switch {
	case unclear[stats.Tie] > 0 && unclear[stats.TooFew] > 0:
		return fmt.Sprintf("the same verdicts, and no clear difference in %s where there were enough repeats to tell.", strings.ToLower(m.Name))
	case unclear[stats.Tie] > 0:
		return fmt.Sprintf("the same verdicts, and no clear difference in %s.", strings.ToLower(m.Name))
	case unclear[stats.TooFew] > 0:
		return fmt.Sprintf("the same verdicts, and too few repeats to compare speed, which takes at least %d.", stats.MinToCompare)
	default:
		return "no results in common to compare."
	}
}
