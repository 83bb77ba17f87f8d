package mysql

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"locklab/runner/history"
	"locklab/runner/record"
	"locklab/runner/spec"
	"locklab/runner/target"
)

// The tables are those that Postgres gets.
const tables = `
	CREATE TABLE items (
		id      int PRIMARY KEY,
		stock   int NOT NULL,
		version bigint NOT NULL DEFAULT 0
	) ENGINE = InnoDB;
	CREATE TABLE orders (
		` + "`key`" + `    bigint NOT NULL,
		request  int NOT NULL,
		buyer    int NOT NULL,
		item     int NOT NULL,
		quantity int NOT NULL,
		PRIMARY KEY (` + "`key`" + `, item)%s
	) ENGINE = InnoDB;
	INSERT INTO items (id, stock)
	%s SELECT n, %d FROM numbers;`

// Numbers begins a query that can read the table numbers, whose column n runs from 0 to last.
func Numbers(last int) string {
	return fmt.Sprintf(`WITH RECURSIVE numbers (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers WHERE n < %d)`, last)
}

// CreateSchema implements [target.Admin].
func (a *Admin) CreateSchema(ctx context.Context, name target.Name, layout target.Layout, s spec.Settings) ([]record.Message, error) {
	create := fmt.Sprintf("CREATE DATABASE %s CHARACTER SET utf8mb4", name)
	if layout.Own {
		return nil, a.exec(ctx, create)
	}
	var unique string
	if s.OnePerBuyer && !layout.NoBuyerConstraint {
		unique = ",\n\t\tUNIQUE (buyer, item)"
	}
	sql := fmt.Sprintf(tables, unique, Numbers(s.Items-1), s.Stock)
	sql += layout.Alterations(s)
	// At this level INSERT … SELECT works with every format of the binary log.
	if err := a.exec(ctx, fmt.Sprintf("%s; USE %s; SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ; %s", create, name, sql)); err != nil {
		return nil, fmt.Errorf("seed the trial's database in MySQL: %w", err)
	}
	return target.Setup(spec.MySQL, sql), nil
}

// DropSchema implements [target.Admin].
func (a *Admin) DropSchema(ctx context.Context, name target.Name) error {
	_ = a.exec(ctx, "DO 0") // a connection that was cut off shows it only when used, and is then replaced
	owner, _ := name.Owner()
	err := a.Evict(ctx, owner)
	if err == nil {
		err = a.exec(ctx, fmt.Sprintf("DROP DATABASE IF EXISTS %s", name))
	}
	if err != nil {
		return fmt.Errorf("clean up in MySQL: %w", err)
	}
	return nil
}

// Schemas implements [target.Admin].
func (a *Admin) Schemas(ctx context.Context) (names []target.Name, err error) {
	var name target.Name
	if err := a.query(ctx, `SHOW DATABASES LIKE 'locklab%'`, nil, []any{&name}, func() { names = append(names, name) }); err != nil {
		return nil, fmt.Errorf("look for leftovers in MySQL: %w", err)
	}
	return names, nil
}

// Settle implements [target.Admin]. A table can be locked only once every transaction that has written to it is over.
func (a *Admin) Settle(ctx context.Context, name target.Name) error {
	var table string
	var locks []string
	err := a.query(ctx, fmt.Sprintf("SHOW FULL TABLES FROM %s WHERE Table_type = 'BASE TABLE'", name), nil, []any{&table}, func() {
		locks = append(locks, "`"+strings.ReplaceAll(table, "`", "``")+"` READ")
	})
	if err == nil && locks != nil {
		err = a.exec(ctx, fmt.Sprintf("USE %s; LOCK TABLES %s; UNLOCK TABLES", name, strings.Join(locks, ", ")))
	}
	return err
}

// Read implements [target.Admin].
func (a *Admin) Read(ctx context.Context, name target.Name, layout target.Layout, snapshot *history.Snapshot) error {
	var item, left, state int64
	var order history.Order
	err := a.Settle(ctx, name)
	if err == nil { // both from one snapshot
		err = a.query(ctx, "BEGIN; "+layout.StockQuery(), nil, []any{&item, &left}, func() { snapshot.Stock[item] = left })
	}
	if err == nil {
		err = a.query(ctx, layout.OrdersQuery()+"; COMMIT", nil, []any{&order.Request, &order.Item, &order.Quantity, &state}, func() {
			order.State = history.State(state)
			snapshot.Orders = append(snapshot.Orders, order)
		})
	}
	if err != nil {
		a.conn.close() // which ends its transaction
		return fmt.Errorf("read the stock and the ledger: %w", err)
	}
	return nil
}

// Survey implements [target.Admin]. InnoDB looks for a deadlock at once, so there is no timeout to set.
func (a *Admin) Survey(ctx context.Context, name target.Name, _ time.Duration, all *record.Environment) (target.PoolOptions, error) {
	env, pool := &all.MySQL, target.PoolOptions{Database: spec.MySQL, URL: a.url, Application: a.name}
	var variable, value string
	said := map[string]string{}
	err := a.query(ctx, `SHOW SESSION STATUS LIKE 'Ssl_cipher'; SHOW GLOBAL VARIABLES WHERE Variable_name IN
		('innodb_flush_log_at_trx_commit', 'log_bin', 'sync_binlog', 'innodb_deadlock_detect', 'max_connections', '`+snapshotIsolation+`')`,
		nil, []any{&variable, &value}, func() { said[variable] = value })
	if err == nil {
		env.RoundTripMS, err = target.MedianMS(func() error { return a.conn.Ping(ctx) })
	}
	if err == nil {
		env.CommitMS, err = target.MedianMS(func() error { return a.exec(ctx, fmt.Sprintf("UPDATE %s.items SET stock = stock + 1", name)) })
	}
	if err != nil {
		return pool, fmt.Errorf("survey MySQL: %w", err)
	}
	env.Version, env.MissingGrant, env.Transport = a.conn.product(), a.missingGrant(ctx), "TCP"
	env.FlushLog, env.DeadlockDetect, env.SnapshotIsolation = said["innodb_flush_log_at_trx_commit"], said["innodb_deadlock_detect"], said[snapshotIsolation]
	env.MaxConnections, _ = strconv.Atoi(said["max_connections"]) // the server has written it
	if said["log_bin"] == "ON" {
		env.SyncBinlog = said["sync_binlog"]
	}
	if config, _ := Config(a.url); said["Ssl_cipher"] != "" { // the URL has been read before
		env.Transport = "TLS"
	} else if config.Net == "unix" {
		env.Transport = "unix socket"
	}
	return pool, nil
}
