package mysql

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"reflect"
	"strconv"
	"strings"

	"github.com/go-sql-driver/mysql"

	"locklab/runner/target"
)

// link is one connection. It goes to the driver directly: database/sql would put its own pool, and its retries, into the figures.
//
// Statements go as text with their values in place, as most MySQL clients send them. Prepared
// ones would count against max_prepared_stmt_count, which all users of a server share.
type link struct {
	driverConn
	id      int64
	version target.Version
	maria   bool

	// status is the flags of the server's last reply, which the driver keeps to itself.
	status reflect.Value
}

type driverConn interface {
	driver.Conn
	driver.ExecerContext
	driver.QueryerContext
	driver.Pinger
	driver.Validator
}

// leastMariaDB is the first that has SKIP LOCKED.
var leastMariaDB = []int{10, 6}

func dial(ctx context.Context, url string) (*link, error) { return dialCounting(ctx, url, nil, true) }

// SignIn opens a connection and closes it again.
func SignIn(ctx context.Context, url string) error {
	l, err := dial(ctx, url)
	l.close()
	return err
}

// dialCounting connects, through wrap if it is given, and frees the session from the server's own limits on time.
func dialCounting(ctx context.Context, url string, wrap func(net.Conn) net.Conn, foundRows bool) (*link, error) {
	config, err := Config(url)
	if err != nil {
		return nil, err
	}
	config.MultiStatements, config.InterpolateParams, config.ClientFoundRows = true, true, foundRows
	if wrap != nil {
		config.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, network, address)
			if err != nil {
				return nil, err
			}
			return wrap(conn), nil
		}
	}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, 2*connectTimeout) // the driver's own covers only the dialling
	defer cancel()
	conn, err := connector.Connect(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot reach MySQL: %w", err)
	}
	l := &link{driverConn: conn.(driverConn), status: reflect.ValueOf(conn).Elem().FieldByName("status")}
	if err := l.greet(ctx); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

func (l *link) greet(ctx context.Context) error {
	var version string
	if err := l.row(ctx, `SET sql_select_limit = 18446744073709551615; SELECT CONNECTION_ID(), VERSION()`, &l.id, &version); err != nil {
		return fmt.Errorf("set up a connection to MySQL: %w", err)
	}
	number, _, _ := strings.Cut(version, "-")
	l.version, l.maria = target.Version(number), strings.Contains(version, "MariaDB")
	least, untimed := []int{target.LeastMySQL}, `max_execution_time = 0`
	if l.maria {
		least, untimed = leastMariaDB, `max_statement_time = 0, idle_transaction_timeout = 0, idle_write_transaction_timeout = 0, idle_readonly_transaction_timeout = 0`
	}
	if !l.version.AtLeast(least...) {
		return fmt.Errorf("cannot test this server: it is %s, and locklab needs MySQL %d or MariaDB %d.%d, or later",
			l.product(), target.LeastMySQL, leastMariaDB[0], leastMariaDB[1])
	}
	_, err := l.exec(ctx, `SET autocommit = 1, completion_type = 'NO_CHAIN', sql_safe_updates = 0, default_storage_engine = InnoDB, wait_timeout = 604800, `+untimed+
		`; SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED, READ WRITE`)
	return err
}

func (l *link) product() string {
	if l.maria {
		return "MariaDB " + string(l.version)
	}
	return "MySQL " + string(l.version)
}

func (l *link) usable() bool { return l != nil && l.IsValid() }

func (l *link) close() {
	if l != nil {
		_ = l.Close() // the server cleans up after a broken connection just the same
	}
}

// inTransaction stays true after an error that has rolled the transaction back, which says nothing of it.
func (l *link) inTransaction() bool { return l.status.Uint()&inTransaction != 0 }

func named(args []any) (values []driver.NamedValue) {
	for i, arg := range args {
		values = append(values, driver.NamedValue{Ordinal: i + 1, Value: arg})
	}
	return values
}

// exec returns how many rows the last statement changed.
func (l *link) exec(ctx context.Context, sql string, args ...any) (int, error) {
	result, err := l.ExecContext(ctx, sql, named(args))
	if err != nil {
		return 0, err
	}
	changed, err := result.RowsAffected()
	return int(changed), err
}

// query calls row for each row of each result. The values are valid until it returns.
func (l *link) query(ctx context.Context, sql string, args []any, row func(rows driver.Rows, values []driver.Value)) error {
	rows, err := l.QueryContext(ctx, sql, named(args))
	if err != nil {
		return err
	}
	for results := rows.(driver.RowsNextResultSet); err == nil; {
		if values := make([]driver.Value, len(rows.Columns())); len(values) > 0 {
			for err = rows.Next(values); err == nil; err = rows.Next(values) {
				row(rows, values)
			}
		}
		if err == nil || errors.Is(err, io.EOF) {
			if err = io.EOF; results.HasNextResultSet() {
				err = results.NextResultSet()
			}
		}
	}
	if closing := rows.Close(); errors.Is(err, io.EOF) {
		return closing
	}
	return err
}

// each scans every row into the same places, and calls row after each if it is given.
func (l *link) each(ctx context.Context, sql string, args, into []any, row func()) error {
	return l.query(ctx, sql, args, func(_ driver.Rows, values []driver.Value) {
		if scan(values, into); row != nil {
			row()
		}
	})
}

func (l *link) row(ctx context.Context, sql string, into ...any) error {
	return l.each(ctx, sql, nil, into, nil)
}

// scan fills pointers to text, truth values and whole numbers of any size. NULL gives the zero value.
func scan(values []driver.Value, into []any) {
	for i, value := range values[:min(len(values), len(into))] {
		n, _ := value.(int64)
		text, isText := value.([]byte)
		place := reflect.ValueOf(into[i]).Elem()
		if isText && place.Kind() != reflect.String { // as which a sum comes
			n, _ = strconv.ParseInt(string(text), 10, 64)
		}
		switch {
		case place.Kind() == reflect.String:
			place.SetString(string(text))
		case place.Kind() == reflect.Bool:
			place.SetBool(n != 0)
		default:
			place.SetInt(n)
		}
	}
}
