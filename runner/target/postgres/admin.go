// Package postgres holds what is particular to Postgres as a server under test.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"locklab/runner/spec"
	"locklab/runner/target"
)

// Admin is a run's own connections, beside its instances' pools.
type Admin struct {
	url     string
	name    string // the application_name of these connections, and of the pools'
	session session

	conn, claim *pgx.Conn
}

// Connect opens the first of them.
func Connect(ctx context.Context, url, name string) (*Admin, error) {
	a := &Admin{url: url, name: name}
	return a, a.reconnect(ctx)
}

// SignIn opens a connection and closes it again.
func SignIn(ctx context.Context, url string) error {
	config, err := Config(url, "locklab")
	if err != nil {
		return err
	}
	conn, err := pgx.ConnectConfig(ctx, config.ConnConfig)
	if err != nil {
		return err
	}
	return conn.Close(ctx)
}

func (a *Admin) open(ctx context.Context, application string) (*pgx.Conn, error) {
	config, err := Config(a.url, application)
	if err != nil {
		return nil, err
	}
	conn, err := pgx.ConnectConfig(ctx, config.ConnConfig)
	if old, ok := errors.AsType[TooOld](err); ok {
		return nil, fmt.Errorf("cannot test this server: %w", old)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot reach Postgres: %w", err)
	}
	var backend uint32
	if err = insist(func() error { return conn.QueryRow(ctx, `SELECT pg_backend_pid()`).Scan(&backend) }); err == nil {
		// A pooler greets its clients with a process id of its own making.
		a.session = newSession(conn, backend != conn.PgConn().PID(), spec.ReadCommitted)
		err = a.session.apply(ctx, conn)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("set up a connection to Postgres: %w", err), conn.Close(ctx))
	}
	return conn, nil
}

// reconnect does so if it must: pgx closes a connection whose statement is
// cancelled, and cleaning up comes after just that.
func (a *Admin) reconnect(ctx context.Context) (err error) {
	if a.conn == nil || a.conn.IsClosed() {
		a.conn, err = a.open(ctx, a.name)
	}
	return err
}

// exec runs statements as one transaction.
func (a *Admin) exec(ctx context.Context, sql string, args ...any) error {
	err := a.reconnect(ctx)
	if err == nil {
		sql = strings.Join(append(a.session.preamble, sql), "; ")
		_, err = a.conn.Exec(ctx, sql, append([]any{pgx.QueryExecModeSimpleProtocol}, args...)...)
	}
	return err
}

func (a *Admin) query(ctx context.Context, sql string, args, into []any, row func()) error {
	err := a.reconnect(ctx)
	if err == nil {
		_, err = a.session.query(ctx, a.conn, target.Limit{}, sql, args, into, row)
	}
	return err
}

// Close disconnects.
func (a *Admin) Close(ctx context.Context) {
	for _, conn := range []*pgx.Conn{a.conn, a.claim} {
		if conn != nil {
			_ = conn.Close(ctx) // the server cleans up after a broken connection just the same
		}
	}
}

// claimKey is the advisory lock that says that the owner $1 is alive.
const claimKey = `hashtextextended($1, 0)`

// Claim marks the run as alive until Close, or until the process dies, and tells other
// locklabs how large a pool it will open. Only the first call counts.
//
// The lock belongs to an open transaction, not a session, so that it works
// through a transaction pooler. The simple protocol leaves no portal open, so
// that transaction holds no snapshot and does not keep Postgres from pruning the hot row.
func (a *Admin) Claim(ctx context.Context, pool int) (err error) {
	if a.claim != nil {
		return nil
	}
	if a.claim, err = a.open(ctx, fmt.Sprintf("%s_claim_%d", a.name, pool+target.OwnConnections)); err == nil {
		_, err = a.claim.Exec(ctx, a.session.begin("BEGIN")+`; SELECT pg_advisory_xact_lock(`+claimKey+`)`, pgx.QueryExecModeSimpleProtocol, a.name)
	}
	return err
}

// Dead reports whether an owner's claim is free. The lock is shared, so that two who ask at once do not take each other for the owner.
func (a *Admin) Dead(ctx context.Context, owner string) (dead bool, err error) {
	err = a.query(ctx, `SELECT pg_try_advisory_xact_lock_shared(`+claimKey+`)`, []any{owner}, []any{&dead}, nil)
	return dead, err
}

// CutOff ends the connections of locklab's whose names end with mark. A claim's does not.
func (a *Admin) CutOff(ctx context.Context, mark string) error {
	return a.exec(ctx, `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
		WHERE application_name LIKE 'locklab%' || $1 AND usename = session_user`, mark)
}

// activity looks at the backends of a trial that may be stuck. Behind a pooler only the
// claim's connection is sure to have a backend: the buyers may be holding all the others.
func (a *Admin) activity(ctx context.Context, sql, owner string, into []any, row func()) error {
	if a.claim != nil {
		if _, err := a.claim.Exec(ctx, `SELECT pg_stat_clear_snapshot()`); err == nil {
			_, err = a.session.query(ctx, a.claim, target.Limit{}, sql, []any{pgx.QueryExecModeSimpleProtocol, owner}, into, row)
			return err
		}
	}
	return a.query(ctx, sql, []any{owner}, into, row)
}

// Evict ends the statements that an owner's dead instances left running, such as waits for a lock.
func (a *Admin) Evict(ctx context.Context, owner string) error {
	return a.activity(ctx, `
		SELECT pg_terminate_backend(pid) FROM pg_stat_activity
		WHERE application_name = $1 AND usename = session_user AND state <> 'idle' AND pid <> pg_backend_pid()`, owner, nil, nil)
}

// Blockers maps each of the run's backends that waits for a lock to one that is in its way.
func (a *Admin) Blockers(ctx context.Context) (map[int64]int64, error) {
	blockers := map[int64]int64{}
	var waiter, blocker int64
	if err := a.activity(ctx, `
		SELECT pid, coalesce((pg_blocking_pids(pid))[1], 0) FROM pg_stat_activity
		WHERE application_name = $1 AND wait_event_type = 'Lock'`, a.name, []any{&waiter, &blocker}, func() { blockers[waiter] = blocker },
	); err != nil {
		return nil, fmt.Errorf("ask Postgres who waits for whom: %w", err)
	}
	return blockers, nil
}
