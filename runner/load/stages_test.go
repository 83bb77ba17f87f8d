package load

import (
	"context"
	"math"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"locklab/runner/history"
)

var spiked = Traffic{Sale: history.Sale{Items: 5, Basket: 2}, Requests: 45_503, Seed: 3, Stages: []Stage{
	{time.Second, 25_000, 25_000, 25_000}, {2 * time.Second, 0, 0, 0}, {10 * time.Second, 100, 4000, 20_500}, {time.Second, 0, 6, 3},
}}

func between(all []Arrival, from, to time.Duration) (n int) {
	for _, a := range all {
		if a.Due >= from && a.Due < to {
			n++
		}
	}
	return n
}

func TestEachStageBringsExactlyItsRequests(t *testing.T) {
	even := spiked
	even.Even = true
	for name, c := range map[string]struct {
		Traffic
		each int
	}{"poisson": {spiked, 1}, "even": {even, 1}, "reads": {spiked.Reads(3 * spiked.Requests), 3}} {
		all := arrivals(c.Traffic)
		var start time.Duration
		for _, stage := range spiked.Stages {
			if got := between(all, start, start+stage.Length); got != c.each*stage.Requests {
				t.Errorf("%s: %d arrived in %+v", name, got, stage)
			}
			start += stage.Length
		}
		// The first half of the ramp has a mean rate of 1,075.
		if got := between(all, 3*time.Second, 8*time.Second); math.Abs(float64(got)/float64(c.each*5375)-1) > 0.03 {
			t.Errorf("%s: %d arrived in the first half of the ramp", name, got)
		}
		if !slices.IsSortedFunc(all, func(a, b Arrival) int { return int(a.Due - b.Due) }) || !slices.EqualFunc(all, arrivals(c.Traffic), sameArrival) {
			t.Errorf("%s: they are out of order, or differ from one draw to the next", name)
		}
	}
}

func TestPoissonGapsWithinAStageAreExponential(t *testing.T) {
	all, long := arrivals(spiked)[:25_000], 0
	for i := range all[1:] {
		if all[i+1].Due-all[i].Due > time.Second/25_000 {
			long++
		}
	}
	if share := float64(long) / 25_000; math.Abs(share-1/math.E) > 0.02 {
		t.Errorf("%.3f of the gaps are longer than their mean", share)
	}
}

func TestQueriesBesideTheSaleAreAllServedByFewWorkers(t *testing.T) {
	reads := Traffic{Sale: history.Sale{Items: 3, Basket: 2}, Requests: 100}.Reads(250)
	var workers, served atomic.Int64
	full := make(chan struct{})
	Beside(context.Background(), ClockFrom(time.Now()), reads.Queries(1, 2), 4, func() func(Query) {
		if workers.Add(1) == 4 {
			close(full)
		}
		return func(Query) { <-full; served.Add(1) }
	})
	if workers.Load() != 4 || served.Load() != 125 {
		t.Errorf("%d workers served %d", workers.Load(), served.Load())
	}
}
