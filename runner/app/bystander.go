package app

import (
	"context"
	"errors"
	"sync"
	"time"

	"locklab/runner/history"
	"locklab/runner/load"
)

// Bystand sends unrelated queries through the buyers' pool, evenly spaced,
// until ctx ends. It returns once the last of them is over.
func (a *App) Bystand(ctx context.Context) {
	if a.Settings.BystanderRate == 0 {
		return
	}
	var queries sync.WaitGroup
	defer queries.Wait()
	for n := a.Instance; ; n += a.Settings.Instances {
		due := time.Duration(float64(n) / a.Settings.BystanderRate * float64(time.Second))
		// In short sleeps, so that a low rate does not hold up the end of the trial.
		for ctx.Err() == nil && a.clock.Now() < due {
			load.Sleep(min(due-a.clock.Now(), 5*time.Millisecond))
		}
		if ctx.Err() != nil {
			return
		}
		queries.Go(func() { a.askAsBystander(due) })
	}
}

func (a *App) askAsBystander(due time.Duration) {
	// The task is thrown away, so that its round trip is no cost of the sale.
	c, err := a.newTask().Connect()
	if err == nil {
		_, err = c.Count(a.bystander)
		c.Release()
	}
	timedOut := errors.Is(err, errPoolWait)
	if err != nil && !timedOut {
		a.host.Fail(err)
	}
	a.journal.mu.Lock()
	defer a.journal.mu.Unlock()
	a.journal.Bystanders = append(a.journal.Bystanders, history.Bystander{Due: due, End: a.clock.Now(), TimedOut: timedOut})
}
