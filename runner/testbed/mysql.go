package testbed

import (
	"context"
	"database/sql"
	"net/url"
	"testing"

	"github.com/go-sql-driver/mysql"
)

// MySQL returns the URL of the MySQL or MariaDB that all tests of this binary share, and starts it for
// the first that asks. Its user has no password, owns the databases locklab_* and can see who waits for whom.
func MySQL(tb testing.TB) string {
	tb.Helper()
	return mysqlURL(tb, mysqlServer.URL)
}

// MySQLAdminURL returns the URL of that server for a user who may do anything.
func MySQLAdminURL(tb testing.TB) string {
	tb.Helper()
	return mysqlURL(tb, mysqlServer.AdminURL)
}

// MySQLAdmin returns that user's connections, which are closed when the test ends.
// Users that it creates are found at 'localhost'.
func MySQLAdmin(tb testing.TB) *sql.DB {
	tb.Helper()
	address, err := url.Parse(MySQLAdminURL(tb))
	if err != nil {
		tb.Fatal(err)
	}
	config := mysql.NewConfig()
	config.Net, config.Addr, config.User = "unix", address.Query().Get("socket"), address.User.Username()
	config.Passwd, _ = address.User.Password()
	config.MultiStatements = true
	connector, err := mysql.NewConnector(config)
	if err != nil {
		tb.Fatal(err)
	}
	db := sql.OpenDB(connector)
	tb.Cleanup(func() { _ = db.Close() })
	return db
}

func mysqlURL(tb testing.TB, of func(context.Context) (string, error)) string {
	tb.Helper()
	SharedDir(tb)
	address, err := of(context.Background()) // the test's own has ended by the time it cleans up
	if err != nil {
		tb.Fatalf("start the test MySQL: %v", err)
	}
	return address
}
