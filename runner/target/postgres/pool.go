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

// PoolOptions describe an instance's pool.
type PoolOptions struct {
	URL, Application string
	Size             int

	Pooler                bool // sessions are not ours: set nothing on them and prepare nothing
	MaySetDeadlockTimeout bool
}

// Pool holds the connections through which an instance sells.
type Pool struct {
	options PoolOptions
	pool    *pgxpool.Pool
	session session
}

// NewPool opens nothing yet. Each connection is passed through wrap.
func NewPool(ctx context.Context, o PoolOptions, wrap func(net.Conn) net.Conn) (*Pool, error) {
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

// Trial is what the connections are set up for.
type Trial struct {
	Space                     target.Name
	Session                   []target.Setting
	LockWait, DeadlockTimeout time.Duration
	Statements                []string // to prepare now; any other is prepared when it is first sent
}

// connectingAtOnce keeps a large pool from overrunning the server's listen queue.
const connectingAtOnce = 32

// Prepare opens every connection that is not yet open, and sets it up for a trial.
func (p *Pool) Prepare(ctx context.Context, t Trial) error {
	settings := append([]target.Setting{{Name: "search_path", Value: string(t.Space)}}, t.Session...)
	if t.DeadlockTimeout > 0 && p.options.MaySetDeadlockTimeout {
		settings = append(settings, target.Setting{Name: "deadlock_timeout", Value: milliseconds(t.DeadlockTimeout)})
	}
	var untimed session
	err := p.pool.AcquireFunc(ctx, func(c *pgxpool.Conn) error {
		untimed = newSession(c.Conn(), p.options.Pooler, settings...)
		p.session = newSession(c.Conn(), p.options.Pooler, append(settings,
			target.Setting{Name: "lock_timeout", Value: milliseconds(t.LockWait)},
			target.Setting{Name: "statement_timeout", Value: milliseconds(t.LockWait + runningTime)})...)
		return nil
	})
	conns := make([]*pgxpool.Conn, p.options.Size)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(connectingAtOnce)
	for i := 0; i < len(conns) && err == nil; i++ {
		group.Go(func() (err error) {
			if conns[i], err = p.pool.Acquire(ctx); err != nil {
				return err
			}
			return p.prepare(ctx, conns[i].Conn(), &untimed, t.Statements)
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

func (p *Pool) prepare(ctx context.Context, conn *pgx.Conn, untimed *session, statements []string) error {
	if p.options.Pooler {
		return insist(func() error { return conn.Ping(ctx) })
	}
	if err := untimed.apply(ctx, conn); err != nil {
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

// Watch fails once Postgres has closed the pool's connections, which is how
// another locklab stops the load of a suspended run. A sale that is down to
// Redis alone would never notice. Only an unused pool is tried, so no buyer waits.
func (p *Pool) Watch(ctx context.Context) error {
	for ticks := time.Tick(time.Second); ; {
		before := p.pool.Stat().AcquireCount()
		select {
		case <-ctx.Done():
			return nil
		case <-ticks:
		}
		if now := p.pool.Stat(); now.AcquireCount() == before && now.IdleConns() > 1 {
			if err := p.Ping(); err != nil {
				return err
			}
		}
	}
}

// Conn is a connection on loan from the pool.
type Conn struct {
	*pgxpool.Conn
	session *session
}

// Acquire takes a connection, and waits for as long as there is none.
func (p *Pool) Acquire() (Conn, error) {
	conn, err := p.pool.Acquire(context.Background())
	return Conn{conn, &p.session}, failure(err)
}

// Backend is the number by which Postgres names the connection when it says who blocks whom.
func (c Conn) Backend() int64 { return int64(c.Conn.Conn().PgConn().PID()) }

// InTransaction reports whether a BEGIN is waiting for its end.
func (c Conn) InTransaction() bool { return inTransaction(c.Conn.Conn()) }

// Limit replaces the session's limits for one statement, unless it is zero.
type Limit struct {
	Wait      time.Duration
	AnyLength bool // it may run for as long as it takes
}

// Send runs a statement, and scans its row.
func (c Conn) Send(s *Statement, limit Limit, args, into []any) (reply Reply, err error) {
	ctx, conn := context.Background(), c.Conn.Conn()
	switch s.Kind {
	case history.OpBegin:
		return reply, failure(conn.PgConn().Exec(ctx, c.session.begin(s.Text)).Close())
	case history.OpCommit:
		return reply, failure(conn.PgConn().Exec(ctx, s.Text).Close())
	case history.OpRollback:
		return reply, failure(insist(func() error { return conn.PgConn().Exec(ctx, s.Text).Close() }))
	default:
	}
	if len(args)+len(into) == 0 && strings.Contains(s.Text, ";") { // several statements
		sql := s.Text
		if !inTransaction(conn) {
			sql = strings.Join(append(slices.Clip(c.session.preamble), sql), "; ")
		}
		results, err := conn.PgConn().Exec(ctx, sql).ReadAll()
		if len(results) > 0 {
			reply.Rows = int(results[len(results)-1].CommandTag.RowsAffected())
		}
		return reply, failure(err)
	}
	if !c.session.pooler && !s.Unprepared {
		if _, err := conn.Prepare(ctx, s.Text, s.Text); err != nil { // a look-up, once it is prepared
			return reply, failure(err)
		}
	}
	var timeouts []any
	if limit.AnyLength {
		timeouts = []any{milliseconds(limit.Wait), "0"}
	} else if limit.Wait > 0 {
		timeouts = []any{milliseconds(limit.Wait), milliseconds(limit.Wait + runningTime)}
	}
	if reply, err = c.session.query(ctx, conn, timeouts, s.Text, args, into, nil); err != nil && !conn.IsClosed() {
		return reply, err // the arguments did not fit
	}
	return reply, failure(err)
}
