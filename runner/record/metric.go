package record

import (
	"fmt"
	"math"
	"slices"

	"locklab/runner/spec"
	"locklab/runner/stats"
	"locklab/runner/words"
)

// Metric is a figure by which results can be charted and compared.
type Metric struct {
	ID             string `json:"id"`
	Name           string `json:"name"` // a heading that names the clock
	Unit           string `json:"unit"` // for an axis
	HigherIsBetter bool   `json:"higher_is_better"`

	of func(*Trial) float64 // nil for the limit, of which a result has one
}

// The units that are spelt with their figure.
const (
	UnitMS    = "ms"
	UnitShare = "share"
)

// The metrics. MetricSales is the one that results are ranked by: sales a second until durable.
var (
	MetricSales = Metric{"durable_sales_per_s", "Sales/s", "sales/s", true,
		func(t *Trial) float64 { return t.DurableSalesPerS }}
	MetricElapsed = Metric{"elapsed_ms", "Time", UnitMS, false,
		func(t *Trial) float64 { return t.ElapsedMS }}
	MetricServiceP50 = Metric{"service_p50_ms", "Service p50", UnitMS, false,
		func(t *Trial) float64 { return t.ServiceMS.All().P50 }}
	MetricServiceP99 = Metric{"service_p99_ms", "Service p99", UnitMS, false,
		func(t *Trial) float64 { return t.ServiceMS.All().P99 }}
	MetricResponseP50 = Metric{"response_p50_ms", "Response p50", UnitMS, false,
		func(t *Trial) float64 { return t.ResponseMS.All().P50 }}
	MetricResponseP95 = Metric{"response_p95_ms", "Response p95", UnitMS, false,
		func(t *Trial) float64 { return t.ResponseMS.All().P95 }}
	MetricResponseP99 = Metric{"response_p99_ms", "Response p99", UnitMS, false,
		func(t *Trial) float64 { return t.ResponseMS.All().P99 }}
	MetricRetriesPerSale = Metric{"retries_per_sale", "Retries per sale", "retries per sale", false,
		func(t *Trial) float64 { return stats.Ratio(t.Retries, max(1, t.Outcomes.Sold)) }}
	MetricErrorShare = Metric{"error_share", "Error share", UnitShare, false, (*Trial).ErrorShare}
	MetricLimit      = Metric{"limit_per_s", "Limit", "requests/s", true, nil}

	MetricReadP50 = Metric{"read_p50_ms", "Read p50", UnitMS, false,
		func(t *Trial) float64 { return ifAny(t.Reads.Queries > 0, t.Reads.ResponseMS.P50) }}
	MetricReadP99 = Metric{"read_p99_ms", "Read p99", UnitMS, false,
		func(t *Trial) float64 { return ifAny(t.Reads.Queries > 0, t.Reads.ResponseMS.P99) }}
	MetricCleared = Metric{"backlog_cleared_ms", "Backlog after the spike", UnitMS, false,
		func(t *Trial) float64 { return ifAny(t.Recovery.Known(), t.Recovery.ClearedMS) }}
)

// ifAny marks a figure that a trial does not have, so that it is not taken for 0.
func ifAny(has bool, figure float64) float64 {
	if !has {
		return math.NaN()
	}
	return figure
}

// Metrics lists them all.
var Metrics = []Metric{
	MetricSales, MetricElapsed, MetricServiceP50, MetricServiceP99, MetricResponseP50, MetricResponseP95, MetricResponseP99,
	MetricRetriesPerSale, MetricErrorShare, MetricLimit, MetricReadP50, MetricReadP99, MetricCleared,
}

// LeadMetric is what results with these settings are ranked by.
func LeadMetric(s spec.Settings) Metric {
	if s.FindLimit {
		return MetricLimit
	}
	return MetricSales
}

// LeadMetric is what the run's results are ranked by: the limit if it seeks any, else sales a second.
func (r *Run) LeadMetric() Metric { return LeadMetric(spec.Settings{FindLimit: r.Kind == spec.Limit}) }

// FindMetric returns the metric with an id. The error is for a user to read.
func FindMetric(id string) (Metric, error) {
	var ids []string
	for _, m := range Metrics {
		if m.ID == id {
			return m, nil
		}
		ids = append(ids, m.ID)
	}
	return Metric{}, fmt.Errorf("there is no metric %.40q; the metrics are %s", id, words.List(ids))
}

// Values lists the metric of each of a result's trials that has it. The limit has none.
func (m Metric) Values(r *Result) []float64 {
	if m.of == nil {
		return nil
	}
	return slices.DeleteFunc(r.Values(m.of), math.IsNaN)
}

// Estimate is the metric's median over a result's trials.
func (m Metric) Estimate(r *Result) stats.Estimate {
	switch {
	case m.of != nil:
		return stats.Median(m.Values(r))
	case r.Limit == nil || !r.Limit.Found:
		return stats.Estimate{}
	case r.Limit.Violation() != nil:
		return stats.Median([]float64{0})
	default:
		return stats.Median([]float64{r.Limit.Rate})
	}
}

// Format spells one value of the metric.
func (m Metric) Format(value float64) string {
	switch m.Unit {
	case UnitMS:
		return words.MS(value)
	case UnitShare:
		return words.Percent(value)
	default:
		return words.Number(value)
	}
}

// Median spells an estimate's median: "790", "14.2 ms".
func (m Metric) Median(e stats.Estimate) string {
	if e.N == 0 {
		return words.None
	}
	return m.Format(e.Median)
}

// Interval spells an estimate's 95% interval, "760–812", or nothing if it has none.
func (m Metric) Interval(e stats.Estimate) string {
	if !e.HasInterval() || e.Low == e.High {
		return ""
	}
	return m.Format(e.Low) + "–" + m.Format(e.High)
}

// Text spells an estimate with its interval: "790 (760–812)".
func (m Metric) Text(e stats.Estimate) string {
	if m.Interval(e) == "" {
		return m.Median(e)
	}
	return m.Median(e) + " (" + m.Interval(e) + ")"
}

// Values lists a figure of each trial.
func (r *Result) Values(of func(*Trial) float64) []float64 {
	values := make([]float64, len(r.Trials))
	for i := range r.Trials {
		values[i] = of(&r.Trials[i])
	}
	return values
}
