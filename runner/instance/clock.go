package instance

import (
	"os"
	"sync"
	"time"
)

// A reading takes the shortest of some round trips. To a distant store it makes only the fewest, or each trial would wait for them.
const (
	fewestSamples, mostSamples = 3, 10
	sampleFor                  = 20 * time.Millisecond
)

// skew puts the wall clock of an agent and its instances off. It is for tests, which cannot set the machine's.
var skew, _ = time.ParseDuration(os.Getenv("LOCKLAB_TEST_CLOCK_SKEW"))

// reading is one moment by this machine's clock and by the store's, which is all that hosts have in common.
type reading struct {
	local, store time.Time
	within       time.Duration // the store read its clock at some point of a round trip, so half of that
}

func readClock(link Link) (best reading, err error) {
	err = link.UseClock(func(read func() (time.Time, error)) error {
		for i, began := 0, time.Now(); i < fewestSamples || i < mostSamples && time.Since(began) < sampleFor; i++ {
			asked := time.Now()
			store, err := read()
			if err != nil {
				return err
			}
			half := time.Since(asked) / 2
			if within := half + time.Microsecond; i == 0 || within < best.within { // the store tells whole microseconds
				best = reading{asked.Add(half), store, within}
			}
		}
		return nil
	})
	return best, err
}

// sharedClock lets the instances of a host that ask at once share a reading.
type sharedClock struct {
	mu   sync.Mutex
	last reading
}

// read returns a reading from after the call.
func (c *sharedClock) read(link Link) (_ reading, err error) {
	called := time.Now()
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.last.local.After(called) {
		c.last, err = readClock(link)
	}
	return c.last, err
}

func (r reading) onStore(local time.Time) time.Time { return r.store.Add(local.Sub(r.local)) }

// onWall goes by the monotonic clock, in case the wall clock has been set since the reading.
func (r reading) onWall(store time.Time) time.Time {
	return time.Now().Add(skew + store.Sub(r.store) - time.Since(r.local))
}

// Clock is what is known of an instance's clock, against the store's.
type Clock struct {
	Offset time.Duration // how far it is ahead, which is corrected for
	Error  time.Duration // how far off it may be even so
}

// until covers the time up to a later reading, over which the two clocks may have drifted apart.
func (r reading) until(later reading) Clock {
	drift := later.store.Sub(r.onStore(later.local)).Abs()
	return Clock{Offset: r.local.Round(0).Add(skew).Sub(r.store), Error: max(r.within, drift+later.within)}
}
