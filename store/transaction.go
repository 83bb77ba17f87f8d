package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"net"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/uptrace/bun"
)

const (
	// dropIfIdle has Postgres roll back the transaction of a suspended process,
	// whose locks would hold up every other.
	dropIfIdle  = "SET LOCAL idle_in_transaction_session_timeout = '3s'"
	droppedIdle = "25P03"
	maxTries    = 5 // so that a process that was only paused loses nothing
)

// transact runs a transaction, and runs it again if it was dropped. Each of them
// takes a lock and then has to see what the last holder wrote, whatever isolation
// level the database defaults to.
func (s *Store) transact(ctx context.Context, body func(ctx context.Context, tx bun.Tx) error) (err error) {
	for range maxTries {
		err = s.db.RunInTx(ctx, &sql.TxOptions{Isolation: sql.LevelReadCommitted}, func(ctx context.Context, tx bun.Tx) error {
			if _, err := tx.ExecContext(ctx, dropIfIdle); err != nil {
				return err
			}
			return body(ctx, tx)
		})
		if !dropped(err) {
			break
		}
	}
	return err
}

// dropped reports whether the connection ended before a commit could arrive:
// either Postgres said so, or a statement could not be sent.
func dropped(err error) bool {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Code == droppedIdle
	}
	failure, ok := errors.AsType[*net.OpError](err)
	return ok && failure.Op == "write" || errors.Is(err, driver.ErrBadConn)
}

// write runs a transaction, unless a newer release has migrated the store since it was opened.
func (s *Store) write(ctx context.Context, body func(ctx context.Context, tx bun.Tx) error) error {
	return s.transact(ctx, func(ctx context.Context, tx bun.Tx) error {
		if _, err := s.checkVersion(ctx, tx); err != nil {
			return err
		}
		return body(ctx, tx)
	})
}

// lockNamed keeps a transaction from overlapping with any other that gives the same name.
func lockNamed(ctx context.Context, tx bun.Tx, name string) error {
	_, err := tx.ExecContext(ctx, "SELECT pg_advisory_xact_lock(hashtextextended(?, 0))", "locklab store "+name)
	return err
}
