package witness

import (
	"cmp"
	"fmt"
	"slices"

	"locklab/runner/audit"
	"locklab/runner/history"
	"locklab/runner/record"
	"locklab/runner/words"
)

// ended words an outcome so that it can follow "Request 7".
func ended(o history.Outcome) string {
	if o == history.GaveUp || o == history.TimedOut || o == history.Unknown {
		return record.Told(o)
	}
	return "was " + record.Told(o)
}

func (c *search) answered(request int32) string {
	r := c.h.Requests[request]
	text := fmt.Sprintf("Request %d %s", request, ended(r.Outcome))
	if r.Timed() {
		text += " " + at(r.End)
	}
	return text
}

// holding words what the ledger holds of a request.
func (c *search) holding(request int32) string {
	switch whole, begun := c.audit.Ledger.Orders(int(request)); {
	case begun == 0:
		return "no order"
	case whole == 0:
		return "only part of an order"
	case begun == 1:
		return "an order"
	default:
		return words.Plural(begun, "order")
	}
}

func (c *search) againstLedger(t trace) evidence {
	return evidence{
		proof:    fmt.Sprintf("%s, and the ledger has %s for it.", c.answered(t.request), c.holding(t.request)),
		requests: []int32{t.request},
	}
}

func (c *search) brokenPromise() evidence {
	// A payment that went wrong with no release to meet would be hidden by the story of a race.
	if e := c.counted(audit.BrokenPromises, func(h holdOf) evidence {
		if len(h.payments()) == 0 || len(h.payments()) < len(h.events) || len(c.h.Faults) > 0 {
			return evidence{}
		}
		return c.promiseAfterPurchase(h)
	}); e.proof != "" {
		return e
	}
	return c.bestExample(audit.BrokenPromises, func(t trace) evidence {
		if c.h.Requests[t.request].Outcome == history.Duplicate {
			return c.falseDuplicate(t)
		}
		if e := c.promiseAfterPurchase(c.holdOf(t.request)); e.proof != "" {
			return e
		}
		e := c.againstLedger(t)
		if loss := c.fault(history.FaultRedisLoss); loss != nil && c.h.WriteBehind && c.h.Requests[t.request].Start <= loss.At {
			cause := "Redis fell back to an earlier state " + at(loss.At) + ", when this order had not yet been written to " + c.database + "."
			return e.with(loss.Request).because(cause, t.first(history.OpTake), c.trace(loss.Request).first(history.OpRedisLoss))
		}
		if loss := c.fault(history.FaultRedisLoss); loss != nil && c.h.Requests[t.request].Start <= loss.At && t.first(history.OpSent) != nil {
			return c.orRedisLoss(e) // a file may keep its orders there
		}
		return c.orLeakyGate(e, t)
	})
}

// falseDuplicate looks for the buyer's other click, whose claim on the stock came to nothing.
func (c *search) falseDuplicate(t trace) evidence {
	e := evidence{proof: c.answered(t.request) + ", and the ledger has no order for its buyer.", requests: []int32{t.request}}
	buyer := c.h.Requests[t.request].Buyer
	// A buyer's clicks arrive one after the other.
	for id := buyer; c.exists(id) && c.h.Requests[id].Buyer == buyer; id++ {
		if id == t.request {
			continue
		}
		e = e.with(id)
		other := c.trace(id)
		if take := other.first(history.OpTake); take != nil {
			cause := fmt.Sprintf("The same buyer's request %d had taken stock, which counted as an order, but it %s and wrote none.",
				id, ended(c.h.Requests[id].Outcome))
			return e.because(cause, take, other.first(history.OpTimeout, history.OpKill, history.OpReplyLost), other.first(history.OpGiveBack))
		}
	}
	return e
}

// gateRead returns the reading on which a request that held no lock was told yes, or nil.
func (c *search) gateRead(t trace) *history.Op {
	if c.h.Requests[t.request].Outcome != history.Sold || t.first(history.OpLock, history.OpLockRead, history.OpWrite, history.OpSent) != nil {
		return nil
	}
	return t.first(history.OpRead)
}

// orLeakyGate looks for a reading of the stock on which, or below which, more were told yes than it could serve.
func (c *search) orLeakyGate(e evidence, t trace) evidence {
	own := c.gateRead(t)
	if own == nil {
		return e
	}
	var reads []*history.Op
	for _, other := range c.traces {
		if read := c.gateRead(other); read != nil && read.Item == own.Item {
			reads = append(reads, read)
		}
	}
	slices.SortStableFunc(reads, func(a, b *history.Op) int { return cmp.Compare(a.Value, b.Value) })
	for i, read := range reads {
		told := i + 1
		lastOfItsValue := told == len(reads) || reads[told].Value > read.Value
		if told > 1 && lastOfItsValue && int64(told*c.h.Sale.Quantity) > read.Value {
			stock := words.Count(read.Value)
			if reads[0].Value < read.Value {
				stock += " or less"
			}
			cause := fmt.Sprintf("Checking the stock and taking it were two steps: %s read %s, and each was told yes.",
				words.Plural(told, "request"), stock)
			return e.with(reads[i-1].Request).with(read.Request).because(cause, reads[i-1], read, t.first(history.OpTake), t.first(history.OpUnchanged))
		}
	}
	return e
}

func (c *search) silentOrder() evidence {
	return c.bestExample(audit.SilentOrders, func(t trace) evidence {
		if c.paidUnasked(int(t.request)) {
			h := c.holdOf(t.request)
			return h.shown(fmt.Sprintf("Request %d's order is paid, and no payment of it took effect.", t.request), "", h.events...)
		}
		e := c.againstLedger(t)
		if lost := t.first(history.OpReplyLost); lost != nil && c.h.Requests[t.request].Outcome != history.Unknown {
			return e.because("Its purchase went through, the reply was lost, and the buyer was then told no.", lost)
		}
		return e
	})
}

