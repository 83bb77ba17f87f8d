// Package embedded runs a private Postgres, Redis and MySQL from the installed programs.
//
// The servers of a data directory belong to one manager process, not to the
// locklab that asked first, so that several can come and go in any order. Each
// holds a connection to the manager, which the kernel closes however the process
// ends. When the last one closes, the manager stops the servers and exits.
package embedded

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"time"
)

// Need says which servers to start. For MySQL, use NewMySQL.
type Need struct{ Postgres, Redis, MySQL bool }

// Servers is one process's hold on the servers of a data directory. The URLs
// stay the same across restarts; that of a server not asked for is empty.
type Servers struct {
	StoreURL string // the database that keeps runs

	// These are for trials, whose statements may be a user's own. They reach neither the store nor the machine.
	PostgresURL, RedisURL string

	SuperuserURL string // the trials' database without those limits, for tests and benchmarks

	files   layout
	release context.CancelFunc
	done    chan struct{}
	err     error // set before done closes
}

// DefaultDataDir returns locklab's place in the user's data directory.
func DefaultDataDir() (string, error) {
	if dir := os.Getenv("XDG_DATA_HOME"); filepath.IsAbs(dir) {
		return filepath.Join(dir, "locklab"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("no default data directory (%w): give one with --data-dir", err)
	}
	if runtime.GOOS == "darwin" {
		return filepath.Join(home, "Library", "Application Support", "locklab"), nil
	}
	return filepath.Join(home, ".local", "share", "locklab"), nil
}

// Start returns once the needed servers of dataDir answer, starting those that
// do not run yet. ctx bounds only the start: the servers stay until Close.
func Start(ctx context.Context, dataDir string, need Need) (*Servers, error) {
	if need == (Need{}) {
		return &Servers{}, nil
	}
	if !canManage.Load() {
		return nil, errors.New("embedded.ManageIfChild must be called first in main or TestMain")
	}
	if err := checkPrograms(ctx, dataDir, need); err != nil {
		return nil, err
	}
	files, err := locate(dataDir)
	if err != nil {
		return nil, err
	}
	manager, err := attach(ctx, files, need)
	if err != nil {
		return nil, err
	}
	held, release := context.WithCancel(context.WithoutCancel(ctx))
	s := &Servers{files: files, release: release, done: make(chan struct{})}
	go func() {
		defer close(s.done)
		s.err = hold(held, manager, files, need)
	}()
	if need.Postgres {
		s.StoreURL, s.SuperuserURL = files.postgresURL(superuser, storeDatabase), files.postgresURL(superuser, trialDatabase)
		s.PostgresURL, err = files.postgresURL(trialRole, trialDatabase), provideRole(ctx, files)
	}
	if need.Redis && err == nil {
		s.RedisURL, err = files.redisURL(nil), limitEarlierRedis(ctx, files)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// RedisAdminURL is Redis without the trials' limits, for tests. It lasts until Redis is restarted.
func (s *Servers) RedisAdminURL() (string, error) {
	password, err := os.ReadFile(s.files.redisPassword())
	return s.files.redisURL(url.UserPassword(redisAdmin, string(password))), err
}

// Close lets go of the servers. If no other process holds them, it waits until
// they have stopped. It may be called more than once.
func (s *Servers) Close() error {
	if s.release == nil {
		return nil
	}
	s.release()
	<-s.done
	return s.err
}

// hold keeps the servers until ctx ends, under a new manager if this one is killed.
func hold(ctx context.Context, manager *client, files layout, need Need) error {
	for {
		select {
		case <-ctx.Done():
			return manager.leave()
		case <-manager.gone:
		}
		retry(ctx, func() (err error) {
			manager, err = attach(ctx, files, need)
			return err
		})
		if manager == nil {
			return nil
		}
	}
}

// retry calls try at growing intervals until it succeeds or ctx ends.
func retry(ctx context.Context, try func() error) {
	for wait := 50 * time.Millisecond; try() != nil; wait = min(2*wait, 2*time.Second) {
		if pause(ctx, wait) != nil {
			return
		}
	}
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}
