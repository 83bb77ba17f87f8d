package record

import (
	"cmp"
	"slices"

	"locklab/runner/audit"
	"locklab/runner/stats"
)

// Limit is the search for a strategy's highest sustainable rate.
type Limit struct {
	Rate     float64 `json:"rate"`     // requests a second; 0 if no rate passed
	Requests int     `json:"requests"` // per trial at that rate
	Stock    int     `json:"stock"`    // per item at that rate
	Capped   bool    `json:"capped"`   // the search hit its ceiling, so the true limit is higher

	Found bool        `json:"found"` // the search has ended; SetLimit sets it
	Steps []LimitStep `json:"steps"` // by offered rate; AddLimitStep keeps them
}

// LimitStep is one probe of the search.
type LimitStep struct {
	Offered       float64       `json:"offered_per_s"`
	Achieved      float64       `json:"achieved_per_s"`
	ResponseP95MS float64       `json:"response_p95_ms,omitzero"`
	ResponseP99MS float64       `json:"response_p99_ms"`
	Verdict       audit.Verdict `json:"verdict"`
	Passed        bool          `json:"passed"`
	Reason        string        `json:"reason,omitempty"` // why not
}

// AddLimitStep records one probe of the search for a limit.
func (r *Result) AddLimitStep(step LimitStep) {
	if r.Limit == nil {
		r.Limit = &Limit{}
	}
	r.Limit.Steps = append(r.Limit.Steps, step)
	slices.SortStableFunc(r.Limit.Steps, func(a, b LimitStep) int { return cmp.Compare(a.Offered, b.Offered) })
}

// SetLimit ends the search. The trials added from now on are repeats at the rate that it found.
func (r *Result) SetLimit(found Limit) {
	found.Rate, found.Found, found.Steps = stats.Round(found.Rate), true, []LimitStep{}
	if r.Limit != nil {
		found.Steps = r.Limit.Steps
	}
	r.Limit = &found
}

// Violation is the probe at the lowest rate that the audit found violated, or nil.
func (l *Limit) Violation() *LimitStep {
	if l == nil {
		return nil
	}
	if i := slices.IndexFunc(l.Steps, func(s LimitStep) bool { return s.Verdict == audit.Violated }); i >= 0 {
		return &l.Steps[i]
	}
	return nil
}
