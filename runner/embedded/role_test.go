package embedded

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/redis/rueidis"
	"golang.org/x/sync/errgroup"
)

func connect(t *testing.T, url string) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	check(t, err)
	t.Cleanup(func() { _ = conn.Close(t.Context()) })
	return conn
}

func execute(t *testing.T, conn *pgx.Conn, statements string) {
	t.Helper()
	_, err := conn.Exec(t.Context(), statements)
	check(t, err)
}

func wantDenied(t *testing.T, what string, err error) {
	t.Helper()
	if refusal, is := errors.AsType[*pgconn.PgError](err); !is || refusal.Code != "42501" {
		t.Errorf("%s: %v, want insufficient privilege", what, err)
	}
}

func TestTheTrialsRoleReachesNeitherTheStoreNorTheMachine(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := start(t, dir, Need{Postgres: true})
	store, trial := connect(t, s.StoreURL), connect(t, s.PostgresURL)
	execute(t, store, writeNote)
	storePID := strconv.Itoa(int(store.PgConn().PID()))
	for _, statement := range []string{
		"DROP DATABASE locklab WITH (FORCE)", "ALTER DATABASE locklab CONNECTION LIMIT 0", "CREATE DATABASE copy TEMPLATE locklab",
		"GRANT CONNECT ON DATABASE locklab TO CURRENT_USER", "ALTER DATABASE postgres SET search_path = mine",
		"DO $$ BEGIN LOCK pg_database; END $$", "SELECT FROM pg_database FOR UPDATE", "SELECT FROM pg_authid",
		"SELECT pg_terminate_backend(" + storePID + ")", "SELECT pg_cancel_backend(" + storePID + ")",
		"COPY (SELECT 1) TO PROGRAM 'true'", "COPY (SELECT 1) TO '" + dir + "/copied'", "CREATE TEMP TABLE t (a text); COPY t FROM 'PG_VERSION'",
		"SELECT pg_read_file('PG_VERSION')", "SELECT pg_ls_dir('.')", "SELECT lo_import('PG_VERSION')", "SELECT lo_export(lo_create(0), 'exported')",
		"CREATE EXTENSION dblink", "CREATE EXTENSION postgres_fdw", "CREATE EXTENSION file_fdw", "LOAD 'plpgsql'",
		"CREATE FUNCTION pg_temp.f() RETURNS int LANGUAGE internal AS 'pg_backend_pid'", "CREATE TABLE public.t ()",
		"ALTER SYSTEM SET fsync = off", "SELECT pg_reload_conf()", "SET log_min_messages = debug1",
		"SET ROLE locklab", "SET SESSION AUTHORIZATION locklab", "ALTER ROLE CURRENT_USER SUPERUSER", "GRANT locklab TO CURRENT_USER", "CREATE ROLE another",
	} {
		_, err := trial.Exec(t.Context(), statement)
		wantDenied(t, statement, err)
	}
	_, err := askPostgres(must(locate(dir)).postgresURL(trialRole, storeDatabase), readNote)
	wantDenied(t, "connecting to the store", err)
	wantAnswer(t, s.PostgresURL, "SELECT query FROM pg_stat_activity WHERE pid = "+storePID, "<insufficient privilege>")
	execute(t, store, readNote)

	execute(t, trial, "CREATE SCHEMA locklab; CREATE TABLE locklab.t (); CREATE EXTENSION pgcrypto SCHEMA locklab")
	wantAnswer(t, s.SuperuserURL, "SELECT current_schemas(false)", "{public}")
	if must(strconv.Atoi(must(askPostgres(s.PostgresURL, "SHOW server_version_num")))) >= 150000 {
		execute(t, trial, "SET deadlock_timeout = '10ms'")
	}
}

func TestWhatTheRoleSetsForItselfEndsWithTheNextStart(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := start(t, dir, Need{Postgres: true})
	execute(t, connect(t, s.PostgresURL), `ALTER ROLE CURRENT_USER RESET ALL; ALTER ROLE CURRENT_USER SET synchronous_commit = off;
		ALTER ROLE CURRENT_USER IN DATABASE postgres SET default_transaction_read_only = on`)
	wantAnswer(t, s.PostgresURL, "SHOW log_min_messages", "panic")
	start(t, dir, Need{Postgres: true})
	wantAnswer(t, s.PostgresURL, "SHOW synchronous_commit", "on")
	wantAnswer(t, s.PostgresURL, "SHOW default_transaction_read_only", "off")
}

