package strategy

import (
	"locklab/runner/history"
	"locklab/runner/probe"
)

// Under the setting hold, an order is inserted as held, and leaves that state once.

// holdRelease moves a held order to a state and gives its units back, and reports whether it did.
type holdRelease func(r *probe.Request, db *probe.Conn, state string) bool

// endHold is the one change of state. Of a payment and an expiry that meet, or an event that comes twice, only one changes the row.
func endHold(r *probe.Request, db *probe.Conn, state string) bool {
	return db.Exec(`UPDATE orders SET state = $2 WHERE key = $1 AND state = 'held'`, r.Key, state) > 0
}

// releaseToRow ends a hold and returns its units to the items' rows, or does neither. It locks the rows
// first, as a purchase does: the other way round it could deadlock with its buyer's second click.
func releaseToRow(r *probe.Request, db *probe.Conn, state string) bool {
	db.Exec(`BEGIN`)
	for _, item := range r.Items {
		db.Exec(`UPDATE items SET stock = stock + $2 WHERE id = $1`, item, r.Quantity)
	}
	if !endHold(r, db, state) {
		db.Exec(`ROLLBACK`)
		return false
	}
	db.Exec(`COMMIT`)
	return true
}

// handleEvents pays, cancels and expires the holds of a strategy that can release one.
func handleEvents(release holdRelease) probe.Handle {
	return func(r *probe.Request, db *probe.Conn, kind history.EventKind) probe.Answer {
		switch {
		case kind == history.Pay && endHold(r, db, "paid"),
			kind == history.Cancel && release(r, db, "cancelled"),
			kind == history.Expire && release(r, db, "expired"):
			return probe.Changed
		default:
			return probe.Unchanged
		}
	}
}
