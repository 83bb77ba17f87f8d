package app

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"locklab/runner/arena"
	"locklab/runner/spec"
)

// Statement is SQL that is prepared on every connection before the clock starts.
type Statement struct {
	name, text string
}

// SQL declares a statement. It is written against the schema "sale", which stands for the trial's own.
func (a *App) SQL(text string) *Statement {
	s := &Statement{name: "s" + strconv.Itoa(len(a.statements)), text: a.arena.SQL(text)}
	if a.links.wiring.Pooler {
		s.name = s.text // pgx takes either
	}
	a.statements = append(a.statements, s)
	return s
}

// Statements returns the SQL that a design declares, so that another program can send the same.
func Statements(design Design, settings spec.Settings, name arena.Name) []string {
	a := &App{Settings: settings, arena: name, links: &Links{}}
	a.declareShared()
	design.Open(a)
	var texts []string
	for _, s := range a.statements {
		texts = append(texts, s.text)
	}
	return texts
}

// Isolation is a transaction's isolation level.
type Isolation string

// The levels.
const (
	ReadCommitted  Isolation = "READ COMMITTED"
	RepeatableRead Isolation = "REPEATABLE READ"
	Serializable   Isolation = "SERIALIZABLE"
)

func (a *App) declareShared() {
	a.insertOrder = a.SQL(`INSERT INTO sale.orders (key, request, buyer, item, quantity) VALUES ($1, $2, $3, $4, $5)`)
	if a.Settings.Resends > 0 {
		a.findOrder = a.SQL(`SELECT count(*) FROM sale.orders WHERE key = $1`)
	}
	if a.Settings.BystanderRate > 0 {
		a.bystander = a.SQL(`SELECT 1`)
	}
	a.begin = map[Isolation]string{}
	for _, level := range []Isolation{ReadCommitted, RepeatableRead, Serializable} {
		a.begin[level] = "BEGIN ISOLATION LEVEL " + string(level)
		if a.links.wiring.Pooler {
			a.begin[level] += "; " + a.timeouts("SET LOCAL")
		}
	}
}

// timeouts bounds lock waits in the server. Cancelling from the client would
// close the connection and leave it unknown whether the statement committed.
func (a *App) timeouts(set string) string {
	sql := fmt.Sprintf("%s lock_timeout = %d", set, wholeMilliseconds(a.Settings.LockWait))
	if a.Settings.DeadlockTimeout > 0 && a.links.wiring.MaySetDeadlockTimeout {
		sql += fmt.Sprintf("; %s deadlock_timeout = %d", set, wholeMilliseconds(a.Settings.DeadlockTimeout))
	}
	return sql
}

// wholeMilliseconds rounds up: to the servers, zero means no limit at all.
func wholeMilliseconds(d time.Duration) int64 { return (d + time.Millisecond - 1).Milliseconds() }

func (a *App) prepare(ctx context.Context) error {
	return a.links.each(ctx, func(ctx context.Context, conn *pgxpool.Conn) error {
		if a.links.wiring.Pooler {
			return conn.Ping(ctx)
		}
		if err := conn.Conn().DeallocateAll(ctx); err != nil {
			return err
		}
		if _, err := conn.Exec(ctx, "RESET ALL; "+a.timeouts("SET")); err != nil {
			return err
		}
		for _, s := range a.statements {
			if _, err := conn.Conn().Prepare(ctx, s.name, s.text); err != nil {
				return fmt.Errorf("prepare the strategy's statements: %w", err)
			}
		}
		return nil
	})
}
