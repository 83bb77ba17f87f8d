// Package store keeps runs, the queue that they wait in and the agents that carry
// their load, in the Postgres schema "locklab". It touches nothing else in its database.
package store

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/pgdialect"

	"locklab/runner/target"
	"locklab/runner/target/postgres"
)

const (
	// The store may share its Postgres with the trials, whose pools come first.
	poolSize       = 6
	connectTimeout = 10 * time.Second
)

// ErrNotFound means that no run has the id.
var ErrNotFound = errors.New("no such run")

// NotFound is ErrNotFound for one id.
func NotFound(id string) error {
	return fmt.Errorf("there is %w as %.40q; it may have been deleted, or its id cut short", ErrNotFound, id)
}

// Store is safe for use by many goroutines, and many processes may share one.
type Store struct {
	db      *bun.DB
	pools   *pgxpool.Config // what connections are made from
	version int             // of the schema that this release writes
	id      string
}

// Open connects to a store, creating or upgrading its schema if need be, and
// marks the runs whose process has died as interrupted.
func Open(ctx context.Context, url string) (*Store, error) {
	config, err := parseURL(url)
	if err != nil {
		return nil, err
	}
	pool := stdlib.OpenDB(*config.ConnConfig)
	pool.SetMaxOpenConns(poolSize)
	pool.SetMaxIdleConns(poolSize)
	s := &Store{db: bun.NewDB(pool, pgdialect.New()), pools: config}
	if err := s.prepare(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("open the store: %w", err), pool.Close())
	}
	return s, nil
}

func (s *Store) prepare(ctx context.Context) error {
	if err := s.checkServer(ctx); err != nil {
		return err
	}
	if err := s.migrate(ctx); err != nil {
		return err
	}
	// A store that takes no writes, as on a full disk, must still open for reading.
	_ = s.Recover(ctx)
	return nil
}

// CheckURL reports, without connecting, whether Open could read the URL.
func CheckURL(url string) error {
	_, err := parseURL(url)
	return err
}

func parseURL(url string) (*pgxpool.Config, error) {
	parsed, err := postgres.ParseURL(url, target.LeastStorePostgres)
	if err != nil {
		return nil, fmt.Errorf("the store URL is not valid: %w", err)
	}
	config := parsed.ConnConfig
	// bun puts the arguments into the statement: nothing is worth preparing,
	// and its quoting relies on these two settings.
	config.DefaultQueryExecMode = pgx.QueryExecModeExec
	config.RuntimeParams["standard_conforming_strings"] = "on"
	config.RuntimeParams["client_encoding"] = "UTF8"
	config.RuntimeParams["application_name"] = "locklab store"
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = connectTimeout
	}
	// When the network fails, a process must give up its run before Postgres
	// gives up the process (see sessionSettings) and lets another run start.
	keepAlive := net.KeepAliveConfig{Enable: true, Idle: 5 * time.Second, Interval: 2 * time.Second, Count: 3}
	config.DialFunc = (&net.Dialer{KeepAliveConfig: keepAlive}).DialContext
	return parsed, nil
}

// ID is the same for all who share the store, however their URLs are spelt.
func (s *Store) ID() string { return s.id }

// Ping reports whether the store answers.
func (s *Store) Ping(ctx context.Context) error { return s.db.PingContext(ctx) }

// Close releases the store's connections.
func (s *Store) Close() error { return s.db.Close() }
