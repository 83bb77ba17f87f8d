package report

import (
	"fmt"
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

const (
	unitMS    = "ms"
	unitShare = "share"
)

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
	MetricErrorShare = Metric{"error_share", "Error share", unitShare, false, (*Trial).errorShare}
	MetricLimit      = Metric{"limit_per_s", "Limit", "requests/s", true, nil}
)

// Metrics lists them all.
var Metrics = []Metric{
	MetricSales, MetricElapsed, MetricServiceP50, MetricServiceP99, MetricResponseP50, MetricResponseP99, MetricRetriesPerSale,
	MetricErrorShare, MetricLimit,
}

func leadMetric(s spec.Settings) Metric {
	if s.FindLimit {
		return MetricLimit
	}
	return MetricSales
}

// LeadMetric is what the run's results are ranked by: the limit if it seeks any, else sales a second.
func (r *Run) LeadMetric() Metric {
	return leadMetric(spec.Settings{FindLimit: slices.ContainsFunc(r.Cases(), func(c spec.Case) bool { return c.Settings.FindLimit })})
}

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

// Estimate is the metric's median over a result's trials.
func (m Metric) Estimate(r *Result) stats.Estimate {
	switch {
	case m.of != nil:
		return stats.Median(r.values(m.of))
	case r.Limit == nil || !r.Limit.Found:
		return stats.Estimate{}
	case r.Limit.violation() != nil:
		return stats.Median([]float64{0})
	default:
		return stats.Median([]float64{r.Limit.Rate})
	}
}

// Format spells one value of the metric.
func (m Metric) Format(value float64) string {
	switch m.Unit {
	case unitMS:
		return words.MS(value)
	case unitShare:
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

// limitTie is the share within which two limits tie. Each comes from a single
// search, whose last steps are about this far apart.
const limitTie = 0.1

// change holds a result against a baseline, as one of so many comparisons.
func (m Metric) change(comparisons int, baseline, r *Result) stats.Change {
	if m.of != nil {
		return stats.CompareAmong(comparisons, baseline.values(m.of), r.values(m.of))
	}
	before, after := m.Estimate(baseline), m.Estimate(r)
	c := stats.Change{Direction: stats.Tie, Ratio: stats.Ratio(after.Median, before.Median)}
	// A search that hit its ceiling gives only a lower bound.
	switch {
	case before.N == 0 || after.N == 0:
		return stats.Change{}
	case after.Median > before.Median*(1+limitTie) && !baseline.Limit.Capped:
		c.Direction = stats.Higher
	case before.Median > after.Median*(1+limitTie) && !r.Limit.Capped:
		c.Direction = stats.Lower
	}
	return c
}

// ChangeText spells a change: "+12% (+8% to +15%)", "no clear difference".
func ChangeText(c stats.Change) string {
	switch {
	case c.Direction == "":
		return ""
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
