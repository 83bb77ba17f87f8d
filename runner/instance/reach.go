package instance

import (
	"context"
	"crypto/rand"
	"sync/atomic"
	"time"

	"locklab/runner/history"
	"locklab/runner/spec"
	"locklab/runner/target"
	"locklab/runner/target/space"
)

// Together these stay under the 15 s in which a lost agent must have failed its trial.
const (
	silentFor   = 3 * time.Second
	reachWithin = 8 * time.Second
)

// reach watches an agent's way to the database. One that swallows all that is sent breaks no
// connection, and the strategy would get the blame for the locks that the instance still holds.
type reach struct {
	servers  func() target.Servers
	database spec.Database
	answered time.Time // when a buyer last got a proper answer, or the way was last tried
	trying   atomic.Bool
	lost     chan struct{}
}

// follow tries the way if the instance's reports have had no proper answer for a while.
func (r *reach) follow(ctx context.Context, e *event) {
	for _, request := range history.ReadRecords(e.Records) {
		if request.Outcome == history.Sold || request.Outcome == history.SoldOut {
			r.answered = time.Now()
			return
		}
	}
	if e.Kind != progress || time.Since(r.answered) < silentFor || !r.trying.CompareAndSwap(false, true) {
		return
	}
	r.answered = time.Now()
	go func(database spec.Database) {
		if r.hangs(ctx, database) {
			r.lost <- struct{}{}
			return
		}
		r.trying.Store(false)
	}(r.database)
}

// hangs is false for a refusal too: a server that has no connection to spare is within reach.
func (r *reach) hangs(ctx context.Context, database spec.Database) bool {
	within, cancel := context.WithTimeout(ctx, reachWithin)
	defer cancel()
	began := time.Now()
	owner, err := space.Connect(within, r.servers(), rand.Text(), database)
	if err == nil {
		owner.Close(ctx)
	}
	return err != nil && time.Since(began) >= reachWithin
}
