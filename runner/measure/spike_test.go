package measure_test

import (
	"slices"
	"testing"
	"time"

	"locklab/runner/history"
	"locklab/runner/measure"
	"locklab/runner/record"
	"locklab/runner/record/recordtest"
	"locklab/runner/spec"
)

func TestTheBacklogAfterASpike(t *testing.T) {
	const ms = time.Millisecond
	for name, c := range map[string]struct {
		stages       spec.Stages
		each, cutOff time.Duration
		change       func(r []history.Request)
		want         record.Recovery
	}{
		"kept up": {stages: "1s@200, 3s@10", each: 2 * ms, want: record.Recovery{Backlog: record.NoBacklog, MostWaiting: 1}},
		"a straggler": {stages: "1s@200, 3s@10", each: 2 * ms, change: func(r []history.Request) { r[3].End = 300 * ms },
			want: record.Recovery{Backlog: record.NoBacklog, MostWaiting: 2}},
		// The 211 that are due by 2 s are answered by 2.11 s, and the next is then only 10 ms late.
		"drained": {stages: "1s@200, 3s@10", each: 10 * ms, want: record.Recovery{Backlog: record.BacklogCleared, ClearedMS: 1110, MostWaiting: 101}},
		"gone within the spike": {stages: "1s@200, 3s@10", each: 2 * ms, change: func(r []history.Request) {
			for i := range r[:40] {
				r[20+i].End = 300 * ms
			}
		}, want: record.Recovery{Backlog: record.BacklogCleared, MostWaiting: 40}},
		"a second wave": {stages: "1s@200, 1s@0, 1s@150", each: 2 * ms, change: func(r []history.Request) {
			for i := range r[200:] {
				r[200+i].End = 3500 * ms
			}
		}, want: record.Recovery{Backlog: record.NoBacklog, AgainUntilMS: 3500, MostWaiting: 150}},
		"nothing follows":  {stages: "1s@200", each: 10 * ms, want: record.Recovery{Backlog: record.BacklogCleared, ClearedMS: 1000, MostWaiting: 101}},
		"too much follows": {stages: "1s@200, 1s@100", each: 10 * ms, want: record.Recovery{Backlog: record.BacklogOutlasted, ClearedMS: 2000, MostWaiting: 101}},
		"cut off":          {stages: "1s@200", each: 10 * ms, cutOff: 1500 * ms, want: record.Recovery{Backlog: record.BacklogStayed, ClearedMS: 500, MostWaiting: 101}},
	} {
		s, h := recordtest.Queued(c.stages, c.each)
		if c.change != nil {
			c.change(h.Requests)
		}
		if c.cutOff > 0 {
			h.Stalled, h.Elapsed = true, c.cutOff
			for i := 150; i < len(h.Requests); i++ {
				h.Requests[i] = history.Request{Due: h.Requests[i].Due, Buyer: int32(i)}
			}
		}
		if c.want.SpikeEndMS = 1000; measure.Of(h, s).Recovery != c.want {
			t.Errorf("%s: %+v, want %+v", name, measure.Of(h, s).Recovery, c.want)
		}
	}
}

func TestLoadOverTime(t *testing.T) {
	s, h := recordtest.Queued("1s@200, 1s@0, 2s@20", 10*time.Millisecond)
	var r record.Result
	measure.Fill(&r, measure.Of(h, s))
	load := r.Detail.Load
	// Steps of 50 ms: at the end of the spike, in the pause, and once it is calm.
	for step, want := range map[int][]float64{19: {10, 5, 101, 1005}, 30: {0, 5, 50, 0}, 60: {1, 1, 1, 10}} {
		got := []float64{float64(load.Offered.Values[step]), float64(load.Achieved.Values[step]), float64(load.Waiting.Values[step]), load.P99MS[step]}
		if load.Offered.StepMS != 50 || !slices.Equal(got, want) {
			t.Errorf("step %d of %v ms: offered, achieved, waiting and p99 are %v, want %v", step, load.Offered.StepMS, got, want)
		}
	}
	if err := r.Validate(); err != nil || r.Summary.Recovery != r.Trials[0].Recovery {
		t.Errorf("%+v, %v", r.Summary.Recovery, err)
	}
}
