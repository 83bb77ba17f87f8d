package record

import "locklab/runner/stats"

// Queries is how one kind of query beside the purchases fared in a trial: the reads of the stock, the bystanders, or the events of holds.
type Queries struct {
	Queries  int `json:"queries"`         // that ended, well or not
	Timeouts int `json:"timeouts"`        // those of them that waited too long
	Failed   int `json:"failed,omitzero"` // those that got another error
	Lost     int `json:"lost,omitzero"`   // beyond those, which a killed instance or a cut-off left undone

	// Errors included.
	ResponseMS Percentiles `json:"response_ms"`
	ServiceMS  Percentiles `json:"service_ms,omitzero"`
}

// QuerySummary is the same over a result's trials: totals of the counts, medians of the times.
type QuerySummary struct {
	Queries  int `json:"queries"`
	Timeouts int `json:"timeouts"`
	Failed   int `json:"failed"`
	Lost     int `json:"lost"`

	ServiceP50MS  stats.Estimate `json:"service_p50_ms"`
	ServiceP99MS  stats.Estimate `json:"service_p99_ms"`
	ResponseP50MS stats.Estimate `json:"response_p50_ms"`
	ResponseP99MS stats.Estimate `json:"response_p99_ms"`
}

// Planned counts those that were to be sent.
func (q QuerySummary) Planned() int { return q.Queries + q.Lost }

// Errors counts those that ended without an answer.
func (q QuerySummary) Errors() int { return q.Timeouts + q.Failed }

// ErrorShare is the share that max_error_share bounds.
func (q QuerySummary) ErrorShare() float64 { return stats.Ratio(q.Errors(), q.Queries) }

// Bystanders gathers their figures, which the stored format has among the others.
func (s *Summary) Bystanders() QuerySummary {
	return QuerySummary{Queries: s.BystanderQueries, Timeouts: s.BystanderTimeouts, ResponseP50MS: s.BystanderP50MS, ResponseP99MS: s.BystanderP99MS}
}
