package app

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"locklab/runner/history"
)

// Conn is a pool connection on loan to a task. Its methods are named for what
// a statement means to the sale, which is how a witness can tell the story.
type Conn struct {
	task    *Task
	conn    *pgxpool.Conn
	inside  bool // a transaction
	overran bool // statement_timeout has ended one of its statements
}

// Connect waits for a connection. Outside Transact each statement commits by itself.
func (t *Task) Connect() (*Conn, error) {
	if t.request == history.Nobody { // no request's start has set these
		t.mark, t.waited = t.app.clock.Now(), 0
	}
	t.await(forPool)
	links, since := t.app.links, t.mark
	if !links.lent.Take(t.waitLeft()) {
		t.spend(func(c *history.Cost) { c.PoolTimeouts++ })
		t.timedOut(history.PhasePool, forPool, history.Nobody)
		return nil, errPoolWait
	}
	conn, err := links.pool.Acquire(context.Background())
	if err != nil {
		return nil, fmt.Errorf("lost the connection to Postgres: %w", err)
	}
	t.lap(history.PhasePool, itemStep(history.OpConnect, history.Nobody, int64(conn.Conn().PgConn().PID())))
	t.waitEnded(since, 0)
	return &Conn{task: t, conn: conn}, nil
}

func (t *Task) timedOut(phase history.Phase, what string, item int32) {
	op := itemStep(history.OpTimeout, item, history.NoValue)
	op.Note = what
	since := t.mark
	t.lap(phase, op)
	t.waitEnded(since, 0)
}

// Release gives the connection back.
func (c *Conn) Release() {
	c.conn.Release()
	c.task.app.links.lent.Free()
}

// Transact runs sell in a transaction, and commits if it answers Sold.
func (t *Task) Transact(level Isolation, sell func(tx *Conn) (Answer, error)) (Answer, error) {
	tx, err := t.Connect()
	if err != nil {
		return Failed, err
	}
	defer tx.Release()
	tx.inside = true
	answer, err := tx.transact(level, sell)
	for overran(err) {
		tx.overran = true
		answer, err = tx.transact(level, sell)
	}
	if err != nil || answer != Sold {
		return answer, err
	}
	return Sold, t.Reply()
}

func (c *Conn) transact(level Isolation, sell func(tx *Conn) (Answer, error)) (answer Answer, err error) {
	if err = c.control(c.task.app.session.begin[level], history.PhaseQuery, ""); err == nil {
		answer, err = sell(c)
	}
	if err == nil && answer == Sold {
		if err = c.task.guarded(); err == nil {
			err = c.control("COMMIT", history.PhaseCommit, history.OpCommit)
		}
	}
	const idle = 'I'
	if c.conn.Conn().PgConn().TxStatus() != idle {
		if broken := insist(func() error { return c.control("ROLLBACK", history.PhaseCommit, history.OpRollback) }); broken != nil {
			return Failed, broken
		}
	}
	return answer, err
}

// Autocommit is Commit for a sale that does its work after its statement. If there
// is any, or a fault may strike there, an explicit transaction holds the commit back.
func (t *Task) Autocommit(sell func(c *Conn) (Answer, error)) (Answer, error) {
	if t.app.Settings.Work > 0 || t.app.faults.Interrupts() {
		return t.Transact(ReadCommitted, sell)
	}
	return t.Commit(sell)
}

// Commit is Transact for a sale that writes in one statement an item. With one item, that commits by itself.
func (t *Task) Commit(sell func(c *Conn) (Answer, error)) (Answer, error) {
	if t.app.Settings.Basket > 1 {
		return t.Transact(ReadCommitted, sell)
	}
	c, err := t.Connect()
	if err != nil {
		return Failed, err
	}
	defer c.Release()
	answer, err := sell(c)
	if err != nil || answer != Sold {
		return answer, err
	}
	t.note(step(history.OpCommit), t.mark)
	return Sold, t.Reply()
}

func (t *Task) guarded() error {
	for _, guard := range t.guards {
		if guard.Err() != nil {
			return errLockGone
		}
	}
	return nil
}

func (c *Conn) control(sql string, phase history.Phase, kind history.OpKind) error {
	c.sending()
	return c.finish(phase, step(kind), c.conn.Conn().PgConn().Exec(context.Background(), sql).Close())
}

func (c *Conn) sending() {
	c.task.mu.Lock()
	c.task.waiting = wait{ForPostgres, history.Nobody}
	c.task.cost.RoundTrips++
	c.task.mu.Unlock()
}

// send runs a statement and scans each row into the same places, calling row
// after each. It returns how many rows the statement read or changed.
func (c *Conn) send(s *Statement, args, into []any, row func()) (int, error) {
	for {
		if err := c.task.guarded(); err != nil {
			return 0, err
		}
		n, err := c.roundTrip(s, args, into, row)
		if c.inside || !overran(err) { // inside, the whole transaction has to go again
			return n, err
		}
		c.overran = true
	}
}

