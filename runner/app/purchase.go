package app

import (
	"math/rand/v2"
	"slices"
	"time"

	"locklab/runner/history"
	"locklab/runner/load"
	"locklab/runner/spec"
)

// sendsPerRequest is how many keys a request may use: its first and its resends'.
const sendsPerRequest = 16

// Purchase is the request that a worker is serving. It is reused for the worker's next one.
type Purchase struct {
	*Task
	Order
	Quantity int // of each item

	start    time.Duration
	busy     bool
	attempts int32
	failures int // of this send
	slept    time.Duration
	begun    bool // this attempt has been between its read and its write
	random   *rand.Rand

	turn turn // while it is part of a batch
}

// Order is what the ledger keeps of a purchase.
type Order struct {
	Key     int64 // the same on a resend, if request_key is set
	Request int32
	Buyer   int32
	Items   []int32 // in the order in which to lock them
}

func newPurchase(a *App) *Purchase {
	stream := uint64(a.Instance)<<32 | uint64(len(a.purchases))
	return &Purchase{
		Task:     a.newTask(),
		Quantity: a.Settings.Quantity,
		random:   rand.New(rand.NewPCG(uint64(a.Settings.Seed), stream)),
		turn:     turn{over: make(chan struct{}, 1)},
	}
}

// Serve answers a request, with all its retries and resends.
func (p *Purchase) Serve(a load.Arrival, start time.Duration) (history.Outcome, int32) {
	p.mu.Lock()
	if p.app.halted.Load() {
		p.mu.Unlock()
		select {} // the process is about to end
	}
	p.request, p.start, p.busy, p.attempts = a.ID, start, true, 1
	p.mu.Unlock()
	p.mark, p.waited = start, 0
	p.Order = Order{Key: int64(a.ID) * sendsPerRequest, Request: a.ID, Buyer: a.Buyer, Items: append(p.Items[:0], a.Items...)}
	if len(p.Items) > 1 && p.app.Settings.LockOrder == spec.LockSorted {
		slices.Sort(p.Items)
	}

	outcome := p.send()
	for resends := p.app.Settings.Resends; outcome == history.Unknown && resends > 0; resends-- {
		outcome = p.resend()
	}
	return outcome, p.attempts
}

// Record hands the finished request to the journal.
func (p *Purchase) Record(r history.Request, idle bool) { p.app.journal.noteRequest(p, r, idle) }

// resend is the buyer asking again after getting no answer.
func (p *Purchase) resend() history.Outcome {
	p.waited = 0
	p.retried(history.CauseResend)
	p.note(step(history.OpResend), p.mark)
	if !p.app.Settings.RequestKey {
		// Nothing ties this send to the last, so a refusal says nothing about that one.
		p.Key++
		if outcome := p.send(); outcome == history.Sold {
			return outcome
		}
		return history.Unknown
	}
	switch found, err := p.findOrder(); {
	case err != nil:
		p.classify(err) // ends the run if it is more than a timeout
		return history.Unknown
	case found:
		return history.Sold
	default:
		return p.send()
	}
}

func (p *Purchase) findOrder() (bool, error) {
	c, err := p.Connect()
	if err != nil {
		return false, err
	}
	defer c.Release()
	n, err := c.CountOrders(p.app.findOrder, p.Key)
	return n > 0, err
}

// InsertOrder writes the purchase to the ledger, a row for each item.
func (p *Purchase) InsertOrder(c *Conn) error {
	for _, item := range p.Items {
		_, err := c.send(p.app.insertOrder, p.orderRow(item), nil, nil)
		if err := c.finish(history.PhaseQuery, itemStep(history.OpOrder, item, history.NoValue), err); err != nil {
			return err
		}
	}
	return nil
}

// Take runs a statement that takes an item's stock and inserts its ledger row,
// or does neither. It gets the row as $1 to $5 (key, request, buyer, item, quantity), and then more.
func (p *Purchase) Take(c *Conn, s *Statement, item int32, more ...any) (bool, error) {
	n, err := c.send(s, append(p.orderRow(item), more...), nil, nil)
	var op history.Op
	if n > 0 {
		op = itemStep(history.OpTake, item, history.NoValue)
	}
	return n > 0, c.finish(history.PhaseLock, op, err)
}

// WriteWithOrder runs a statement that sets an item's stock, which it gets as $6, and inserts its ledger row.
func (p *Purchase) WriteWithOrder(c *Conn, s *Statement, item int32, stock int) error {
	_, err := c.send(s, append(p.orderRow(item), stock), nil, nil)
	return c.finish(history.PhaseCommit, itemStep(history.OpWrite, item, int64(stock)), err)
}

func (p *Purchase) orderRow(item int32) []any {
	return []any{p.Key, p.Request, p.Buyer, item, p.Quantity}
}

// Granted notes that Redis has taken the stock for this purchase.
func (p *Purchase) Granted() {
	for _, item := range p.Items {
		p.note(itemStep(history.OpTake, item, history.NoValue), p.mark)
	}
}

// GaveBack notes that the stock was returned to Redis.
func (p *Purchase) GaveBack() { p.note(step(history.OpGiveBack), p.mark) }

// SawStock notes a stock that was read from Redis.
func (p *Purchase) SawStock(item int32, stock int64) {
	p.note(itemStep(history.OpRead, item, stock), p.mark)
}
