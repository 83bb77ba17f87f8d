package record

import (
	"locklab/runner/history"
	"locklab/runner/stats"
	"locklab/runner/words"
)

// Distributions describe the requests of all of a result's trials.
type Distributions struct {
	Service  Distribution `json:"service"`
	Response Distribution `json:"response"`

	// Retries counts requests by how often they retried, up to the last bin in
	// use; RetryBinLabel names the bins.
	Retries []int `json:"retries"`

	// Their response times.
	Bystanders stats.Histogram `json:"bystanders,omitzero"`
	Reads      stats.Histogram `json:"reads,omitzero"`
}

// Distribution is latency on one clock.
type Distribution struct {
	// ByOutcome has an entry for each outcome that occurred. Range over AllOutcomes for their order.
	ByOutcome map[history.Outcome]stats.Histogram `json:"by_outcome"`

	// CurveMS holds the latency at each of CurvePercentiles, as the median over the trials.
	CurveMS []float64 `json:"curve_ms"`
}

// All merges the outcomes.
func (d Distribution) All() stats.Histogram {
	var all stats.Histogram
	for _, h := range d.ByOutcome {
		all = all.Plus(h)
	}
	return all
}

// CurvePercentiles are the points of a percentile curve. They are part of the stored format.
var CurvePercentiles = []float64{1, 10, 25, 50, 60, 70, 80, 90, 95, 98, 99, 99.5, 99.9, 99.99, 100}

// RetryBinTops holds the most retries in each bin but the last, which is open.
// They are part of the stored format.
var RetryBinTops = []int{0, 1, 2, 3, 4, 5, 10, 20, 50, 100, 200, 500, 1000}

// RetryBinLabel names a bin of Distributions.Retries: "0", "6–10", "over 1,000".
func RetryBinLabel(bin int) string {
	switch {
	case bin >= len(RetryBinTops):
		return "over " + words.Count(RetryBinTops[len(RetryBinTops)-1])
	case bin == 0 || RetryBinTops[bin-1]+1 == RetryBinTops[bin]:
		return words.Count(RetryBinTops[bin])
	default:
		return words.Count(RetryBinTops[bin-1]+1) + "–" + words.Count(RetryBinTops[bin])
	}
}

// The bounds of a Detail.
const (
	MaxFaultMarks = 40
	MaxRanks      = 100
)

// Detail is the course of one trial. Times are from the opening of the sale.
type Detail struct {
	// Witnesses has an entry for each finding, the gravest first, then for a
	// stall, deadlocks and pool timeouts.
	Witnesses []Witness `json:"witnesses,omitempty"`

	// Stock is the stock less the units that buyers had been told were theirs,
	// at each step from 0 to the last sale. It goes below zero in an oversold sale.
	Stock Series `json:"stock"`
	// With a hold, Stock runs to the last event, and these are the units that it lacks.
	Held Series `json:"held,omitzero"`
	Paid Series `json:"paid,omitzero"`
	// Attempts counts the attempts begun in the step that starts at each time,
	// and Retries those among them that were not a request's first.
	Attempts Series `json:"attempts"`
	Retries  Series `json:"retries,omitzero"`
	// Backlog is the purchases answered and not yet in the ledger, at each step. Write-behind only.
	Backlog Series `json:"backlog,omitzero"`

	Load Load `json:"load,omitzero"` // with stages

	Faults []FaultMark `json:"faults,omitempty"` // in time order, at most MaxFaultMarks

	// Ranks is an even sample of the winners, each as [rank of arrival, rank of winning], from 1.
	Ranks [][2]int `json:"ranks,omitempty"`
}

// Series is a count at even steps of time.
type Series struct {
	StepMS float64 `json:"step_ms"`
	Values []int64 `json:"values"` // Values[i] belongs to AtMS(i)
}

// AtMS is the time of the ith value.
func (s Series) AtMS(i int) float64 { return stats.Round(float64(i) * s.StepMS) }

// FaultMark is one firing of a fault, for the time charts.
type FaultMark struct {
	Kind    history.FaultKind `json:"kind"`
	AtMS    float64           `json:"at_ms"`
	ForMS   float64           `json:"for_ms,omitzero"`
	Request int               `json:"request"`
}

// FaultWords is a fault's name as people read it.
func FaultWords(kind history.FaultKind) string {
	switch kind {
	case history.FaultLostReply:
		return "lost reply"
	case history.FaultRedisLoss:
		return "Redis loss"
	default:
		return string(kind)
	}
}
