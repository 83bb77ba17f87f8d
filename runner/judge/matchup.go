package judge

import (
	"cmp"
	"slices"
	"strings"

	"locklab/runner/audit"
	"locklab/runner/record"
	"locklab/runner/spec"
)

// candidate is a result that has something to compare, with the conditions under which it ran.
type candidate struct {
	index      int
	result     *record.Result
	conditions []string // by setting
}

func candidates(run *record.Run) []candidate {
	var all []candidate
	fields := spec.Fields()
	for _, point := range run.ByPoint() {
		s := run.SettingsOf(point.Results[0])
		conditions := make([]string, len(fields))
		for n, f := range fields {
			conditions[n] = f.Get(s.Conditions())
		}
		for _, i := range point.Results {
			if result := &run.Results[i]; result.Measured() || result.Settled(s) {
				all = append(all, candidate{i, result, conditions})
			}
		}
	}
	return all
}

// distance counts the settings in which two results differ.
func (c candidate) distance(other candidate) (n int) {
	for i, value := range c.conditions {
		if value != other.conditions[i] {
			n++
		}
	}
	return n
}

// counterpart finds what to measure a result against among the baseline run's: the same strategy or, if
// that did not race, the fastest that held; at the point whose settings are nearest, if one is.
func (c candidate) counterpart(baseline []candidate) (candidate, bool) {
	// The repeats of a search run at the rate that it found, so their speed says nothing against a plain run's.
	baseline = slices.DeleteFunc(slices.Clone(baseline), func(b candidate) bool { return (b.result.Limit == nil) != (c.result.Limit == nil) })
	rivals := slices.DeleteFunc(slices.Clone(baseline), func(b candidate) bool { return b.result.Strategy != c.result.Strategy })
	if len(rivals) == 0 {
		rivals = slices.DeleteFunc(slices.Clone(baseline), func(b candidate) bool { return b.result.Verdict != audit.Held && len(baseline) > 1 })
	}
	if len(rivals) == 0 {
		return candidate{}, false
	}
	nearest := slices.MinFunc(rivals, func(a, b candidate) int { return c.distance(a) - c.distance(b) })
	rivals = slices.DeleteFunc(rivals, func(b candidate) bool { return c.distance(b) > c.distance(nearest) })
	// Points may differ only in their names, or in how they are judged.
	if i := slices.IndexFunc(rivals, func(b candidate) bool { return b.result.SamePoint(c.result) }); i >= 0 {
		nearest = rivals[i]
	} else if slices.ContainsFunc(rivals, func(b candidate) bool { return b.distance(nearest) > 0 }) {
		return candidate{}, false
	}
	rivals = slices.DeleteFunc(rivals, func(b candidate) bool { return !b.result.SamePoint(nearest.result) })
	return slices.MaxFunc(rivals, func(a, b candidate) int {
		return cmp.Compare(a.result.Summary.DurableSalesPerS.Median, b.result.Summary.DurableSalesPerS.Median)
	}), true
}

// Entry is a result of one of the compared runs.
type Entry struct {
	Run      int  `json:"run"`      // index into the runs
	Result   int  `json:"result"`   // index into that run's Results
	Baseline bool `json:"baseline"` // the others are measured against it
}

// Matchup is the results that answer the same question, in the order of their runs. A run has one at most.
type Matchup []Entry

// Baseline finds the entry that the others are measured against, if there are others.
func (m Matchup) Baseline() (Entry, bool) {
	if i := slices.IndexFunc(m, func(e Entry) bool { return e.Baseline }); i >= 0 && len(m) > 1 {
		return m[i], true
	}
	return Entry{}, false
}

// Match puts every result of several runs into a group with its counterpart in the baseline run, if it has one.
func Match(runs []*record.Run, baseline int) []Matchup {
	bases := candidates(runs[baseline])
	// A group is the results that share a counterpart, or else their conditions; a run's second such result starts another.
	type key struct {
		counterpart          int
		strategy, conditions string
		nth                  int
	}
	var keys []key
	entries := map[key][]Entry{}
	join := func(k key, run, result int) {
		if entries[k] == nil {
			keys = append(keys, k)
		}
		entries[k] = append(entries[k], Entry{run, result, run == baseline})
	}
	for _, b := range bases {
		join(key{counterpart: b.index, strategy: b.result.Strategy}, baseline, b.index)
	}
	// Runs of one result each are compared whatever their strategies are.
	single := !slices.ContainsFunc(runs, func(r *record.Run) bool { return len(r.Results) != 1 })
	for r, run := range runs {
		if r == baseline {
			continue
		}
		for _, c := range candidates(run) {
			k := key{counterpart: -1, strategy: c.result.Strategy, conditions: strings.Join(c.conditions, " ")}
			base, found := c.counterpart(bases)
			if found {
				k.counterpart, k.conditions = base.index, ""
			}
			if found && single {
				k.strategy = base.result.Strategy
			}
			for slices.ContainsFunc(entries[k], func(e Entry) bool { return e.Run == r }) {
				k.nth++
			}
			if found && entries[k] == nil {
				join(k, baseline, base.index)
			}
			join(k, r, c.index)
		}
	}
	groups := make([]Matchup, len(keys))
	for i, k := range keys {
		groups[i] = entries[k]
		slices.SortStableFunc(groups[i], func(a, b Entry) int { return a.Run - b.Run })
	}
	return groups
}
