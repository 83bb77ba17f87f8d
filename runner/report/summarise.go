package report

import (
	"cmp"
	"slices"

	"locklab/runner/audit"
	"locklab/runner/history"
	"locklab/runner/stats"
)

// Add takes in a trial that Measure returned.
func (r *Result) Add(t Trial) {
	if t.raw == nil {
		t.raw = &rawTrial{}
	}
	r.Trials = append(r.Trials, t)
	if t.Verdict.WorseThan(r.Verdict) {
		r.Verdict = t.Verdict
	}
	r.Shown = r.trialToShow()
	r.Detail = r.Trials[r.Shown].raw.detail
	r.Summary = r.summarise()
	r.Summary.TimeSpentMS, r.Summary.Cost = r.spent()
	r.Distributions = r.mergeDistributions()
}

// Prune frees what Add keeps of each trial in case it becomes the shown one.
// Nothing that is stored changes, and no trial may be added afterwards.
func (r *Result) Prune() {
	for i := range r.Trials {
		r.Trials[i].raw = nil
	}
}

func (r *Result) trialToShow() int {
	if r.Verdict != audit.Held {
		return slices.IndexFunc(r.Trials, func(t Trial) bool { return t.Verdict == r.Verdict })
	}
	order := make([]int, len(r.Trials))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int {
		return cmp.Compare(r.Trials[a].DurableSalesPerS, r.Trials[b].DurableSalesPerS)
	})
	return order[(len(order)-1)/2]
}

func (r *Result) median(of func(*Trial) float64) stats.Estimate { return stats.Median(r.values(of)) }

func (r *Result) summarise() Summary {
	s := Summary{
		ElapsedMS:        MetricElapsed.Estimate(r),
		SalesPerS:        r.median(func(t *Trial) float64 { return t.SalesPerS }),
		DurableSalesPerS: MetricSales.Estimate(r),
		DurableMS:        r.median(func(t *Trial) float64 { return t.DurableMS }),
		RequestsPerS:     r.median(func(t *Trial) float64 { return t.RequestsPerS }),
		ServiceP50MS:     MetricServiceP50.Estimate(r),
		ServiceP99MS:     MetricServiceP99.Estimate(r),
		ResponseP50MS:    MetricResponseP50.Estimate(r),
		ResponseP99MS:    MetricResponseP99.Estimate(r),
		Retries:          r.median(func(t *Trial) float64 { return float64(t.Retries) }),
		RetriesPerSale:   MetricRetriesPerSale.Estimate(r),
		FirstComeShare:   r.median(func(t *Trial) float64 { return t.FirstComeShare }),
		LatenessMS:       r.median(func(t *Trial) float64 { return t.LatenessMS }).Median,
		PostgresDelayMS:  r.median(func(t *Trial) float64 { return t.PostgresDelayMS }).Median,
		RedisDelayMS:     r.median(func(t *Trial) float64 { return t.RedisDelayMS }).Median,
		CPUCores:         r.median(func(t *Trial) float64 { return t.CPUCores }).Median,
	}
	for i := range r.Trials {
		s.count(&r.Trials[i])
	}
	if s.BystanderQueries > 0 {
		s.BystanderP50MS = r.median(func(t *Trial) float64 { return t.Bystanders.ResponseMS.P50 })
		s.BystanderP99MS = r.median(func(t *Trial) float64 { return t.Bystanders.ResponseMS.P99 })
	}
	return s
}

func (r *Result) spent() ([]Part, Cost) {
	var spent rawTrial
	for _, t := range r.Trials {
		spent.cost.Add(&t.raw.cost)
		spent.timed += t.raw.timed
		spent.queueMS += t.raw.queueMS
	}
	return spent.timePerRequest(), spent.costPerSale(r.Summary.Outcomes.Sold)
}

func (s *Summary) count(t *Trial) {
	s.Findings = s.Findings.Max(t.Findings)
	for _, outcome := range AllOutcomes {
		*s.Outcomes.counter(outcome) += t.Outcomes.Of(outcome)
	}
	s.Deadlocks += t.Deadlocks
	s.PoolTimeouts += t.PoolTimeouts
	s.BystanderQueries += t.Bystanders.Queries
	s.BystanderTimeouts += t.Bystanders.Timeouts
	s.Faults, s.Errors = addCounts(s.Faults, t.Faults), addCounts(s.Errors, t.Errors)
}

func (raw *rawTrial) timePerRequest() []Part {
	parts := []Part{{"queue", stats.Ratio(raw.queueMS, raw.timed)}}
	for phase := range history.Phase(history.Phases) {
		parts = append(parts, Part{phase.String(), stats.Ratio(stats.MS(raw.cost.Time[phase]), raw.timed)})
	}
	return parts
}

func (raw *rawTrial) costPerSale(sales int) Cost {
	if sales == 0 {
		return Cost{}
	}
	cost := Cost{
		Attempts:      []Part{{"first", stats.Ratio(raw.timed, sales)}},
		RoundTrips:    stats.Ratio(raw.cost.RoundTrips, sales),
		RedisCommands: stats.Ratio(raw.cost.RedisCommands, sales),
	}
	for cause := range history.Cause(history.Causes) {
		if n := raw.cost.Retries[cause]; n > 0 {
			cost.Attempts = append(cost.Attempts, Part{cause.String(), stats.Ratio(n, sales)})
		}
	}
	return cost
}

func (r *Result) mergeDistributions() Distributions {
	merged := Distributions{Retries: []int{}}
	var service, response []Distribution
	for i := range r.Trials {
		d := &r.Trials[i].raw.distributions
		service, response = append(service, d.Service), append(response, d.Response)
		merged.Bystanders = merged.Bystanders.Plus(d.Bystanders)
		for bin, n := range d.Retries {
			merged.Retries = addAt(merged.Retries, bin, n)
		}
	}
	merged.Service, merged.Response = mergeClock(service), mergeClock(response)
	return merged
}

// mergeClock adds up the histograms. The curve takes medians, so that it agrees with the summary's percentiles.
func mergeClock(trials []Distribution) Distribution {
	merged := Distribution{ByOutcome: map[history.Outcome]stats.Histogram{}}
	curves := make([][]float64, len(CurvePercentiles))
	for _, d := range trials {
		for outcome, h := range d.ByOutcome {
			merged.ByOutcome[outcome] = merged.ByOutcome[outcome].Plus(h)
		}
		for i, ms := range d.CurveMS {
			curves[i] = append(curves[i], ms)
		}
	}
	for _, values := range curves {
		merged.CurveMS = append(merged.CurveMS, stats.Median(values).Median)
	}
	return merged
}
