package postgres

import (
	"context"
	"encoding/binary"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"locklab/runner/history"
	"locklab/runner/record"
	"locklab/runner/spec"
	"locklab/runner/target"
)

// The ledger has no foreign key and the stock no CHECK: either would hide a
// bug. An order's key is the application's, and a resend may repeat it.
// Autovacuum is off because it would visit some trials and not others.
const tables = `
	CREATE TABLE items (
		id      int PRIMARY KEY,
		stock   int NOT NULL,
		version bigint NOT NULL DEFAULT 0
	) WITH (autovacuum_enabled = false);
	CREATE TABLE orders (
		key      bigint NOT NULL,
		request  int NOT NULL,
		buyer    int NOT NULL,
		item     int NOT NULL,
		quantity int NOT NULL,
		PRIMARY KEY (key, item)
	) WITH (autovacuum_enabled = false);
	INSERT INTO items (id, stock) SELECT generate_series(0, %d), %d;`

// CreateSchema makes and fills a trial's tables, and returns the statements that did.
func (a *Admin) CreateSchema(ctx context.Context, name target.Name, layout target.Layout, s spec.Settings) (setup []record.Message, err error) {
	if layout.Own {
		return nil, a.exec(ctx, fmt.Sprintf("CREATE SCHEMA %s", name))
	}
	sql := fmt.Sprintf(tables, s.Items-1, s.Stock)
	if s.OnePerBuyer && !layout.NoBuyerConstraint {
		sql += `ALTER TABLE orders ADD UNIQUE (buyer, item);`
	}
	sql += layout.Alterations(s)
	if err := a.exec(ctx, fmt.Sprintf("CREATE SCHEMA %[1]s; SET LOCAL search_path = %[1]s;", name)+sql); err != nil {
		return nil, fmt.Errorf("seed the trial's schema in Postgres: %w", err)
	}
	return target.Setup(spec.Postgres, sql), nil
}

// DropSchema removes a trial's tables, once it has ended whatever still uses them.
func (a *Admin) DropSchema(ctx context.Context, name target.Name) error {
	_ = a.exec(ctx, "SELECT") // a connection that was cut off shows it only when used, and is then replaced
	owner, _ := name.Owner()
	err := a.Evict(ctx, owner)
	if err == nil {
		err = a.exec(ctx, fmt.Sprintf("DROP SCHEMA IF EXISTS %s CASCADE", name))
	}
	if err != nil {
		return fmt.Errorf("clean up in Postgres: %w", err)
	}
	return nil
}

// Schemas lists those that this role may drop, and whose names are like a trial's.
func (a *Admin) Schemas(ctx context.Context) (names []target.Name, err error) {
	var name string
	if err := a.query(ctx, `SELECT nspname FROM pg_namespace WHERE nspname LIKE 'locklab\_%' AND pg_has_role(nspowner, 'USAGE')`,
		nil, []any{&name}, func() { names = append(names, target.Name(name)) }); err != nil {
		return nil, fmt.Errorf("look for leftovers in Postgres: %w", err)
	}
	return names, nil
}

// Settle waits for any statement of a dead instance that is still on its way to a commit in a user's own tables.
func (a *Admin) Settle(ctx context.Context, name target.Name) error {
	var tables string
	err := a.query(ctx, `SELECT coalesce(string_agg(format('%I.%I', schemaname, tablename), ', '), '') FROM pg_tables WHERE schemaname = $1`,
		[]any{string(name)}, []any{&tables}, nil)
	if err == nil && tables != "" {
		_, err = a.conn.PgConn().Exec(ctx, a.session.begin("BEGIN")+"; SET LOCAL lock_timeout = '30s'; LOCK "+tables+" IN SHARE MODE; COMMIT").ReadAll()
	}
	return err
}

// Read fills in a snapshot's stock, from the layout's query, and appends the ledger to its orders.
func (a *Admin) Read(ctx context.Context, name target.Name, layout target.Layout, snapshot *history.Snapshot) error {
	// A dead instance's last statement may still be on its way to a commit.
	// Every sale writes the ledger, so the lock waits for it and keeps later ones out.
	begin := fmt.Sprintf("%s; SET LOCAL search_path = %s; SET LOCAL lock_timeout = '30s'; LOCK orders IN SHARE MODE", a.session.begin("BEGIN"), name)
	err := a.reconnect(ctx)
	if err == nil {
		err = pgx.BeginTxFunc(ctx, a.conn, pgx.TxOptions{BeginQuery: begin}, func(pgx.Tx) error {
			var item, left int64
			query := layout.StockQuery()
			if err := a.query(ctx, query, nil, []any{&item, &left}, func() { snapshot.Stock[item] = left }); err != nil {
				return err
			}
			// The rows are decoded here: there may be millions, and a user is waiting.
			rows := a.conn.PgConn().ExecParams(ctx, layout.OrdersQuery(), nil, nil, nil, []int16{pgx.BinaryFormatCode})
			for rows.NextRow() {
				row := rows.Values()
				column := func(i int) int32 { return int32(binary.BigEndian.Uint32(row[i])) }
				snapshot.Orders = append(snapshot.Orders, history.Order{Request: column(0), Item: column(1), Quantity: column(2), State: history.State(column(3))})
			}
			_, err := rows.Close()
			return err
		})
	}
	if err != nil {
		return fmt.Errorf("read the stock and the ledger: %w", err)
	}
	return nil
}

// Survey describes the server, and times a round trip and a commit in a trial's schema.
func (a *Admin) Survey(ctx context.Context, name target.Name, deadlockTimeout time.Duration, all *record.Environment) (target.PoolOptions, error) {
	env, pool := &all.Postgres, target.PoolOptions{Database: spec.Postgres, URL: a.url, Application: a.name, Pooler: a.session.pooler}
	err := a.query(ctx, `
		SELECT split_part(current_setting('server_version'), ' ', 1), current_setting('fsync'), current_setting('synchronous_commit'),
			current_setting('max_connections')::int, current_setting('deadlock_timeout')`,
		nil, []any{&env.Version, &env.Fsync, &env.SynchronousCommit, &env.MaxConnections, &env.DeadlockTimeout}, nil)
	if err == nil {
		env.Transport, env.Pooler = target.Transport(a.conn.PgConn().Conn()), a.session.pooler
		env.RoundTripMS, err = target.MedianMS(func() error { return a.conn.Ping(ctx) })
	}
	if err == nil {
		env.CommitMS, err = target.MedianMS(func() error { return a.exec(ctx, fmt.Sprintf("UPDATE %s.items SET stock = stock + 1", name)) })
	}
	if err != nil {
		return pool, fmt.Errorf("survey Postgres: %w", err)
	}
	if deadlockTimeout > 0 && a.exec(ctx, `SELECT set_config('deadlock_timeout', '1s', true)`) == nil { // it takes a privilege
		pool.MaySetDeadlockTimeout, env.DeadlockTimeout = true, spec.FormatDuration(deadlockTimeout)
	}
	return pool, nil
}
