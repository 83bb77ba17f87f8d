package stats

import (
	"math"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
)

// longest is beyond any trial's timeout.
const longest = 24 * time.Hour

// Recorder summarises any number of latencies in fixed space. The zero value is ready.
type Recorder struct {
	fine *hdrhistogram.Histogram
	bins [Bins]int
	max  time.Duration
}

// Record takes in one latency.
func (r *Recorder) Record(d time.Duration) {
	if r.fine == nil {
		r.fine = hdrhistogram.New(1, int64(longest), 3)
	}
	d = min(max(0, d), longest)
	_ = r.fine.RecordValue(int64(d)) // only a value out of range fails
	r.bins[Bin(d)]++
	r.max = max(r.max, d)
}

// Empty reports whether nothing was recorded.
func (r *Recorder) Empty() bool { return r.fine == nil }

// PercentilesMS returns the latency at each percentile, from 0 to 100, to
// within a thousandth. The 100th is exact.
func (r *Recorder) PercentilesMS(percentiles ...float64) []float64 {
	values := make([]float64, len(percentiles))
	if r.Empty() {
		return values
	}
	for i, percentile := range percentiles {
		values[i] = r.RankMS(Rank(percentile, int(r.fine.TotalCount())))
	}
	return values
}

// Rank is the fewest of n values that make up a percentile of them. It rounds
// up: 79 quick requests of 80 are not 99%.
func Rank(percentile float64, n int) int {
	// The nudge keeps a product that should be whole from rounding up.
	return int(math.Ceil(percentile/100*float64(n) - 1e-6))
}

// RankMS returns the latency of a rank, from 1 for the quickest, or 0 if there are not so many.
func (r *Recorder) RankMS(rank int) float64 {
	if r.Empty() || int64(rank) > r.fine.TotalCount() {
		return 0
	}
	// The library rounds to the nearest rank.
	return MS(min(time.Duration(r.fine.ValueAtPercentile(100*float64(rank)/float64(r.fine.TotalCount()))), r.max))
}

// Histogram returns the latencies on the shared bins.
func (r *Recorder) Histogram() Histogram { return trimmed(&r.bins) }

// MS is a duration in milliseconds, rounded. It is never negative: the clocks of two processes can differ a little.
func MS(d time.Duration) float64 { return Ratio(max(0, d), time.Millisecond) }

// PerSecond is a rate, rounded, or 0 over no time.
func PerSecond(n int, over time.Duration) float64 { return Ratio(n, over.Seconds()) }
