package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/uptrace/bun"

	"locklab/runner/target/postgres"
)

var errPooler = errors.New("its URL leads to a pooler in transaction mode, such as PgBouncer, which cannot hold " +
	"the session that keeps runs from overlapping: point --store-url at Postgres itself, or at a pool in session mode")

// checkServer refuses a server on which the store would go wrong later.
func (s *Store) checkServer(ctx context.Context) error {
	var encoding string
	err := s.db.QueryRowContext(ctx, `SELECT current_setting('server_encoding'), concat(oid, ' ', datname) FROM pg_database WHERE datname = current_database()`).Scan(&encoding, &s.id)
	if old, ok := errors.AsType[postgres.TooOld](err); ok {
		return fmt.Errorf("%w: point --store-url at a newer one, or leave it out for the embedded one", old)
	}
	if err != nil {
		return err
	}
	if encoding != "UTF8" && encoding != "SQL_ASCII" {
		return fmt.Errorf("its database has the encoding %s, which cannot hold every title: use one created with ENCODING 'UTF8'", encoding)
	}
	// Where a host keeps this from the role, the database's number and name have to do.
	var cluster string
	_ = s.db.QueryRowContext(ctx, "SELECT system_identifier::text FROM pg_control_system()").Scan(&cluster)
	s.id += " " + cluster
	return s.checkSessions(ctx)
}

// checkSessions sees whether two connections each have a backend to themselves.
// A transaction pooler either hands both the same one or moves them about.
func (s *Store) checkSessions(ctx context.Context) error {
	var conns [2]bun.Conn
	for i := range conns {
		conn, err := s.db.Conn(ctx)
		if err != nil {
			return err
		}
		defer conn.Close()
		conns[i] = conn
	}
	var backends [2]int
	for _, i := range []int{0, 1, 1, 0} {
		var backend int
		if err := conns[i].QueryRowContext(ctx, "SELECT pg_backend_pid()").Scan(&backend); err != nil {
			return err
		}
		if moved := backends[i] != 0 && backends[i] != backend; moved || backend == backends[1-i] {
			return errPooler
		}
		backends[i] = backend
	}
	return nil
}
