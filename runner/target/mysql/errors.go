package mysql

import (
	"cmp"
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/go-sql-driver/mysql"

	"locklab/runner/history"
	"locklab/runner/target"
)

// The errors on which strategies act.
const (
	RecordChanged   = "1020" // MariaDB's refusal of a write from an old snapshot
	DuplicateEntry  = "1062"
	LockWaitTimeout = "1205" // also MariaDB's answer to NOWAIT
	Deadlock        = "1213"
	LockNoWait      = "3572"
)

const (
	databaseDenied  = "1044"
	unknownDatabase = "1049"
	unknownThread   = "1094"
	tableDenied     = "1142"
	accessDenied    = "1227"
	interrupted     = "1317"
	killed          = "1927" // MariaDB's last word to a connection
)

var reasons = map[string]history.Reason{
	RecordChanged: history.Unserializable, DuplicateEntry: history.DuplicateKey,
	LockWaitTimeout: history.Locked, LockNoWait: history.Locked,
	Deadlock: history.Deadlocked, "3058": history.Deadlocked, // among named locks
	"1048": history.Dangling, "1452": history.Dangling,
	"3819": history.Declined,                           // by a CHECK
	"1264": history.Declined, "1690": history.Declined, // out of range, as is an UNSIGNED stock below zero
	"1644": history.Declined, // by SIGNAL
}

// code returns the number of the server's error, or "".
func code(err error) string {
	if refusal, is := errors.AsType[*mysql.MySQLError](err); is {
		return strconv.Itoa(int(refusal.Number))
	}
	return ""
}

func denied(err error) bool { return code(err) == accessDenied || code(err) == tableDenied }

// failure says why a statement was refused, and marks any other error as a lost connection.
func (l *link) failure(err error) error {
	if err == nil {
		return nil
	}
	said, is := errors.AsType[*mysql.MySQLError](err)
	number := code(err)
	switch {
	case errors.Is(err, driver.ErrSkip):
		return errors.New("the statement is too long, or has an argument that MySQL cannot take")
	case !is || !l.usable() || number == killed:
		l.close()
		return fmt.Errorf("%w to MySQL: %w", target.ErrLost, err)
	}
	refusal := &target.Refusal{Code: number, State: string(said.SQLState[:]), Reason: cmp.Or(reasons[number], history.Mistake), Err: err}
	if refusal.Reason == history.Mistake && slices.Contains([]string{"23", "40", "44", "45"}, refusal.State[:2]) && number != "1052" { // an ambiguous column
		refusal.Reason = history.Declined
	}
	return refusal
}
