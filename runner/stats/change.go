package stats

import (
	"math"
	"slices"

	moremath "github.com/aclements/go-moremath/stats"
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

// Compare judges values against a baseline by the Mann-Whitney U test, at the
// 5% level. Neither may hold a negative value.
func Compare(baseline, values []float64) Change { return CompareAmong(1, baseline, values) }

// CompareAmong is Compare for one of many comparisons that a reader sees together.
// If nothing truly differs, the chance that any of them is called clear is at most 5%.
func CompareAmong(comparisons int, baseline, values []float64) Change {
	before, after := Median(baseline).Median, Median(values).Median
	c := Change{Direction: TooFew, Ratio: Ratio(after, before)}
	if min(len(baseline), len(values)) < MinToCompare {
		return c
	}
	// The test and the interval come from the same pairs, so they cannot disagree.
	var ratios []float64
	notHigher, notLower := 0, 0
	for _, b := range baseline {
		for _, v := range values {
			ratios = append(ratios, Ratio(v, b))
			if v <= b {
				notHigher++
			}
			if v >= b {
				notLower++
			}
		}
	}
	critical := criticalU(len(baseline), len(values))
	if slices.Min(baseline) > 0 {
		// Hodges and Lehmann's interval: the factors by which the baseline could
		// be scaled without the test telling it from the values.
		slices.Sort(ratios)
		c.Low, c.High = min(ratios[critical], c.Ratio), max(ratios[len(ratios)-1-critical], c.Ratio)
		c.HasInterval = true
	}
	switch {
	case min(notHigher, notLower) > critical || !standsOut(comparisons, baseline, values):
		c.Direction = Tie
	case notHigher <= critical && after > before*(1+negligible):
		c.Direction = Higher
	case notLower <= critical && before > after*(1+negligible):
		c.Direction = Lower
	default:
		c.Direction = Tie
	}
	return c
}

// standsOut applies Bonferroni's correction to Welch's t-test. Ranks cannot carry it: six values
// that all beat six others happen by chance once in 462, however far apart, and 21 strategies make 210 pairs.
func standsOut(comparisons int, baseline, values []float64) bool {
	if comparisons <= 1 {
		return true
	}
	// Rates and times vary by factors, and logarithms keep one slow trial from hiding a tenfold lead.
	scale := math.Log
	if min(slices.Min(baseline), slices.Min(values)) == 0 {
		scale = math.Sqrt
	}
	sample := func(xs []float64) (s moremath.Sample) {
		for _, x := range xs {
			s.Xs = append(s.Xs, scale(x))
		}
		return s
	}
	test, err := moremath.TwoSampleWelchTTest(sample(baseline), sample(values), moremath.LocationDiffers)
	// The only error left is that neither side varies at all.
	return err != nil || test.P*float64(comparisons) <= 1-confidence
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
