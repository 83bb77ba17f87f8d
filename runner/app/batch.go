package app

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgerrcode"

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
	work  time.Duration // that each purchase adds to its batch
	sell  func(t *Task, batch []*Purchase, answers []Answer) error

	mu      sync.Mutex
	waiting []*Purchase
	selling bool
	arrived chan struct{}
}

// Together returns a seller whose purchases are handed to sell in batches of
// up to limit, in order of arrival. An error from sell goes to everyone in the batch.
func (a *App) Together(limit int, sell func(t *Task, batch []*Purchase, answers []Answer) error) Seller {
	b := &batcher{limit: limit, sell: sell, arrived: make(chan struct{}, 1)}
	a.Background(b.run)
	// Behind a batch that holds rows, the queue is a lock by another name; behind a script it is not.
	if !a.design.Layout.Redis {
		b.work = a.Settings.Work
		a.Background(b.expire)
	}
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
		if batch = b.take(batch[:0], t.app.clock.Now()); len(batch) > 0 {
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

// take forms a batch. Its purchases wait through each other's work, which may use
// up half of what the first has left of lock_wait. The other half is for the rows.
func (b *batcher) take(batch []*Purchase, now time.Duration) []*Purchase {
	b.mu.Lock()
	defer b.mu.Unlock()
	n := min(len(b.waiting), b.limit)
	if n > 1 && b.work > 0 {
		n = min(n, 1+int(max(0, b.waiting[0].leftInQueue(now))/2/b.work))
	}
	batch = append(batch, b.waiting[:n]...)
	if b.waiting = slices.Delete(b.waiting, 0, n); len(b.waiting) > 0 {
		b.wake()
	}
	b.selling = n > 0
	return batch
}

func (p *Purchase) leftInQueue(now time.Duration) time.Duration {
	return p.app.Settings.LockWait - p.waited - (now - p.mark)
}

// expire answers those whose lock_wait runs out behind a batch. One timer for all keeps joining cheap.
func (b *batcher) expire(ctx context.Context, t *Task) error {
	for ticks := time.Tick(max(leastWait, t.app.Settings.LockWait/waitSlack)); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-ticks:
		}
		b.mu.Lock()
		now := t.app.clock.Now()
		b.waiting = slices.DeleteFunc(b.waiting, func(p *Purchase) bool {
			if !b.selling || p.leftInQueue(now) > 0 {
				return false
			}
			p.timedOut(history.PhaseLock, forBatch, history.Nobody)
			p.answer(Failed, ErrLockWait)
			return true
		})
		b.mu.Unlock()
	}
}

func (p *Purchase) answer(answer Answer, err error) {
	p.turn.answer, p.turn.err = answer, err
	p.turn.over <- struct{}{}
}

// serve sells a batch as its first purchase, whose worker is parked, and then
// books the same time to the others: they all waited through it.
func (b *batcher) serve(batch []*Purchase, answers []Answer) {
	lead := batch[0].Task
	queued := lead.mark
	lead.lap(history.PhaseLock, history.Op{})
	lead.waitEnded(queued, 0)
	start, spent := lead.mark, lead.cost.Time

	clear(answers)
	othersWork := time.Duration(len(batch)-1) * b.work
	lead.waited += othersWork
	err := b.sell(lead, batch, answers)
	lead.waited -= othersWork

	end := lead.mark
	for phase, total := range lead.cost.Time {
		spent[phase] = total - spent[phase]
	}
	// The batch waited as long as its first could. Those with time left keep their place in the queue.
	waitedOut := errors.Is(err, errPoolWait) || SQLState(err) == pgerrcode.LockNotAvailable
	b.mu.Lock()
	defer b.mu.Unlock()
	b.selling = false
	var again []*Purchase
	for i, p := range batch {
		if i > 0 {
			p.shareIn(start, end, &spent, err == nil && answers[i] == Sold)
		}
		if waitedOut && p.waitLeft() > leastWait {
			again = append(again, p)
		} else {
			p.answer(answers[i], err)
		}
	}
	if len(again) > 0 {
		b.waiting = append(again, b.waiting...)
		b.wake()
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
	p.waited += end - p.mark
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
