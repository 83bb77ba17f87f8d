package postgres

import (
	"cmp"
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

// reasons are by SQLSTATE.
var reasons = map[string]history.Reason{
	pgerrcode.SerializationFailure:   history.Unserializable,
	pgerrcode.DeadlockDetected:       history.Deadlocked,
	pgerrcode.InFailedSQLTransaction: history.Aborted,
	pgerrcode.LockNotAvailable:       history.Locked,
	pgerrcode.UniqueViolation:        history.DuplicateKey,
	pgerrcode.QueryCanceled:          history.Overran,
	pgerrcode.NotNullViolation:       history.Dangling,
	pgerrcode.ForeignKeyViolation:    history.Dangling,
}

// declining are the classes of constraints, conflicts, locks and a function's own exceptions.
var declining = []string{"23", "25", "27", "40", "44", "45", "55", "P0"}

// Code returns the SQLSTATE with which Postgres refused a statement and undid it, or "".
func Code(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.SeverityUnlocalized == "ERROR" {
		return refusal.Code
	}
	return ""
}

// failure says why a statement was refused, and marks any other error as a lost connection.
func failure(err error) error {
	if err == nil {
		return nil
	}
	code := Code(err)
	if code == "" {
		return fmt.Errorf("%w to Postgres: %w", target.ErrLost, err)
	}
	refusal := &target.Refusal{Code: code, State: code, Reason: cmp.Or(reasons[code], history.Mistake), Err: err}
	if refusal.Reason == history.Deadlocked {
		refusal.Cycle = cycle(err)
	} else if refusal.Reason == history.Mistake && slices.Contains(declining, code[:2]) {
		refusal.Reason = history.Declined
	}
	return refusal
}

// insist repeats a statement of locklab's own for as long as statement_timeout ends it.
func insist(send func() error) error {
	for {
		if err := send(); Code(err) != pgerrcode.QueryCanceled {
			return err
		}
	}
}

// blockedBy matches a line of a deadlock's detail. A server that speaks another
// language gives no match, and the deadlock is only counted.
var blockedBy = regexp.MustCompile(`Process (\d+) waits for .*; blocked by process (\d+)`)

func cycle(deadlock error) (edges [][2]int64) {
	refusal, _ := errors.AsType[*pgconn.PgError](deadlock)
	for _, line := range blockedBy.FindAllStringSubmatch(refusal.Detail, -1) {
		waiter, _ := strconv.ParseInt(line[1], 10, 64) // the pattern admits only digits
		holder, _ := strconv.ParseInt(line[2], 10, 64)
		edges = append(edges, [2]int64{waiter, holder})
	}
	return edges
}
