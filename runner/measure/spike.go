package measure

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"locklab/runner/history"
	"locklab/runner/record"
	"locklab/runner/spec"
	"locklab/runner/stats"
)

const (
	// The most steps that the stages are cut into, and the whole trial. Most trials of a point thus have the same step.
	stageSteps, loadSteps = 80, 320
	// leastLag is how far the answers may trail the arrivals before that counts as a backlog.
	leastLag = 50 * time.Millisecond
)

// throughStages follows a sale in stages.
func throughStages(h *history.Trial, stages spec.Stages) (record.Load, record.Recovery) {
	var ends []time.Duration
	var quickest time.Duration
	for _, r := range h.Requests {
		if answered(h, r) {
			ends = append(ends, r.End)
		}
		if r.Outcome == history.Sold && (quickest == 0 || r.Service() < quickest) {
			quickest = r.Service()
		}
	}
	slices.Sort(ends)
	// A sale that is slow even without rivals is no queue.
	return loadOverTime(h, ends, stages.Length()), recovery(h, ends, stages.SpikeEnd(), max(leastLag, 2*quickest))
}

// answered reports whether a request stopped waiting before any cut-off, be it with an error.
func answered(h *history.Trial, r history.Request) bool {
	return r.Timed() && (!h.Stalled || r.Outcome != history.Unknown || r.End < h.Elapsed)
}

// recovery holds the kth answer against the kth arrival, whichever request it went to, so that
// one straggler is no backlog. There is one for as long as the answers trail by more than lag.
func recovery(h *history.Trial, ends []time.Duration, spikeEnd, lag time.Duration) record.Recovery {
	r := record.Recovery{Backlog: record.NoBacklog, SpikeEndMS: stats.MS(spikeEnd)}
	// trails reports whether fewer than k+1 had been answered at a time.
	trails := func(k int, at time.Duration) bool { return k >= len(ends) || ends[k] > at }
	inSpike, done := 0, 0
	for k, request := range h.Requests {
		for !trails(done, request.Due) {
			done++
		}
		r.MostWaiting = max(r.MostWaiting, k+1-done)
		if request.Due < spikeEnd {
			if inSpike++; trails(k, request.Due+lag) {
				r.Backlog = record.BacklogCleared
			}
		}
	}
	// caughtUp is the last request of the backlog that k is in, and when it was answered or cut off.
	caughtUp := func(k int) (int, time.Duration) {
		for k+1 < len(h.Requests) && trails(k, h.Requests[k+1].Due+lag) {
			k++
		}
		if k >= len(ends) {
			return k, h.Elapsed
		}
		return k, ends[k]
	}
	last := inSpike - 1
	if last >= 0 && trails(last, h.Requests[last].Due+lag) {
		var at time.Duration
		last, at = caughtUp(last)
		if r.ClearedMS = stats.MS(at - spikeEnd); last >= len(ends) {
			r.Backlog = record.BacklogStayed
		} else if last == len(h.Requests)-1 && last >= inSpike {
			r.Backlog = record.BacklogOutlasted
		}
	}
	for k := len(h.Requests) - 1; k > last; k-- {
		// The tail of the spike's own backlog may cross the line once more.
		if due := h.Requests[k].Due; trails(k, due+lag) && stats.MS(due-spikeEnd) > r.ClearedMS {
			_, at := caughtUp(k)
			r.AgainUntilMS = stats.MS(at)
			break
		}
	}
	return r
}

// roundStep is 1, 2 or 5 times a power of ten, so that the ends of most stages are those of steps.
func roundStep(length, span time.Duration) time.Duration {
	for step := time.Millisecond; ; step *= 10 {
		for _, times := range []time.Duration{1, 2, 5} {
			if round := time.Duration(int64(times) * int64(step)); length/round <= stageSteps && span/round <= loadSteps {
				return round
			}
		}
	}
}

func loadOverTime(h *history.Trial, ends []time.Duration, length time.Duration) record.Load {
	span := max(h.Elapsed, length-1)
	step := roundStep(length, span)
	steps := int(span/step) + 1
	series := func() record.Series { return record.Series{StepMS: stats.MS(step), Values: make([]int64, steps)} }
	load := record.Load{Offered: series(), Achieved: series(), Waiting: series(), P99MS: make([]float64, steps)}
	waiting := func(due int, at time.Duration) int64 {
		return int64(max(0, due-sort.Search(len(ends), func(k int) bool { return ends[k] > at })))
	}
	var responses []time.Duration
	next := 0
	for i := range steps {
		start := time.Duration(int64(i) * int64(step))
		load.Waiting.Values[i] = waiting(next, start)
		for responses = responses[:0]; next < len(h.Requests) && h.Requests[next].Due < start+step; next++ {
			r := h.Requests[next]
			load.Waiting.Values[i] = max(load.Waiting.Values[i], waiting(next+1, r.Due))
			if !r.Timed() { // its wait so far, or the worst times would be missing
				r.End = h.Elapsed
			}
			if responses = append(responses, r.Response()); proper(r.Outcome) {
				load.Achieved.Values[min(int(max(0, r.End)/step), steps-1)]++
			}
		}
		if load.Offered.Values[i] = int64(len(responses)); len(responses) > 0 {
			slices.Sort(responses)
			load.P99MS[i] = stats.MS(responses[stats.Rank(99, len(responses))-1])
		}
	}
	return load
}

// middleRecovery has the median of each figure, and of the fates the worse of two in the middle.
func middleRecovery(trials []record.Trial) record.Recovery {
	sorted := slices.SortedStableFunc(slices.Values(trials), func(x, y record.Trial) int {
		a, b := x.Recovery, y.Recovery
		return cmp.Or(cmp.Compare(slices.Index(record.Backlogs, a.Backlog), slices.Index(record.Backlogs, b.Backlog)),
			cmp.Compare(a.ClearedMS, b.ClearedMS), cmp.Compare(a.MostWaiting, b.MostWaiting))
	})
	median := func(of func(record.Recovery) float64) float64 {
		values := make([]float64, len(trials))
		for i := range trials {
			values[i] = of(trials[i].Recovery)
		}
		return stats.Median(values).Median
	}
	r := sorted[len(sorted)/2].Recovery
	r.ClearedMS = median(func(r record.Recovery) float64 { return r.ClearedMS })
	r.MostWaiting = int(median(func(r record.Recovery) float64 { return float64(r.MostWaiting) }) + 0.5)
	slices.SortFunc(sorted, func(a, b record.Trial) int { return cmp.Compare(a.Recovery.AgainUntilMS, b.Recovery.AgainUntilMS) })
	r.AgainUntilMS = sorted[len(sorted)/2].Recovery.AgainUntilMS // a mean with a trial that had none would be no time at all
	return r
}
