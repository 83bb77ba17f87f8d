package app

import (
	"strconv"
	"time"

	"github.com/jackc/pgerrcode"
)

// A request has lock_wait to spend on all its waits together: for the pool, a
// batch's queue, and locks inside and outside Postgres.
//
// Postgres ends a wait itself, since a cancel from the client would close the
// connection and leave the commit in doubt. Its lock_timeout starts again with
// each holder of a row, so statement_timeout stands just behind it. That one
// cannot tell waiting from running, so whatever it ends is sent once more, with
// no limit on running and no time to wait.
const (
	leastWait   = time.Millisecond // to Postgres, zero means no limit at all
	runningTime = 10 * time.Millisecond

	// A wait may be this part of lock_wait over, so that only a request that has
	// waited long has to send limits of its own.
	waitSlack = 20
)

// waitLeft is how much longer the task may wait.
func (t *Task) waitLeft() time.Duration { return max(leastWait, t.app.Settings.LockWait-t.waited) }

// waitEnded counts the time since the last step as waiting, but for the latency that was added to it.
func (t *Task) waitEnded(since, latency time.Duration) { t.waited += max(0, t.mark-since-latency) }

// limits are the values of lock_timeout and statement_timeout that allow a wait of d.
func limits(d time.Duration) (lock, statement string) {
	ms := func(d time.Duration) string { return strconv.FormatInt(wholeMilliseconds(d), 10) }
	return ms(d), ms(d + runningTime)
}

// wholeMilliseconds rounds up: to the servers, zero means no limit at all.
func wholeMilliseconds(d time.Duration) int64 { return (d + time.Millisecond - 1).Milliseconds() }

// overran reports whether statement_timeout ended a statement, which then did nothing.
func overran(err error) bool { return err != nil && SQLState(err) == pgerrcode.QueryCanceled }

// insist repeats a statement of locklab's own for as long as statement_timeout ends it.
func insist(send func() error) error {
	for {
		if err := send(); !overran(err) {
			return err
		}
	}
}

// ownLimits returns the limits for the next statement, and whether they differ from the session's.
func (c *Conn) ownLimits() (lock, statement string, differ bool) {
	t := c.task
	switch {
	case c.overran:
		lock, _ = limits(leastWait)
		return lock, "0", true
	case t.waited > t.app.Settings.LockWait/waitSlack:
		lock, statement = limits(t.waitLeft())
		return lock, statement, true
	default:
		return "", "", false
	}
}
