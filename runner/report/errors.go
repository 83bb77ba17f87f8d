package report

import (
	"cmp"
	"math"

	"locklab/runner/audit"
	"locklab/runner/history"
	"locklab/runner/stats"
)

// errors counts the requests without a proper answer, and all those that the strategy is answerable for.
// Both leave out what an injected fault swallowed, which is every unknown request of a trial that was not cut off.
func (t *Trial) errors() (errors, of int) {
	o := t.Outcomes
	errors, of = o.Total()-o.Sold-o.SoldOut-o.Duplicate, o.Total()
	if t.Verdict != audit.Stalled && t.Faults[history.FaultLostReply]+t.Faults[history.FaultKill] > 0 {
		errors, of = errors-o.Unknown, of-o.Unknown
	}
	return errors, of
}

func (t *Trial) errorShare() float64 { return stats.Ratio(t.errors()) }

// ErrorShare is the share of the requests of all trials that max_error_share bounds.
func (r *Result) ErrorShare() float64 {
	var errors, of int
	for i := range r.Trials {
		e, n := r.Trials[i].errors()
		errors, of = errors+e, of+n
	}
	return float64(errors) / float64(max(1, of))
}

// properP99MS is the response p99 with each error taking for ever: a quick failure must not meet a latency mark.
func (t *Trial) properP99MS() float64 {
	if errors, of := t.errors(); stats.Rank(99, of) > of-errors {
		return math.Inf(1)
	}
	return cmp.Or(t.ProperP99MS, t.ResponseMS.All().P99) // the first release did not store it
}

// properP99MS is the median over the trials.
func (r *Result) properP99MS() float64 { return stats.Middle(r.values((*Trial).properP99MS)) }
