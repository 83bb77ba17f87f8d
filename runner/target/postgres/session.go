package postgres

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"locklab/runner/spec"
	"locklab/runner/target"
)

// session is all that locklab's statements depend on, on any of its connections, whatever
// defaults the server, the database or the role has. Durability is the user's, and is left alone.
//
// Behind a pooler the session is not ours, so the same is said for each transaction.
type session struct {
	pooler   bool
	level    string
	set      string   // for the whole session, or behind a pooler after each BEGIN
	preamble []string // goes in the same round trip as a statement that commits by itself
}

func newSession(conn *pgx.Conn, pooler bool, isolation spec.Isolation, more ...target.Setting) session {
	level := isolation.SQL()
	var settings []target.Setting
	version := target.Version(conn.PgConn().ParameterStatus("server_version"))
	for _, timeout := range []struct {
		name  string
		since int
	}{{"statement", 0}, {"lock", 0}, {"idle_in_transaction_session", 0}, {"idle_session", 14}, {"transaction", 17}} {
		if version.AtLeast(timeout.since) {
			settings = append(settings, target.Setting{Name: timeout.name + "_timeout", Value: "0"})
		}
	}
	spell := func(format, between string) string {
		var parts []string
		for _, s := range append(settings, more...) {
			parts = append(parts, fmt.Sprintf(format, s.Name, s.Value))
		}
		return strings.Join(parts, between)
	}
	if !pooler {
		return session{set: "RESET ALL; DISCARD TEMP; SELECT pg_advisory_unlock_all(); " + spell("SET %s = %s", "; ") +
			"; SET SESSION CHARACTERISTICS AS TRANSACTION ISOLATION LEVEL " + level + " READ WRITE NOT DEFERRABLE"}
	}
	return session{pooler: true, level: level, set: spell("SET LOCAL %s = %s", "; "), preamble: []string{
		// These two end with the transaction although they are not local, and must come before any query.
		"SET transaction_isolation = '" + level + "'", `SET transaction_read_only = off`,
		"SELECT " + spell("set_config('%s', '%s', true)", ", "),
	}}
}

func (s *session) apply(ctx context.Context, conn *pgx.Conn) error {
	if s.pooler || s.set == "" {
		return nil
	}
	return insist(func() error { return conn.PgConn().Exec(ctx, s.set).Close() })
}

// begin returns what to send for a BEGIN.
func (s *session) begin(sql string) string {
	if !s.pooler {
		return sql
	}
	if sql = strings.TrimRight(sql, "; "); !strings.Contains(strings.ToUpper(sql), "ISOLATION") {
		sql += " ISOLATION LEVEL " + s.level
	}
	return sql + " READ WRITE NOT DEFERRABLE; " + s.set
}

func inTransaction(conn *pgx.Conn) bool { return conn.PgConn().TxStatus() != 'I' }

// query sends a statement and scans each row into the same places, calling row after each if it is given.
func (s *session) query(ctx context.Context, conn *pgx.Conn, limit target.Limit, sql string, args, into []any, row func()) (reply target.Reply, err error) {
	alone := s.pooler && !inTransaction(conn)
	if !alone && limit == (target.Limit{}) {
		rows, _ := conn.Query(ctx, sql, args...) // the error comes again from rows
		return scan(rows, into, row)
	}
	// What is sent together is one transaction, so settings that are local to it reach the statement.
	var batch pgx.Batch
	if alone {
		for _, sql := range s.preamble {
			batch.Queue(sql)
		}
	}
	const timeouts = `SELECT set_config('lock_timeout', $1, true), set_config('statement_timeout', $2, true)`
	if limit.AnyLength {
		batch.Queue(timeouts, milliseconds(limit.Wait), "0")
	} else if limit.Wait > 0 {
		batch.Queue(timeouts, milliseconds(limit.Wait), milliseconds(limit.Wait+runningTime))
	}
	batch.Queue(sql, args...).Query(func(rows pgx.Rows) (err error) {
		reply, err = scan(rows, into, row)
		return err
	})
	if limit.SlowCommit {
		batch.Queue(untimed)
		batch.Queue(sleepFor, limit.Hold.Seconds()).Query(func(rows pgx.Rows) error {
			if reply.Slowed = rows.Next(); reply.Slowed {
				return rows.Scan((*int64)(&reply.Held))
			}
			return nil
		})
	}
	err = conn.SendBatch(ctx, &batch).Close()
	return reply, err
}

func scan(rows pgx.Rows, into []any, row func()) (reply target.Reply, err error) {
	for len(into) > 0 && rows.Next() && rows.Scan(into...) == nil { // its error comes again from rows
		if reply.Columns == nil {
			for _, column := range rows.FieldDescriptions() {
				reply.Columns = append(reply.Columns, column.Name)
			}
		}
		if row != nil {
			row()
		}
	}
	rows.Close()
	reply.Rows = int(rows.CommandTag().RowsAffected())
	return reply, rows.Err()
}
