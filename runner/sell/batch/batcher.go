package batch

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"time"
)

// The reasons, besides its context, for which a call leaves the queue unserved.
var (
	ErrBusy   = errors.New("waited too long for a turn")
	ErrClosed = errors.New("shutting down")
)

// Limits bound a batch and the wait for one.
type Limits struct {
	// Size is the most calls in a batch. The default is 2000.
	Size int
	// Wait is how long a call may queue behind other batches. The default is 5 seconds.
	Wait time.Duration
	// Each is the time that one call adds to its batch, if that is worth counting.
	// Batches then stay so small that this takes at most half of the wait that is left.
	Each time.Duration
}

// A Batcher hands concurrent calls to one function, a batch at a time and in
// order of arrival. A batch is whoever arrived while the one before was served.
type Batcher[T any] struct {
	limits  Limits
	serve   func(batch []*T) (again bool)
	tickets sync.Pool
	arrived chan struct{}
	closing chan struct{}
	running sync.WaitGroup

	mu      sync.Mutex
	waiting []*ticket[T]
	serving bool
	closed  bool
}

type ticket[T any] struct {
	value    T
	ctx      context.Context
	deadline time.Time
	done     chan error
}

// NewBatcher starts a Batcher. serve writes its answers into the values, and must not keep them.
// If it returns true it has changed nothing, and the calls with time left keep their place in the queue.
func NewBatcher[T any](limits Limits, serve func(batch []*T) (again bool)) *Batcher[T] {
	if limits.Size <= 0 {
		limits.Size = 2000
	}
	if limits.Wait <= 0 {
		limits.Wait = 5 * time.Second
	}
	b := &Batcher[T]{limits: limits, serve: serve, arrived: make(chan struct{}, 1), closing: make(chan struct{})}
	b.tickets.New = func() any { return &ticket[T]{done: make(chan error, 1)} }
	b.running.Go(b.run)
	b.running.Go(b.expire)
	return b
}

// Do returns value as its batch left it. An error ([ErrBusy], [ErrClosed] or the context's) means
// that it was not served. Once its batch has started, Do waits for the answer even if ctx ends.
func (b *Batcher[T]) Do(ctx context.Context, value T) (T, error) {
	t := b.tickets.Get().(*ticket[T])
	defer func() {
		*t = ticket[T]{done: t.done}
		b.tickets.Put(t)
	}()
	t.value, t.ctx, t.deadline = value, ctx, time.Now().Add(b.limits.Wait)

	b.mu.Lock()
	if b.closed {
		b.mu.Unlock()
		return value, ErrClosed
	}
	if b.waiting = append(b.waiting, t); len(b.waiting) == 1 {
		b.wake()
	}
	b.mu.Unlock()

	var err error
	if ctx.Done() == nil { // a plain receive is much cheaper than a select
		err = <-t.done
		return t.value, err
	}
	select {
	case err = <-t.done:
	case <-ctx.Done():
		b.leave(t)
		err = <-t.done
	}
	return t.value, err
}

// Close turns away the calls that are queued, and waits for the batch that has started.
func (b *Batcher[T]) Close() {
	b.mu.Lock()
	if !b.closed {
		b.closed = true
		close(b.closing)
		b.dismiss(len(b.waiting), ErrClosed)
	}
	b.mu.Unlock()
	b.running.Wait()
}

func (b *Batcher[T]) wake() {
	select {
	case b.arrived <- struct{}{}:
	default:
	}
}

func (b *Batcher[T]) leave(t *ticket[T]) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if i := slices.Index(b.waiting, t); i >= 0 {
		b.waiting = slices.Delete(b.waiting, i, i+1)
		t.done <- t.ctx.Err()
	}
}

// dismiss turns away the first n in the queue. The caller holds the lock.
func (b *Batcher[T]) dismiss(n int, why error) {
	for _, t := range b.waiting[:n] {
		t.done <- why
	}
	b.waiting = slices.Delete(b.waiting, 0, n)
}

func (b *Batcher[T]) run() {
	var batch []*ticket[T]
	var values []*T
	for {
		select {
		case <-b.closing:
			return
		case <-b.arrived:
		}
		b.gather()
		batch, values = b.take(batch[:0]), values[:0]
		for _, t := range batch {
			values = append(values, &t.value)
		}
		if len(batch) > 0 {
			b.finish(batch, b.serve(values))
		}
	}
}

// gather lets every goroutine that is ready to run join first. That costs
// microseconds, where a round trip of their own would cost hundreds.
func (b *Batcher[T]) gather() {
	for before, now := -1, 0; before < now && now < b.limits.Size; {
		runtime.Gosched()
		b.mu.Lock()
		before, now = now, len(b.waiting)
		b.mu.Unlock()
	}
}

func (b *Batcher[T]) take(batch []*ticket[T]) []*ticket[T] {
	b.mu.Lock()
	defer b.mu.Unlock()
	n := min(len(b.waiting), b.limits.Size)
	if n > 1 && b.limits.Each > 0 {
		n = min(n, 1+int(max(0, time.Until(b.waiting[0].deadline))/2/b.limits.Each))
	}
	for _, t := range b.waiting[:n] {
		if err := t.ctx.Err(); err != nil {
			t.done <- err
		} else {
			batch = append(batch, t)
		}
	}
	if b.waiting = slices.Delete(b.waiting, 0, n); len(b.waiting) > 0 {
		b.wake()
	}
	b.serving = len(batch) > 0
	return batch
}

func (b *Batcher[T]) finish(batch []*ticket[T], again bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.serving = false
	var back []*ticket[T]
	for _, t := range batch {
		if again && !b.closed && time.Until(t.deadline) > 0 {
			back = append(back, t)
		} else {
			t.done <- nil
		}
	}
	if len(back) > 0 {
		b.waiting = append(back, b.waiting...)
		b.wake()
	}
}

// expire turns away those whose time runs out behind a batch. One timer for all keeps joining cheap.
func (b *Batcher[T]) expire() {
	for ticks := time.Tick(max(time.Millisecond, b.limits.Wait/20)); ; {
		select {
		case <-b.closing:
			return
		case <-ticks:
		}
		b.mu.Lock()
		late := 0
		for now := time.Now(); b.serving && late < len(b.waiting) && now.After(b.waiting[late].deadline); {
			late++
		}
		b.dismiss(late, ErrBusy)
		b.mu.Unlock()
	}
}
