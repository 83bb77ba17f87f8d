package runner

import "testing"

func search(t *testing.T, passes func(rate float64) bool) float64 {
	t.Helper()
	r := rateSearch{first: firstRate}
	for steps := 0; r.next() > 0; steps++ {
		if steps > 30 {
			t.Fatalf("no end in sight: %+v", r)
		}
		r.learn(r.next(), passes(r.next()))
	}
	return r.highest()
}

func TestTheSearchEndsJustUnderTheLimit(t *testing.T) {
	for _, limit := range []float64{10, 11, 37, 499, 500, 1234, 250_000} {
		if found := search(t, func(rate float64) bool { return rate <= limit }); found > limit || found*precision < limit {
			t.Errorf("found %v under a limit of %v", found, limit)
		}
	}
	if found := search(t, func(float64) bool { return false }); found != 0 {
		t.Errorf("found %v where nothing passes", found)
	}
}

func TestARateThatPassedByLuckIsNotTheLimit(t *testing.T) {
	tried := map[float64]bool{}
	found := search(t, func(rate float64) bool {
		lucky := rate <= 1500 && !tried[rate]
		tried[rate] = true
		return rate <= 1000 || lucky
	})
	if found > 1000 || found*precision < 1000 {
		t.Errorf("found %v", found)
	}
}
