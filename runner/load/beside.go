package load

import (
	"context"
	"iter"
	"sync"
	"time"
)

// Query is one that runs beside the purchases.
type Query struct {
	Due  time.Duration
	Item int32
}

// Queries yields one instance's share of the traffic, as it is needed: there may be millions.
func (t Traffic) Queries(instance, instances int) iter.Seq[Query] {
	return func(yield func(Query) bool) {
		for a := range t.Each {
			if int(a.ID)%instances == instance && !yield(Query{a.Due, a.Items[0]}) {
				return
			}
		}
	}
}

// Steady yields one instance's share of evenly spaced queries, without end.
func Steady(perS float64, instance, instances int) iter.Seq[Query] {
	return func(yield func(Query) bool) {
		for n := instance; ; n += instances {
			if !yield(Query{Due: time.Duration(float64(n) / perS * float64(time.Second))}) {
				return
			}
		}
	}
}

// Beside serves each query once it is due, until they run out or ctx ends, and returns when the last is over.
// It takes on workers as they are needed, up to most. After that a query waits for one, and its time runs.
func Beside(ctx context.Context, clock Clock, queries iter.Seq[Query], most int, newWorker func() func(Query)) {
	var working sync.WaitGroup
	defer working.Wait()
	due := make(chan Query)
	defer close(due)
	workers := 0
	for q := range queries {
		// In short sleeps, so that a low rate does not hold up the end of the trial.
		for ctx.Err() == nil && clock.Now() < q.Due {
			Sleep(min(q.Due-clock.Now(), 5*time.Millisecond))
		}
		if ctx.Err() != nil {
			return
		}
		select {
		case due <- q:
			continue
		default:
		}
		if workers == most {
			due <- q
			continue
		}
		workers++
		working.Go(func() {
			serve := newWorker()
			serve(q)
			for next := range due {
				serve(next)
			}
		})
	}
}
