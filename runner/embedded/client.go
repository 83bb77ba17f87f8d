package embedded

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

const (
	pollInterval = 10 * time.Millisecond
	// handoverWait outlasts a manager that is stopping its servers.
	handoverWait = stopWait + 10*time.Second
)

// errNoManager means that the manager is just starting or just leaving.
var errNoManager = errors.New("no manager answers")

// reply is the manager's answer to a Need, or its word to the last client that it is exiting.
type reply struct {
	Error   string
	Exiting bool
}

// client is a connection to the manager.
type client struct {
	conn *net.UnixConn
	gone chan struct{} // closed once the manager has hung up
	reap func() error  // set if this process started the manager
}

// attach connects to the manager, and returns once the needed servers answer.
func attach(ctx context.Context, files layout, need Need) (*client, error) {
	for deadline := time.Now().Add(handoverWait); time.Now().Before(deadline); {
		manager, err := tryAttach(ctx, files, need)
		if !errors.Is(err, errNoManager) {
			return manager, err
		}
		if err := pause(ctx, pollInterval); err != nil {
			return nil, err
		}
	}
	return nil, fmt.Errorf("the data directory %s is held by servers that do not answer, "+
		"perhaps those of another user or container: stop them, or give another --data-dir", files.dataDir)
}

func tryAttach(ctx context.Context, files layout, need Need) (*client, error) {
	manager, err := dialManager(files)
	if errors.Is(err, errNoManager) {
		manager, err = spawnManager(files)
	}
	if err != nil {
		return nil, err
	}
	answer := make(chan error, 1)
	go manager.request(need, answer)
	select {
	case err = <-answer:
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, manager.leave())
	}
	return manager, nil
}

// request asks for the servers, passes on the answer, and listens until the manager hangs up.
func (c *client) request(need Need, answer chan<- error) {
	defer close(c.gone)
	defer c.conn.Close()
	var r reply
	replies := json.NewDecoder(c.conn)
	switch {
	case json.NewEncoder(c.conn).Encode(need) != nil || replies.Decode(&r) != nil:
		answer <- errNoManager
	case r.Error != "":
		answer <- errors.New(r.Error)
	default:
		answer <- nil
	}
	exiting := r.Exiting
	for replies.Decode(&r) == nil {
		exiting = exiting || r.Exiting
	}
	if exiting && c.reap != nil {
		_ = c.reap() // or it would stay a zombie in a container without an init
	}
}

// leave waits for the manager to hang up, which for its last client it does by exiting.
func (c *client) leave() error {
	_ = c.conn.CloseWrite() // fails only if the manager is gone already
	select {
	case <-c.gone:
		return nil
	case <-time.After(handoverWait):
		return errors.Join(errors.New("the embedded servers did not stop in time"), c.conn.Close())
	}
}

func dialManager(files layout) (*client, error) {
	if err := files.checkSocketDir(); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: files.managerSocket()})
	if err != nil {
		return nil, errNoManager
	}
	return &client{conn: conn, gone: make(chan struct{})}, nil
}

// spawnManager starts a manager if the data directory is free. The manager starts
// with the lock, its socket and this connection, so it always has a client, and
// exits when the last one has gone.
func spawnManager(files layout) (*client, error) {
	lock, err := lockDir(files.dataDir)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	socket, err := listenForManager(files)
	if err != nil {
		return nil, fmt.Errorf("create the sockets of the embedded servers: %w", err)
	}
	defer socket.Close()
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	manager, err := dialManager(files)
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(self, managerArg, files.dataDir)
	cmd.Dir = "/"
	cmd.ExtraFiles = []*os.File{lock, socket}
	// In a session of its own, Ctrl-C at the terminal does not reach it.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(fmt.Errorf("start the manager of the embedded servers: %w", err), manager.conn.Close())
	}
	manager.reap = sync.OnceValue(cmd.Wait)
	go func() { _ = manager.reap() }()
	return manager, nil
}

// lockDir takes a lock that lasts until every process that inherits the file has closed it.
func lockDir(dir string) (*os.File, error) {
	lock, err := os.Open(dir)
	if err != nil {
		return nil, fmt.Errorf("open the data directory: %w", err)
	}
	err = syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if err == nil {
		return lock, nil
	}
	_ = lock.Close()
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, errNoManager
	}
	return nil, fmt.Errorf("lock the data directory %s: %w", dir, err)
}

func listenForManager(files layout) (*os.File, error) {
	if err := files.resetSocketDir(); err != nil {
		return nil, err
	}
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: files.managerSocket()})
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false)
	defer listener.Close()
	return listener.File()
}
