package target

import (
	"context"
	"errors"
	"strings"
	"time"

	"locklab/runner/history"
	"locklab/runner/record"
	"locklab/runner/spec"
)

// A database under test is an [Admin] in the process that executes a run, and a [Pool] in each instance.

// Admin is a run's own connections, beside its instances' pools. A schema is what MySQL calls a database.
type Admin interface {
	// Claim marks the run as alive until Close, or until the process dies. Only the first call counts.
	Claim(ctx context.Context, pool int) error
	// Dead reports whether an owner's claim is free.
	Dead(ctx context.Context, owner string) (bool, error)
	// Capacity asks for the limits, not counting the runs whose names begin with queue.
	// A user who cannot make a schema has no room at all, which is an error.
	Capacity(ctx context.Context, queue string) (Capacity, error)
	// Survey fills in the server's part of the environment, timing a commit in a trial's schema, and says how
	// instances connect. The deadlock timeout is the longest that a trial asks for.
	Survey(ctx context.Context, name Name, deadlockTimeout time.Duration, env *record.Environment) (PoolOptions, error)

	// CreateSchema makes and fills a trial's tables, and returns the statements that did.
	CreateSchema(ctx context.Context, name Name, layout Layout, s spec.Settings) ([]record.Message, error)
	// Settle waits for any statement of a dead instance that is still on its way to a commit.
	Settle(ctx context.Context, name Name) error
	// Read settles, then fills in a snapshot's stock, from the layout's query, and appends the ledger to its orders.
	Read(ctx context.Context, name Name, layout Layout, snapshot *history.Snapshot) error
	// DropSchema removes a trial's tables, once it has ended whatever still uses them.
	DropSchema(ctx context.Context, name Name) error
	// Schemas lists those that this user may drop, and whose names are like a trial's.
	Schemas(ctx context.Context) ([]Name, error)

	// Blockers maps each of the run's backends that waits for a lock to one that is in its way, or to 0 if the server will not say.
	Blockers(ctx context.Context) (map[int64]int64, error)
	// Evict ends the statements that an owner's dead instances left running, such as waits for a lock.
	Evict(ctx context.Context, owner string) error
	// CutOff ends the connections of the run whose name ends with mark, but for its claim.
	CutOff(ctx context.Context, mark string) error

	Close(ctx context.Context)
}

// Capacity is what a database has room for.
type Capacity struct {
	Pooler bool // reached through PgBouncer or the like, whose limits cannot be seen

	// The tightest of the server's, the database's and the user's limits.
	Limit    string
	Allowed  int
	Reserved int
	InUse    int // by all but the runs of the same queue, which take turns
	Headroom int // left for the other users' next connections

	PerInstance int // connections that an instance opens beside its pool
}

// OwnConnections are those of an Admin.
const OwnConnections = 2

// Free is how many connections a run may open.
func (c Capacity) Free() int { return c.Allowed - c.Reserved - c.InUse - c.Headroom }

// PoolOptions describe an instance's pool.
type PoolOptions struct {
	Database         spec.Database
	URL, Application string
	Size             int

	Pooler                bool // sessions are not ours: set nothing on them and prepare nothing
	MaySetDeadlockTimeout bool
}

// Pool holds the connections through which an instance sells.
type Pool interface {
	// Parse reads a statement. One that is not a user's own is written for Postgres, and gets this database's spelling.
	Parse(sql string, own bool) Statement
	// Prepare opens every connection that is not yet open, and sets it up for a trial.
	Prepare(ctx context.Context, t Trial) error
	// Acquire takes a connection, and waits for as long as there is none.
	Acquire() (Conn, error)
	// Ping tries a connection. It is never cut short, which would cost the next trial that connection.
	Ping() error
	// Abandon does as [Conn.Abandon] to every connection that is not on loan.
	Abandon(ctx context.Context) error
	// Use counts the loans so far, and the connections that are free.
	Use() (loans int64, idle int)
}

// ConnectingAtOnce keeps a large pool from overrunning the server's listen queue.
const ConnectingAtOnce = 32

