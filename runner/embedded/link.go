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
	// handoverWait outlasts a keeper that is stopping its servers.
	handoverWait = stopWait + 10*time.Second
)

// errNoKeeper means that the keeper is just starting or just leaving.
var errNoKeeper = errors.New("no keeper answers")

// reply is the keeper's answer to a Need, or its goodbye to the last client.
type reply struct {
	Error   string
	Exiting bool
}

// link is a connection to the keeper.
type link struct {
	conn *net.UnixConn
	gone chan struct{} // closed once the keeper has hung up
	reap func() error  // set if this process started the keeper
}

// attach returns a link to a keeper whose needed servers answer.
func attach(ctx context.Context, at layout, need Need) (*link, error) {
	for deadline := time.Now().Add(handoverWait); time.Now().Before(deadline); {
		keeper, err := tryAttach(ctx, at, need)
		if !errors.Is(err, errNoKeeper) {
			return keeper, err
		}
		if err := pause(ctx, pollInterval); err != nil {
			return nil, err
		}
	}
	return nil, fmt.Errorf("the data directory %s is held by servers that do not answer, "+
		"perhaps those of another user or container: stop them, or give another --data-dir", at.dataDir)
}

func tryAttach(ctx context.Context, at layout, need Need) (*link, error) {
	keeper, err := dialKeeper(at)
	if errors.Is(err, errNoKeeper) {
		keeper, err = spawnKeeper(at)
	}
	if err != nil {
		return nil, err
	}
	answer := make(chan error, 1)
	go keeper.converse(need, answer)
	select {
	case err = <-answer:
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, keeper.leave())
	}
	return keeper, nil
}

// converse asks for the servers, passes on the answer, and listens until the keeper hangs up.
func (l *link) converse(need Need, answer chan<- error) {
	defer close(l.gone)
	defer l.conn.Close()
	var r reply
	replies := json.NewDecoder(l.conn)
	switch {
	case json.NewEncoder(l.conn).Encode(need) != nil || replies.Decode(&r) != nil:
		answer <- errNoKeeper
	case r.Error != "":
		answer <- errors.New(r.Error)
	default:
		answer <- nil
	}
	exiting := r.Exiting
	for replies.Decode(&r) == nil {
		exiting = exiting || r.Exiting
	}
	if exiting && l.reap != nil {
		_ = l.reap() // or it would stay a zombie in a container without an init
	}
}

// leave waits for the keeper to hang up, which for its last client it does by exiting.
func (l *link) leave() error {
	_ = l.conn.CloseWrite() // fails only if the keeper is gone already
	select {
	case <-l.gone:
		return nil
	case <-time.After(handoverWait):
		return errors.Join(errors.New("the embedded servers did not stop in time"), l.conn.Close())
	}
}

func dialKeeper(at layout) (*link, error) {
	if err := at.checkSocketDir(); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: at.keeperSocket()})
	if err != nil {
		return nil, errNoKeeper
	}
	return &link{conn: conn, gone: make(chan struct{})}, nil
}

// spawnKeeper starts a keeper if the data directory is free. The keeper is born
// with the lock, its socket and this connection, so it always has a client whose
// end tells it to leave.
func spawnKeeper(at layout) (*link, error) {
	lock, err := lockDir(at.dataDir)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	socket, err := listenForKeeper(at)
	if err != nil {
		return nil, fmt.Errorf("create the sockets of the embedded servers: %w", err)
	}
	defer socket.Close()
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	keeper, err := dialKeeper(at)
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(self, keeperArg, at.dataDir)
	cmd.Dir = "/"
	cmd.ExtraFiles = []*os.File{lock, socket}
	// In a session of its own, Ctrl-C at the terminal does not reach it.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(fmt.Errorf("start the keeper of the embedded servers: %w", err), keeper.conn.Close())
	}
	keeper.reap = sync.OnceValue(cmd.Wait)
	go func() { _ = keeper.reap() }()
	return keeper, nil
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
		return nil, errNoKeeper
	}
	return nil, fmt.Errorf("lock the data directory %s: %w", dir, err)
}

func listenForKeeper(at layout) (*os.File, error) {
	if err := at.resetSocketDir(); err != nil {
		return nil, err
	}
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: at.keeperSocket()})
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false)
	defer listener.Close()
	return listener.File()
}
