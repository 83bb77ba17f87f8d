package strategy

import (
	"maps"
	"slices"
	"sync"

	"locklab/runner/probe"
)

// queuedRelease is a hold that is to end with the next batch.
type queuedRelease struct {
	*probe.Request
	state string
	done  chan struct{}

	ended bool
	err   error
}

// releaseInBatches has the releases that wait share one transaction. Holds that were sold
// together expire together, and with a commit each they would keep the buyers from the row.
func releaseInBatches() holdRelease {
	var mu sync.Mutex
	var waiting []*queuedRelease
	turn := make(chan struct{}, 1)

	return func(r *probe.Request, db *probe.Conn, state string) bool {
		mine := &queuedRelease{Request: r, state: state, done: make(chan struct{})}
		mu.Lock()
		waiting = append(waiting, mine)
		mu.Unlock()

		select {
		case <-mine.done:
		case turn <- struct{}{}:
			var all []*queuedRelease
			mu.Lock()
			if slices.Contains(waiting, mine) { // or it went with the batch before
				all, waiting = waiting, nil
			}
			mu.Unlock()
			if all != nil {
				releaseAll(r, db, all)
			}
			<-turn
		}
		r.Fail(mine.err)
		return mine.ended
	}
}

// releaseAll locks the items first, and in order, as the purchases do.
func releaseAll(first *probe.Request, db *probe.Conn, all []*queuedRelease) {
	back := map[probe.Item]int{}
	for _, hold := range all {
		for _, item := range hold.Items {
			back[item] = 0
		}
	}
	items := slices.Sorted(maps.Keys(back))
	first.Note("The releases that are waiting share one transaction")
	db.Exec(`BEGIN`)
	for _, item := range items {
		db.Value(`SELECT stock FROM items WHERE id = $1 FOR UPDATE`, item)
	}
	for _, hold := range all {
		if hold.ended = endHold(hold.Request, db, hold.state); hold.ended {
			for _, item := range hold.Items {
				back[item] += hold.Quantity
			}
		}
	}
	for _, item := range items {
		if back[item] > 0 {
			db.Exec(`UPDATE items SET stock = stock + $2 WHERE id = $1`, item, back[item])
		}
	}
	db.Exec(`COMMIT`)
	db.Close()
	err := first.Catch()
	for _, hold := range all {
		hold.err = err
		close(hold.done)
	}
}
