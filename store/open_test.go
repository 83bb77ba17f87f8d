package store_test

import (
	"errors"
	"net/url"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"locklab/runner/queue"
	"locklab/runner/record"
	"locklab/runner/testbed"
	"locklab/store"
	"locklab/store/storetest"
)

func TestProcessesThatStartTogetherMigrateOnce(t *testing.T) {
	t.Parallel()
	address := testbed.Database(t)
	// A stricter default must not hide the first one's work from the second.
	storetest.Exec(t, address, "ALTER DATABASE "+databaseOf(t, address)+" SET default_transaction_isolation = serializable")
	// The first to migrate is held up at CREATE SCHEMA until all the others wait behind it.
	release := storetest.Hold(t, address, "CREATE SCHEMA locklab")

	const processes = 4
	var opening errgroup.Group
	for range processes {
		opening.Go(func() error {
			s, err := store.Open(t.Context(), address)
			if err != nil {
				return err
			}
			return s.Close()
		})
	}
	storetest.AwaitBlocked(t, address, processes)
	release()
	check(t, opening.Wait())
	if n := storetest.Count(t, address, "locklab.version"); n != 1 {
		t.Errorf("%d version rows, want 1", n)
	}
}

func TestNewerStoreIsRefusedAndLeftUntouched(t *testing.T) {
	f := newFixture(t)
	abandoned := f.start(small("atomic"))
	storetest.Exec(t, f.url, "UPDATE locklab.version SET version = 999")

	_, err := store.Open(t.Context(), f.url)
	if err == nil || !strings.Contains(err.Error(), "newer release") || !strings.Contains(err.Error(), "upgrade locklab") {
		t.Errorf("got %v, want advice to upgrade", err)
	}
	if storetest.Count(t, f.url, "locklab.version WHERE version = 999") != 1 || f.get(abandoned.ID).Status != record.Running {
		t.Error("the store was written to")
	}
}

func TestAnOpenStoreStopsWritingOnceANewerReleaseHasMigratedIt(t *testing.T) {
	f := newFixture(t)
	stored, running := f.add(nil, "atomic"), f.start(small("atomic"))
	storetest.Exec(t, f.url, "UPDATE locklab.version SET version = version + 1")

	imported, records := storetest.Run(small("atomic"))
	_, importErr := f.Import(t.Context(), imported, records)
	for write, err := range map[string]error{
		"import":  importErr,
		"enqueue": f.Enqueue(t.Context(), record.NewRun(small("atomic")), queue.Executor{Name: "old"}),
		"begin":   f.Begin(t.Context(), running),
		"end":     f.End(t.Context(), running.ID, record.Done, ""),
		"edit":    f.Edit(t.Context(), stored.ID, relabel("Changed", "")),
		"delete":  f.Delete(t.Context(), stored.ID),
	} {
		if !errors.Is(err, queue.ErrNewerStore) {
			t.Errorf("%s: got %v, want a refusal", write, err)
		}
	}
	assertSame(t, f.get(stored.ID), stored)
}

func TestOpeningInterruptsAbandonedRuns(t *testing.T) {
	f := newFixture(t)
	run := f.start(small("atomic"))
	storetest.Open(t, f.url)
	if got := f.get(run.ID); got.Status != record.Interrupted || got.FinishedAt.IsZero() {
		t.Errorf("status %s, finished at %v", got.Status, got.FinishedAt)
	}
}

func TestOrdinaryRoleNeedsOnlyItsSchema(t *testing.T) {
	t.Parallel()
	admin := testbed.Database(t)
	role := "owner_" + databaseOf(t, admin)
	storetest.Exec(t, admin, "CREATE ROLE "+role+" LOGIN")
	address := storetest.WithOption(t, admin, "user", role)

	if _, err := store.Open(t.Context(), address); err == nil || !strings.Contains(err.Error(), "needs CREATE on the database") {
		t.Errorf("without a schema: got %v, want the missing right", err)
	}
	storetest.Exec(t, admin, "CREATE SCHEMA locklab AUTHORIZATION "+role)
	f := fixture{Store: storetest.Open(t, address), t: t, url: admin}
	f.add(nil, "atomic")

	// It must not take the live run of another role for abandoned.
	session, err := storetest.Open(t, admin).Join(t.Context(), "someone", "nobody")
	check(t, err)
	defer session.Close()
	run := f.start(small("atomic"))
	check(t, f.Recover(t.Context()))
	if status := f.get(run.ID).Status; status != record.Running {
		t.Errorf("another role's run is %s", status)
	}

	elsewhere := `pg_class WHERE relowner = '` + role + `'::regrole AND relnamespace NOT IN ('locklab'::regnamespace, 'pg_toast'::regnamespace)`
	if n := storetest.Count(t, admin, elsewhere); n != 0 {
		t.Errorf("%d relations outside the store's schema", n)
	}
}

func TestReadOnlyStoreOpensForReading(t *testing.T) {
	f := newFixture(t)
	run := f.add(nil, "atomic")
	f.start(small("atomic"))
	got, err := storetest.Open(t, storetest.WithOption(t, f.url, "default_transaction_read_only", "on")).Get(t.Context(), run.ID)
	check(t, err)
	assertSame(t, got, run)
}

func TestDatabaseThatCannotHoldUnicodeIsRefused(t *testing.T) {
	t.Parallel()
	admin := testbed.Database(t)
	name := "latin_" + databaseOf(t, admin)
	storetest.Exec(t, admin, "CREATE DATABASE "+name+" TEMPLATE template0 ENCODING 'LATIN1' LOCALE 'C'")
	if _, err := store.Open(t.Context(), storetest.WithOption(t, admin, "dbname", name)); err == nil || !strings.Contains(err.Error(), "LATIN1") {
		t.Errorf("got %v, want the encoding named", err)
	}
}

func TestTransactionPoolerIsRefused(t *testing.T) {
	t.Parallel()
	address := storetest.WithOption(t, testbed.Database(t), "search_path", "public,pg_catalog")
	storetest.Exec(t, address, "CREATE SEQUENCE turn")
	// What a client sees of a pooler that reuses the last backend, and of one that takes them in turn.
	for _, backend := range []string{"7", "1 + nextval('turn') % 2", "nextval('turn')"} {
		storetest.Exec(t, address, "CREATE OR REPLACE FUNCTION public.pg_backend_pid() RETURNS bigint RETURN "+backend)
		if _, err := store.Open(t.Context(), address); err == nil || !strings.Contains(err.Error(), "transaction mode") {
			t.Errorf("backend %s: got %v, want the pooler named", backend, err)
		}
	}
}

func TestErrorsNeverQuoteThePassword(t *testing.T) {
	t.Parallel()
	nowhere := t.TempDir() // a directory in which no server listens
	for _, address := range []string{
		"postgres://app:hunter2@/shop?host=" + nowhere,
		"postgres://app:hunter2%@/shop?host=" + nowhere,
		"postgres://app:hunter2@/shop?sslmode=maybe&host=" + nowhere,
		"postgres:///shop?password=hunter2&port=none&host=" + nowhere,
		"host=" + nowhere + " password='hunter2",
		"postgres://app:12/hunter2@db/shop?host=" + nowhere,
		"app:hunter2@db/shop?sslmode=disable host=" + nowhere,
	} {
		if _, err := store.Open(t.Context(), address); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", address, err)
		}
	}
}

func databaseOf(t *testing.T, address string) string {
	t.Helper()
	parsed, err := url.Parse(address)
	check(t, err)
	return parsed.Path[1:]
}
