package app

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"time"

	"locklab/runner/history"
)

// turn is a purchase's part in a batch.
type turn struct {
	answer Answer
	err    error
	over   chan struct{}
}

// batcher gathers the purchases that are in flight. There is no waiting
// window: a batch is whoever arrived while the one before was being sold.
type batcher struct {
	limit int
	sell  func(t *Task, batch []*Purchase, answers []Answer) error

	mu      sync.Mutex
	waiting []*Purchase
	arrived chan struct{}
}

// Together returns a seller whose purchases are handed to sell in batches of
// up to limit, in order of arrival. An error from sell goes to everyone in the batch.
func (a *App) Together(limit int, sell func(t *Task, batch []*Purchase, answers []Answer) error) Seller {
	b := &batcher{limit: limit, sell: sell, arrived: make(chan struct{}, 1)}
	a.Background(b.run)
	return b.join
}

func (b *batcher) join(p *Purchase) (Answer, error) {
	p.await(forBatch)
	b.mu.Lock()
	b.waiting = append(b.waiting, p)
	first := len(b.waiting) == 1
	b.mu.Unlock()
	if first {
		b.wake()
	}
	<-p.turn.over
	return p.turn.answer, p.turn.err
}

func (b *batcher) wake() {
	select {
	case b.arrived <- struct{}{}:
	default:
	}
}

func (b *batcher) run(ctx context.Context, t *Task) error {
	var batch []*Purchase
	var answers []Answer
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-b.arrived:
		}
		b.gather()
		if batch = slices.DeleteFunc(b.take(batch[:0]), overdue(t.app.clock.Now())); len(batch) > 0 {
			answers = slices.Grow(answers[:0], len(batch))[:len(batch)]
			b.serve(batch, answers)
		}
	}
}

// gather lets every worker that is ready to run ask first. Those just answered
// are about to, and waiting for them costs microseconds where a round trip of
// their own would cost hundreds. It never waits for anyone who is not ready.
func (b *batcher) gather() {
	for before, now := -1, 0; before < now && now < b.limit; {
		runtime.Gosched()
		b.mu.Lock()
		before, now = now, len(b.waiting)
		b.mu.Unlock()
	}
}

func (b *batcher) take(batch []*Purchase) []*Purchase {
	b.mu.Lock()
	defer b.mu.Unlock()
	n := min(len(b.waiting), b.limit)
	batch = append(batch, b.waiting[:n]...)
	if b.waiting = slices.Delete(b.waiting, 0, n); len(b.waiting) > 0 {
		b.wake()
	}
	return batch
}

// overdue answers a purchase that has queued for longer than lock_wait. Behind a batch
// that holds rows, the queue is a lock by another name; behind a script it is not.
func overdue(now time.Duration) func(*Purchase) bool {
	return func(p *Purchase) bool {
		if now-p.mark <= p.app.Settings.LockWait || p.app.design.Layout.Redis {
			return false
		}
		p.timedOut(history.PhaseLock, forBatch, history.Nobody)
		p.turn.answer, p.turn.err = Failed, ErrLockWait
		p.turn.over <- struct{}{}
		return true
	}
}

// serve sells a batch as its first purchase, whose worker is parked, and then
// books the same time to the others: they all waited through it.
func (b *batcher) serve(batch []*Purchase, answers []Answer) {
	lead := batch[0].Task
	lead.lap(history.PhaseLock, history.Op{})
	start, spent := lead.mark, lead.cost.Time

	clear(answers)
	err := b.sell(lead, batch, answers)

	end := lead.mark
	for phase, total := range lead.cost.Time {
		spent[phase] = total - spent[phase]
	}
	for i, p := range batch {
		if i > 0 {
			p.shareIn(start, end, &spent, err == nil && answers[i] == Sold)
		}
		p.turn.answer, p.turn.err = answers[i], err
		p.turn.over <- struct{}{}
	}
}

func (p *Purchase) shareIn(start, end time.Duration, spent *[history.Phases]time.Duration, sold bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cost.Time[history.PhaseLock] += start - p.mark
	for phase, d := range spent {
		p.cost.Time[phase] += d
	}
	if sold && !p.app.design.Layout.Redis {
		op := step(history.OpCommit)
		op.Start, op.End = start, end
		p.record(op)
	}
	p.mark = end
}

// Columns are orders as the arrays that unnest takes, an entry for each ledger row.
type Columns struct {
	Keys                    []int64
	Requests, Buyers, Items []int32
}

// Reset empties the columns and keeps their room.
func (c *Columns) Reset() {
	c.Keys, c.Requests, c.Buyers, c.Items = c.Keys[:0], c.Requests[:0], c.Buyers[:0], c.Items[:0]
}

// Add adds an order's rows.
func (c *Columns) Add(o Order) {
	for _, item := range o.Items {
		c.Keys = append(c.Keys, o.Key)
		c.Requests = append(c.Requests, o.Request)
		c.Buyers = append(c.Buyers, o.Buyer)
		c.Items = append(c.Items, item)
	}
}
