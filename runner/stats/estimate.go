// Package stats summarises samples and compares them. It assumes nothing of
// their distribution and claims no difference without evidence.
package stats

import (
	"math"
	"slices"

	"golang.org/x/perf/benchmath"
)

const (
	confidence = 0.95

	// MinForInterval is the fewest values whose median has a 95% interval.
	MinForInterval = 6
	// MinToCompare is the fewest values a side with which a difference can reach significance.
	MinToCompare = 4
)

// Estimate is the median of a figure over repeats.
type Estimate struct {
	Median float64 `json:"median"`

	// Low and High bound the median's 95% interval or, where there are too few
	// values for one, are the least and the greatest.
	Low  float64 `json:"low"`
	High float64 `json:"high"`
	N    int     `json:"n"`
}

// HasInterval reports whether Low and High are a 95% interval.
func (e Estimate) HasInterval() bool { return e.N >= MinForInterval }

// Median estimates the median of what values were drawn from.
func Median(values []float64) Estimate {
	if len(values) == 0 {
		return Estimate{}
	}
	s := benchmath.NewSample(slices.Clone(values), &benchmath.DefaultThresholds) // sorts its argument
	summary := benchmath.AssumeNothing.Summary(s, confidence)
	return Estimate{
		Median: Round(summary.Center),
		Low:    max(summary.Lo, s.Values[0]),
		High:   min(summary.Hi, s.Values[len(values)-1]),
		N:      len(values),
	}
}

// Round keeps three decimals, and four significant digits of a smaller number,
// which keeps stored figures short.
func Round(x float64) float64 {
	scale := 1e3
	for math.Abs(x)*scale < 1e3 && scale < 1e9 {
		scale *= 10
	}
	return math.Round(x*scale) / scale
}

// Ratio is a over b, rounded, or 0 where b is 0: a stored figure is always finite.
func Ratio[A, B ~int | ~int64 | ~float64](a A, b B) float64 {
	if b == 0 {
		return 0
	}
	return Round(float64(a) / float64(b))
}

// Middle is the median alone, of values that may be infinite.
func Middle(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
