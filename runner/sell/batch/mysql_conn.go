package batch

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"reflect"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// MySQLPool makes a DB of a pool of github.com/go-sql-driver/mysql. Its address needs a database
// and multiStatements=true&interpolateParams=true, and its sessions autocommit, as they have by default.
// With innodb_lock_wait_timeout=1 there too, a row that stays locked ends in [ErrBusy].
func MySQLPool(pool *sql.DB) DB {
	return func(ctx context.Context, use func(Conn) error) error {
		conn, err := pool.Conn(ctx)
		if err != nil {
			return err
		}
		defer conn.Close()
		if err = use(sqlConn{conn}); err != nil {
			// It may hold half a sale, which the next BEGIN would commit.
			_ = conn.Raw(func(any) error { return driver.ErrBadConn })
		}
		return err
	}
}

type sqlConn struct{ conn *sql.Conn }

func (c sqlConn) Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error) {
	result, err := c.conn.ExecContext(ctx, sql, args...)
	if err != nil {
		return pgconn.CommandTag{}, err
	}
	rows, err := result.RowsAffected()
	return pgconn.NewCommandTag("OK " + strconv.FormatInt(rows, 10)), err
}

// QueryRow reads on past the row, since the last of several statements may be the COMMIT.
func (c sqlConn) QueryRow(ctx context.Context, statements string, args ...any) pgx.Row {
	return scanner(func(into ...any) error {
		rows, err := c.conn.QueryContext(ctx, statements, args...)
		if err != nil {
			return err
		}
		defer rows.Close()
		if err = sql.ErrNoRows; rows.Next() {
			err = rows.Scan(into...)
		}
		for rows.NextResultSet() {
			rows.Next()
		}
		return cmp.Or(rows.Err(), err)
	})
}

var mysqlStates = map[uint64]string{
	1020: serializationFailure, // MariaDB's innodb_snapshot_isolation
	1062: uniqueViolation,
	1205: lockNotAvailable,
	1213: deadlockDetected,
	1644: constraintViolation, // a trigger's SIGNAL
	3819: constraintViolation, // a CHECK, to which MySQL gives no SQLSTATE of its own
}

// mysqlState reads the driver's error by its fields, so that those who use Postgres need not have that driver.
func mysqlState(err error) string {
	for ; err != nil; err = errors.Unwrap(err) {
		refusal := reflect.Indirect(reflect.ValueOf(err))
		if refusal.Kind() != reflect.Struct || refusal.Type().Name() != "MySQLError" {
			continue
		}
		if state, known := mysqlStates[refusal.FieldByName("Number").Uint()]; known {
			return state
		}
		// Bad data, a constraint or a bad statement. Others, such as a KILL, can strike during the COMMIT.
		if state := string(refusal.FieldByName("SQLState").Bytes()); slices.Contains([]string{"22", "23", "42"}, state[:2]) {
			return state
		}
	}
	return ""
}

// watched notices the failures with which MySQL may roll a transaction back. Its COMMIT would then succeed, with nothing in it.
type watched struct {
	Conn
	undone bool
}

func (w *watched) note(err error) error {
	state := mysqlState(err)
	w.undone = w.undone || state == deadlockDetected || state == serializationFailure || state == lockNotAvailable
	return err
}

func (w *watched) Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error) {
	tag, err := w.Conn.Exec(ctx, sql, args...)
	return tag, w.note(err)
}

func (w *watched) QueryRow(ctx context.Context, sql string, args ...any) pgx.Row {
	row := w.Conn.QueryRow(ctx, sql, args...)
	return scanner(func(into ...any) error { return w.note(row.Scan(into...)) })
}

type scanner func(into ...any) error

func (s scanner) Scan(into ...any) error { return s(into...) }
