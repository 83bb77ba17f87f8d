package explore

import (
	"context"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"locklab/runner/audit"
	"locklab/runner/record"
	"locklab/runner/spec"
	"locklab/runner/stats"
	"locklab/runner/words"
)

// search goes through the tiny sales until one breaks the strategy.
func (x *explorer) search(ctx context.Context, t trial) (record.Search, error) {
	search := record.Search{Verdict: audit.Held, Complete: true}
	deadline, all := time.Now().Add(x.job.Limit), x.sales(t.fault)
	given, timed := t.fault, false
	for i := 0; i < len(all); i++ {
		sale := all[i]
		fault, wanted := x.faultIn(sale, given)
		if t.fault = fault; !wanted {
			continue
		}
		if t.sale = sale; sale.Actors() == mostRequests && x.relay != nil { // each of its schedules takes ten times as long
			t.sale.Preemptions = tightBound
		}
		// One sale with too many schedules must leave the others some time.
		share := time.Until(deadline)
		if i < len(all)-1 {
			share = share * 2 / 3
		}
		r, err := x.exhaust(ctx, t, time.Now().Add(share))
		if err != nil {
			return search, err
		}
		if r.sale.Broken > 0 && x.relay != nil && x.writesLate(ctx, t, r.shortest) {
			i-- // what was seen of this sale may have been another schedule's doing
			continue
		}
		search.Endless, timed = x.seen.endless.Load(), timed || r.timed
		search.Opaque = x.seen.opaque.Load() || x.seen.alone.Load() && x.seen.unsplittable.Load()
		search.Sales, search.Schedules = append(search.Sales, r.sale), search.Schedules+r.sale.Schedules
		if !r.sale.Complete && search.Complete {
			search.Complete, search.Why = false, r.why
		}
		if r.sale.Broken > 0 {
			r.shortest.show(&search)
			search.Why, err = x.confirm(ctx, t, r.shortest)
			return search, err
		}
	}
	if timed {
		return record.Search{Verdict: audit.Untried, Why: goesByClock}, nil
	}
	if why := x.idleEvents(); search.Complete && why != "" {
		search.Complete, search.Why = false, why
	}
	if x.relay != nil && search.Complete && x.relay.Strays() > 0 {
		search.Complete, search.Why = false, "the service sent "+words.Plural(x.relay.Strays(), "statement")+
			" beside those that a request was waiting for, and their order was left to chance"
	}
	return search, nil
}

// writesLate plays a broken schedule with a long wait after each answer. It reports whether the service
// used that wait for a statement that had been missed, as on a path that only a race takes.
func (x *explorer) writesLate(ctx context.Context, t trial, broken outcome) bool {
	x.relay.Linger()
	_, err := x.lanes[0].try(ctx, t, replay(broken.way))
	return x.relay.StopLingering() && err == nil // the next replay meets the error too
}

// replays is how often a counterexample is played again.
const replays = 2

// confirm returns what a reader must know if a schedule does not break again.
func (x *explorer) confirm(ctx context.Context, t trial, broken outcome) (string, error) {
	for range replays {
		if again, err := x.lanes[0].try(ctx, t, replay(broken.way)); err != nil || !again.broke() {
			return "this happened, but did not happen again when the schedule was replayed, so more than the order of the steps decides", err
		}
		if broken.deadlocked() || broken.stuck != "" { // each of which takes its time
			break
		}
	}
	return "", nil
}

// After a sale's first broken schedule, so many more are tried in case one is shorter or graver. One that takes long counts for more.
const (
	encores    = 300
	setUpCost  = 5
	waitedCost = 100
)

// exhausted is what came of one sale.
type exhausted struct {
	sale     record.TinySale
	shortest outcome
	why      string // it is not complete
	timed    bool   // a schedule could not be judged without the clock
}

func (x *explorer) exhaust(ctx context.Context, t trial, deadline time.Time) (exhausted, error) {
	began, tree, r := time.Now(), newTree(t.sale.Preemptions), exhausted{sale: t.sale}
	defer time.AfterFunc(time.Until(deadline), tree.stop).Stop()
	var mu sync.Mutex
	left := encores
	count := func(o outcome, fresh bool) {
		mu.Lock()
		defer mu.Unlock()
		if o.waitsForClock() {
			o.verdict, r.timed = audit.Held, true
		}
		// A schedule without the fault is another search's. But no break goes untold.
		if mine := fresh && (t.fault == noFault || o.struck); !mine && (!o.broke() || r.sale.Broken > 0) {
			return
		}
		x.job.Schedules.Add(1)
		r.sale.Looped = r.sale.Looped || o.looped
		if r.sale.Schedules++; o.broke() {
			if r.sale.Broken++; r.sale.Broken == 1 || o.before(r.shortest) {
				r.shortest = o
			}
		}
		switch {
		case r.sale.Broken == 0:
		case o.stuck != "" || o.deadlocked():
			left -= waitedCost
		case !o.kept:
			left -= setUpCost
		default:
			left--
		}
		if left <= 0 {
			tree.stop()
		}
	}
	var lanes errgroup.Group
	for _, l := range x.lanes {
		lanes.Go(func() error {
			defer tree.stop()
			for w := tree.next(); w != nil; w = tree.next() {
				o, err := l.try(ctx, t, w.choose)
				if err != nil {
					return err
				}
				count(o, w.end())
			}
			return nil
		})
	}
	err := lanes.Wait()
	r.sale.ElapsedMS, r.sale.Complete = stats.MS(time.Since(began)), tree.exhausted() && tree.missed == 0
	if r.sale.Complete && !tree.pruned {
		r.sale.Preemptions = 0
	}
	if r.why = fmt.Sprintf("it ran out of its %s", spec.FormatDuration(x.job.Limit)); tree.exhausted() {
		r.why = "the same order of steps did not always lead to the same place, so " + words.Plural(tree.missed, "choice") + " could not be tried"
	}
	return r, err
}
