package measure

import (
	"math"
	"slices"
	"time"

	"locklab/runner/audit"
	"locklab/runner/history"
	"locklab/runner/record"
	"locklab/runner/spec"
	"locklab/runner/stats"
	"locklab/runner/words"
)

// Probe judges a trial as a step in the search for a limit: it passes if it held, met the pass marks and kept up with the rate.
func Probe(rate float64, t Trial, s spec.Settings) record.LimitStep {
	step := record.LimitStep{
		Offered:       stats.Round(rate),
		Achieved:      stats.Round(rate * (1 - t.shortfall) * (1 - t.ErrorShare())),
		ResponseP95MS: t.ResponseMS.All().P95,
		ResponseP99MS: t.ResponseMS.All().P99,
		Verdict:       t.Verdict,
	}
	missed := slices.DeleteFunc(s.LatencyMarks(), func(m spec.LatencyMark) bool { return t.MarkedMS(m) <= stats.MS(m.Within) })
	reads := record.QuerySummary{Queries: t.Reads.Queries, Timeouts: t.Reads.Timeouts, Failed: t.Reads.Failed}
	switch {
	case t.Verdict != audit.Held:
		step.Reason = string(t.Verdict)
	case t.ErrorShare() > s.MaxErrorShare:
		step.Reason = words.Percent(t.ErrorShare()) + " without a proper answer"
	case reads.ErrorShare() > s.MaxErrorShare:
		step.Reason = words.Percent(reads.ErrorShare()) + " of the reads failed"
	case len(missed) > 0 && math.IsInf(t.MarkedMS(missed[0]), 1):
		step.Reason = "over " + words.Count(100-missed[0].Percentile) + "% without a proper answer"
	case len(missed) > 0:
		step.Reason = missed[0].Name() + " of " + words.MS(t.MarkedMS(missed[0])) + ", over the required " + words.Duration(missed[0].Within)
	case t.shortfall > 0:
		step.Reason = "its backlog grew: it served " + words.Number(step.Achieved) + " requests/s"
	default:
		step.Passed = true
	}
	return step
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
