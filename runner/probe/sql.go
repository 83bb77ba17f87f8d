package probe

import (
	"slices"

	"locklab/runner/history"
	"locklab/runner/target"
)

// Conn takes a connection from the pool for its first statement, and gives it back at COMMIT,
// ROLLBACK or Close. Outside a transaction each statement commits by itself, and those two are not sent.
type Conn struct {
	task *Task
	conn target.Conn // nil while it has none
}

// Connect takes a connection now, beside the one that every attempt is given. It is kept, with any lock on its session, until the caller closes it.
func (t *Task) Connect() *Conn {
	c := &Conn{task: t}
	c.connect()
	return c
}

func (c *Conn) connect() {
	t := c.task
	if t.err != nil || c.conn != nil {
		return
	}
	if t.request == history.Nobody { // no request's start has set these
		t.mark, t.waited, t.overran = t.clock.Now(), 0, false
	}
	t.await(forPool)
	if !t.borrow() {
		t.locked(func() { t.cost.PoolTimeouts++ })
		t.timedOut(history.PhasePool, forPool, history.Nobody, errPoolWait)
	} else if c.conn, t.err = t.network.pool.Acquire(); t.err != nil {
		t.network.lent.Free()
	} else {
		s := did(history.OpConnect, history.Nobody)
		s.Value = c.conn.Backend()
		t.lapWaiting(history.PhasePool, s, 0)
	}
}

// InTransaction reports whether a BEGIN is waiting for its end.
func (c *Conn) InTransaction() bool { return c.conn != nil && c.conn.InTransaction() }

// Close rolls back what a failure has left open, and gives the connection back.
func (c *Conn) Close() {
	if c.InTransaction() {
		err := c.task.Catch()
		c.Exec(`ROLLBACK`)
		c.task.Fail(err)
	}
	c.release()
}

// ended follows COMMIT and ROLLBACK.
func (c *Conn) ended() {
	if c == &c.task.db {
		c.release()
	}
}

func (c *Conn) release() {
	if c.conn != nil {
		if c.task.dead() {
			c.task.Must(c.conn.Abandon())
		}
		c.conn.Release()
		c.conn = nil
		c.task.network.lent.Free()
	}
}

// Rows is for a statement that returns several rows of whole numbers.
func (c *Conn) Rows(sql string, args ...any) (rows [][]int) {
	var all target.Rows
	c.send(sql, args, []any{&all})
	for values := range slices.Chunk(all.Values, max(1, len(all.Columns))) {
		row := make([]int, len(values))
		for i, value := range values {
			row[i] = int(number(value))
		}
		rows = append(rows, row)
	}
	return rows
}

// Exec sends a statement and returns how many rows it changed.
func (c *Conn) Exec(sql string, args ...any) int { return c.send(sql, args, nil) }

// IfBegun sends COMMIT or ROLLBACK if a BEGIN was sent, and otherwise nothing. Either way the connection goes back.
func (c *Conn) IfBegun(end string) { c.Exec(end) }

// Value sends a statement that returns one number. It is 0 if there was no row.
func (c *Conn) Value(sql string, args ...any) int {
	c.task.value = 0
	c.send(sql, args, c.task.into[:])
	return c.task.value
}

// Row is a statement that is sent when it is scanned.
type Row struct {
	conn *Conn
	sql  string
	args []any
}

// Row is for a statement that returns several columns, or may return no row.
func (c *Conn) Row(sql string, args ...any) Row { return Row{c, sql, args} }

// Scan reports whether there was a row.
func (r Row) Scan(into ...any) bool { return r.conn.send(r.sql, r.args, into) > 0 }

type statement struct {
	target.Statement
	source *source
}

// mostStatements bounds those that are kept and prepared: a user's may have their values written into them.
const mostStatements = 100

func (a *App) statement(sql string, args int) *statement {
	if s := a.statements.get(sql); s != nil {
		return s
	}
	s := &statement{Statement: a.network.pool.Parse(sql, a.design.Layout.Own)}
	s.source = sourceOf(a.Settings.Database, &s.Statement)
	if s.Unprepared = a.design.Layout.Own && args == 0; a.statements.size() >= mostStatements && !s.Control() {
		s.Unprepared = true
		return s
	}
	return a.statements.put(sql, s)
}

