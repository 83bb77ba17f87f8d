package probe

import (
	"context"
	"sync"

	"locklab/runner/history"
	"locklab/runner/load"
)

// mostBystanders is how many unrelated queries an instance has under way at once. They
// belong to the rest of the application, so the sale's workers are no limit to them.
const mostBystanders = 10_000

// Bystand sends what shares the buyers' pool: unrelated queries until ctx ends, and all
// of the instance's reads of the stock. It returns once the last of them is over.
func (s *Sale) Bystand(ctx context.Context) {
	a, settings := s.app, s.app.Settings
	var kinds sync.WaitGroup
	defer kinds.Wait()
	if settings.BystanderRate > 0 {
		kinds.Go(func() {
			load.Beside(ctx, a.clock, load.Steady(settings.BystanderRate, a.Instance, settings.Instances), mostBystanders, a.bystander(false))
		})
	}
	if settings.Reads() > 0 {
		// Were they to stop with the last purchase, a fast strategy would be measured on fewer reads than a slow one.
		reads := Traffic(settings, 0).Reads(settings.Reads()).Queries(a.Instance, settings.Instances)
		kinds.Go(func() { load.Beside(a.ctx, a.clock, reads, len(s.Workers), a.bystander(true)) })
	}
}

// bystander makes the workers for reads, or for unrelated queries.
func (a *App) bystander(read bool) func() func(load.Query) {
	return func() func(load.Query) {
		t := a.newTask(a.ctx)
		t.uncounted = true // its round trips are no cost of a sale
		return func(q load.Query) {
			if a.halted.Load() {
				return
			}
			done := history.Bystander{Due: q.Due, Start: a.clock.Now(), Read: read}
			t.forget()
			if t.mark, t.waited = done.Start, 0; read {
				t.remaining(Item(q.Item))
			} else {
				t.db.Value(`SELECT 1`)
				t.db.Close()
			}
			switch err := t.Catch(); {
			case err == nil:
			case Waited(err):
				done.TimedOut = true
			case read && (Refused(err) || Unanswered(err)):
				done.Failed = true
			default:
				a.Must(err)
			}
			done.End = a.clock.Now()
			a.log.note(func(r *Report) { r.Bystanders = append(r.Bystanders, done) })
		}
	}
}