func (c *search) duplicate() evidence {
	return c.bestExample(audit.Duplicates, func(t trace) evidence {
		if _, begun := c.audit.Ledger.Orders(int(t.request)); begun < 2 {
			return c.secondPurchase(t)
		}
		e := evidence{proof: fmt.Sprintf("Request %d is one purchase and has %s.", t.request, c.holding(t.request)), requests: []int32{t.request}}
		lost, resend := t.first(history.OpReplyLost), t.first(history.OpResend)
		if lost == nil || resend == nil {
			return e
		}
		again := t.find(func(op *history.Op) bool {
			return op.End > resend.End && (op.Kind == history.OpCommit || op.Kind == history.OpTake || op.Kind == history.OpSent)
		})
		return e.because("Its first try went through but the reply was lost. The buyer asked again, and that was sold as a new purchase.",
			lost, resend, again)
	})
}

func (c *search) secondPurchase(second trace) evidence {
	buyer := c.h.Requests[second.request].Buyer
	id := buyer
	for ; id < second.request; id++ {
		if _, begun := c.audit.Ledger.Orders(int(id)); begun > 0 && c.h.Requests[id].Buyer == buyer {
			break
		}
	}
	first := c.trace(id)
	e := evidence{
		proof:    fmt.Sprintf("Requests %s came from the same buyer, and both have an order.", pair(id, second.request)),
		requests: []int32{id, second.request},
	}
	a, b := first.first(history.OpCheck), second.first(history.OpCheck)
	if a == nil || b == nil || a.Value != 0 || b.Value != 0 {
		return e
	}
	return e.because("Both looked for an earlier order and found none, because neither had committed yet.",
		a, b, first.first(history.OpCommit), second.first(history.OpCommit))
}

func (c *search) unsold() evidence {
	return c.bestExample(audit.Unsold, func(t trace) evidence {
		r := c.h.Requests[t.request]
		proof := c.answered(t.request)
		if r.Outcome == history.GaveUp {
			proof += ", after " + words.Plural(r.Attempts, "attempt")
		}
		e := evidence{proof: proof + ", and what it asked for was never sold.", requests: []int32{t.request}}
		if r.Remembered {
			return c.cameBack(e, t.request).because("Its instance remembered that it was sold out (sold_out_cache), and did not look again.")
		}
		if r.Outcome == history.SoldOut {
			return c.falseSoldOut(c.cameBack(e, t.request), t)
		}
		return c.whyRefused(e, t)
	})
}

func (c *search) falseSoldOut(e evidence, t trace) evidence {
	for _, item := range c.h.Basket(int(t.request)) {
		if drift := c.audit.Drifts[item]; drift > 0 {
			return e.because(fmt.Sprintf("The counter was too low: %s had left it and reached no order%s.", coupons(drift), c.ifHolds(" that is held or paid")),
				t.first(history.OpSent, history.OpUnchanged, history.OpRead, history.OpLockRead))
		}
	}
	return e
}

func (c *search) whyRefused(e evidence, t trace) evidence {
	conflict, aborted := t.failedWith(history.Unserializable), t.failedWith(history.Aborted)
	if conflict != nil && aborted != nil && conflict.End <= aborted.End {
		return c.withRival(e, t, conflict).because("It lost a race (error 40001) and retried inside the same transaction. "+
			"That had already failed, so Postgres refused the retries too (25P02).", conflict, aborted)
	}
	if timeout := t.first(history.OpTimeout); timeout != nil {
		return e.because(fmt.Sprintf("It waited %s for %s.", lasted(timeout), timeout.Note), timeout)
	}
	if deadlock := t.failedWith(history.Deadlocked); deadlock != nil {
		return e.because(c.database+" ended its transaction to break a deadlock.", deadlock)
	}
	gaveUp := c.h.Requests[t.request].Outcome == history.GaveUp
	if busy := t.failedWith(history.Locked); busy != nil && gaveUp {
		return e.because("It found the row locked (error "+busy.Note+") and ran out of attempts.", busy)
	} else if busy != nil {
		// Behind one holder after another, the long wait ends in a cancel, and a last try then finds the row locked.
		wait := cmp.Or(t.failedWith(history.Overran), busy)
		return e.because(fmt.Sprintf("It waited %s for a %s lock (error %s).", lasted(wait), c.database, wait.Note), wait)
	}
	if conflict != nil && !gaveUp {
		return c.withRival(e, t, conflict).because(c.database+" refused its transaction for another's change (error "+conflict.Note+"), and nothing tried it again.", conflict)
	}
	if conflict == nil {
		conflict = t.first(history.OpConflict)
	}
	if conflict == nil || !gaveUp {
		return e
	}
	e = c.withRival(e, t, conflict)
	if len(e.requests) == 1 {
		return e.because("It lost a race for the row and ran out of attempts.", conflict)
	}
	return e.because(fmt.Sprintf("It had read the stock when request %d changed it, so its write was refused, and it ran out of attempts.", e.requests[1]), conflict)
}

// withRival adds the sale that a request lost to: one from the same reading, committed while it was at work.
func (c *search) withRival(e evidence, t trace, conflict *history.Op) evidence {
	read := t.attemptBefore(conflict).first(history.OpRead)
	if read == nil {
		return e
	}
	for _, s := range c.sales {
		if s.request != t.request && s.blind() && s.item == read.Item && s.read.Value == read.Value && s.commit.Start <= conflict.End {
			return e.with(s.request).because("", read, s.commit)
		}
	}
	return e
}
