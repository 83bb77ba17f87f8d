package runner

import (
	"context"
	"math"
	"slices"
	"time"

	"locklab/runner/instance"
	"locklab/runner/report"
	"locklab/runner/spec"
	"locklab/runner/strategy"
)

const (
	firstRate   = 500 // requests a second, unless the rate setting gives a better guess
	lowestRate  = 10
	precision   = 1.1 // the search ends when what passed and what failed are this close
	mostPerStep = 2_000_000

	usualLimitSteps = 7
)

// findLimit searches for the highest rate that holds and meets require_p99,
// and makes the case's repeats run at it. It reports whether any rate passed.
func (x *execution) findLimit(ctx context.Context, i int) (bool, error) {
	c, result := &x.cases[i], &x.run.Results[i]
	var found report.Limit
	search := rateSearch{next: c.Settings.Rate}
	for steps := 0; search.step(); steps++ {
		s := atRate(c.Settings, search.next)
		if s.Requests > mostPerStep || s.Stock*s.Items > spec.MaxUnits || len(strategy.Catalog.Objections(c.Strategy, s)) > 0 {
			found.Capped = true
			break
		}
		x.pace.expect(i, max(1, usualLimitSteps-steps)+s.Repeats)
		h, err := x.trial(ctx, turn{result: i, settings: impatient(s)})
		if err != nil {
			return false, err
		}
		passed := result.AddLimitStep(s.Rate, report.Measure(h, s), s)
		if search.learn(passed); passed {
			found = report.Limit{Rate: s.Rate, Requests: s.Requests, Stock: s.Stock}
		}
		if err := x.save(ctx, i, nil); err != nil {
			return false, err
		}
	}
	result.SetLimit(found)
	x.pace.expect(i, 0)
	if found.Rate > 0 {
		c.Settings.Rate, c.Settings.Requests, c.Settings.Stock = found.Rate, found.Requests, found.Stock
		x.pace.expect(i, c.Settings.Repeats)
	}
	return found.Rate > 0, x.recorder.SaveResult(ctx, x.run, i, nil)
}

// rateSearch moves by large factors until it has a rate on each side of the limit, then halves the gap.
type rateSearch struct {
	next, passed, failed float64
}

func (r *rateSearch) learn(passed bool) {
	if passed {
		r.passed = r.next
	} else {
		r.failed = r.next
	}
}

// step sets the next rate, and reports whether it is worth trying.
func (r *rateSearch) step() bool {
	switch {
	case r.passed == 0 && r.failed == 0:
		if r.next == 0 {
			r.next = firstRate
		}
		r.next = max(r.next, lowestRate)
	case r.failed == 0:
		r.next = r.passed * 3
	case r.passed == 0:
		r.next = r.failed / 3
	case r.failed/r.passed <= precision:
		return false
	default:
		r.next = math.Sqrt(r.passed * r.failed)
	}
	r.next = math.Round(r.next)
	return r.next >= lowestRate && r.next != r.passed && r.next != r.failed
}

// stepLength is long enough for a backlog to show in the p99.
func stepLength(s spec.Settings) time.Duration {
	return min(max(time.Second, 10*s.RequireP99), s.Timeout/2)
}

// atRate sizes a trial for a rate, with stock for every request in every repeat.
func atRate(s spec.Settings, rate float64) spec.Settings {
	s.Rate, s.Requests = rate, max(1, int(rate*stepLength(s).Seconds()))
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
	s.Timeout = min(s.Timeout, 3*stepLength(s)+s.Stall+s.Freeze+s.Lease)
	return s
}
