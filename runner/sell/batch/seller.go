package batch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// The refusals. Each concerns one order, and leaves the rest of its batch alone.
var (
	ErrSoldOut       = errors.New("sold out")
	ErrAlreadyBought = errors.New("the buyer already has this item")
	ErrNoSuchItem    = errors.New("no such item")
	ErrKeyReused     = errors.New("the key belongs to a different order")
	ErrConstraint    = errors.New("a constraint refuses the order") // wraps the database's error
	ErrInvalid       = errors.New("invalid order")
)

// ErrUnknown means that the order may or may not have been sold. Send it again with the same key.
var ErrUnknown = errors.New("outcome unknown")

// An Order asks for all of its lines or none.
type Order struct {
	Key     int64 // the same whenever this order is sent again, and never that of another
	Request int32 // any number of yours, stored with the order, such as a request id; it may differ on a repeat
	Buyer   int32
	Lines   []Line
	Data    any // for your hooks; not stored
}

// A Line is so many of one item.
type Line struct{ Item, Quantity int32 }

// A Receipt says that an order is committed.
type Receipt struct {
	Request  int32 // of the call that made the sale
	Repeated bool  // that was another call with the same key
}

// A Call is an order in a batch, and then its answer.
type Call struct {
	Order   Order
	Receipt Receipt
	Err     error
}

// Conn is the part of a pgx connection that a batch uses. BEGIN, COMMIT and ROLLBACK go through Exec.
type Conn interface {
	Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error)
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
}

// A DB lends a connection for one batch, and returns use's error. It may call use again after
// the database has refused a statement. If it has no connection for now, it may return [ErrBusy].
type DB func(ctx context.Context, use func(Conn) error) error

// Pool makes a DB of a pool. Give its connections two settings, as the example does. With a
// lock_timeout, a row that stays locked ends in [ErrBusy] and not, after Timeout, in [ErrUnknown].
// With enable_seqscan off, a plan made while the ledger was empty stays fast as it fills.
// A third, plan_cache_mode = force_generic_plan, saves a new connection some milliseconds.
func Pool(pool *pgxpool.Pool) DB {
	return func(ctx context.Context, use func(Conn) error) error {
		return pool.AcquireFunc(ctx, func(c *pgxpool.Conn) error { return use(c) })
	}
}

// Database is the kind of server behind a [DB].
type Database int

// The databases. MySQL is 8.0 or later, or MariaDB 10.6 or later.
const (
	Postgres Database = iota
	MySQL
)

// Options may all be left out.
type Options struct {
	Database    Database
	Schema      string // of the tables; by default the search path, or MySQL's default database, finds them
	OnePerBuyer bool   // a buyer may order each item only once

	// Sharded says that the stock is in the table shares, and Share which of an item's rows is this Seller's own.
	// Any Share sells correctly, but Sellers that have the same one, or one without a row, wait for each other.
	Sharded bool
	Share   int32

	Limits Limits
	// Timeout gives up on a batch that hangs. The default is 30 seconds.
	Timeout time.Duration

	// Work runs for each new sale, in the batch's transaction and with the items locked. An error
	// refuses that order alone: the batch is rolled back, and the orders before it are done again. So Work may
	// run more than once for an order, and should change things only through tx. After a deadlock or a
	// serialisation failure that it returns, the whole batch is tried again.
	Work func(ctx context.Context, tx Conn, order *Order) error
	// Around wraps each batch, for tracing and metrics. It must call sell once,
	// which fills in the answers. The context that it passes reaches DB and Work.
	Around func(ctx context.Context, batch []*Call, sell func(context.Context))
}

// A Seller is safe for concurrent use. It uses one connection at a time.
type Seller struct {
	db      DB
	options Options
	keeper  keeper
	batcher *Batcher[Call]
	plan    plan
}

// New starts a Seller.
func New(db DB, options Options) *Seller {
	options.Timeout = cmp.Or(options.Timeout, 30*time.Second)
	if options.Around == nil {
		options.Around = func(ctx context.Context, _ []*Call, sell func(context.Context)) { sell(ctx) }
	}
	s := &Seller{db: db, options: options, keeper: newKeeper(options), plan: newPlan(options.OnePerBuyer)}
	s.batcher = NewBatcher(options.Limits, s.serve)
	return s
}

// Buy sells an order, or finds that its key has been sold already. Any error but [ErrUnknown]
// means that this call sold nothing. If ctx ends before the order's batch starts,
// Buy returns its error; after that it waits for the true answer.
func (s *Seller) Buy(ctx context.Context, order Order) (Receipt, error) {
	if err := order.check(); err != nil {
		return Receipt{}, err
	}
	call, err := s.batcher.Do(ctx, Call{Order: order})
	if err = cmp.Or(err, call.Err); err != nil {
		return Receipt{}, err
	}
	return call.Receipt, nil
}

// Queued is how many orders wait for a batch.
func (s *Seller) Queued() int {
	s.batcher.mu.Lock()
	defer s.batcher.mu.Unlock()
	return len(s.batcher.waiting)
}

// Close answers the queued orders with [ErrClosed], and waits for the batch that has started.
func (s *Seller) Close() { s.batcher.Close() }

const maxLines = 1000

func (o *Order) check() error {
	if len(o.Lines) == 0 || len(o.Lines) > maxLines {
		return fmt.Errorf("%w: it has %d lines, and needs from 1 to %d", ErrInvalid, len(o.Lines), maxLines)
	}
	for i, line := range o.Lines {
		if line.Quantity <= 0 {
			return fmt.Errorf("%w: the quantity of item %d is %d", ErrInvalid, line.Item, line.Quantity)
		}
		if slices.ContainsFunc(o.Lines[:i], func(l Line) bool { return l.Item == line.Item }) {
			return fmt.Errorf("%w: item %d comes twice", ErrInvalid, line.Item)
		}
	}
	return nil
}

// answerFrom answers a call whose key belongs to the order sold.
func (c *Call) answerFrom(sold *Order) {
	same := c.Order.Buyer == sold.Buyer && len(c.Order.Lines) == len(sold.Lines) &&
		!slices.ContainsFunc(c.Order.Lines, func(l Line) bool { return !slices.Contains(sold.Lines, l) })
	if c.Receipt, c.Err = (Receipt{sold.Request, true}), nil; !same {
		c.Receipt, c.Err = Receipt{}, ErrKeyReused
	}
}
