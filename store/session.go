package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"locklab/runner/queue"
)

const (
	channel       = "locklab_queue"
	sessionPrefix = "locklab queue "

	// maxBeats keeps the count short, as an application_name holds 63 bytes.
	maxBeats = 1_000_000
	// beatTimeoutSeconds is how many seconds the store may take to answer a beat.
	beatTimeoutSeconds = 15

	// sessionSettings make Postgres keep an idle session, and drop one whose
	// machine has vanished within half a minute instead of the usual two hours.
	sessionSettings = `SET idle_session_timeout = 0; SET tcp_user_timeout = '25s';
		SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3`
)

// session is a connection that carries its names and a count of its beats in its
// application_name, which every role can see, which goes with the connection, and
// which is set without a lock or a write to disk. Advisory locks would show presence
// too, but to read pg_locks is to hold up the lock manager that trials measure.
type session struct {
	conn     *pgx.Conn
	names    string
	beats    int
	nextBeat time.Time
}

// Join opens a session that answers to the names.
func (s *Store) Join(ctx context.Context, names ...string) (queue.Session, error) {
	conn, err := pgx.ConnectConfig(ctx, s.pools.ConnConfig)
	if err != nil {
		return nil, fmt.Errorf("connect to the store: %w", err)
	}
	joined := &session{conn: conn, names: strings.Join(names, " ")}
	if _, err = conn.Exec(ctx, sessionSettings+"; LISTEN "+channel); err == nil {
		err = joined.beat(ctx)
	}
	if err != nil {
		joined.Close()
		return nil, fmt.Errorf("join the queue: %w", err)
	}
	return joined, nil
}

func (s *session) Wait(ctx context.Context) error {
	for {
		if time.Now().After(s.nextBeat) {
			if err := s.beat(ctx); err != nil {
				return err
			}
		}
		untilBeat, cancel := context.WithDeadline(ctx, s.nextBeat)
		_, err := s.conn.WaitForNotification(untilBeat)
		cancel()
		if err == nil || ctx.Err() != nil || s.conn.IsClosed() {
			return err
		}
	}
}

// beat gives up on a store that has vanished, which keep-alives do not notice
// while a statement is on its way. It counts its seconds one by one, as a
// deadline would also pass while the process is suspended.
func (s *session) beat(ctx context.Context) error {
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	go func() {
		for range beatTimeoutSeconds {
			select {
			case <-ctx.Done():
				return
			case <-time.After(time.Second):
			}
		}
		giveUp(errors.New("it does not answer"))
	}()
	s.beats, s.nextBeat = (s.beats+1)%maxBeats, time.Now().Add(queue.BeatEvery)
	_, err := s.conn.Exec(ctx, "SELECT set_config('application_name', $1, false)", fmt.Sprintf("%s%s #%d", sessionPrefix, s.names, s.beats))
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return nil
}

func (s *session) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = s.conn.Close(ctx) // the socket is closed whatever it returns
}
