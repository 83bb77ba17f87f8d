package main

import (
	"testing"

	"locklab/runner/record"
)

func TestRowTakesTheBestRivalAtEachFigure(t *testing.T) {
	rounds := func(name string, salesPerS, p50, p99 float64, timedOut int) result {
		r := result{name: name}
		for i := range 5 {
			drift := float64(i - 2)
			r.samples = append(r.samples, sample{
				sales: 100 - timedOut, timedOut: timedOut, salesPerS: salesPerS + drift,
				serviceMS: record.Percentiles{P50: p50 + drift, P99: p99 + drift},
			})
		}
		return r
	}
	ours, quick, steady := rounds("ours", 400, 30, 50, 0), rounds("quick", 100, 10, 900, 3), rounds("steady", 200, 20, 50, 0)
	for _, c := range []struct {
		got  row
		want string
	}{
		{sales.against("x", ours, quick, steady), "| x: sales/s | 400 (398–402) | steady | 200 (198–202) | 2 |"},
		{sales.against("x", steady, ours), "| x: sales/s | 200 (198–202) | ours | 400 (398–402) | 0.5, a loss |"},
		{serviceP99.against("x", ours, quick, steady), "| x: service p99 in ms | 50 (48–52) | steady | 50 (48–52) | 1, a tie |"},
		{
			serviceP50.against("x", ours, quick, steady),
			"| x: service p50 in ms | 30 (28–32) | quick (15 of 500 buyers timed out) | 10 (8–12) | 3, a loss |",
		},
	} {
		if c.got.String() != c.want {
			t.Errorf("got  %v\nwant %s", c.got, c.want)
		}
	}
}
