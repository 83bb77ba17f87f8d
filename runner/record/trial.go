package record

import (
	"strings"

	"locklab/runner/audit"
	"locklab/runner/history"
)

// Trial is the audit and the figures of one sale on fresh stock.
type Trial struct {
	Verdict  audit.Verdict  `json:"verdict"`
	Findings audit.Findings `json:"findings"`
	Outcomes Outcomes       `json:"outcomes"`

	Stock     int64 `json:"stock"`      // units at the start, over all items
	UnitsSold int64 `json:"units_sold"` // by the ledger
	StockLeft int64 `json:"stock_left"` // by the strategy's own counter; may be negative

	ElapsedMS    float64 `json:"elapsed_ms"`
	SalesPerS    float64 `json:"sales_per_s"` // buyers told sold, over the time to the last of them
	RequestsPerS float64 `json:"requests_per_s"`

	// DurableMS is the time until the last order was in the ledger. Only under
	// write-behind is that later than the last sale, and DurableSalesPerS lower than SalesPerS.
	DurableMS        float64 `json:"durable_ms"`
	DurableSalesPerS float64 `json:"durable_sales_per_s"`

	ServiceMS  Latencies `json:"service_ms"`
	ResponseMS Latencies `json:"response_ms"`

	// ProperP99MS is the response time within which 99% of the requests had a proper answer; 0 if fewer ever did.
	ProperP99MS float64 `json:"proper_p99_ms,omitzero"`
	ProperP95MS float64 `json:"proper_p95_ms,omitzero"` // likewise

	Retries      int `json:"retries"` // attempts beyond each request's first
	Deadlocks    int `json:"deadlocks"`
	PoolTimeouts int `json:"pool_timeouts"`
	FaultsFired  int `json:"faults_fired"`

	Faults map[history.FaultKind]int `json:"faults,omitempty"`
	Errors map[string]int            `json:"errors,omitempty"` // failed statements by SQLSTATE

	// FirstComeShare is the share of the earliest arrivals that won; 1 is strictly first come, first served.
	FirstComeShare float64 `json:"first_come_share"`

	CPUCores   float64 `json:"cpu_cores"`            // the cores that the instances kept busy
	LatenessMS float64 `json:"lateness_ms,omitzero"` // the generator's mean, with a rate or stages

	// The mean delay that the latency settings really added to a round trip, and to a commit.
	PostgresDelayMS float64 `json:"postgres_delay_ms,omitzero"`
	MySQLDelayMS    float64 `json:"mysql_delay_ms,omitzero"`
	RedisDelayMS    float64 `json:"redis_delay_ms,omitzero"`
	CommitDelayMS   float64 `json:"commit_delay_ms,omitzero"`

	Bystanders Queries  `json:"bystanders,omitzero"`
	Reads      Queries  `json:"reads,omitzero"`
	Recovery   Recovery `json:"recovery,omitzero"` // with stages

	// With a hold.
	Holds  Holds   `json:"holds,omitzero"`
	Events Queries `json:"events,omitzero"` // payments, cancellations and expiries

	Remembered int `json:"remembered,omitzero"` // refusals that came from sold_out_cache
	Unslowed   int `json:"unslowed,omitzero"`   // sales that wrote to the database, and whose commit commit_latency did not reach

	// On several hosts.
	ClockErrorMS float64 `json:"clock_error_ms,omitzero"` // how far apart two of them may have started
	LoneHost     int     `json:"lone_host,omitzero"`      // from 1: the one that had all the requests without a proper answer
}

// Outcomes counts the answers. They add up to the requests.
type Outcomes struct {
	Sold      int `json:"sold"`
	SoldOut   int `json:"sold_out"`
	Duplicate int `json:"duplicate"`
	GaveUp    int `json:"gave_up"`
	TimedOut  int `json:"timed_out"`
	Failed    int `json:"failed"`
	Unknown   int `json:"unknown"`
	NotSent   int `json:"not_sent"`
}

// AllOutcomes lists the outcomes in the order in which they are shown.
var AllOutcomes = []history.Outcome{
	history.Sold, history.SoldOut, history.Duplicate, history.GaveUp,
	history.TimedOut, history.Failed, history.Unknown, history.NotSent,
}

// OutcomeWords is an outcome as people read it: "sold out".
func OutcomeWords(o history.Outcome) string { return strings.ReplaceAll(o.String(), "_", " ") }

// Of returns the count of one outcome.
func (o Outcomes) Of(outcome history.Outcome) int { return *o.Counter(outcome) }

// Total counts the requests.
func (o Outcomes) Total() int {
	return o.Sold + o.SoldOut + o.Duplicate + o.GaveUp + o.TimedOut + o.Failed + o.Unknown + o.NotSent
}

// Counter is where an outcome is counted.
func (o *Outcomes) Counter(outcome history.Outcome) *int {
	return [history.Outcomes]*int{
		history.Sold: &o.Sold, history.SoldOut: &o.SoldOut, history.Duplicate: &o.Duplicate,
		history.GaveUp: &o.GaveUp, history.TimedOut: &o.TimedOut, history.Failed: &o.Failed,
		history.Unknown: &o.Unknown, history.NotSent: &o.NotSent,
	}[outcome]
}

// Latencies holds one clock's percentiles under "all", "sold" and the name of
// each other outcome that occurred.
type Latencies map[string]Percentiles

// AllRequests is the key of the percentiles over all outcomes.
const AllRequests = "all"

// All returns the percentiles over all timed requests.
func (l Latencies) All() Percentiles { return l[AllRequests] }

// Of returns the percentiles of one outcome, or zeros.
func (l Latencies) Of(o history.Outcome) Percentiles { return l[o.String()] }

// Percentiles are in milliseconds, to three significant digits. Max is exact.
type Percentiles struct {
	P50 float64 `json:"p50"`
	P95 float64 `json:"p95"`
	P99 float64 `json:"p99"`
	Max float64 `json:"max"`
}
