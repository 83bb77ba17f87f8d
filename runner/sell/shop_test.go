package sell_test

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"go/parser"
	"go/token"
	"io"
	"slices"
	"strings"
	"testing"

	driver "github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"

	"locklab/runner/sell/batch"
	"locklab/runner/target/mysql"
	"locklab/runner/testbed"
)

// documented returns the SQL under a heading of the package comment.
func documented(tb testing.TB, heading string) string {
	tb.Helper()
	file, err := parser.ParseFile(token.NewFileSet(), "batch/doc.go", nil, parser.ParseComments)
	must(tb, err)
	_, section, _ := strings.Cut(file.Doc.Text(), "# "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n# ")
	var tables strings.Builder
	for line := range strings.Lines(section) {
		if strings.HasPrefix(line, "\t") {
			tables.WriteString(line)
		}
	}
	return tables.String()
}

// A design is a database and a way to keep the stock.
type design struct {
	database batch.Database
	sharded  bool
}

var (
	shardedDesigns = []design{{batch.Postgres, true}, {batch.MySQL, true}}
	designs        = append([]design{{batch.Postgres, false}, {batch.MySQL, false}}, shardedDesigns...)
	isolations     = []string{"READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE"}
)

func (d design) String() string {
	return map[batch.Database]string{batch.Postgres: "Postgres", batch.MySQL: "MySQL"}[d.database] + map[bool]string{true: " sharded"}[d.sharded]
}

// A shop has the documented tables of a design. Its own SQL is written as for Postgres.
type shop struct {
	design
	t      *testing.T
	schema string
	admin  *sql.DB
	db     batch.DB
}

// open makes a shop. Each item's stock is given by share, and added up where there are none.
func (d design) open(t *testing.T, isolation string, stock ...[]int) *shop {
	s := &shop{design: d, t: t, schema: "shop"}
	if d.database == batch.Postgres {
		pool := newShop(t, documented(t, "Shares"))
		config := pool.Config()
		config.MaxConns, config.ConnConfig.RuntimeParams["default_transaction_isolation"] = 8, strings.ToLower(isolation)
		sellers, err := pgxpool.NewWithConfig(t.Context(), config)
		must(t, err)
		t.Cleanup(sellers.Close)
		s.admin, s.db = stdlib.OpenDBFromPool(pool), batch.Pool(sellers)
	} else {
		s.schema, s.admin = "locklab_"+strings.ToLower(rand.Text()), testbed.MySQLAdmin(t)
		plain := strings.SplitAfter(documented(t, "Tables"), ";") // the schema and items
		s.exec("CREATE SCHEMA " + s.schema + ";" + plain[1] + documented(t, "Shares") + documented(t, "MySQL"))
		s.db = batch.MySQLPool(mysqlPool(t, isolation))
	}
	for item, shares := range stock {
		s.stockUp(item, shares)
	}
	return s
}

func (s *shop) stockUp(item int, shares []int) {
	var rows []string
	for share, units := range shares {
		rows = append(rows, fmt.Sprintf("(%d, %d, %d)", item, share, units))
	}
	s.exec(fmt.Sprintf(`INSERT INTO shop.shares VALUES %s;
		INSERT INTO shop.items SELECT item, sum(stock) FROM shop.shares WHERE item = %d GROUP BY item`, strings.Join(rows, ", "), item))
}

func mysqlPool(t *testing.T, isolation string) *sql.DB {
	config, err := mysql.Config(testbed.MySQL(t))
	must(t, err)
	config.MultiStatements, config.InterpolateParams, config.DBName = true, true, "locklab" // not the shop's
	variable, version := "transaction_isolation", ""
	if must(t, testbed.MySQLAdmin(t).QueryRow("SELECT VERSION()").Scan(&version)); strings.HasPrefix(version, "10.") {
		variable = "tx_isolation"
	}
	config.Params = map[string]string{variable: "'" + strings.ReplaceAll(isolation, " ", "-") + "'"}
	connector, err := driver.NewConnector(config)
	must(t, err)
	pool := sql.OpenDB(connector)
	pool.SetMaxIdleConns(8)
	t.Cleanup(func() { _ = pool.Close() })
	return pool
}

func (s *shop) sql(text string) string { return strings.ReplaceAll(text, "shop.", s.schema+".") }

func (s *shop) exec(text string) {
	s.t.Helper()
	_, err := s.admin.Exec(s.sql(text))
	must(s.t, err)
}

// rows returns rows of numbers.
func (s *shop) rows(text string) (all [][]int64) {
	s.t.Helper()
	rows, err := s.admin.Query(s.sql(text))
	must(s.t, err)
	defer rows.Close()
	for columns, _ := rows.Columns(); rows.Next(); {
		row, into := make([]int64, len(columns)), make([]any, len(columns))
		for i := range row {
			into[i] = &row[i]
		}
		must(s.t, rows.Scan(into...))
		all = append(all, row)
	}
	must(s.t, rows.Err())
	return all
}

func (s *shop) column(text string) []int64 { return slices.Concat(s.rows(text)...) }

func (s *shop) stock() []int64 {
	if s.sharded {
		return s.column(`SELECT sum(stock) FROM shop.shares GROUP BY item ORDER BY item`)
	}
	return s.column(`SELECT stock FROM shop.items ORDER BY id`)
}

func (s *shop) expectStock(want ...int64) {
	s.t.Helper()
	if got := s.stock(); !slices.Equal(got, want) {
		s.t.Errorf("the stock is %v, want %v", got, want)
	}
}

func (s *shop) restock(item, units int64) error {
	text := `UPDATE shop.items SET stock = stock + %d WHERE id = %d`
	if s.sharded {
		text = `UPDATE shop.shares SET stock = stock + %d WHERE item = %d AND share = 1`
	}
	_, err := s.admin.Exec(s.sql(fmt.Sprintf(text, units, item)))
	return err
}

// seller starts the Seller of one instance.
func (s *shop) seller(db batch.DB, share int, options batch.Options) *batch.Seller {
	options.Database, options.Schema, options.Sharded, options.Share = s.database, s.schema, s.sharded, int32(share)
	seller := batch.New(db, options)
	s.t.Cleanup(seller.Close)
	return seller
}

// flaky really loses its connection, before or after a statement, when due says so.
type flaky struct {
	batch.Conn
	database batch.Database
	due      func(sql string, sent bool) bool
	lost     bool
}

func flakyDB(db batch.DB, database batch.Database, due func(sql string, sent bool) bool) batch.DB {
	return func(ctx context.Context, use func(batch.Conn) error) error {
		return db(ctx, func(c batch.Conn) error { return use(&flaky{Conn: c, database: database, due: due}) })
	}
}

func flakyPool(pool *pgxpool.Pool, due func(sql string, sent bool) bool) batch.DB {
	return flakyDB(batch.Pool(pool), batch.Postgres, due)
}

// hangUp has the server end a connection.
func hangUp(ctx context.Context, c batch.Conn, database batch.Database) {
	_, _ = c.Exec(ctx, map[batch.Database]string{batch.Postgres: `SELECT pg_terminate_backend(pg_backend_pid())`, batch.MySQL: `KILL CONNECTION_ID()`}[database])
}

func (c *flaky) send(ctx context.Context, sql string, send func() error) error {
	if c.due(sql, false) {
		c.lost = true
		hangUp(ctx, c.Conn, c.database)
	}
	switch err := send(); {
	case err != nil && c.lost: // the drivers have many words for it
		return fmt.Errorf("%w: %w", io.ErrUnexpectedEOF, err)
	case err != nil || !c.due(sql, true):
		return err
	}
	c.lost = true
	hangUp(ctx, c.Conn, c.database)
	return io.ErrUnexpectedEOF
}

func (c *flaky) Exec(ctx context.Context, sql string, args ...any) (tag pgconn.CommandTag, err error) {
	err = c.send(ctx, sql, func() (err error) {
		tag, err = c.Conn.Exec(ctx, sql, args...)
		return err
	})
	return tag, err
}

type row func(into ...any) error

func (r row) Scan(into ...any) error { return r(into...) }

func (c *flaky) QueryRow(ctx context.Context, sql string, args ...any) pgx.Row {
	return row(func(into ...any) error {
		return c.send(ctx, sql, func() error { return c.Conn.QueryRow(ctx, sql, args...).Scan(into...) })
	})
}
