package stats

import (
	"math"
	"slices"
	"time"
)

// Latency bins are the same in every histogram, so that any two can be merged or overlaid.
const (
	BinsPerDecade = 10
	Bins          = 11 * BinsPerDecade // from a microsecond to over a day
)

// BinEdgeMS is where a bin starts, in milliseconds. It ends where the next starts.
func BinEdgeMS(bin int) float64 { return math.Pow(10, float64(bin)/BinsPerDecade-3) }

// Bin returns the bin that holds d. The first and the last take in all beyond them.
func Bin(d time.Duration) int {
	// The nudge keeps an exact power of ten out of the bin below it.
	bin := BinsPerDecade*math.Log10(float64(max(d, time.Microsecond))/float64(time.Microsecond)) + 1e-9
	return min(int(bin), Bins-1)
}

// Histogram counts latencies. It leaves out the empty bins at both ends.
type Histogram struct {
	First  int   `json:"first_bin"`
	Counts []int `json:"counts"` // Counts[i] belongs to bin First+i
}

// End is the bin after the last that is counted.
func (h Histogram) End() int { return h.First + len(h.Counts) }

// At returns the count of any bin.
func (h Histogram) At(bin int) int {
	if bin < h.First || bin >= h.End() {
		return 0
	}
	return h.Counts[bin-h.First]
}

// Total counts all latencies.
func (h Histogram) Total() int {
	total := 0
	for _, n := range h.Counts {
		total += n
	}
	return total
}

// Plus returns a histogram of the latencies in both.
func (h Histogram) Plus(other Histogram) Histogram {
	var counts [Bins]int
	for bin := range counts {
		counts[bin] = h.At(bin) + other.At(bin)
	}
	return trimmed(&counts)
}

func trimmed(counts *[Bins]int) Histogram {
	first, end := 0, Bins
	for end > 0 && counts[end-1] == 0 {
		end--
	}
	if end == 0 {
		return Histogram{}
	}
	for counts[first] == 0 {
		first++
	}
	return Histogram{First: first, Counts: slices.Clone(counts[first:end])}
}
