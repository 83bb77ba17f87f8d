package postgres

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5/pgconn"

	"locklab/runner/history"
	"locklab/runner/target"
)

// Refusal is what it means that Postgres turned down one transaction.
type Refusal struct {
	Outcome history.Outcome
	Cause   history.Cause // if the strategy tries again
}

// Refusals are by SQLSTATE. Any other error, such as a full disk, means that the experiment cannot go on.
var Refusals = map[string]Refusal{
	pgerrcode.SerializationFailure:   {history.Failed, history.CauseSerialization},
	pgerrcode.DeadlockDetected:       {history.Failed, history.CauseDeadlock},
	pgerrcode.InFailedSQLTransaction: {history.Failed, history.CauseAborted},
	pgerrcode.LockNotAvailable:       {history.TimedOut, history.CauseBusy},
	pgerrcode.UniqueViolation:        {history.Duplicate, history.CauseConflict},
}

// Code returns the SQLSTATE with which Postgres refused a statement and undid it, or "".
func Code(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.SeverityUnlocalized == "ERROR" {
		return refusal.Code
	}
	return ""
}

// failure marks any error but a refused statement as a lost connection.
func failure(err error) error {
	if err == nil || Code(err) != "" {
		return err
	}
	return fmt.Errorf("%w to Postgres: %w", target.ErrLost, err)
}

// Overran reports whether statement_timeout ended a statement, which then did nothing.
func Overran(err error) bool { return err != nil && Code(err) == pgerrcode.QueryCanceled }

// insist repeats a statement of locklab's own for as long as statement_timeout ends it.
func insist(send func() error) error {
	for {
		if err := send(); !Overran(err) {
			return err
		}
	}
}

// blockedBy matches a line of a deadlock's detail. A server that speaks another
// language gives no match, and the deadlock is only counted.
var blockedBy = regexp.MustCompile(`Process (\d+) waits for .*; blocked by process (\d+)`)

// Deadlock reports whether err broke a deadlock, with the backend of each waiter and its holder.
func Deadlock(err error) (cycle [][2]int64, deadlocked bool) {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || refusal.Code != pgerrcode.DeadlockDetected {
		return nil, false
	}
	for _, line := range blockedBy.FindAllStringSubmatch(refusal.Detail, -1) {
		waiter, _ := strconv.ParseInt(line[1], 10, 64) // the pattern admits only digits
		holder, _ := strconv.ParseInt(line[2], 10, 64)
		cycle = append(cycle, [2]int64{waiter, holder})
	}
	return cycle, true
}

// Mistaken reports whether a SQLSTATE says that the statement or the server is at fault, and not that the purchase was turned down.
// Constraints, conflicts, locks and a function's own exceptions turn it down.
func Mistaken(code string) bool {
	return code != "" && code != pgerrcode.QueryCanceled && !slices.Contains([]string{"23", "25", "27", "40", "44", "45", "55", "P0"}, code[:2])
}
