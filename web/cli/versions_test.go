package cli

import (
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"

	"locklab/runner"
	"locklab/runner/embedded"
	"locklab/runner/spec"
	"locklab/store"
)

// oldPostgres greets its clients as the given version, and fails the test if one sends a statement.
func oldPostgres(t *testing.T, version string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			client := pgproto3.NewBackend(conn, conn)
			_, _ = client.ReceiveStartupMessage()
			client.Send(&pgproto3.AuthenticationOk{})
			client.Send(&pgproto3.ParameterStatus{Name: "server_version", Value: version})
			client.Send(&pgproto3.ReadyForQuery{TxStatus: 'I'})
			_ = client.Flush()
			message, _ := client.Receive()
			if _, leaving := message.(*pgproto3.Terminate); message != nil && !leaving {
				t.Errorf("Postgres %s was sent %#v", version, message)
			}
			_ = conn.Close()
		}
	}()
	return "postgres://me@" + listener.Addr().String() + "/db?sslmode=disable"
}

func TestAnOldPostgresIsRefusedBeforeItsFirstStatement(t *testing.T) {
	t.Parallel()
	_, err := store.Open(t.Context(), oldPostgres(t, "13.16 (Debian 13.16-0+deb11u1)"))
	if err == nil || !strings.Contains(err.Error(), "Postgres 13, and locklab needs 14") {
		t.Errorf("the store: %v", err)
	}
	lab, err := runner.New(oldPostgres(t, "12.22"), "")
	if err == nil {
		err = lab.Check(t.Context(), spec.Experiment{Strategies: []string{"atomic"}, Settings: spec.Defaults()})
	}
	if err == nil || !strings.Contains(err.Error(), "Postgres 12, and locklab needs 13") {
		t.Errorf("the server under test: %v", err)
	}
}

func TestAnOldRedisProgramIsRefusedBeforeTheDataDirectoryIsMade(t *testing.T) {
	path, dataDir := t.TempDir(), filepath.Join(t.TempDir(), "data")
	if err := os.WriteFile(filepath.Join(path, "redis-server"), []byte("#!/bin/sh\necho 'Redis server v=5.0.7 bits=64'\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", path)
	_, err := embedded.Start(t.Context(), dataDir, embedded.Need{Redis: true})
	if err == nil || !strings.Contains(err.Error(), "version 5.0.7, and locklab needs 6.0") {
		t.Errorf("error %v", err)
	}
	if _, err := os.Stat(dataDir); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the data directory was made (%v)", err)
	}
}
