package mysql

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"locklab/runner/target"
)

// Pool holds the connections through which an instance sells.
type Pool struct {
	url   string
	wrap  func(net.Conn) net.Conn
	idle  chan *conn
	loans atomic.Int64
	trial target.Trial

	writers []string // the trial's stored functions that may write, in capitals

	// side ends waits and reads deadlocks. It is opened when it is first needed, and has no latency added.
	mu   sync.Mutex
	side *link

	deadlocks atomic.Int64 // in this trial
}

// NewPool opens nothing yet. Each connection is passed through wrap.
func NewPool(o target.PoolOptions, wrap func(net.Conn) net.Conn) *Pool {
	p := &Pool{url: o.URL, wrap: wrap, idle: make(chan *conn, o.Size)}
	for range o.Size {
		p.idle <- &conn{pool: p, ended: make(chan struct{}, 1)}
	}
	return p
}

// Prepare implements [target.Pool].
func (p *Pool) Prepare(ctx context.Context, t target.Trial) error {
	// A user's statements may have set anything, and the driver cannot reset a session. Nor can it change how one counts rows.
	soiled := p.trial.Layout.Own || t.Layout.Own
	p.trial = t
	p.deadlocks.Store(0)

	conns := make([]*conn, cap(p.idle))
	group, opening := errgroup.WithContext(ctx)
	group.SetLimit(target.ConnectingAtOnce)
	for i := range conns {
		conns[i] = <-p.idle
		group.Go(func() error {
			if c := conns[i]; soiled || !c.usable() || c.setUp(opening) != nil {
				return c.reopen(opening)
			}
			return nil
		})
	}
	err := group.Wait()
	if p.writers = nil; err == nil && t.Layout.Own {
		var name string
		err = conns[0].each(ctx, writingFunctions, nil, []any{&name}, func() { p.writers = append(p.writers, name) })
	}
	for _, c := range conns {
		p.idle <- c
	}
	if err != nil {
		return fmt.Errorf("open a pool of %d connections: %w", len(conns), err)
	}
	return nil
}

// MySQL does not tell a session whether its transaction has written, so a function's text has to.
const writingFunctions = `SELECT UPPER(ROUTINE_NAME) FROM information_schema.ROUTINES f
	WHERE ROUTINE_SCHEMA = DATABASE() AND ROUTINE_TYPE = 'FUNCTION' AND (UPPER(ROUTINE_DEFINITION) REGEXP 'INSERT|UPDATE|DELETE|REPLACE' OR EXISTS (
		SELECT 1 FROM information_schema.ROUTINES called WHERE called.ROUTINE_SCHEMA = DATABASE() AND LOCATE(UPPER(called.ROUTINE_NAME), UPPER(f.ROUTINE_DEFINITION))))`

func (p *Pool) mayWrite(function string) bool { return slices.Contains(p.writers, function) }

func (c *conn) reopen(ctx context.Context) error {
	c.close()
	// A built-in strategy counts the rows that an UPDATE found, as on Postgres. A file gets MySQL's own count, of those that changed.
	fresh, err := dialCounting(ctx, c.pool.url, c.pool.wrap, !c.pool.trial.Layout.Own)
	if err != nil {
		return err
	}
	c.link, c.tablesLocked, c.rowCount = fresh, false, ""
	return c.setUp(ctx)
}

// snapshotIsolation makes MariaDB's REPEATABLE READ refuse a lost update. It is on by default from 11.6.
const snapshotIsolation = "innodb_snapshot_isolation"

func (c *conn) setUp(ctx context.Context) error {
	t := &c.pool.trial
	_, err := c.exec(ctx, fmt.Sprintf(abandon+`; USE %s; SET innodb_lock_wait_timeout = %d, lock_wait_timeout = %[2]d; SET SESSION TRANSACTION ISOLATION LEVEL %s`,
		t.Space, Seconds(t.LockWait), t.Isolation.SQL()))
	if c.wrote = false; err != nil || !c.maria {
		return err
	}
	// What the built-in strategies declare is true of MySQL's levels. A user's file gets the server as it is.
	value := map[bool]string{false: "OFF", true: "DEFAULT"}[t.Layout.Own]
	if _, err = c.exec(ctx, "SET "+snapshotIsolation+" = "+value); code(err) != "" { // an older MariaDB has no such variable
		return nil
	}
	return err
}

// Seconds rounds a wait up to MySQL's grain.
func Seconds(d time.Duration) int { return max(1, int(math.Ceil(d.Seconds()))) }

// Acquire implements [target.Pool].
func (p *Pool) Acquire() (target.Conn, error) {
	c := <-p.idle
	if p.loans.Add(1); !c.usable() {
		if err := c.reopen(context.Background()); err != nil {
			c.close()
			p.idle <- c
			return nil, fmt.Errorf("%w to MySQL: %w", target.ErrLost, err)
		}
	}
	return c, nil
}

// Ping implements [target.Pool].
func (p *Pool) Ping() error {
	lent, err := p.Acquire()
	if err != nil {
		return err
	}
	c := lent.(*conn)
	defer c.Release()
	return c.failure(c.Ping(context.Background()))
}

// Abandon implements [target.Pool].
func (p *Pool) Abandon(context.Context) (err error) {
	for range len(p.idle) {
		c := <-p.idle
		if c.usable() {
			err = errors.Join(err, c.Abandon())
		}
		c.Release()
	}
	return err
}

// Use implements [target.Pool].
func (p *Pool) Use() (loans int64, idle int) { return p.loans.Load(), len(p.idle) }

// aside uses the side connection. If that cannot be had, waits end by the server's own timeout and deadlocks are only counted.
func (p *Pool) aside(use func(ctx context.Context, side *link)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), connectTimeout)
	defer cancel()
	if !p.side.usable() {
		if p.side, _ = dial(ctx, p.url); p.side == nil {
			return
		}
	}
	use(ctx, p.side)
}
