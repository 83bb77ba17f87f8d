package report

import (
	"cmp"
	"fmt"

	"locklab/runner/stats"
	"locklab/runner/words"
)

// Metric is a figure that every trial has, by which results can be charted and compared.
type Metric struct {
	ID             string `json:"id"`   // its key in a Summary
	Name           string `json:"name"` // a heading that names the clock
	Unit           string `json:"unit"` // for an axis
	HigherIsBetter bool   `json:"higher_is_better"`

	of func(*Trial) float64
}

const unitMS = "ms"

// The metrics. MetricSales is the one that results are ranked by: sales a second until durable.
var (
	MetricSales = Metric{"durable_sales_per_s", "Sales/s", "sales/s", true,
		func(t *Trial) float64 { return t.DurableSalesPerS }}
	MetricElapsed = Metric{"elapsed_ms", "Time", unitMS, false,
		func(t *Trial) float64 { return t.ElapsedMS }}
	MetricServiceP50 = Metric{"service_p50_ms", "Service p50", unitMS, false,
		func(t *Trial) float64 { return t.ServiceMS.All().P50 }}
	MetricServiceP99 = Metric{"service_p99_ms", "Service p99", unitMS, false,
		func(t *Trial) float64 { return t.ServiceMS.All().P99 }}
	MetricResponseP50 = Metric{"response_p50_ms", "Response p50", unitMS, false,
		func(t *Trial) float64 { return t.ResponseMS.All().P50 }}
	MetricResponseP99 = Metric{"response_p99_ms", "Response p99", unitMS, false,
		func(t *Trial) float64 { return t.ResponseMS.All().P99 }}
	MetricRetriesPerSale = Metric{"retries_per_sale", "Retries per sale", "retries per sale", false,
		func(t *Trial) float64 { return stats.Ratio(t.Retries, max(1, t.Outcomes.Sold)) }}
)

// Metrics lists them all.
var Metrics = []Metric{
	MetricSales, MetricElapsed, MetricServiceP50, MetricServiceP99, MetricResponseP50, MetricResponseP99, MetricRetriesPerSale,
}

// FindMetric returns the metric with an id, or MetricSales for none. The error is for a user to read.
func FindMetric(id string) (Metric, error) {
	var ids []string
	for _, m := range Metrics {
		if m.ID == cmp.Or(id, MetricSales.ID) {
			return m, nil
		}
		ids = append(ids, m.ID)
	}
	return Metric{}, fmt.Errorf("there is no metric %.40q; the metrics are %s", id, words.List(ids))
}

// Estimate is the metric's median over a result's trials.
func (m Metric) Estimate(r *Result) stats.Estimate { return stats.Median(r.values(m.of)) }

// Format spells one value of the metric.
func (m Metric) Format(value float64) string {
	if m.Unit == unitMS {
		return words.MS(value)
	}
	return words.Number(value)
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
	if !e.HasInterval() {
		return ""
	}
	return m.Format(e.Low) + "–" + m.Format(e.High)
}

// Text spells an estimate with its interval: "790 (760–812)".
func (m Metric) Text(e stats.Estimate) string {
	if !e.HasInterval() || e.Low == e.High {
		return m.Median(e)
	}
	return m.Median(e) + " (" + m.Interval(e) + ")"
}

func (m Metric) change(baseline, r *Result) stats.Change {
	return stats.Compare(baseline.values(m.of), r.values(m.of))
}

// ChangeText spells a change: "+12% (+8% to +15%)", "no clear difference".
func ChangeText(c stats.Change) string {
	switch {
	case c.Direction == stats.TooFew:
		return "too few repeats"
	case !c.Clear():
		return "no clear difference"
	case c.Direction == stats.Higher && c.Ratio == 0:
		return "up from 0"
	case !c.HasInterval || c.Ratio == 0:
		return words.Delta(c.Ratio)
	default:
		return words.Delta(c.Ratio) + " (" + words.Delta(c.Low) + " to " + words.Delta(c.High) + ")"
	}
}

func (r *Result) values(of func(*Trial) float64) []float64 {
	values := make([]float64, len(r.Trials))
	for i := range r.Trials {
		values[i] = of(&r.Trials[i])
	}
	return values
}
