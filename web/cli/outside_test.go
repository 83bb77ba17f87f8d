package cli

import (
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	osuser "os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"

	"locklab/runner/embedded"
	"locklab/runner/queue"
	"locklab/runner/record"
	"locklab/runner/testbed"
	"locklab/store/storetest"
)

const outsidePassword = "s3cret/p@ss"

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func outsideURL(scheme, port, path string) string {
	return (&url.URL{Scheme: scheme, User: url.UserPassword("lab", outsidePassword), Host: "127.0.0.1:" + port, Path: path}).String()
}

// startOutsidePostgres starts a Postgres that locklab knows only by its URL: over
// TCP, with a password, 40 connections, and only the rights that the manual asks for.
func startOutsidePostgres(t *testing.T) string {
	dir, err := os.MkdirTemp("/tmp", "locklab-outside-") // another user cannot reach t.TempDir
	check(t, err)
	t.Cleanup(func() { check(t, os.RemoveAll(dir)) })
	account := &syscall.SysProcAttr{}
	if os.Geteuid() == 0 { // which Postgres refuses
		nobody, err := osuser.Lookup("nobody")
		check(t, err)
		uid, _ := strconv.Atoi(nobody.Uid)
		gid, _ := strconv.Atoi(nobody.Gid)
		account.Credential = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
		check(t, os.Chown(dir, uid, gid))
	}
	programs := storetest.Value[string](t, testbed.Servers(t).SuperuserURL, "SELECT setting FROM pg_config WHERE name = 'BINDIR'")
	command := func(name string, args ...string) *exec.Cmd {
		cmd := exec.Command(filepath.Join(programs, name), append(args, "-D", "data")...)
		cmd.Dir, cmd.SysProcAttr = dir, account
		return cmd
	}
	initdb := command("initdb", "--no-sync", "--no-locale", "--encoding=UTF8", "--username=admin", "--auth-local=trust", "--auth-host=scram-sha-256")
	if out, err := initdb.CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v\n%s", err, out)
	}
	port := testbed.FreePort(t)
	testbed.Start(t, command("postgres", "-h", "127.0.0.1", "-p", port, "-k", dir, "-N", "40"))
	admin := fmt.Sprintf("postgres://admin@/postgres?host=%s&port=%s", dir, port)
	storetest.Eventually(t, "Postgres answers", func() bool {
		conn, err := pgx.Connect(t.Context(), admin)
		return err == nil && conn.Close(t.Context()) == nil
	})
	storetest.Exec(t, admin, "CREATE DATABASE shop")
	storetest.Exec(t, admin, "CREATE ROLE lab LOGIN PASSWORD '"+outsidePassword+"'; GRANT CREATE ON DATABASE shop TO lab")
	return outsideURL("postgres", port, "shop")
}

// startOutsideRedis starts a Redis whose only user has the manual's rule for Redis 6, which later ones read too.
func startOutsideRedis(t *testing.T) string {
	port := testbed.FreePort(t)
	redis := exec.Command(testbed.Program(t, "redis-server", "valkey-server"), "-")
	redis.Dir, redis.Stdin = t.TempDir(), strings.NewReader("bind 127.0.0.1\nport "+port+"\nuser default off\n"+
		"user lab on >"+outsidePassword+" ~locklab:* +@all -@dangerous\n")
	testbed.Start(t, redis)
	storetest.Eventually(t, "Redis listens", func() bool {
		conn, err := net.Dial("tcp", "127.0.0.1:"+port)
		return err == nil && conn.Close() == nil
	})
	return outsideURL("redis", port, "")
}

func TestTheFormAndTheQueueOnOutsideServers(t *testing.T) {
	t.Parallel()
	postgres := startOutsidePostgres(t)
	d := newDeployment(t, postgres, &embedded.Servers{PostgresURL: postgres, RedisURL: startOutsideRedis(t)})
	submit := func(pool string) (int, string) {
		return call(t, d.address, testToken, "POST / strategies=pessimistic&strategies=redis-lua&stock=3&requests=8&workers=2&repeats=1&notes=Typed&pool_size="+pool)
	}
	if status, page := submit("100"); status != http.StatusUnprocessableEntity || !strings.Contains(page, "max_connections is 40") || !strings.Contains(page, "Typed") {
		t.Errorf("a pool that does not fit gave %d:\n%s", status, page)
	}

	ahead := d.submit(`{"strategies": ["atomic"], "requests": 20000, "rate": 20, "pool_size": 3, "timeout": "1h"}`)
	d.awaitState(ahead, func(state queue.State) bool { return state.Progress.Answered > 0 })
	var shown strings.Builder
	for _, place := range []string{"1 run ahead", "2 runs ahead"} {
		status, page := submit("3")
		if shown.WriteString(page); status != http.StatusOK || !strings.Contains(page, place) {
			t.Fatalf("the form gave %d, and no %q:\n%s", status, place, page)
		}
	}
	d.ask(http.MethodPost, "/runs/"+ahead+"/cancel", "")
	d.awaitState("last", func(state queue.State) bool { return state.Status.Ended() })
	for _, name := range []string{"last~1", "last"} {
		if env := d.expect(name, record.Done).Environment; env.Postgres.Transport != "TCP" || env.Redis.Transport != "TCP" {
			t.Errorf("%s ran on %+v", name, env)
		}
		shown.WriteString(d.ask(http.MethodGet, "/runs/"+name, "") + d.exported(name))
	}
	assertTookTurns(t, postgres, 2)
	d.awaitClean()

	if o := d.server.stop(syscall.SIGTERM); o.status != exitDone || strings.Contains(shown.String()+o.stdout+o.stderr, "s3cret") {
		t.Errorf("serve failed, or showed the password: %v", o)
	}
	if _, err := os.Stat(filepath.Join(d.dataDir, "postgres")); err == nil {
		t.Error("an embedded Postgres was made")
	}
}
