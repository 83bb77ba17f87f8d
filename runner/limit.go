package runner

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"locklab/runner/audit"
	"locklab/runner/instance"
	"locklab/runner/measure"
	"locklab/runner/record"
	"locklab/runner/spec"
	"locklab/runner/strategy"
)

const (
	firstRate     = 500 // requests a second, unless the rate setting gives a better guess
	lowestRate    = 10
	precision     = 1.1 // the search ends when what passed and what failed are this close
	mostPerStep   = 2_000_000
	fewestPerStep = 100 // below which there is no p99, and no backlog to speak of

	passesAtLimit   = 3
	usualLimitSteps = 9
)

// findLimit searches for the highest rate that holds and meets the latency marks,
// and makes the case's repeats run at it. It reports whether any rate passed.
func (x *execution) findLimit(ctx context.Context, i int) (bool, error) {
	c, result := &x.cases[i], &x.run.Results[i]
	var capped bool
	search := rateSearch{first: cmp.Or(c.Settings.Rate, firstRate)}
	for steps := 0; search.next() > 0; steps++ {
		s := atRate(c.Settings, search.next())
		if s.Requests > mostPerStep || s.Reads() > spec.MaxReads || s.Stock*s.Items > spec.MaxUnits || len(strategy.Catalog.Objections(c.Strategy, s)) > 0 {
			capped = true
			break
		}
		x.pace.expect(i, max(1, usualLimitSteps-steps)+s.Repeats)
		s.Seed += steps // or a rate would pass again on the same lucky arrivals
		h, err := x.trial(ctx, turn{result: i, settings: impatient(s)})
		if err != nil {
			return false, err
		}
		probe := measure.Of(h, s)
		step := measure.Probe(s.Rate, probe, s)
		result.AddLimitStep(step)
		search.learn(s.Rate, step.Passed)
		if probe.Verdict == audit.Violated {
			// A lower rate would only hide the race. The probe stays as the result's one trial, for its evidence.
			result.SetLimit(record.Limit{Requests: s.Requests, Stock: s.Stock})
			measure.Fill(result, probe)
			x.pace.expect(i, 1)
			return false, x.save(ctx, i, record.EncodeRecords(h))
		}
		if err := x.save(ctx, i, nil); err != nil {
			return false, err
		}
	}

	found := record.Limit{Rate: search.highest(), Capped: capped}
	x.pace.expect(i, 0)
	if found.Rate > 0 {
		c.Settings = atRate(c.Settings, found.Rate)
		found.Requests, found.Stock = c.Settings.Requests, c.Settings.Stock
		x.pace.expect(i, c.Settings.Repeats)
	}
	result.SetLimit(found)
	return found.Rate > 0, x.recorder.SaveResult(ctx, x.run, i, nil)
}

// rateSearch moves by large factors until it has a rate on each side of the limit,
// then halves the gap. Near the limit a rate may pass by luck, so the last has to pass again.
type rateSearch struct {
	first  float64
	passed []float64 // rising, once for each pass
	failed float64   // the lowest
}

func (r *rateSearch) learn(rate float64, passed bool) {
	if passed {
		r.passed = append(r.passed, rate)
		return
	}
	r.failed = rate
	r.passed = slices.DeleteFunc(r.passed, func(p float64) bool { return p >= rate })
}

func (r *rateSearch) highest() float64 { return slices.Max(append([]float64{0}, r.passed...)) }

// next is the rate to try, or 0 once the search is over.
func (r *rateSearch) next() float64 {
	passed := r.highest()
	switch {
	case passed == 0 && r.failed == 0:
		return max(lowestRate, math.Round(r.first))
	case r.failed == 0:
		return passed * 3
	case passed == 0 && r.failed > lowestRate:
		return max(lowestRate, math.Round(r.failed/3))
	case passed == 0:
		return 0
	case r.failed/passed > precision:
		return math.Round(math.Sqrt(passed * r.failed))
	case len(r.passed)-slices.Index(r.passed, passed) < passesAtLimit:
		return passed
	default:
		return 0
	}
}

// stepLength is long enough for a backlog to show in the p99.
func stepLength(s spec.Settings) time.Duration {
	return min(max(time.Second, 10*max(s.RequireP95, s.RequireP99), time.Duration(fewestPerStep/s.Rate*float64(time.Second))), s.Timeout/2)
}

// atRate sizes a trial for a rate, with stock for every request in every repeat.
func atRate(s spec.Settings, rate float64) spec.Settings {
	s.Rate = rate
	s.Requests = max(1, int(math.Round(rate*stepLength(s).Seconds())))
	s.Stock = s.Requests * s.Quantity
	if s.Items > 1 && s.Requests <= mostPerStep {
		// Twice the favourite's demand is ample, and spares strategies that keep a row for each unit.
		demand := make([]int, s.Items)
		for a := range (instance.Job{Settings: s}).Traffic().Each {
			for _, item := range a.Items {
				demand[item]++
			}
		}
		s.Stock = min(s.Stock, (2*slices.Max(demand)+20)*s.Quantity)
	}
	return s
}

// impatient cuts a step short once it is so far behind that it cannot pass.
func impatient(s spec.Settings) spec.Settings {
	s.Timeout = min(s.Timeout, 2*stepLength(s)+s.Stall+s.Freeze+s.Lease)
	return s
}
