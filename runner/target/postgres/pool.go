package postgres

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/sync/errgroup"

	"locklab/runner/history"
	"locklab/runner/target"
)

// Pool holds the connections through which an instance sells.
type Pool struct {
	options target.PoolOptions
	pool    *pgxpool.Pool
	session session
}

// NewPool opens nothing yet. Each connection is passed through wrap.
func NewPool(ctx context.Context, o target.PoolOptions, wrap func(net.Conn) net.Conn) (*Pool, error) {
	config, err := Config(o.URL, o.Application)
	if err != nil {
		return nil, err
	}
	// A connection that the pool replaced or pinged by itself would land in the figures.
	const never = 1000 * time.Hour
	config.MaxConns, config.MinConns, config.MinIdleConns = int32(o.Size), 0, 0
	config.MaxConnLifetime, config.MaxConnIdleTime, config.HealthCheckPeriod = never, never, never
	config.ShouldPing = func(context.Context, pgxpool.ShouldPingParams) bool { return false }

	dial := config.ConnConfig.DialFunc
	config.ConnConfig.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return wrap(conn), nil
	}
	p := &Pool{options: o}
	config.AfterConnect = p.session.apply // for one that replaces a lost connection
	p.pool, err = pgxpool.NewWithConfig(ctx, config)
	return p, err
}

// Postgres ends a wait itself, since a cancel from the client would close the connection
// and leave the commit in doubt. Its lock_timeout starts again with each holder of a
// row, so statement_timeout stands just behind it, by this much time for running.
const runningTime = 10 * time.Millisecond

// milliseconds rounds up: to Postgres, zero means no limit at all.
func milliseconds(d time.Duration) string {
	return strconv.FormatInt((d + time.Millisecond - 1).Milliseconds(), 10)
}

// Parse implements [target.Pool].
func (p *Pool) Parse(sql string, _ bool) target.Statement {
	s := target.Parse(sql)
	if s.Has("PREPARE TRANSACTION") {
		s.Forbidden = target.ErrTwoPhases
	}
	return s
}

// Prepare opens every connection that is not yet open, and sets it up for a trial.
func (p *Pool) Prepare(ctx context.Context, t target.Trial) error {
	settings := append([]target.Setting{{Name: "search_path", Value: string(t.Space)}}, t.Layout.Session...)
	if t.DeadlockTimeout > 0 && p.options.MaySetDeadlockTimeout {
		settings = append(settings, target.Setting{Name: "deadlock_timeout", Value: milliseconds(t.DeadlockTimeout)})
	}
	var unlimited session
	err := p.pool.AcquireFunc(ctx, func(c *pgxpool.Conn) error {
		unlimited = newSession(c.Conn(), p.options.Pooler, t.Isolation, settings...)
		p.session = newSession(c.Conn(), p.options.Pooler, t.Isolation, append(settings,
			target.Setting{Name: "lock_timeout", Value: milliseconds(t.LockWait)},
			target.Setting{Name: "statement_timeout", Value: milliseconds(t.LockWait + runningTime)})...)
		return nil
	})
	conns := make([]*pgxpool.Conn, p.options.Size)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(target.ConnectingAtOnce)
	for i := 0; i < len(conns) && err == nil; i++ {
		group.Go(func() (err error) {
			if conns[i], err = p.pool.Acquire(ctx); err != nil {
				return err
			}
			return p.prepare(ctx, conns[i].Conn(), &unlimited, t.Statements)
		})
	}
	if err == nil {
		err = group.Wait()
	}
	for _, conn := range conns {
		if conn != nil {
			conn.Release()
		}
	}
	if err != nil {
		return fmt.Errorf("open a pool of %d connections: %w", len(conns), err)
	}
	return nil
}

func (p *Pool) prepare(ctx context.Context, conn *pgx.Conn, unlimited *session, statements []string) error {
	if p.options.Pooler {
		return insist(func() error { return conn.Ping(ctx) })
	}
	if err := unlimited.apply(ctx, conn); err != nil {
		return err
	}
	if err := conn.DeallocateAll(ctx); err != nil {
		return err
	}
	for _, sql := range statements {
		if _, err := conn.Prepare(ctx, sql, sql); err != nil && Code(err) == "" { // one that is refused says so when it is sent
			return fmt.Errorf("prepare the strategy's statements: %w", err)
		}
	}
	return p.session.apply(ctx, conn)
}

// Ping tries a connection. It is never cut short, which would cost the next trial that connection.
func (p *Pool) Ping() error {
	return failure(insist(func() error { return p.pool.Ping(context.Background()) }))
}

// Use implements [target.Pool].
func (p *Pool) Use() (loans int64, idle int) {
	now := p.pool.Stat()
	return now.AcquireCount(), int(now.IdleConns())
}

type conn struct {
	*pgxpool.Conn
	session *session
}

// Acquire implements [target.Pool].
func (p *Pool) Acquire() (target.Conn, error) {
	c, err := p.pool.Acquire(context.Background())
	if err != nil {
		return nil, failure(err)
	}
	return &conn{c, &p.session}, nil
}

func (c *conn) Backend() int64      { return int64(c.Conn.Conn().PgConn().PID()) }
func (c *conn) InTransaction() bool { return inTransaction(c.Conn.Conn()) }

func (c *conn) Send(s *target.Statement, limit target.Limit, args, into []any) (reply target.Reply, err error) {
	ctx, conn := context.Background(), c.Conn.Conn()
	limit.SlowCommit = limit.SlowCommit && c.slows(s)
	switch {
	case s.Kind == history.OpBegin:
		return reply, failure(conn.PgConn().Exec(ctx, c.session.begin(s.Text)).Close())
	case s.Kind == history.OpCommit && !limit.SlowCommit:
		return reply, failure(conn.PgConn().Exec(ctx, s.Text).Close())
	case s.Kind == history.OpRollback:
		return reply, failure(insist(func() error { return conn.PgConn().Exec(ctx, s.Text).Close() }))
	case s.Kind == history.OpCommit, s.Several && len(args)+len(into) == 0:
		sql := s.Text
		if limit.SlowCommit {
			sql = s.Slowed(sql, sleepText(limit.Hold))
		}
		if !inTransaction(conn) {
			sql = strings.Join(append(slices.Clip(c.session.preamble), sql), "; ")
		}
		results, err := conn.PgConn().Exec(ctx, sql).ReadAll()
		return textReply(results), failure(err)
	}
	if !c.session.pooler && !s.Unprepared {
		prepared := []string{s.Text}
		if limit.SlowCommit {
			prepared = append(prepared, untimed, sleepFor)
		}
		for _, sql := range prepared {
			if _, err := conn.Prepare(ctx, sql, sql); err != nil { // a look-up, once it is prepared
				return reply, failure(err)
			}
		}
	}
	if rows := target.RowsIn(into); rows != nil {
		into = []any{(*anyRows)(rows)}
	}
	if reply, err = c.session.query(ctx, conn, limit, s.Text, args, into, nil); err != nil && Code(err) == "" && !conn.IsClosed() {
		return reply, err // the arguments did not fit
	}
	return reply, failure(err)
}
