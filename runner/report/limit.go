package report

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"locklab/runner/audit"
	"locklab/runner/history"
	"locklab/runner/spec"
	"locklab/runner/stats"
	"locklab/runner/words"
)

// AddLimitStep records one probe of the search for a limit, and reports whether
// it held, met the required p99 and kept up with the rate.
func (r *Result) AddLimitStep(rate float64, t Trial, s spec.Settings) (passed bool) {
	step := LimitStep{
		Offered:       stats.Round(rate),
		Achieved:      stats.Round(rate * (1 - t.raw.shortfall) * (1 - t.errorShare())),
		ResponseP99MS: t.ResponseMS.All().P99,
		Verdict:       t.Verdict,
	}
	switch p99, required := t.properP99MS(), stats.MS(s.RequireP99); {
	case t.Verdict != audit.Held:
		step.Reason = string(t.Verdict)
	case t.errorShare() > s.MaxErrorShare:
		step.Reason = words.Percent(t.errorShare()) + " without a proper answer"
	case required > 0 && p99 > required:
		step.Reason = strings.TrimPrefix(missedP99(p99, required), "a response ")
	case t.raw.shortfall > 0:
		step.Reason = "its backlog grew: it served " + words.Number(step.Achieved) + " requests/s"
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

// leastShortfall is the slowest growth of a backlog that counts, as a share of the arrivals.
const leastShortfall = 0.02

// shortfall is the share of the arrivals that went into a growing backlog, or 0 if the trial kept up.
//
// The backlog is the requests that are due and not yet answered, or answered and not yet durable. A slow
// request or a burst raises it for a while; only too much load keeps it from coming down again. So its
// lowest level in the last quarter of the arrivals is held against that in the second, by when it has built up.
func shortfall(h *history.Trial, lastDue time.Duration) float64 {
	if lastDue == 0 {
		return 0
	}
	// One step longer, to take in all that happens after the last arrival.
	backlog := newLevel(0, lastDue)
	steps := len(backlog.changes) - 1
	backlog.changes = append(backlog.changes, 0)
	for _, r := range h.Requests {
		backlog.change(r.Due, 1)
		if r.Timed() && (r.Outcome != history.Sold || !h.WriteBehind) {
			backlog.change(r.End, -1)
		}
	}
	for _, write := range h.Writes {
		backlog.change(write.At, -int64(write.Purchases))
	}
	levels := backlog.series().Values
	early, late := float64(slices.Min(levels[steps/4:steps/2+1])), float64(slices.Min(levels[steps*3/4:steps+1]))
	arrivals := float64(len(h.Requests)) / 2
	// Even a steady backlog wanders by about its square root.
	if growth := late - early; growth > 1+math.Sqrt(max(0, early)) && growth > leastShortfall*arrivals {
		return min(1, growth/arrivals)
	}
	return 0
}

// SetLimit ends the search. The trials added from now on are repeats at the rate that it found.
func (r *Result) SetLimit(found Limit) {
	found.Rate, found.Found, found.Steps = stats.Round(found.Rate), true, []LimitStep{}
	if r.Limit != nil {
		found.Steps = r.Limit.Steps
	}
	r.Limit = &found
}

// violation is the probe at the lowest rate that the audit found violated, or nil.
func (l *Limit) violation() *LimitStep {
	if l == nil {
		return nil
	}
	if i := slices.IndexFunc(l.Steps, func(s LimitStep) bool { return s.Verdict == audit.Violated }); i >= 0 {
		return &l.Steps[i]
	}
	return nil
}

// Text is "1,200 requests/s", or says why there is no such figure.
func (l *Limit) Text() string {
	switch {
	case l == nil:
		return words.None
	case l.violation() != nil:
		return "violated at " + words.Number(l.violation().Offered) + " requests/s"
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
