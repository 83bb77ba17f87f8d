package postgres

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"

	"locklab/runner/history"
	"locklab/runner/spec"
	"locklab/runner/target"
)

// Abandon does to a session what the death of its client would, and saves opening another.
func (c *conn) Abandon() error {
	sql := "SELECT pg_advisory_unlock_all()"
	if c.InTransaction() {
		sql = "ROLLBACK; " + sql
	}
	return failure(insist(func() error { return c.Conn.Conn().PgConn().Exec(context.Background(), sql).Close() }))
}

// Abandon does so to every connection that is not on loan.
func (p *Pool) Abandon(ctx context.Context) (err error) {
	for _, c := range p.pool.AcquireAllIdle(ctx) {
		err = errors.Join(err, (&conn{c, &p.session}).Abandon())
		c.Release()
	}
	return err
}

// scratch is a [target.Scratch].
type scratch struct {
	*Admin
	name   target.Name
	layout target.Layout

	restore []string
}

// OpenScratch connects to a schema that another process owns.
func OpenScratch(ctx context.Context, url string, name target.Name, layout target.Layout) (target.Scratch, error) {
	owner, _ := name.Owner()
	admin, err := Connect(ctx, url, owner)
	if err != nil {
		return nil, err
	}
	return &scratch{Admin: admin, name: name, layout: layout}, admin.exec(ctx, fmt.Sprintf("SET search_path = %s; SET synchronous_commit = off", name))
}

// Session does without durability, which no order of events depends on. A deadlock is left just long enough to be seen.
func (s *scratch) Session(ctx context.Context) []target.Setting {
	settings := []target.Setting{{Name: "synchronous_commit", Value: "off"}}
	if s.exec(ctx, `SELECT set_config('deadlock_timeout', '1s', true)`) == nil {
		settings = append(settings, target.Setting{Name: "deadlock_timeout", Value: "30"})
	}
	return settings
}

func (s *scratch) Renew(ctx context.Context, settings spec.Settings) error {
	err := errors.Join(s.exec(ctx, fmt.Sprintf("DROP SCHEMA %s CASCADE", s.name)), s.conn.DeallocateAll(ctx))
	if err == nil {
		_, err = s.CreateSchema(ctx, s.name, s.layout, settings)
	}
	return err
}

// Keep gives up on whatever would notice rows being put back, or keeps rows of its own.
func (s *scratch) Keep(ctx context.Context) (bool, error) {
	var deletes, inserts, sequences []string
	type relation struct {
		Name, Kind, Columns string
		Watched             bool
	}
	rows, _ := s.conn.Query(ctx, `
		SELECT c.oid::regclass::text, relkind::text,
			(SELECT coalesce(string_agg(quote_ident(attname), ', '), '') FROM pg_attribute
				WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped AND attgenerated = ''),
			relkind IN ('m', 'f') OR relrowsecurity OR relhasrules AND relkind <> 'v'
				OR EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND NOT tgisinternal)
		FROM pg_class c WHERE relnamespace = $1::text::regnamespace`, string(s.name)) // the error comes again from rows
	relations, err := pgx.CollectRows(rows, pgx.RowToStructByPos[relation])
	for i, r := range relations {
		var state string
		switch {
		case err != nil || r.Watched:
			return false, err
		case r.Kind == "S":
			err = s.conn.QueryRow(ctx, `SELECT format('setval(%L, %s, %L)', $1::text, last_value, is_called) FROM `+r.Name, r.Name).Scan(&state)
			sequences = append(sequences, state)
		case r.Kind == "r":
			deletes = append(deletes, fmt.Sprintf("d%d AS (DELETE FROM ONLY %s)", i, r.Name))
			err = s.conn.QueryRow(ctx, fmt.Sprintf(`SELECT quote_nullable(array_agg(ROW(kept.*)::%[1]s)::text) FROM ONLY %[1]s kept`, r.Name)).Scan(&state)
			if state != "NULL" {
				inserts = append(inserts, fmt.Sprintf("i%d AS (INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT %[3]s FROM unnest(%s::%[2]s[]))", i, r.Name, r.Columns, state))
			}
		}
	}
	// Foreign keys are checked at the end of a statement, so one for all tables needs no order among them.
	s.restore = nil
	if len(deletes) > 0 {
		s.restore = append(s.restore, "WITH "+strings.Join(deletes, ", ")+" SELECT")
	}
	if len(inserts) > 0 {
		s.restore = append(s.restore, "WITH "+strings.Join(inserts, ", ")+" SELECT")
	}
	if len(sequences) > 0 {
		s.restore = append(s.restore, "SELECT "+strings.Join(sequences, ", "))
	}
	return true, err
}

// send runs a batch of statements in one round trip, each prepared once.
func (s *scratch) send(ctx context.Context, batch *pgx.Batch) error {
	for _, q := range batch.QueuedQueries {
		if _, err := s.conn.Prepare(ctx, q.SQL, q.SQL); err != nil {
			return err
		}
	}
	return s.conn.SendBatch(ctx, batch).Close()
}

func (s *scratch) Restore(ctx context.Context) error {
	var batch pgx.Batch
	for _, sql := range s.restore {
		batch.Queue(sql)
	}
	if batch.Len() == 0 {
		return nil
	}
	if err := s.send(ctx, &batch); err != nil {
		return fmt.Errorf("put the tables back for the next schedule: %w", err)
	}
	return nil
}

func each(into []any, row func()) func(pgx.Rows) error {
	return func(rows pgx.Rows) error {
		_, err := scan(rows, into, row)
		return err
	}
}

func (s *scratch) Read(ctx context.Context, snapshot *history.Snapshot) error {
	var batch pgx.Batch
	var item, left, state int64
	var o history.Order
	batch.Queue(s.layout.StockQuery()).Query(each([]any{&item, &left}, func() { snapshot.Stock[item] = left }))
	batch.Queue(s.layout.OrdersQuery()).Query(each([]any{&o.Request, &o.Item, &o.Quantity, &state}, func() {
		o.State = history.State(state)
		snapshot.Orders = append(snapshot.Orders, o)
	}))
	return s.send(ctx, &batch)
}

func (s *scratch) Blockers(ctx context.Context, backends []int64) (map[int64][]int64, error) {
	var batch pgx.Batch
	var waiter, blocker int64
	blockers := map[int64][]int64{}
	batch.Queue(`SELECT pid, unnest(pg_blocking_pids(pid) || pg_safe_snapshot_blocking_pids(pid)) FROM unnest((SELECT $1::int[])) pid`, backends).
		Query(each([]any{&waiter, &blocker}, func() { blockers[waiter] = append(blockers[waiter], blocker) }))
	return blockers, s.send(ctx, &batch)
}

func (s *scratch) Cancel(ctx context.Context, backend int64) error {
	// A service's backend may be another role's. It is freed when those in its way are cut off.
	if err := s.exec(ctx, `SELECT pg_cancel_backend($1)`, backend); Code(err) != pgerrcode.InsufficientPrivilege {
		return err
	}
	return nil
}

func (s *scratch) NamesOthers(ctx context.Context, source string) (names bool, err error) {
	err = s.conn.QueryRow(ctx, `SELECT $1::text ~* 'search_path|\mTEMP(ORARY)?\s+TABLE' OR EXISTS (
		SELECT FROM pg_namespace WHERE nspname <> 'pg_catalog' AND strpos(lower(replace($1::text, '"', '')), lower(nspname) || '.') > 0)`, source).Scan(&names)
	return names, err
}
