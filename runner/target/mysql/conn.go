package mysql

import (
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/go-sql-driver/mysql"

	"locklab/runner/history"
	"locklab/runner/target"
)

// conn is one of a pool's connections.
type conn struct {
	*link // nil until it is opened
	pool  *Pool
	wrote bool // its transaction has

	tablesLocked bool   // by LOCK TABLES, which a BEGIN would undo
	rowCount     string // what ROW_COUNT() would say, had a slow commit's own statements not come after the last; or ""

	timer  *time.Timer
	hangUp bool          // the timer is to end the connection
	ended  chan struct{} // says that the timer has done its work
}

func (c *conn) Backend() int64      { return c.id }
func (c *conn) InTransaction() bool { return c.usable() && c.inTransaction() }
func (c *conn) Release()            { c.pool.idle <- c }

// A slow commit is a sleep in the server, sent together with the COMMIT. So it costs no round trip,
// and goes on whatever becomes of the instance. NOW is when the statement began.
const (
	heldColumn = "locklab_held"
	sleep      = `SELECT IF(%s, IF(SLEEP(%f), 0, TIMESTAMPDIFF(MICROSECOND, NOW(6), SYSDATE(6))), NULL) AS ` + heldColumn + `, ROW_COUNT()`
)

func (c *conn) Send(s *target.Statement, limit target.Limit, args, into []any) (reply target.Reply, err error) {
	sql, args, err := bind(s, args)
	if err != nil {
		return reply, err
	}
	if c.rowCount != "" {
		sql, c.rowCount = rowCount.ReplaceAllString(sql, c.rowCount), ""
	}
	alone := !c.inTransaction() && c.status.Uint()&autocommit != 0
	c.wrote = c.wrote && c.inTransaction()
	stored := limit.SlowCommit && slices.ContainsFunc(s.Functions, c.pool.mayWrite)
	if s.Verb == "LOCK" || s.Verb == "UNLOCK" || s.Kind == history.OpBegin {
		c.tablesLocked = s.Verb == "LOCK"
	}
	switch {
	case limit.SlowCommit && s.Ends() && (c.wrote || s.Changes):
		reply, err = c.read(s.Slowed(sql, fmt.Sprintf(sleep, "TRUE", limit.Hold.Seconds())), args, into)
		reply.Rows *= min(1, len(reply.Columns)) // COMMIT changes no row
	case limit.SlowCommit && alone && (s.Changes || stored) && s.Autocommits():
		wrote := map[bool]string{false: "ROW_COUNT() <> 0", true: "TRUE"}[s.Several || stored]
		if sql = s.Slowed(sql, fmt.Sprintf(sleep, wrote, limit.Hold.Seconds())); !c.tablesLocked { // or else those keep everyone out
			sql = "BEGIN; " + sql + "; COMMIT"
		}
		if reply, err = c.read(sql, args, into); code(err) != "" {
			_, _ = c.exec(context.Background(), "ROLLBACK") // a lost connection shows below
		}
		c.rowCount = strconv.Itoa(reply.Rows)
	case s.Control(), s.Several && (alone || s.Controls): // if it were cut short, nobody could say what has been committed
		reply, err = c.send(sql, args, into)
	default:
		reply, err = c.sendWithin(s, limit.Wait, sql, args, into)
	}
	if err == nil {
		c.wrote = c.wrote || stored || s.Verb == "CALL" || s.Changes && (reply.Rows > 0 || s.Several || len(into) > 0)
		return reply, nil
	}
	err = c.failure(err)
	if refusal, is := errors.AsType[*target.Refusal](err); is && refusal.Code == Deadlock {
		asked := time.Now()
		refusal.Cycle = c.pool.cycleOf(c.id)
		refusal.LookUp = time.Since(asked)
	}
	return reply, err
}

func (c *conn) send(sql string, args, into []any) (reply target.Reply, err error) {
	if len(into) > 0 {
		return c.read(sql, args, into)
	}
	reply.Rows, err = c.exec(context.Background(), sql, args...)
	return reply, err
}

