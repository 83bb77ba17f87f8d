package store

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"locklab/runner/queue"
)

const (
	// announce wakes every session when the transaction commits.
	announce = "NOTIFY locklab_queue"

	// sessionSettings make Postgres keep an idle session, and drop one whose
	// machine has vanished within half a minute instead of the usual two hours.
	sessionSettings = `SET idle_session_timeout = 0; SET tcp_user_timeout = '25s';
		SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3`
)

// lockKey is the advisory lock that stands for a name. Every release that may
// share a store has to agree on it.
func lockKey(name string) int64 {
	sum := sha256.Sum256([]byte("locklab store: " + name))
	return int64(binary.BigEndian.Uint64(sum[:]) >> 1)
}

// session is a connection that holds a shared advisory lock for each of its names.
type session struct {
	conn *pgx.Conn
	keys []int64
}

// Join opens a session that answers to the names.
func (s *Store) Join(ctx context.Context, names ...string) (queue.Session, error) {
	conn, err := pgx.ConnectConfig(ctx, s.config)
	if err != nil {
		return nil, fmt.Errorf("connect to the store: %w", err)
	}
	joined := &session{conn: conn}
	statements := []string{sessionSettings, "LISTEN locklab_queue"}
	for _, name := range names {
		joined.keys = append(joined.keys, lockKey(name))
		statements = append(statements, fmt.Sprintf("SELECT pg_advisory_lock_shared(%d)", lockKey(name)))
	}
	if _, err := conn.Exec(ctx, strings.Join(statements, "; ")); err != nil {
		joined.Close()
		return nil, fmt.Errorf("join the queue: %w", err)
	}
	return joined, nil
}

func (s *session) Wait(ctx context.Context) error {
	_, err := s.conn.WaitForNotification(ctx)
	return err
}

func (s *session) Answers(place queue.Place) bool { return slices.Contains(s.keys, place.Executor) }

func (s *session) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = s.conn.Close(ctx) // the socket is closed whatever it returns, which frees the locks
}
