package storetest

import (
	"context"
	"net/url"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

// WithOption sets one option of a Postgres URL.
func WithOption(tb testing.TB, address, key, value string) string {
	tb.Helper()
	parsed, err := url.Parse(address)
	if err != nil {
		tb.Fatal(err)
	}
	options := parsed.Query()
	options.Set(key, value)
	parsed.RawQuery = options.Encode()
	return parsed.String()
}

// Exec runs statements behind the store's back.
func Exec(tb testing.TB, address, statements string, args ...any) {
	tb.Helper()
	conn := connect(tb, address)
	defer conn.Close(tb.Context())
	if _, err := conn.Exec(tb.Context(), statements, args...); err != nil {
		tb.Fatalf("%s: %v", statements, err)
	}
}

// Value returns what a query of one row and column gives.
func Value[T any](tb testing.TB, address, query string) (value T) {
	tb.Helper()
	conn := connect(tb, address)
	defer conn.Close(tb.Context())
	if err := conn.QueryRow(tb.Context(), query).Scan(&value); err != nil {
		tb.Fatalf("%s: %v", query, err)
	}
	return value
}

// Count counts the rows of what may follow FROM.
func Count(tb testing.TB, address, from string) int {
	tb.Helper()
	return Value[int](tb, address, "SELECT count(*) FROM "+from)
}

// Hold runs statements in a transaction, whose locks stay until release rolls it back.
func Hold(tb testing.TB, address, statements string) (release func()) {
	tb.Helper()
	conn := connect(tb, address)
	release = func() { _ = conn.Close(context.Background()) }
	tb.Cleanup(release)
	if _, err := conn.Exec(tb.Context(), "BEGIN; "+statements); err != nil {
		tb.Fatalf("%s: %v", statements, err)
	}
	return release
}

// AwaitBlocked returns once n connections to the database wait for a lock.
func AwaitBlocked(tb testing.TB, address string, n int) {
	tb.Helper()
	Eventually(tb, "connections wait for a lock", func() bool {
		return Count(tb, address, "pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'") >= n
	})
}

// Eventually returns once the condition is met, and fails the test if it never is.
func Eventually(tb testing.TB, what string, met func() bool) {
	tb.Helper()
	// Asking often takes a new process, of ps or Postgres, so a long wait asks less often.
	for began := time.Now(); !met(); time.Sleep(min(10*time.Millisecond+time.Since(began)/5, 200*time.Millisecond)) {
		if time.Since(began) > 2*time.Minute {
			tb.Fatalf("gave up waiting: %s", what)
		}
	}
}

func connect(tb testing.TB, address string) *pgx.Conn {
	tb.Helper()
	conn, err := pgx.Connect(tb.Context(), address)
	if err != nil {
		tb.Fatal(err)
	}
	return conn
}

// FillDisk makes the writes to a table that meet a condition fail as on a full
// disk, which a test without privileges cannot arrange, until free is called.
func FillDisk(tb testing.TB, address, table, condition string) (free func()) {
	tb.Helper()
	Exec(tb, address, `
		CREATE FUNCTION disk_is_full() RETURNS trigger LANGUAGE plpgsql AS
			$$BEGIN RAISE disk_full USING MESSAGE = 'could not extend file: No space left on device'; END$$;
		CREATE TRIGGER disk_is_full BEFORE INSERT OR UPDATE ON locklab.`+table+`
			FOR EACH ROW WHEN (`+condition+`) EXECUTE FUNCTION disk_is_full()`)
	return func() { Exec(tb, address, "DROP FUNCTION disk_is_full CASCADE") }
}