func (c *conn) read(sql string, args, into []any) (reply target.Reply, err error) {
	all := target.RowsIn(into)
	err = c.query(context.Background(), sql, args, func(rows driver.Rows, values []driver.Value) {
		columns := rows.Columns()
		switch {
		case columns[0] == heldColumn:
			var microseconds, changed int
			scan(values, []any{&microseconds, &changed})
			reply.Slowed, reply.Held, reply.Rows = values[0] != nil, time.Duration(microseconds)*time.Microsecond, max(reply.Rows, changed)
			return
		case len(into) == 0, reply.Columns != nil && &columns[0] != &reply.Columns[0]: // only the first result counts
			return
		case all == nil:
			scan(values, into)
			columns = columns[:min(len(columns), len(into))]
		default:
			all.Columns = append(all.Columns[:0], columns...)
			for i, value := range values {
				all.Values = append(all.Values, plain(value, rows.(driver.RowsColumnTypeDatabaseTypeName).ColumnTypeDatabaseTypeName(i) == "DECIMAL"))
			}
		}
		reply.Rows, reply.Columns = reply.Rows+1, columns
	})
	return reply, err
}

func plain(value driver.Value, decimal bool) any {
	switch v := value.(type) {
	case float32:
		return plain(float64(v), false)
	case float64:
		if v == float64(int64(v)) {
			return int64(v)
		}
	case []byte:
		if !decimal {
			return string(v)
		}
		if n, err := strconv.ParseInt(string(v), 10, 64); err == nil {
			return n
		}
		n, _ := strconv.ParseFloat(string(v), 64) // the server has written it
		return plain(n, false)
	}
	return value
}

// leastTime is what a statement gets however little is left of lock_wait, since from outside its running looks like waiting.
const leastTime = 50 * time.Millisecond

// sendWithin ends a wait with KILL QUERY, which undoes the one statement as the server's own timeout does, and reports it as that.
// That timeout counts in whole seconds, and begins again with each lock. It still stands behind this, for a frozen instance.
//
// A KILL QUERY that lands between several statements leaves the client waiting for results that never come. So those
// lose their connection instead, and with it the transaction that they are part of.
func (c *conn) sendWithin(s *target.Statement, wait time.Duration, sql string, args, into []any) (target.Reply, error) {
	if wait == 0 {
		wait = c.pool.trial.LockWait
	}
	if wait, c.hangUp = max(wait, leastTime), s.Several; c.timer == nil {
		c.timer = time.AfterFunc(wait, c.interrupt)
	} else {
		c.timer.Reset(wait)
	}
	var got int64 // GET_LOCK may answer an interruption with NULL
	if s.Kind == history.OpLock && len(into) == 0 {
		into = []any{&got}
	}
	reply, err := c.send(sql, args, into)
	if c.timer.Stop() {
		return reply, err
	}
	<-c.ended
	if c.hangUp {
		return target.Reply{}, cmp.Or(c.reopen(context.Background()), errWaited)
	}
	_, _ = c.exec(context.Background(), "DO 0") // takes an interruption that came too late for the statement
	if code(err) == interrupted || err == nil && namedLock.MatchString(sql) && !isOne(into) {
		return reply, errWaited
	}
	return reply, err
}

var errWaited error = &mysql.MySQLError{Number: 1205, SQLState: [5]byte([]byte("HY000")), Message: "lock_wait was used up"}

var rowCount = regexp.MustCompile(`(?i)\bROW_COUNT\(\s*\)`)

var namedLock = regexp.MustCompile(`(?i)\bGET_LOCK\(`)

func isOne(into []any) bool {
	if rows := target.RowsIn(into); rows != nil {
		return len(rows.Values) > 0 && rows.Values[0] == int64(1)
	}
	return len(into) > 0 && reflect.ValueOf(into[0]).Elem().CanInt() && reflect.ValueOf(into[0]).Elem().Int() == 1
}

func (c *conn) interrupt() {
	c.pool.aside(func(ctx context.Context, side *link) {
		kill := map[bool]string{false: "KILL QUERY ?", true: "KILL CONNECTION ?"}[c.hangUp]
		_, _ = side.exec(ctx, kill, c.id) // if this fails, the server's timeout follows
	})
	c.ended <- struct{}{}
}

const abandon = `ROLLBACK; UNLOCK TABLES; DO RELEASE_ALL_LOCKS(); SET autocommit = 1`

func (c *conn) Abandon() error {
	c.tablesLocked, c.rowCount = false, ""
	_, err := c.exec(context.Background(), abandon)
	for code(err) == interrupted { // by a cancel that was meant for the statement before
		_, err = c.exec(context.Background(), abandon)
	}
	return c.failure(err)
}