// wantLimited sends all on one connection, and begins with the ways to another user.
func wantLimited(t *testing.T, url string) {
	t.Helper()
	option := rueidis.MustParseURL(url)
	option.DisableRetry, option.PipelineMultiplex = true, -1
	client := must(rueidis.NewClient(option))
	defer client.Close()
	send := func(words ...string) error {
		return client.Do(t.Context(), client.B().Arbitrary(words...).Build()).Error()
	}
	if send("AUTH", redisAdmin, "") == nil {
		t.Error("the administrator has no password")
	}
	_ = send("AUTH", "default", "any") // it changes nothing, whatever the reply
	for _, command := range []string{
		"CONFIG SET maxmemory 0", "CONFIG REWRITE", "ACL SETUSER default +@all", "MODULE LOAD ./none.so", "REPLICAOF NO ONE", "SLAVEOF NO ONE",
		"MIGRATE none 0 absent 0 1", "DEBUG SLEEP 0", "SCRIPT DEBUG NO", "SAVE", "BGSAVE", "BGREWRITEAOF", "FLUSHALL",
		"CLIENT KILL ID 1", "CLIENT PAUSE 0", "SLOWLOG GET", "SHUTDOWN NOSAVE",
	} {
		// Redis 7 has MODULE and DEBUG off for everyone, and says that first.
		if err := send(strings.Fields(command)...); err == nil || !strings.HasPrefix(err.Error(), "NOPERM") && !strings.Contains(err.Error(), "command not allowed") {
			t.Errorf("%s: %v", command, err)
		}
	}
	if err := send("EVAL", "return redis.call('FLUSHALL')", "0"); err == nil || rueidis.IsRedisNil(err) {
		t.Error("a script may do more than its user")
	}
	for _, command := range []string{"CONFIG GET save", "INFO", "PUBLISH channel message", "SCRIPT LOAD return", "SET key value"} {
		check(t, send(strings.Fields(command)...))
	}
}

func TestTheTrialsRedisUserCannotManageTheServer(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := start(t, dir, both)
	wantLimited(t, s.RedisURL)
	must(askRedis(must(s.RedisAdminURL()), "CONFIG", "SET", "maxmemory", "0"))

	killed := pidsOf(t, dir).redis
	check(t, syscall.Kill(killed, syscall.SIGKILL))
	eventually(t, "Redis is back", func() bool { return !alive(killed) && answering(s) })
	wantLimited(t, s.RedisURL)
}

func TestTheLogsGetNothingOfATrialsStatements(t *testing.T) {
	t.Parallel()
	const secret = "hunter2"
	dir := t.TempDir()
	s := start(t, dir, both)
	admin := connect(t, s.SuperuserURL)
	execute(t, admin, "ALTER DATABASE postgres SET log_statement = 'all'") // as a user might, for the store
	trial := connect(t, s.PostgresURL)
	execute(t, trial, "DO $$ BEGIN RAISE LOG '"+secret+"'; RAISE WARNING '"+secret+"'; END $$")
	if _, err := trial.Exec(t.Context(), "SELECT $1::text::int", secret); err == nil {
		t.Error("the statement did not fail")
	}
	must(askRedis(s.RedisURL, "EVAL", "redis.log(redis.LOG_WARNING, ARGV[1]); pcall(function() print(ARGV[1]) end); return 'done'", "0", secret))

	// As when memory runs out.
	execute(t, trial, "SELECT '"+secret+"'")
	check(t, syscall.Kill(int(trial.PgConn().PID()), syscall.SIGKILL))
	read := func(name string) string { return string(must(os.ReadFile(filepath.Join(dir, name)))) }
	eventually(t, "Postgres has logged the kill", func() bool { return strings.Contains(read(postgresLog), "terminated by signal 9") && answering(s) })
	check(t, s.Close())
	if logs := read(postgresLog) + read(redisLog); strings.Contains(logs, secret) {
		t.Error(logs)
	}
}

func TestRunningServersOfAnEarlierReleaseGetTheLimits(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	files := must(locate(dir))
	manager := must(attach(t.Context(), files, both)) // which is all that its Start did
	t.Cleanup(func() { check(t, manager.leave()) })
	must(askRedis(must((&Servers{files: files}).RedisAdminURL()), "ACL", "SETUSER", "default", "+@all"))
	check(t, os.Remove(files.redisPassword()))
	earlierRun := connect(t, files.postgresURL(superuser, trialDatabase)+"&application_name=locklab_0123456789ab")
	execute(t, earlierRun, "CREATE SCHEMA locklab_0123456789ab_1; CREATE TABLE locklab_0123456789ab_1.items ()")

	s := start(t, dir, both)
	wantLimited(t, s.RedisURL)
	const drop = "DROP SCHEMA locklab_0123456789ab_1 CASCADE; SELECT 'dropped'"
	_, err := askPostgres(s.PostgresURL, drop)
	wantDenied(t, "dropping the schema of a live run", err)

	check(t, earlierRun.Close(t.Context()))
	eventually(t, "the run has gone", func() bool { return !alive(int(earlierRun.PgConn().PID())) })
	wantAnswer(t, start(t, dir, both).PostgresURL, drop, "dropped")
}

func TestTheFirstStartsAfterAnUpgradeHandOverLeftovers(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	files := must(locate(dir))
	manager := must(attach(t.Context(), files, Need{Postgres: true}))
	t.Cleanup(func() { check(t, manager.leave()) })
	execute(t, connect(t, files.postgresURL(superuser, trialDatabase)), "CREATE SCHEMA locklab_0123456789ab_1; CREATE TABLE locklab_0123456789ab_1.items ()")

	var starts errgroup.Group
	for range 8 {
		starts.Go(func() error { return provideRole(t.Context(), files) })
	}
	check(t, starts.Wait())
	wantAnswer(t, files.postgresURL(trialRole, trialDatabase), "DROP SCHEMA locklab_0123456789ab_1 CASCADE; SELECT 'dropped'", "dropped")
}
