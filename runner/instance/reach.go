package instance

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"locklab/runner/history"
	"locklab/runner/spec"
	"locklab/runner/target"
	"locklab/runner/target/space"
)

// Together these stay under the 15 s in which a lost agent must have failed its trial.
const (
	silentFor   = 2 * time.Second
	reachWithin = 5 * time.Second
)

// reach watches an agent's way to the database. One that swallows all that is sent breaks no
// connection, and the strategy would get the blame for the locks that the instance still holds.
type reach struct {
	servers  func() target.Servers
	database spec.Database
	answered time.Time // when a buyer last got a proper answer, or the way was last tried
	trying   atomic.Bool
	lost     chan error
}

// follow tries the way if the instance's reports have had no proper answer for a while, and before a trial is called stalled.
func (r *reach) follow(ctx context.Context, e *event) error {
	if e.Kind == cutOff {
		return r.try(ctx, r.database)
	}
	for _, request := range history.ReadRecords(e.Records) {
		if request.Outcome == history.Sold || request.Outcome == history.SoldOut {
			r.answered = time.Now()
			return nil
		}
	}
	if e.Kind == progress && time.Since(r.answered) >= silentFor && r.trying.CompareAndSwap(false, true) {
		r.answered = time.Now()
		go func(database spec.Database) {
			if err := r.try(ctx, database); err != nil {
				r.lost <- err
				return
			}
			r.trying.Store(false)
		}(r.database)
	}
	return nil
}

// try takes a refusal for no failure: a server that has no connection to spare is within reach.
func (r *reach) try(ctx context.Context, database spec.Database) error {
	began := time.Now()
	ctx, cancel := context.WithTimeout(ctx, reachWithin)
	defer cancel()
	if space.Reach(ctx, r.servers(), database) == nil || time.Since(began) < reachWithin {
		return nil
	}
	return fmt.Errorf("it is cut off from the %s under test: a new connection got no answer in %s", database.Name(), spec.FormatDuration(reachWithin))
}
