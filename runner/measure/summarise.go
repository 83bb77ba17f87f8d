package measure

import (
	"cmp"
	"slices"

	"locklab/runner/audit"
	"locklab/runner/history"
	"locklab/runner/record"
	"locklab/runner/stats"
)

// Fill gives a result the trials that it has had so far, and all that follows from them.
func Fill(r *record.Result, trials ...Trial) {
	r.Trials = make([]record.Trial, len(trials))
	for i, t := range trials {
		r.Trials[i] = t.Trial
	}
	summarise(r)
	r.Shown = trialToShow(r)
	r.Detail, r.Distributions = trials[r.Shown].detail, mergeDistributions(trials)

	var all Trial
	for _, t := range trials {
		all.cost.Add(&t.cost)
		all.timed += t.timed
		all.queueMS += t.queueMS
	}
	r.Summary.TimeSpentMS, r.Summary.Cost = all.timePerRequest(), all.costPerSale(r.Summary.Outcomes.Sold)
}

func trialToShow(r *record.Result) int {
	if r.Verdict != audit.Held {
		return slices.IndexFunc(r.Trials, func(t record.Trial) bool { return t.Verdict == r.Verdict })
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

// summarise draws a result's verdict and summary from its stored trials. The time and cost per request are not among those, and stay.
func summarise(r *record.Result) {
	median := func(of func(*record.Trial) float64) stats.Estimate { return stats.Median(r.Values(of)) }
	s := record.Summary{
		TimeSpentMS: r.Summary.TimeSpentMS, Cost: r.Summary.Cost,

		ElapsedMS:        record.MetricElapsed.Estimate(r),
		SalesPerS:        median(func(t *record.Trial) float64 { return t.SalesPerS }),
		DurableSalesPerS: record.MetricSales.Estimate(r),
		DurableMS:        median(func(t *record.Trial) float64 { return t.DurableMS }),
		RequestsPerS:     median(func(t *record.Trial) float64 { return t.RequestsPerS }),
		ServiceP50MS:     record.MetricServiceP50.Estimate(r),
		ServiceP99MS:     record.MetricServiceP99.Estimate(r),
		ResponseP50MS:    record.MetricResponseP50.Estimate(r),
		ResponseP99MS:    record.MetricResponseP99.Estimate(r),
		Retries:          median(func(t *record.Trial) float64 { return float64(t.Retries) }),
		RetriesPerSale:   record.MetricRetriesPerSale.Estimate(r),
		FirstComeShare:   median(func(t *record.Trial) float64 { return t.FirstComeShare }),
		LatenessMS:       median(func(t *record.Trial) float64 { return t.LatenessMS }).Median,
		MySQLDelayMS:     median(func(t *record.Trial) float64 { return t.MySQLDelayMS }).Median,
		CommitDelayMS:    median(func(t *record.Trial) float64 { return t.CommitDelayMS }).Median,
		PostgresDelayMS:  median(func(t *record.Trial) float64 { return t.PostgresDelayMS }).Median,
		RedisDelayMS:     median(func(t *record.Trial) float64 { return t.RedisDelayMS }).Median,
		CPUCores:         median(func(t *record.Trial) float64 { return t.CPUCores }).Median,
	}
	r.Verdict = ""
	for i, t := range r.Trials {
		count(&s, &r.Trials[i])
		if t.Verdict.WorseThan(r.Verdict) {
			r.Verdict = t.Verdict
		}
	}
	b := summariseQueries(r, func(t *record.Trial) record.Queries { return t.Bystanders })
	s.BystanderQueries, s.BystanderTimeouts, s.BystanderP50MS, s.BystanderP99MS = b.Queries, b.Timeouts, b.ResponseP50MS, b.ResponseP99MS
	s.Reads, s.Recovery = summariseQueries(r, func(t *record.Trial) record.Queries { return t.Reads }), middleRecovery(r.Trials)
	s.Events = summariseQueries(r, func(t *record.Trial) record.Queries { return t.Events })
	r.Summary = s
}

func count(s *record.Summary, t *record.Trial) {
	s.Findings = s.Findings.Max(t.Findings)
	for _, outcome := range record.AllOutcomes {
		*s.Outcomes.Counter(outcome) += t.Outcomes.Of(outcome)
	}
	s.Deadlocks += t.Deadlocks
	s.Remembered += t.Remembered
	s.PoolTimeouts += t.PoolTimeouts
	s.Faults, s.Errors = addCounts(s.Faults, t.Faults), addCounts(s.Errors, t.Errors)
}

func (t *Trial) timePerRequest() []record.Part {
	parts := []record.Part{{Name: "queue", Value: stats.Ratio(t.queueMS, t.timed)}}
	for phase := range history.Phase(history.Phases) {
		parts = append(parts, record.Part{Name: phase.String(), Value: stats.Ratio(stats.MS(t.cost.Time[phase]), t.timed)})
	}
	return parts
}

func (t *Trial) costPerSale(sales int) record.Cost {
	if sales == 0 {
		return record.Cost{}
	}
	cost := record.Cost{
		Attempts:      []record.Part{{Name: "first", Value: stats.Ratio(t.timed, sales)}},
		RoundTrips:    stats.Ratio(t.cost.RoundTrips, sales),
		RedisCommands: stats.Ratio(t.cost.RedisCommands, sales),
	}
	for cause := range history.Cause(history.Causes) {
		if n := t.cost.Retries[cause]; n > 0 {
			cost.Attempts = append(cost.Attempts, record.Part{Name: cause.String(), Value: stats.Ratio(n, sales)})
		}
	}
	return cost
}

func mergeDistributions(trials []Trial) record.Distributions {
	merged := record.Distributions{Retries: []int{}}
	var service, response []record.Distribution
	for i := range trials {
		d := &trials[i].distributions
		service, response = append(service, d.Service), append(response, d.Response)
		merged.Bystanders, merged.Reads = merged.Bystanders.Plus(d.Bystanders), merged.Reads.Plus(d.Reads)
		for bin, n := range d.Retries {
			merged.Retries = addAt(merged.Retries, bin, n)
		}
	}
	merged.Service, merged.Response = mergeClock(service), mergeClock(response)
	return merged
}

// mergeClock adds up the histograms. The curve takes medians, so that it agrees with the summary's percentiles.
func mergeClock(trials []record.Distribution) record.Distribution {
	merged := record.Distribution{ByOutcome: map[history.Outcome]stats.Histogram{}}
	curves := make([][]float64, len(record.CurvePercentiles))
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