func (c *Conn) roundTrip(s *Statement, args, into []any, row func()) (int, error) {
	c.sending()
	ctx := context.Background()
	var before []string
	if !c.inside {
		before = c.task.app.session.beforeAlone
	}
	lock, statement, differ := c.ownLimits()
	if len(before) == 0 && !differ {
		rows, _ := c.conn.Conn().Query(ctx, s.name, args...) // the error comes again from rows
		return scan(rows, into, row)
	}

	// What is sent together is one transaction, so settings that are local to it reach the statement.
	var batch pgx.Batch
	for _, sql := range before {
		batch.Queue(sql)
	}
	if differ {
		batch.Queue(`SELECT set_config('lock_timeout', $1, true), set_config('statement_timeout', $2, true)`, lock, statement)
	}
	var n int
	batch.Queue(s.name, args...).Query(func(rows pgx.Rows) (err error) {
		n, err = scan(rows, into, row)
		return err
	})
	err := c.conn.SendBatch(ctx, &batch).Close()
	return n, err
}

func scan(rows pgx.Rows, into []any, row func()) (int, error) {
	defer rows.Close()
	for rows.Next() {
		if len(into) > 0 {
			if err := rows.Scan(into...); err != nil {
				return 0, err
			}
		}
		if row != nil {
			row()
		}
	}
	return int(rows.CommandTag().RowsAffected()), rows.Err()
}

// finish ends a statement's step, which is op unless the statement failed.
func (c *Conn) finish(phase history.Phase, op history.Op, err error) error {
	t := c.task
	if phase == history.PhaseLock {
		defer t.waitEnded(t.mark, t.app.Settings.PostgresLatency)
	}
	if err == nil {
		t.lap(phase, op)
		return nil
	}
	if errors.Is(err, errLockGone) {
		return err
	}
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || refusal.SeverityUnlocalized != "ERROR" {
		return fmt.Errorf("lost the connection to Postgres: %w", err)
	}
	op.Kind, op.Value, op.Note = history.OpError, history.NoValue, refusal.Code
	t.lap(phase, op)
	t.app.journal.noteError(refusal.Code)
	if refusal.Code == pgerrcode.DeadlockDetected {
		t.deadlocked(refusal.Detail)
	}
	return err
}

// Lock runs a statement that waits for a lock on an item.
func (c *Conn) Lock(s *Statement, item int32, args ...any) error {
	_, err := c.send(s, args, nil, nil)
	return c.finish(history.PhaseLock, itemStep(history.OpLock, item, history.NoValue), err)
}

// Read returns an item's stock. The statement takes the item as $1; further columns are scanned into more.
func (c *Conn) Read(s *Statement, item int32, more ...any) (stock int, err error) {
	_, err = c.send(s, []any{item}, append([]any{&stock}, more...), nil)
	return stock, c.finish(history.PhaseQuery, itemStep(history.OpRead, item, int64(stock)), err)
}

// LockAndRead is Read for a statement that also locks the row, with any
// further arguments after the item. It reports whether there was a row.
func (c *Conn) LockAndRead(s *Statement, item int32, more ...any) (stock int, found bool, err error) {
	n, err := c.send(s, append([]any{item}, more...), []any{&stock}, nil)
	return stock, n > 0, c.finish(history.PhaseLock, orConflict(itemStep(history.OpLockRead, item, int64(stock)), n), err)
}

// Write sets an item's stock. The statement takes the item as $1, the stock
// as $2, and then more. It reports whether a row was changed.
func (c *Conn) Write(s *Statement, item int32, stock int, more ...any) (bool, error) {
	n, err := c.send(s, append([]any{item, stock}, more...), nil, nil)
	// Unless the row was locked beforehand, this is where a writer waits for it.
	return n > 0, c.finish(history.PhaseLock, orConflict(itemStep(history.OpWrite, item, int64(stock)), n), err)
}

func orConflict(op history.Op, rows int) history.Op {
	if rows == 0 {
		op.Kind, op.Value = history.OpConflict, history.NoValue
	}
	return op
}

// Count runs a statement that returns one number and changes nothing.
func (c *Conn) Count(s *Statement, args ...any) (n int, err error) {
	_, err = c.send(s, args, []any{&n}, nil)
	return n, c.finish(history.PhaseQuery, history.Op{}, err)
}

// CountOrders is Count for a look at the ledger before buying.
func (c *Conn) CountOrders(s *Statement, args ...any) (n int, err error) {
	_, err = c.send(s, args, []any{&n}, nil)
	return n, c.finish(history.PhaseQuery, itemStep(history.OpCheck, history.Nobody, int64(n)), err)
}

// Exec runs any other statement that waits for no one, and returns how many rows it changed.
func (c *Conn) Exec(s *Statement, args ...any) (int, error) {
	n, err := c.send(s, args, nil, nil)
	return n, c.finish(history.PhaseQuery, history.Op{}, err)
}

// Rows runs a statement that may wait for locks and returns pairs of numbers.
func (c *Conn) Rows(s *Statement, args ...any) (map[int32]int, error) {
	pairs := map[int32]int{}
	var key int32
	var value int
	_, err := c.send(s, args, []any{&key, &value}, func() { pairs[key] = value })
	return pairs, c.finish(history.PhaseLock, history.Op{}, err)
}