// Trial is what a pool's connections are set up for.
type Trial struct {
	Space                     Name
	Layout                    Layout
	Isolation                 spec.Isolation
	LockWait, DeadlockTimeout time.Duration
	Statements                []string // to prepare now; any other is prepared when it is first sent
}

// Watch fails once the server has closed a pool's connections, which is how
// another locklab stops the load of a suspended run. A sale that is down to
// Redis alone would never notice. Only an unused pool is tried, so no buyer waits.
func Watch(ctx context.Context, pool Pool) error {
	for ticks := time.Tick(time.Second); ; {
		before, _ := pool.Use()
		select {
		case <-ctx.Done():
			return nil
		case <-ticks:
		}
		if loans, idle := pool.Use(); loans == before && idle > 1 {
			if err := pool.Ping(); err != nil {
				return err
			}
		}
	}
}

// Conn is a connection on loan from a pool.
type Conn interface {
	// Backend is the number by which the server names the connection when it says who blocks whom.
	Backend() int64
	// InTransaction reports whether a BEGIN is waiting for its end.
	InTransaction() bool
	// Send runs a statement, and scans its row. The server's error is a [Refusal], and a dropped connection [ErrLost].
	Send(s *Statement, limit Limit, args, into []any) (Reply, error)
	// Abandon does to a session what the death of its client would, and saves opening another.
	Abandon() error
	Release()
}

// Limit says how one statement's times differ from the session's.
type Limit struct {
	Wait      time.Duration // for locks, unless it is zero
	AnyLength bool          // it may run for as long as it takes

	// If SlowCommit is set and the statement commits a write, the server first sleeps for Hold, with the locks held.
	SlowCommit bool
	Hold       time.Duration
}

// Reply is what a statement gave. Its columns are valid until the next.
type Reply struct {
	Rows    int // read, or found to change
	Columns []string

	Slowed bool          // its commit was, as its Limit asked
	Held   time.Duration // by the server's clock
}

// Rows takes all that a statement returns, whatever its columns.
type Rows struct {
	Columns []string
	Values  []any // row after row: nil, bool, int64, float64, string, and lists and maps of those
}

// Reset makes room for the next reply.
func (r *Rows) Reset() { r.Columns, r.Values = r.Columns[:0], r.Values[:0] }

// RowsIn returns the Rows that a reply is scanned into, or nil if it goes into single values.
func RowsIn(into []any) (rows *Rows) {
	if len(into) == 1 {
		rows, _ = into[0].(*Rows)
	}
	return rows
}

// Refusal is the error with which a database turned a statement down and undid it.
type Refusal struct {
	Code   string // by which the database's users know it: a SQLSTATE, or MySQL's error number
	State  string // the SQLSTATE
	Reason history.Reason
	Cycle  [][2]int64    // of a deadlock, if the server tells: the backend of each waiter and its holder
	LookUp time.Duration // that it took to learn that, after the refusal had come
	Err    error         // the driver's
}

func (r *Refusal) Error() string { return r.Err.Error() }
func (r *Refusal) Unwrap() error { return r.Err }

// GoesBy reports whether code is the refusal's own, or its SQLSTATE.
func (r Refusal) GoesBy(code string) bool { return code == r.Code || code == r.State }

// RefusalOf returns the zero Refusal for any other error.
func RefusalOf(err error) Refusal {
	if refusal, is := errors.AsType[*Refusal](err); is {
		return *refusal
	}
	return Refusal{}
}

// Overran reports whether a limit on running time ended a statement, which then did nothing.
func Overran(err error) bool { return err != nil && RefusalOf(err).Reason == history.Overran }

// Setup turns the statements that seeded a schema into the start of a conversation.
func Setup(to spec.Database, sql string) (setup []record.Message) {
	for statement := range strings.SplitSeq(strings.TrimSuffix(sql, ";"), ";") {
		setup = append(setup, record.Message{To: to.Name(), Text: Dedent(statement)})
	}
	return setup
}
