package witness

import (
	"fmt"

	"locklab/runner/history"
	"locklab/runner/words"
)

// lostUpdate finds two sales of an item that drifted which read the same stock
// at the same time and both committed. It prefers two whose steps show why.
func (c *search) lostUpdate() (best evidence, found bool) {
	// With ten thousand workers reading the same value, any few of them make the case.
	const mostRivals = 8
	type reading struct {
		item  int32
		stock int64
	}
	readers := map[reading][]sale{}
	for _, later := range c.sales {
		if !later.blind() || later.item < 0 || !c.countedTooFew(int(later.item)) || c.orders(later.request) == 0 {
			continue
		}
		key := reading{later.item, later.read.Value}
		for _, earlier := range readers[key] {
			if earlier.request == later.request || earlier.write.Value != later.write.Value || !earlier.overlaps(later) {
				continue
			}
			e := c.explainLostUpdate(earlier, later)
			if e.cause != "" {
				return e, true
			}
			if !found {
				best, found = e, true
			}
		}
		rivals := readers[key]
		readers[key] = append(rivals[max(0, len(rivals)-mostRivals):], later)
	}
	return best, found
}

// countedTooFew reports whether an item's counter missed sales. One that the strategy does not show may have.
func (c *search) countedTooFew(item int) bool {
	return c.audit.Drifts[item] < 0 || c.h.Snapshot.Stock == nil && c.oversoldBy(item) > 0
}

func (c *search) explainLostUpdate(a, b sale) evidence {
	e := evidence{
		proof: fmt.Sprintf("Requests %s both read %s and both wrote %s%s.",
			pair(a.request, b.request), words.Count(a.read.Value), words.Count(a.write.Value), c.ofItem(a.item)),
		key: []*history.Op{a.read, b.read, a.write, b.write},
	}
	if b.read.End < a.read.End {
		a, b = b, a
	}
	e.requests = []int32{a.request, b.request}
	// A step of the user's own may be a lock, or its release.
	opaque := func(s sale) bool {
		return s.find(func(op *history.Op) bool { return op.Kind == history.OpSent && op.End <= s.write.Start }) != nil
	}
	switch {
	case opaque(a) || opaque(b):
		return e
	case a.lock == nil && b.lock == nil:
		return e.because("Neither held a lock, so the later write overwrote the earlier one.")
	case a.lock == nil || b.lock == nil:
		if a.lock == nil {
			a, b = b, a
		}
		return e.because(fmt.Sprintf("Request %d took the lock; request %d took none, and its write went through all the same.",
			a.request, b.request), a.lock)
	case b.lock.End < a.lock.End:
		return c.twoHolders(e, b, a)
	default:
		return c.twoHolders(e, a, b)
	}
}

func (c *search) ofItem(item int32) string {
	if c.h.Sale.Items == 1 {
		return ""
	}
	return fmt.Sprintf(" for item %d", item)
}

// twoHolders explains how a lock let the second sale in before the first had committed.
func (c *search) twoHolders(e evidence, first, second sale) evidence {
	lost := first.first(history.OpLockLost)
	instance := func(s sale) int32 { return int32(c.h.Requests[s.request].Instance) + 1 }
	switch {
	case second.check == second.read:
		return e.because(fmt.Sprintf("Request %d read the stock before it had the lock, and did not read it again.", second.request), second.lock)
	case second.lock.End >= first.commit.End:
		return e
	case first.unlock != nil:
		return e.because(fmt.Sprintf("Request %d released the lock before it committed, so request %d got in and read the old stock.",
			first.request, second.request), first.unlock, first.commit, second.lock)
	case lost != nil || first.first(history.OpLeaseEnd) != nil:
		return c.lostLock(e, first, second)
	case instance(first) != instance(second):
		return e.because(fmt.Sprintf("Both held the lock at once, on instances %s: it did not reach from one to the other.",
			pair(instance(first), instance(second))), first.lock, second.lock)
	default:
		return e
	}
}

func (c *search) lostLock(e evidence, first, second sale) evidence {
	leaseEnd, pause := first.first(history.OpLeaseEnd), first.first(history.OpFreeze, history.OpStall)
	how := fmt.Sprintf("Request %d lost its lock", first.request)
	if loss := c.fault(history.FaultRedisLoss); leaseEnd != nil {
		how = fmt.Sprintf("Request %d's lease ended", first.request)
	} else if loss != nil && loss.At >= first.lock.Start && loss.At <= second.lock.End {
		how, pause = fmt.Sprintf("Redis fell back to an earlier state and forgot request %d's lock", first.request), nil
	}
	switch {
	case pause == nil:
	case pause.Kind == history.OpFreeze:
		how += " while its instance was frozen for " + lasted(pause)
	default:
		how += " while it stalled for " + lasted(pause)
	}
	cause := fmt.Sprintf("%s. Request %d took the lock, so there were two holders, and nothing stopped request %d's write.",
		how, second.request, first.request)
	return e.because(cause, leaseEnd, pause, second.lock, first.first(history.OpRedisLoss))
}
