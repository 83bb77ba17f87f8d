package record

import (
	"cmp"
	"math"

	"locklab/runner/audit"
	"locklab/runner/history"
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

// MarkedP99MS is the response p99 with each error taking for ever: a quick failure must not meet a latency mark.
func (t *Trial) MarkedP99MS() float64 {
	if errors, of := t.Unanswered(); stats.Rank(99, of) > of-errors {
		return math.Inf(1)
	}
	return cmp.Or(t.ProperP99MS, t.ResponseMS.All().P99) // the first release did not store it
}

// MarkedP99MS is the median over the trials.
func (r *Result) MarkedP99MS() float64 { return stats.Middle(r.Values((*Trial).MarkedP99MS)) }

// ImproperShare is the share of the requests of all trials that got no proper answer, whatever the cause.
func (r *Result) ImproperShare() float64 {
	o := r.Summary.Outcomes
	return stats.Ratio(o.Total()-o.Sold-o.SoldOut-o.Duplicate, o.Total())
}
