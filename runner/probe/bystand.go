package probe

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
func (s *Sale) Bystand(ctx context.Context) {
	a := s.app
	var queries sync.WaitGroup
	defer queries.Wait()
	for n := a.Instance; a.Settings.BystanderRate > 0; n += a.Settings.Instances {
		due := time.Duration(float64(n) / a.Settings.BystanderRate * float64(time.Second))
		// In short sleeps, so that a low rate does not hold up the end of the trial.
		for ctx.Err() == nil && a.clock.Now() < due {
			load.Sleep(min(due-a.clock.Now(), 5*time.Millisecond))
		}
		if ctx.Err() != nil {
			return
		}
		queries.Go(func() {
			t := a.newTask(a.ctx) // thrown away, so that its round trip is no cost of the sale
			t.db.Value(`SELECT 1`)
			t.db.Close()
			timedOut := errors.Is(t.err, errPoolWait)
			if !timedOut {
				a.Must(t.err)
			}
			a.log.note(func(r *Report) {
				r.Bystanders = append(r.Bystanders, history.Bystander{Due: due, End: a.clock.Now(), TimedOut: timedOut})
			})
		})
	}
}
