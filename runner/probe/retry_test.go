package probe

import (
	"math/rand/v2"
	"testing"
	"time"

	"locklab/runner/spec"
)

func TestBackoffCoversItsRangeAndNoMore(t *testing.T) {
	const ms = time.Millisecond
	for _, c := range []struct {
		policy              spec.Backoff
		failures            int
		previous, low, high time.Duration
	}{
		{spec.BackoffNone, 3, 0, 0, 0},
		{spec.BackoffFixed, 3, 0, 2 * ms, 2 * ms},
		{spec.BackoffExponential, 0, 0, 2 * ms, 2 * ms},
		{spec.BackoffExponential, 3, 0, 16 * ms, 16 * ms},
		{spec.BackoffExponential, 500, 0, 100 * ms, 100 * ms},
		{spec.BackoffFullJitter, 3, 0, 0, 16 * ms},
		{spec.BackoffEqualJitter, 3, 0, 8 * ms, 16 * ms},
		{spec.BackoffDecorrelated, 0, 0, 2 * ms, 6 * ms},
		{spec.BackoffDecorrelated, 3, 10 * ms, 2 * ms, 30 * ms},
		{spec.BackoffDecorrelated, 3, 90 * ms, 2 * ms, 100 * ms},
	} {
		s := spec.Settings{Backoff: c.policy, BackoffBase: 2 * ms, BackoffCap: 100 * ms}
		random := rand.New(rand.NewPCG(1, 2))
		low, high := time.Hour, time.Duration(0)
		for range 2000 {
			sleep := backoff(&s, c.failures, c.previous, random)
			low, high = min(low, sleep), max(high, sleep)
		}
		if slack := (c.high - c.low) / 50; low < c.low || low > c.low+slack || high > c.high || high < c.high-slack {
			t.Errorf("%+v: slept from %v to %v", c, low, high)
		}
	}
}
