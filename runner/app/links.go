package app

import (
	"context"
	"fmt"
	"net"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/sync/errgroup"

	"locklab/runner/arena"
	"locklab/runner/fault"
	"locklab/runner/history"
)

// Wiring describes an instance's connections. Trials with equal Wiring can
// share them, which saves most of the time between trials.
type Wiring struct {
	Servers                       arena.Servers
	Application                   string
	PoolSize                      int
	PostgresLatency, RedisLatency time.Duration

	Pooler                bool // sessions are not ours: set nothing on them and prepare nothing
	MaySetDeadlockTimeout bool
}

// Links are an instance's connections.
type Links struct {
	wiring                    Wiring
	pool                      *pgxpool.Pool
	postgresDelay, redisDelay fault.Delay

	// lent has an entry for each connection on loan. Tasks queue here and not in the
	// pool, which refuses one whose time is up even when a connection is free.
	lent Slots
}

// Connect makes the pool. Its connections are opened by the first App.
func Connect(ctx context.Context, w Wiring) (*Links, error) {
	l := &Links{wiring: w, lent: make(Slots, w.PoolSize)}
	l.postgresDelay.By, l.redisDelay.By = w.PostgresLatency, w.RedisLatency

	config, err := w.Servers.PostgresConfig(w.Application)
	if err != nil {
		return nil, err
	}
	// A connection that the pool replaced or pinged by itself would land in the figures.
	const never = 1000 * time.Hour
	config.MaxConns, config.MinConns, config.MinIdleConns = int32(w.PoolSize), 0, 0
	config.MaxConnLifetime, config.MaxConnIdleTime, config.HealthCheckPeriod = never, never, never
	config.ShouldPing = func(context.Context, pgxpool.ShouldPingParams) bool { return false }

	dial := config.ConnConfig.DialFunc
	config.ConnConfig.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return l.postgresDelay.Wrap(quiet(conn)), nil
	}
	l.pool, err = pgxpool.NewWithConfig(ctx, config)
	return l, err
}

// connectingAtOnce keeps a large pool from overrunning the server's listen queue.
const connectingAtOnce = 32

// each calls visit on every connection of the pool, opening those that are not yet open.
func (l *Links) each(ctx context.Context, visit func(context.Context, *pgxpool.Conn) error) error {
	conns := make([]*pgxpool.Conn, l.wiring.PoolSize)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(connectingAtOnce)
	for i := range conns {
		group.Go(func() (err error) {
			if conns[i], err = l.pool.Acquire(ctx); err != nil {
				return fmt.Errorf("open a pool of %d connections: %w", len(conns), err)
			}
			return visit(ctx, conns[i])
		})
	}
	err := group.Wait()
	for _, conn := range conns {
		if conn != nil {
			conn.Release()
		}
	}
	return err
}

func (l *Links) achievedDelays() (postgres, redis history.Mean) {
	return l.postgresDelay.Achieved(), l.redisDelay.Achieved()
}
