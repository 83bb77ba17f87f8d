package report

import (
	"cmp"
	"fmt"
	"slices"

	"locklab/runner/audit"
	"locklab/runner/spec"
	"locklab/runner/stats"
	"locklab/runner/words"
)

// keepUpSlack is how much longer than its arrivals a probe may last. Without
// this rule a short probe would pass while its queue, or its backlog, was still growing.
const keepUpSlack = 1.05

// AddLimitStep records one probe of the search for a limit, and reports whether
// it held, met the required p99 and kept up with the rate.
func (r *Result) AddLimitStep(rate float64, t Trial, s spec.Settings) (passed bool) {
	step := LimitStep{
		Offered:       stats.Round(rate),
		Achieved:      stats.Ratio(t.RequestsPerS*t.ElapsedMS, max(t.ElapsedMS, t.DurableMS)),
		ResponseP99MS: t.ResponseMS.All().P99,
		Verdict:       t.Verdict,
	}
	switch required := stats.MS(s.RequireP99); {
	case t.Verdict != audit.Held:
		step.Reason = string(t.Verdict)
	case required > 0 && step.ResponseP99MS > required:
		step.Reason = fmt.Sprintf("p99 of %s, over the required %s", words.MS(step.ResponseP99MS), words.MS(required))
	case !t.keptUp():
		step.Reason = "fell behind, at " + words.Number(step.Achieved) + " requests/s"
	default:
		step.Passed = true
	}
	if r.Limit == nil {
		r.Limit = &Limit{}
	}
	r.Limit.Steps = append(r.Limit.Steps, step)
	slices.SortStableFunc(r.Limit.Steps, func(a, b LimitStep) int { return cmp.Compare(a.Offered, b.Offered) })
	return step.Passed
}

// keptUp goes by when the last request was really due, since random arrivals
// stray from their nominal rate, and allows it the time of a request that met no queue.
func (t *Trial) keptUp() bool {
	unqueuedMS := t.raw.distributions.Service.CurveMS[0]
	return max(t.ElapsedMS, t.DurableMS) <= keepUpSlack*(t.raw.lastDueMS+unqueuedMS)
}

// SetLimit ends the search. The trials added from now on are repeats at the rate that it found.
func (r *Result) SetLimit(found Limit) {
	found.Rate, found.Found, found.Steps = stats.Round(found.Rate), true, []LimitStep{}
	if r.Limit != nil {
		found.Steps = r.Limit.Steps
	}
	r.Limit = &found
}

// Text is "1,200 requests/s", or says why there is no such figure.
func (l *Limit) Text() string {
	switch {
	case l == nil:
		return words.None
	case !l.Found:
		return "not found yet"
	case l.Rate == 0:
		return "no rate passed"
	case l.Capped:
		return "at least " + words.Number(l.Rate) + " requests/s"
	default:
		return words.Number(l.Rate) + " requests/s"
	}
}
