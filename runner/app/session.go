package app

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// Isolation is a transaction's isolation level.
type Isolation string

// The levels.
const (
	ReadCommitted  Isolation = "READ COMMITTED"
	RepeatableRead Isolation = "REPEATABLE READ"
	Serializable   Isolation = "SERIALIZABLE"
)

// session is all that the measured statements depend on, whatever defaults the
// server, the database or the role has. Durability is the user's, and is left alone.
//
// Behind a pooler the session is not ours, so the same is said for each transaction.
type session struct {
	begin map[Isolation]string
	// beforeAlone goes in the same round trip as a statement that commits by itself.
	beforeAlone []string
}

// openSessions sets every connection up and prepares the statements on it.
func (a *App) openSessions(ctx context.Context) error {
	patience, err := a.patience(ctx)
	if err != nil {
		return fmt.Errorf("open a pool of %d connections: %w", a.links.wiring.PoolSize, err)
	}
	lock, statement := limits(a.Settings.LockWait)
	timeouts := [][2]string{{"lock_timeout", lock}, {"statement_timeout", statement}}
	if d := a.Settings.DeadlockTimeout; d > 0 && a.links.wiring.MaySetDeadlockTimeout {
		timeouts = append(timeouts, [2]string{"deadlock_timeout", fmt.Sprint(wholeMilliseconds(d))})
	}
	timeouts = append(patience, timeouts...)

	pooler := a.links.wiring.Pooler
	a.session.begin = map[Isolation]string{}
	for _, level := range []Isolation{ReadCommitted, RepeatableRead, Serializable} {
		a.session.begin[level] = "BEGIN ISOLATION LEVEL " + string(level)
		if pooler {
			a.session.begin[level] += " READ WRITE NOT DEFERRABLE; " + spell(timeouts, "SET LOCAL %s = %s", "; ")
		}
	}
	if pooler {
		// The first two end with the transaction although they are not local, and must come before any query.
		a.session.beforeAlone = []string{
			`SET transaction_isolation = 'read committed'`, `SET transaction_read_only = off`,
			"SELECT " + spell(timeouts, "set_config('%s', '%s', true)", ", "),
		}
		return a.links.each(ctx, func(ctx context.Context, conn *pgxpool.Conn) error { return conn.Ping(ctx) })
	}

	return a.links.each(ctx, func(ctx context.Context, conn *pgxpool.Conn) error {
		set := func(sql string) error {
			return insist(func() error { return conn.Conn().PgConn().Exec(ctx, sql).Close() })
		}
		if err := set(`RESET ALL; SET statement_timeout = 0; SET lock_timeout = 0; ` + spell(patience, "SET %s = %s", "; ") +
			`; SET SESSION CHARACTERISTICS AS TRANSACTION ISOLATION LEVEL READ COMMITTED READ WRITE NOT DEFERRABLE`); err != nil {
			return err
		}
		if err := a.prepare(ctx, conn.Conn()); err != nil {
			return err
		}
		return set(spell(timeouts, "SET %s = %s", "; "))
	})
}

// patience switches off those of the timeouts that end a whole session which this server has.
func (a *App) patience(ctx context.Context) (settings [][2]string, err error) {
	err = insist(func() error {
		rows, _ := a.links.pool.Query(ctx, `
			SELECT ARRAY[name, '0'] FROM unnest('{idle_in_transaction_session_timeout, idle_session_timeout, transaction_timeout}'::text[]) name
			WHERE current_setting(name, true) IS NOT NULL`)
		settings, err = pgx.CollectRows(rows, pgx.RowTo[[2]string])
		return err
	})
	return settings, err
}

func spell(settings [][2]string, format, between string) string {
	parts := make([]string, len(settings))
	for i, s := range settings {
		parts[i] = fmt.Sprintf(format, s[0], s[1])
	}
	return strings.Join(parts, between)
}
