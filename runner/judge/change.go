package judge

import (
	"locklab/runner/record"
	"locklab/runner/stats"
)

// limitTie is the share within which two limits tie. Each comes from a single
// search, whose last steps are about this far apart.
const limitTie = 0.1

// Doubling is the ratio of two medians that counts for something even if the repeats cannot confirm it.
const Doubling = 2

// Change holds a result against a baseline, as one of so many comparisons.
func Change(m record.Metric, comparisons int, baseline, r *record.Result) stats.Change {
	before, after := m.Estimate(baseline), m.Estimate(r)
	if before.N == 0 || after.N == 0 {
		return stats.Change{}
	}
	if m.ID != record.MetricLimit.ID {
		return stats.CompareAmong(comparisons, m.Values(baseline), m.Values(r))
	}
	c := stats.Change{Direction: stats.Tie, Ratio: stats.Ratio(after.Median, before.Median)}
	// A search that hit its ceiling gives only a lower bound.
	switch {
	case after.Median > before.Median*(1+limitTie) && !baseline.Limit.Capped:
		c.Direction = stats.Higher
	case before.Median > after.Median*(1+limitTie) && !r.Limit.Capped:
		c.Direction = stats.Lower
	}
	return c
}
