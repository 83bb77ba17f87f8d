package probe

import (
	"sync"
	"time"

	"locklab/runner/history"
)

// soldOutCache is what an instance remembers to be sold out, and until when. A refusal
// does not say which item of a basket ran out, so it is the whole basket that is remembered.
type soldOutCache struct {
	mu    sync.RWMutex
	until map[basket]time.Duration
}

type basket [16]Item // the largest

// mostRemembered bounds the cache, where nearly every basket is another.
const mostRemembered = 200_000

// sendUnlessSoldOut is send behind the cache. Nothing clears it when stock comes back: another instance would not hear of that.
func (r *Request) sendUnlessSoldOut() history.Outcome {
	c := &r.soldOut
	var key basket
	copy(key[:], r.Items)
	c.mu.RLock()
	until := c.until[key]
	c.mu.RUnlock()
	if r.start < until {
		r.remembered = true
		return history.SoldOut
	}
	outcome := r.send()
	if outcome == history.SoldOut {
		c.mu.Lock()
		if c.until == nil || len(c.until) == mostRemembered {
			c.until = map[basket]time.Duration{}
		}
		c.until[key] = r.clock.Now() + r.Settings.SoldOutCache
		c.mu.Unlock()
	}
	return outcome
}