// send is the way of every statement to the database. It returns how many rows were read or changed.
func (c *Conn) send(sql string, args, into []any) int {
	t := c.task
	if t.err != nil {
		return 0
	}
	s, alone := t.statement(sql, len(args)), !c.InTransaction()
	if t.err = s.Forbidden; t.err != nil {
		return 0
	}
	ends := s.Kind == history.OpCommit || s.Kind == history.OpRollback
	if ends && alone {
		c.ended()
		return 0
	}
	if c.connect(); t.err != nil {
		return 0
	}
	if s.Kind != history.OpRollback && slices.ContainsFunc(t.guards, func(held func() bool) bool { return !held() }) {
		t.err = errLockGone
		return 0
	}
	if t.director != nil && !t.turn(statementStep(&s.Statement, c.conn.Backend(), !alone)) {
		return 0
	}
	defer t.replied()
	reply, err := c.firstTrip(s, args, into)
	for alone && target.Overran(err) { // in a transaction, all of that has to go again
		t.overran = true
		reply, err = c.roundTrip(s, args, into)
	}

	done := stepOf(s, args, into, reply.Rows, t.design.Layout.Own)
	done.sent = t.saidToDatabase(s, args, into, reply, err)
	sold := done.Kind == history.OpCommit ||
		alone && (done.Kind == history.OpTake || done.Kind == history.OpWrite || done.Kind == history.OpOrder)
	if t.design.Layout.Own && s.Kind != history.OpBegin {
		sold = sold || alone && s.Verb == "UPDATE" && reply.Rows > 0
		t.effects = t.effects || err == nil && alone && (s.Kind != history.OpRead || s.Calls())
		done = t.ownStatement(done, s, alone, into)
	} else if t.handling && s.Kind != history.OpBegin {
		done = t.ownStep(done, s.Verb)
	}
	if t.err = err; err != nil {
		refusal := target.RefusalOf(err)
		done.Kind, done.Value, done.Note, done.Reason, done.reply = history.OpError, history.NoValue, refusal.Code, refusal.Reason, nil
	}
	since := t.mark
	if s.Phase == history.PhaseLock {
		t.lapWaiting(s.Phase, done, t.Settings.DatabaseLatency()+reply.Held)
	} else {
		t.lap(s.Phase, done)
	}
	if err != nil {
		t.noteRefusal(err, since)
		return 0
	}
	if ends {
		c.ended()
	}
	if sold {
		t.committed(alone, reply.Rows)
	}
	return reply.Rows
}

// waitSlack says that a wait may be this part of lock_wait over, so that
// only a request that has waited long has to send limits of its own.
const waitSlack = 20

func (c *Conn) roundTrip(s *statement, args, into []any) (target.Reply, error) {
	t := c.task
	t.locked(func() {
		t.waiting = wait{t.Settings.Database.Name(), history.Nobody}
		t.cost.RoundTrips++
	})
	var limit target.Limit
	if t.overran {
		limit = target.Limit{Wait: leastWait, AnyLength: true}
	} else if t.waited > t.Settings.LockWait/waitSlack {
		limit.Wait = t.waitLeft()
	}
	commits := &t.network.commitDelay
	if commits.by == 0 {
		return c.conn.Send(&s.Statement, limit, args, into)
	}
	limit.SlowCommit, limit.Hold = true, commits.by
	if s.Ends() || !c.InTransaction() && s.Autocommits() {
		limit.Hold = commits.next(serverGrain)
	}
	reply, err := c.conn.Send(&s.Statement, limit, args, into)
	commits.after(limit.Hold, reply.Held, reply.Slowed, serverGrain)
	t.slowed = t.slowed || reply.Slowed
	t.changedRows = t.changedRows || err == nil && (s.Verb == "CALL" || s.Changes && (s.Several || reply.Rows > 0))
	return reply, err
}

// stepOf says what a statement has done, from its form, its arguments and its reply.
func stepOf(s *statement, args, into []any, rows int, own bool) step {
	done := did(s.Kind, itemAmong(args))
	if s.Written > 0 && s.Written <= len(args) {
		done.Value = number(args[s.Written-1])
	}
	if len(into) > 0 {
		switch first := into[0].(type) {
		case *int:
			done.Value = int64(*first)
		case *target.Rows:
			if len(first.Values) > 0 && s.Kind != history.OpWrite && own {
				done.Value = number(first.Values[0])
			}
		case *bool: // a statement that always returns a row says whether it did anything
			if !*first {
				rows = 0
			}
		}
	}
	if s.Kind == history.OpWrite && s.ByKey { // on MySQL a file is told 0 where it writes what is there, as a lost update does
		rows = 1
	}
	switch {
	case rows == 0 && (s.Kind == history.OpLockRead || s.Kind == history.OpWrite), s.Kind == history.OpLock && done.Value == 0: // as GET_LOCK says no
		done.Kind, done.Value = history.OpConflict, history.NoValue
	case rows == 0 && s.Kind == history.OpTake:
		done.Kind, done.Value = history.OpUnchanged, history.NoValue
	case s.Kind == history.OpBegin:
		done.Kind = ""
	}
	return done
}

func itemAmong(args []any) Item {
	for _, arg := range args {
		if item, ok := arg.(Item); ok {
			return item
		}
	}
	return history.Nobody
}

// committed follows the commit of a sale, or of a background job's deferred orders.
func (t *Task) committed(alone bool, rows int) {
	if t.effects = t.design.Layout.Own; t.request == history.Nobody {
		if t.wrote = true; !t.design.Layout.Own {
			t.log.note(func(r *Report) {
				r.Writes = append(r.Writes, history.Write{At: t.mark, Purchases: rows / t.Settings.Basket})
			})
		}
		return
	}
	if alone {
		t.instant(did(history.OpCommit, history.Nobody), t.mark)
	}
	t.mayLoseReply()
}
