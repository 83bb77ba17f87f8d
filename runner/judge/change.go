package judge

import (
	"locklab/runner/record"
	"locklab/runner/stats"
)

// limitTie is the share within which two limits tie. Each comes from a single
// search, whose last steps are about this far apart.
const limitTie = 0.1

// Change holds a result against a baseline, as one of so many comparisons.
func Change(m record.Metric, comparisons int, baseline, r *record.Result) stats.Change {
	if m.ID != record.MetricLimit.ID {
		return stats.CompareAmong(comparisons, m.Values(baseline), m.Values(r))
	}
	before, after := m.Estimate(baseline), m.Estimate(r)
	c := stats.Change{Direction: stats.Tie, Ratio: stats.Ratio(after.Median, before.Median)}
	// A search that hit its ceiling gives only a lower bound.
	switch {
	case before.N == 0 || after.N == 0:
		return stats.Change{}
	case after.Median > before.Median*(1+limitTie) && !baseline.Limit.Capped:
		c.Direction = stats.Higher
	case before.Median > after.Median*(1+limitTie) && !r.Limit.Capped:
		c.Direction = stats.Lower
	}
	return c
}
