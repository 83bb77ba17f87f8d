// Package testbed gives tests and benchmarks real servers and real browsers.
// What is missing fails the test; nothing is skipped.
package testbed

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"locklab/runner/embedded"
)

var (
	sharedDir   string
	start       = sync.OnceValues(startServers)
	stop        = func() error { return nil }
	mysqlServer *embedded.MySQL
	databases   atomic.Int64
)

// Main is the body of a TestMain. It runs the tests, removes the servers and exits.
func Main(m *testing.M) {
	embedded.ManageIfChild()
	var err error
	if sharedDir, err = os.MkdirTemp("", "locklab-test-"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	mysqlServer = embedded.NewMySQL(filepath.Join(sharedDir, "servers"))
	status := m.Run()
	if err := errors.Join(stop(), mysqlServer.Close(), os.RemoveAll(sharedDir)); err != nil {
		fmt.Fprintln(os.Stderr, "clean up after the tests:", err)
		status = 1
	}
	os.Exit(status)
}

// SharedDir returns a scratch directory that all tests of this binary share. It lasts until Main ends.
func SharedDir(tb testing.TB) string {
	tb.Helper()
	if sharedDir == "" {
		tb.Fatal("TestMain must call testbed.Main")
	}
	return sharedDir
}

func startServers() (*embedded.Servers, error) {
	servers, err := embedded.Start(context.Background(), filepath.Join(sharedDir, "servers"), embedded.Need{Postgres: true, Redis: true})
	if err == nil {
		stop = servers.Close
	}
	return servers, err
}

// Servers returns the Postgres and Redis that all tests of this binary share.
func Servers(tb testing.TB) *embedded.Servers {
	tb.Helper()
	SharedDir(tb)
	servers, err := start()
	if err != nil {
		tb.Fatalf("start the test servers: %v", err)
	}
	return servers
}

// RedisAdmin returns the URL of the shared Redis for a user who may do anything.
func RedisAdmin(tb testing.TB) string {
	tb.Helper()
	address, err := Servers(tb).RedisAdminURL()
	if err != nil {
		tb.Fatal(err)
	}
	return address
}

// Database returns the superuser's URL of a new, empty database that is dropped when the test ends.
func Database(tb testing.TB) string {
	tb.Helper()
	admin := Servers(tb).SuperuserURL
	address, err := url.Parse(admin)
	if err != nil {
		tb.Fatal(err)
	}
	name := fmt.Sprintf("test_%d", databases.Add(1))
	execute(tb, admin, "CREATE DATABASE "+name)
	tb.Cleanup(func() { execute(tb, admin, "DROP DATABASE IF EXISTS "+name+" WITH (FORCE)") })
	address.Path = "/" + name
	return address.String()
}

func execute(tb testing.TB, address, statement string) {
	tb.Helper()
	ctx := context.Background() // the test's own has ended by the time it cleans up
	conn, err := pgx.Connect(ctx, address)
	if err != nil {
		tb.Fatalf("%s: %v", statement, err)
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, statement); err != nil {
		tb.Fatalf("%s: %v", statement, err)
	}
}

// Chromium returns the path of LOCKLAB_CHROMIUM, or else of an installed Chromium or Chrome.
func Chromium(tb testing.TB) string {
	tb.Helper()
	return chosen(tb, "LOCKLAB_CHROMIUM", "chromium", "chromium-browser", "google-chrome", "google-chrome-stable",
		"/Applications/Chromium.app/Contents/MacOS/Chromium", "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome")
}

// Firefox returns the path of LOCKLAB_FIREFOX, or else of an installed Firefox.
func Firefox(tb testing.TB) string {
	tb.Helper()
	return chosen(tb, "LOCKLAB_FIREFOX", "firefox-esr", "firefox", "/Applications/Firefox.app/Contents/MacOS/firefox")
}

func chosen(tb testing.TB, variable string, names ...string) string {
	tb.Helper()
	if name := os.Getenv(variable); name != "" {
		return Program(tb, name)
	}
	return Program(tb, names...)
}

// Program returns the path of the first of the programs that is installed.
func Program(tb testing.TB, names ...string) string {
	tb.Helper()
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	tb.Fatalf("none of %q is installed; `make test` installs what the tests need", names)
	return ""
}

// Start starts a program that is stopped, with SIGTERM, when the test ends. Its output is shown if the test fails.
func Start(tb testing.TB, cmd *exec.Cmd) {
	tb.Helper()
	var output bytes.Buffer
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &output, &output, time.Second
	if err := cmd.Start(); err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM) // it may have ended
		defer time.AfterFunc(time.Minute, func() { _ = cmd.Process.Kill() }).Stop()
		if err := cmd.Wait(); tb.Failed() {
			tb.Logf("%s ended with %v:\n%.5000s", cmd.Path, err, &output)
		}
	})
}
