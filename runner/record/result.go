package record

import (
	"locklab/runner/audit"
	"locklab/runner/history"
	"locklab/runner/spec"
	"locklab/runner/stats"
)

// Result is one strategy at one point: its trials and their summary.
// Its size does not grow with the number of requests.
type Result struct {
	Strategy  string         `json:"strategy"`
	PointName string         `json:"point_name,omitempty"`
	Point     spec.Overrides `json:"point"`

	Verdict audit.Verdict `json:"verdict,omitempty"` // of its worst trial; empty before the first
	Summary Summary       `json:"summary,omitzero"`
	Trials  []Trial       `json:"trials"`
	Limit   *Limit        `json:"limit,omitempty"` // under find_limit

	// Shown indexes the trial that Detail and the per-request records belong
	// to: the first with the result's verdict if that is not held, else the median one.
	Shown  int    `json:"shown_trial"`
	Detail Detail `json:"detail,omitzero"`

	Conversation Conversation `json:"conversation,omitzero"` // each part from the first trial that had one

	Distributions Distributions `json:"distributions,omitzero"` // over all trials

	// Hazards is what came of exploring it. In a race only a user's file is explored, and the verdict is still that of its trials.
	Hazards        Searches `json:"hazards,omitempty"`
	Counterexample []Event  `json:"counterexample,omitempty"` // in an exploration, that of its verdict
	Relay          string   `json:"relay,omitempty"`          // the address through which its service was explored
}

// NewResult returns the result of a case before its first trial.
func NewResult(c spec.Case) Result {
	point := c.Point
	if point == nil {
		point = spec.Overrides{}
	}
	return Result{Strategy: c.Strategy, PointName: c.PointName, Point: point, Trials: []Trial{}}
}

// Measured reports whether the result has a trial.
func (r *Result) Measured() bool { return len(r.Trials) > 0 }

// ShownTrial returns the trial that Detail belongs to, or zeros before the first.
func (r *Result) ShownTrial() Trial {
	if !r.Measured() {
		return Trial{}
	}
	return r.Trials[r.Shown]
}

// Summary is a result's trials in one: medians of the figures, totals of the counts.
type Summary struct {
	ElapsedMS        stats.Estimate `json:"elapsed_ms"`
	SalesPerS        stats.Estimate `json:"sales_per_s"`
	DurableSalesPerS stats.Estimate `json:"durable_sales_per_s"` // what results are ranked by
	DurableMS        stats.Estimate `json:"durable_ms"`
	RequestsPerS     stats.Estimate `json:"requests_per_s"`

	// Over all requests.
	ServiceP50MS  stats.Estimate `json:"service_p50_ms"`
	ServiceP99MS  stats.Estimate `json:"service_p99_ms"`
	ResponseP50MS stats.Estimate `json:"response_p50_ms"`
	ResponseP99MS stats.Estimate `json:"response_p99_ms"`

	Retries        stats.Estimate `json:"retries"`
	RetriesPerSale stats.Estimate `json:"retries_per_sale"`
	FirstComeShare stats.Estimate `json:"first_come_share"`
	BystanderP50MS stats.Estimate `json:"bystander_p50_ms,omitzero"`
	BystanderP99MS stats.Estimate `json:"bystander_p99_ms,omitzero"`

	Reads    QuerySummary `json:"reads,omitzero"`
	Events   QuerySummary `json:"events,omitzero"`
	Recovery Recovery     `json:"recovery,omitzero"` // medians, with stages

	// Medians.
	LatenessMS      float64 `json:"lateness_ms,omitzero"`
	PostgresDelayMS float64 `json:"postgres_delay_ms,omitzero"`
	MySQLDelayMS    float64 `json:"mysql_delay_ms,omitzero"`
	RedisDelayMS    float64 `json:"redis_delay_ms,omitzero"`
	CommitDelayMS   float64 `json:"commit_delay_ms,omitzero"`
	CPUCores        float64 `json:"cpu_cores"`

	Findings audit.Findings `json:"findings"` // the highest count of each in any trial

	// Totals over all trials.
	Outcomes          Outcomes                  `json:"outcomes"`
	Deadlocks         int                       `json:"deadlocks"`
	PoolTimeouts      int                       `json:"pool_timeouts"`
	Remembered        int                       `json:"remembered,omitzero"`
	BystanderQueries  int                       `json:"bystander_queries,omitzero"`
	BystanderTimeouts int                       `json:"bystander_timeouts,omitzero"`
	Faults            map[history.FaultKind]int `json:"faults,omitempty"`
	Errors            map[string]int            `json:"errors,omitempty"` // by SQLSTATE

	// TimeSpentMS is where the mean request's response time went: "queue", then
	// each history.Phase. Every result has the same parts in the same order.
	TimeSpentMS []Part `json:"time_spent_ms"`
	Cost        Cost   `json:"cost_per_sale"`
}

// Part is one named share of a whole.
type Part struct {
	Name  string  `json:"name"`
	Value float64 `json:"value"`
}

// Cost is what all requests spent, refusals too, divided by the sales. It is zero if nothing was sold.
type Cost struct {
	// Attempts holds "first", then each history.Cause that occurred.
	Attempts      []Part  `json:"attempts,omitempty"`
	RoundTrips    float64 `json:"postgres_round_trips"` // to MySQL, where that is the database
	RedisCommands float64 `json:"redis_commands"`
}

// Settled reports whether enough has been measured to rule the result in or out.
func (r *Result) Settled(s spec.Settings) bool {
	if s.FindLimit {
		return r.Limit != nil && r.Limit.Found && (r.Measured() || r.Limit.Rate == 0)
	}
	return r.Measured()
}
