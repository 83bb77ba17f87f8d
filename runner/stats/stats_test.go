package stats

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

func TestMedian(t *testing.T) {
	values := []float64{105, 98, 100, 130, 102, 90}
	if got, want := Median(values), (Estimate{Median: 101, Low: 90, High: 130, N: 6}); got != want || !got.HasInterval() {
		t.Errorf("got %+v, want %+v with an interval", got, want)
	}
	if values[0] != 105 {
		t.Error("the argument was sorted")
	}
	if got, want := Median(values[:3]), (Estimate{Median: 100, Low: 98, High: 105, N: 3}); got != want || got.HasInterval() {
		t.Errorf("got %+v, want %+v without an interval", got, want)
	}
	if got := Median([]float64{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 1000}); got.High > 10 {
		t.Errorf("an outlier among eleven set the interval: %+v", got)
	}
}

func TestCompare(t *testing.T) {
	base := []float64{98, 100, 102, 95, 105, 101}
	for name, c := range map[string]struct {
		baseline, values []float64
		want             Direction
	}{
		"identical":               {base, base, Tie},
		"the same distribution":   {base, []float64{99, 104, 96, 103, 100, 97}, Tie},
		"doubled":                 {base, []float64{196, 200, 204, 190, 210, 202}, Higher},
		"halved":                  {base, []float64{49, 50, 51, 47, 52, 50}, Lower},
		"higher but noisy":        {base, []float64{60, 80, 130, 140, 150, 160}, Tie},
		"steady but negligible":   {[]float64{1000, 1001, 1002, 1003}, []float64{1004, 1005, 1006, 1007}, Tie},
		"four a side":             {base[:4], []float64{196, 200, 204, 190}, Higher},
		"three are too few":       {base, []float64{1000, 1001, 1002}, TooFew},
		"all zero":                {make([]float64, 6), make([]float64, 6), Tie},
		"up from zero":            {make([]float64, 6), base, Higher},
		"down to zero":            {base, make([]float64, 6), Lower},
		"many repeats, identical": {slices.Repeat(base, 16), slices.Repeat(base, 16), Tie},
	} {
		got := Compare(c.baseline, c.values)
		if got.Direction != c.want {
			t.Errorf("%s: got %+v, want %s", name, got, c.want)
		}
		if got.HasInterval && (got.Low > got.Ratio || got.High < got.Ratio || got.Clear() && got.Low <= 1 && got.High >= 1) {
			t.Errorf("%s: the interval contradicts the rest: %+v", name, got)
		}
	}
}

func TestCriticalUMatchesTheTables(t *testing.T) {
	for _, c := range [][3]int{{4, 4, 0}, {5, 5, 2}, {6, 6, 5}, {4, 10, 5}, {10, 10, 23}, {15, 15, 64}, {20, 20, 127}} {
		if got := criticalU(c[0], c[1]); got != c[2] {
			t.Errorf("%d against %d: got %d, want %d", c[0], c[1], got, c[2])
		}
	}
}

func TestIntervalOfAChangeCoversTheTruth(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	draw := func(scale float64) []float64 {
		values := make([]float64, 6)
		for i := range values {
			values[i] = scale * math.Exp(random.NormFloat64()/4)
		}
		return values
	}
	const rounds = 1000
	covered, falseAlarms := 0, 0
	for range rounds {
		if c := Compare(draw(100), draw(150)); c.Low <= 1.5 && 1.5 <= c.High {
			covered++
		}
		if Compare(draw(100), draw(100)).Clear() {
			falseAlarms++
		}
	}
	if covered < 940 || falseAlarms > 60 {
		t.Errorf("of %d, %d intervals held the true ratio and %d false differences were claimed", rounds, covered, falseAlarms)
	}
}

func TestRecorder(t *testing.T) {
	var r Recorder
	for ms := range 1000 {
		r.Record(time.Duration(ms+1) * time.Millisecond)
	}
	got := r.PercentilesMS(50, 99, 100)
	if math.Abs(got[0]-500) > 0.5 || math.Abs(got[1]-990) > 1 || got[2] != 1000 {
		t.Errorf("got %v, want about 500, about 990 and exactly 1000", got)
	}
	h := r.Histogram()
	if h.Total() != 1000 || BinEdgeMS(h.First) != 1 || h.At(h.End()-1) != 1 {
		t.Errorf("got %+v, want 1,000 latencies from the bin at 1 ms to one alone in the bin at 1 s", h)
	}
	if sum := h.Plus(Histogram{First: 2, Counts: []int{5}}); sum.First != 2 || sum.End() != h.End() || sum.Total() != 1005 {
		t.Errorf("the sum is %+v", sum)
	}
}

func TestRecorderTakesAnyDuration(t *testing.T) {
	var r Recorder
	for _, d := range []time.Duration{-time.Second, 0, math.MaxInt64} {
		r.Record(d)
	}
	if got := r.Histogram().Total(); got != 3 {
		t.Errorf("kept %d of 3", got)
	}
}

func TestAPercentileRoundsItsRankUp(t *testing.T) {
	for _, c := range []struct {
		quick, slow int
		p99         float64
	}{{79, 1, 2000}, {98, 1, 2000}, {99, 1, 1}, {148, 2, 2000}, {990, 10, 1}, {989, 11, 2000}, {0, 1, 2000}} {
		var r Recorder
		for i := range c.quick + c.slow {
			if i < c.quick {
				r.Record(time.Millisecond)
			} else {
				r.Record(2 * time.Second)
			}
		}
		if got := r.PercentilesMS(99)[0]; math.Abs(got/c.p99-1) > 0.002 {
			t.Errorf("%d quick and %d slow: the p99 is %v ms, want %v", c.quick, c.slow, got, c.p99)
		}
	}
}
