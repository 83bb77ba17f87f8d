package embedded

import (
	"context"
	"errors"
	"net/url"
	"os"
	"path/filepath"
)

// MySQL is one process's hold on the MySQL of a data directory, which it takes when first asked for the URL.
//
// The server has a directory and so a manager of its own. It thus stops with the last process that
// used it, and starts even if the other servers' manager is of a release that knows no MySQL.
type MySQL struct {
	dir    string
	turn   chan struct{} // a lock whose waiters can give up
	held   *Servers
	closed bool
}

// NewMySQL starts nothing, and does not touch dataDir.
func NewMySQL(dataDir string) *MySQL {
	return &MySQL{dir: filepath.Join(dataDir, "embedded-mysql"), turn: make(chan struct{}, 1)}
}

// URL returns the trials' address once the server answers, starting it if need be.
// ctx bounds only the start. After a failure, the next call tries again.
func (m *MySQL) URL(ctx context.Context) (string, error) {
	files, err := m.ensure(ctx)
	if err != nil {
		return "", err
	}
	return files.mysqlURL(url.User(trialRole)), nil
}

// AdminURL is the server without the trials' limits, for tests and benchmarks. It lasts until the server is restarted.
func (m *MySQL) AdminURL(ctx context.Context) (string, error) {
	files, err := m.ensure(ctx)
	if err != nil {
		return "", err
	}
	password, err := os.ReadFile(files.mysqlPassword())
	return files.mysqlURL(url.UserPassword(mysqlAdmin, string(password))), err
}

// ensure asks the manager each time, so that a call just after a crash waits for the new server.
func (m *MySQL) ensure(ctx context.Context) (layout, error) {
	select {
	case m.turn <- struct{}{}:
		defer func() { <-m.turn }()
	case <-ctx.Done():
		return layout{}, context.Cause(ctx)
	}
	if m.closed {
		return layout{}, errors.New("the embedded MySQL has been closed")
	}
	servers, err := Start(ctx, m.dir, Need{MySQL: true})
	if err != nil {
		return layout{}, err
	}
	if m.held == nil {
		m.held = servers
		return servers.files, nil
	}
	return servers.files, servers.Close()
}

// Close lets go of the server. If no other process holds it, it waits until it has stopped.
func (m *MySQL) Close() error {
	m.turn <- struct{}{}
	defer func() { <-m.turn }()
	if m.closed = true; m.held == nil {
		return nil
	}
	return m.held.Close()
}
