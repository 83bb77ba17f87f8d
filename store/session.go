package store

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"locklab/runner/queue"
)

const (
	channel       = "locklab_queue"
	sessionPrefix = "locklab queue "

	// sessionSettings make Postgres keep an idle session, and drop one whose
	// machine has vanished within half a minute instead of the usual two hours.
	sessionSettings = `SET idle_session_timeout = 0; SET tcp_user_timeout = '25s';
		SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3`
)

// session is a connection that carries its names in its application_name, which
// every role can see and which goes with the connection. Advisory locks would do
// the same, but to read pg_locks is to hold up the lock manager that trials measure.
type session struct{ conn *pgx.Conn }

// Join opens a session that answers to the names.
func (s *Store) Join(ctx context.Context, names ...string) (queue.Session, error) {
	conn, err := pgx.ConnectConfig(ctx, s.config)
	if err != nil {
		return nil, fmt.Errorf("connect to the store: %w", err)
	}
	joined := &session{conn}
	setup := sessionSettings + "; LISTEN " + channel + "; SET application_name = ?"
	if _, err := conn.Exec(ctx, s.db.QueryGen().FormatQuery(setup, sessionPrefix+strings.Join(names, " "))); err != nil {
		joined.Close()
		return nil, fmt.Errorf("join the queue: %w", err)
	}
	return joined, nil
}

func (s *session) Wait(ctx context.Context) error {
	_, err := s.conn.WaitForNotification(ctx)
	return err
}

func (s *session) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = s.conn.Close(ctx) // the socket is closed whatever it returns
}
