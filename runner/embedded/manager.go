package embedded

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
)

const managerArg = "--keep-embedded-servers"

// The files that spawnManager hands over.
const (
	lockFD = 3 + iota
	socketFD
)

// canManage is set once the program has shown that it can be re-executed as the
// manager. A test binary that cannot would run its tests again, without end.
var canManage atomic.Bool

// ManageIfChild must come first in main and in TestMain. In a process that was
// started as the manager it never returns; in any other it returns at once.
func ManageIfChild() {
	if len(os.Args) != 3 || os.Args[1] != managerArg {
		canManage.Store(true)
		return
	}
	if err := manage(layout{os.Args[2]}); err != nil {
		fmt.Fprintln(os.Stderr, "locklab manager:", err)
		os.Exit(1)
	}
	syscall.Exit(0) // under the race detector, os.Exit makes the last client wait a second
}

type manager struct {
	postgres, redis, mysql *supervisor
}

func manage(files layout) error {
	// A signal to every locklab process must leave the others their store while they save.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)

	syscall.CloseOnExec(lockFD)
	socket := os.NewFile(socketFD, "socket")
	listener, err := net.FileListener(socket)
	if err := errors.Join(err, socket.Close()); err != nil {
		return err
	}
	// SIGINT is a fast shutdown to Postgres, Redis and initdb alike. MySQL ignores it, and has nothing to save.
	children, err := newProcessGroup(files, os.NewFile(lockFD, "lock"), syscall.SIGINT)
	if err != nil {
		return err
	}
	disposable, err := newProcessGroup(files, children.lock, syscall.SIGKILL)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(context.Background())
	scratch := &mysql{files: files, children: disposable}
	m := manager{
		postgres: &supervisor{server: postgres{files, children}},
		redis:    &supervisor{server: redis{files, children}},
		mysql:    &supervisor{server: scratch},
	}
	last := m.serve(ctx, listener)
	stop()
	m.postgres.wait()
	m.redis.wait()
	m.mysql.wait()
	children.close()
	disposable.close()
	scratch.discard()
	err = errors.Join(os.RemoveAll(files.socketDir()), children.lock.Close())
	_ = json.NewEncoder(last).Encode(reply{Exiting: true}) // it may have been killed
	return err
}

// serve returns the connection of the last client to leave, still open.
func (m manager) serve(ctx context.Context, listener net.Listener) net.Conn {
	defer listener.Close()
	arrived, left := make(chan net.Conn), make(chan net.Conn)
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			arrived <- conn
		}
	}()
	for clients := 0; ; {
		select {
		case conn := <-arrived:
			clients++
			go func() {
				m.serveClient(ctx, conn)
				left <- conn
			}()
		case conn := <-left:
			if clients--; clients == 0 {
				return conn
			}
			_ = conn.Close()
		}
	}
}

// serveClient returns when the client leaves, even if its servers are still starting.
func (m manager) serveClient(ctx context.Context, conn net.Conn) {
	var need Need
	if json.NewDecoder(conn).Decode(&need) != nil {
		return
	}
	go func() {
		var r reply
		if err := m.provide(ctx, need); err != nil {
			r.Error = err.Error()
		}
		_ = json.NewEncoder(conn).Encode(r)
	}()
	_, _ = io.Copy(io.Discard, conn)
}

// provide starts Postgres first, so that a data directory it refuses stays untouched.
func (m manager) provide(ctx context.Context, need Need) error {
	if need.Postgres {
		if err := m.postgres.ensure(ctx); err != nil {
			return err
		}
	}
	if need.MySQL {
		if err := m.mysql.ensure(ctx); err != nil {
			return err
		}
	}
	if need.Redis {
		return m.redis.ensure(ctx)
	}
	return nil
}
