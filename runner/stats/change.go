package stats

import (
	"math"
	"slices"

	moremath "github.com/aclements/go-moremath/stats"
	"golang.org/x/perf/benchmath"
)

// negligible is the share below which a difference is a tie however steady it
// is. At a fixed arrival rate all strategies sell equally fast to within a
// fraction of a percent, and a rank test would still order them.
const negligible = 0.02

// Direction is what the evidence says of a figure against its baseline.
type Direction string

// The directions.
const (
	TooFew Direction = "too_few" // too few repeats to say anything
	Tie    Direction = "tie"     // no clear difference
	Higher Direction = "higher"
	Lower  Direction = "lower"
)

// Change compares a figure with its baseline.
type Change struct {
	Direction Direction `json:"direction"`

	// Ratio is the median over the baseline's, or 0 where the baseline's is 0.
	Ratio float64 `json:"ratio"`

	// Low and High bound the ratio's 95% interval, if HasInterval.
	Low         float64 `json:"low"`
	High        float64 `json:"high"`
	HasInterval bool    `json:"has_interval"`
}

// Clear reports whether the difference is more than noise.
func (c Change) Clear() bool { return c.Direction == Higher || c.Direction == Lower }

// Compare judges values against a baseline by the Mann-Whitney U test.
// Neither may hold a negative value.
func Compare(baseline, values []float64) Change {
	before, after := Median(baseline).Median, Median(values).Median
	c := Change{Direction: TooFew, Ratio: Ratio(after, before)}
	if min(len(baseline), len(values)) < MinToCompare {
		return c
	}
	if slices.Min(baseline) > 0 {
		low, high := ratioInterval(baseline, values)
		c.Low, c.High, c.HasInterval = min(low, c.Ratio), max(high, c.Ratio), true
	}
	test := benchmath.AssumeNothing.Compare(sample(baseline), sample(values))
	switch {
	case test.P > test.Alpha, math.Abs(after-before) <= negligible*before,
		c.HasInterval && c.Low <= 1 && 1 <= c.High:
		c.Direction = Tie
	case after > before:
		c.Direction = Higher
	default:
		c.Direction = Lower
	}
	return c
}

// ratioInterval is the Hodges-Lehmann interval: the factors by which the
// baseline could be scaled without the U test telling it from the values.
func ratioInterval(baseline, values []float64) (low, high float64) {
	ratios := make([]float64, 0, len(baseline)*len(values))
	for _, before := range baseline {
		for _, after := range values {
			ratios = append(ratios, Ratio(after, before))
		}
	}
	slices.Sort(ratios)
	k := criticalU(len(baseline), len(values))
	return ratios[k], ratios[len(ratios)-1-k]
}

// criticalU is the highest U that is significant for samples of these sizes.
func criticalU(m, n int) int {
	const tail = (1 - confidence) / 2
	// Above ten a side the normal approximation is as good, and the exact distribution is slow.
	if min(m, n) > 10 || max(m, n) > 20 {
		u := moremath.NormalDist{Mu: float64(m*n) / 2, Sigma: math.Sqrt(float64(m*n*(m+n+1)) / 12)}
		return int(u.InvCDF(tail) - 0.5)
	}
	u := 0
	for (moremath.UDist{N1: m, N2: n}).CDF(float64(u+1)) <= tail {
		u++
	}
	return u
}
