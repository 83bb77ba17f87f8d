package record

import (
	"cmp"
	"math"

	"locklab/runner/audit"
	"locklab/runner/history"
	"locklab/runner/spec"
	"locklab/runner/stats"
)

// Unanswered counts the requests without a proper answer, and all those that the strategy is answerable for.
// Both leave out what an injected fault swallowed, which is every unknown request of a trial that was not cut off.
func (t *Trial) Unanswered() (errors, of int) {
	o := t.Outcomes
	errors, of = o.Total()-o.Sold-o.SoldOut-o.Duplicate, o.Total()
	if t.Verdict != audit.Stalled && t.Faults[history.FaultLostReply]+t.Faults[history.FaultKill] > 0 {
		errors, of = errors-o.Unknown, of-o.Unknown
	}
	return errors, of
}

// ErrorShare is the share of the requests that max_error_share bounds.
func (t *Trial) ErrorShare() float64 { return stats.Ratio(t.Unanswered()) }

// ErrorShare is the share of the requests of all trials that max_error_share bounds.
func (r *Result) ErrorShare() float64 {
	var errors, of int
	for i := range r.Trials {
		e, n := r.Trials[i].Unanswered()
		errors, of = errors+e, of+n
	}
	return float64(errors) / float64(max(1, of))
}

// MarkedMS is the response time at a mark's percentile, with each error taking for ever: a quick failure must not meet it.
func (t *Trial) MarkedMS(m spec.LatencyMark) float64 {
	if errors, of := t.Unanswered(); stats.Rank(float64(m.Percentile), of) > of-errors {
		return math.Inf(1)
	}
	if m.Percentile == 95 {
		return t.ProperP95MS
	}
	return cmp.Or(t.ProperP99MS, t.ResponseMS.All().P99) // the first release did not store it
}

// MarkedMS is the median over the trials.
func (r *Result) MarkedMS(m spec.LatencyMark) float64 {
	return stats.Middle(r.Values(func(t *Trial) float64 { return t.MarkedMS(m) }))
}

// Misses reports whether the median trial missed a mark.
func (r *Result) Misses(m spec.LatencyMark) bool { return r.MarkedMS(m) > stats.MS(m.Within) }

// ImproperShare is the share of the requests of all trials that got no proper answer, whatever the cause.
func (r *Result) ImproperShare() float64 {
	o := r.Summary.Outcomes
	return stats.Ratio(o.Total()-o.Sold-o.SoldOut-o.Duplicate, o.Total())
}
