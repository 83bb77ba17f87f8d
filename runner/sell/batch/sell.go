package batch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// take sells a whole plan, or changes nothing. Either way it returns the stock and the earlier
// orders as of one moment, so nobody is told "sold out" whose own order took the last unit.
//
// The items come sorted, and are locked in that order. Each array is wrapped in a SELECT to hide
// its length: seeing it, Postgres would plan every batch anew, which costs as much as the commit.
const take = `
	WITH demand AS (
		SELECT item, wanted, ceiling, (SELECT stock FROM {schema}items WHERE id = item) AS seen
		FROM unnest((SELECT $1::int[]), (SELECT $2::bigint[]), (SELECT $3::bigint[])) d (item, wanted, ceiling)
	), earlier AS (
		SELECT ARRAY[key, request, buyer, item, quantity] AS line FROM {schema}orders
		WHERE key = ANY ((SELECT $4::bigint[] || $5::bigint[])::bigint[]){buyers}
	), locked AS (
		SELECT stock BETWEEN wanted AND ceiling AS fits
		FROM demand, LATERAL (SELECT stock FROM {schema}items WHERE id = item FOR NO KEY UPDATE) i
		WHERE NOT EXISTS (SELECT FROM earlier) AND NOT EXISTS (SELECT FROM demand WHERE seen IS NULL OR seen < wanted)
	), enough AS (
		SELECT FROM locked HAVING count(*) FILTER (WHERE fits) = cardinality((SELECT $1))
	), taken AS (
		UPDATE {schema}items i SET stock = i.stock - d.wanted FROM demand d, enough
		WHERE i.id = d.item AND i.id = ANY ((SELECT $1)::int[])
	), ordered AS (
		INSERT INTO {schema}orders (key, request, buyer, item, quantity)
		SELECT unnest((SELECT $5::bigint[])), unnest((SELECT $6::int[])), unnest((SELECT $7::int[])),
			unnest((SELECT $8::int[])), unnest((SELECT $9::int[]))
		FROM enough
	)
	SELECT EXISTS (SELECT FROM enough) AS sold,
		ARRAY(SELECT seen FROM demand ORDER BY item) AS stock, ARRAY(SELECT line FROM earlier) AS earlier`

const byBuyer = `
		UNION ALL
		SELECT o.* FROM unnest((SELECT $7::int[]), (SELECT $8::int[])) w (b, i),
		LATERAL (SELECT ARRAY[key, request, buyer, item, quantity] FROM {schema}orders WHERE buyer = b AND item = i OFFSET 0) o`

// Statement returns the only SQL that a Seller sends, but for BEGIN, COMMIT and ROLLBACK around Work.
func (o Options) Statement() string {
	buyers := ""
	if o.OnePerBuyer {
		buyers = byBuyer
	}
	schema := ""
	if o.Schema != "" {
		schema = pgx.Identifier{o.Schema}.Sanitize() + "."
	}
	return strings.ReplaceAll(strings.Replace(take, "{buyers}", buyers, 1), "{schema}", schema)
}

// serve answers a batch, and reports whether all that stopped it was a wait.
func (s *Seller) serve(batch []*Call) (busy bool) {
	ctx, cancel := context.WithTimeout(context.Background(), s.options.Timeout)
	defer cancel()
	s.options.Around(ctx, batch, func(ctx context.Context) {
		s.plan.start(batch)
		err := s.db(ctx, func(c Conn) error { return s.sell(ctx, c) })
		if err == nil {
			return
		}
		if sqlState(err) == lockNotAvailable {
			err = fmt.Errorf("%w: %w", ErrBusy, err)
		}
		busy = errors.Is(err, ErrBusy) && !s.plan.mayBeSold && !s.plan.committed
		for _, call := range slices.Concat(s.plan.later...) {
			call.Err = err
		}
		for _, call := range s.plan.open {
			if s.plan.mayBeSold && call.Err == nil {
				call.Err = fmt.Errorf("%w: %w", ErrUnknown, err)
			} else {
				call.Err = err
			}
		}
	})
	return busy
}

// sell first assumes that every order is new and that there is enough for all. If not, it
// answers the calls that the statement's reply settles, and tries again with the rest.
func (s *Seller) sell(ctx context.Context, c Conn) error {
	p := &s.plan
	attempt := s.take
	if s.options.Work != nil {
		attempt = s.takeAndWork
	}
	for openAtClash := 0; p.next(); {
		if err := ctx.Err(); err != nil {
			return err
		}
		p.grant()
		sold, err := attempt(ctx, c)
		switch state := sqlState(err); {
		case state == deadlockDetected, state == serializationFailure:
		case state == uniqueViolation && len(p.open) != openAtClash:
			// Another Seller may just have sold one of these orders. If so, the next attempt finds it.
			openAtClash = len(p.open)
		case strings.HasPrefix(state, constraintViolation) && len(p.open) > 1:
			// Postgres does not say which order it refuses, so halve the batch until that one is alone.
			p.split(len(p.open) / 2)
			openAtClash = 0
		case strings.HasPrefix(state, constraintViolation):
			p.open[0].Err, p.open, openAtClash = fmt.Errorf("%w: %w", ErrConstraint, err), p.open[:0], 0
		case err != nil:
			return err
		case sold:
			p.open, p.committed, openAtClash = p.open[:0], true, 0
		}
	}
	return nil
}

func (s *Seller) take(ctx context.Context, c Conn) (sold bool, err error) {
	p := &s.plan
	var stock []*int64
	var earlier [][]int64
	err = c.QueryRow(ctx, s.sql, p.items, p.wanted, p.ceilings, p.otherKeys,
		p.keys, p.requests, p.buyers, p.lineItems, p.quantities).Scan(&sold, &stock, &earlier)
	p.mayBeSold = s.options.Work == nil && (sold || err != nil) && sqlState(err) == ""
	if err == nil && !sold {
		p.learn(stock, earlier)
	}
	return sold && err == nil, err
}

func (s *Seller) takeAndWork(ctx context.Context, c Conn) (sold bool, err error) {
	if _, err := c.Exec(ctx, "BEGIN"); err != nil {
		return false, err
	}
	if sold, err = s.take(ctx, c); !sold || !s.work(ctx, c) {
		_, broken := c.Exec(ctx, "ROLLBACK")
		return false, cmp.Or(err, broken)
	}
	if err := ctx.Err(); err != nil { // COMMIT would not be sent, so there is no doubt
		_, _ = c.Exec(ctx, "ROLLBACK")
		return false, err
	}
	tag, err := c.Exec(ctx, "COMMIT")
	if tag.String() == "ROLLBACK" {
		return false, errors.New("rolled back: a statement in Work failed, and Work did not return its error")
	}
	s.plan.mayBeSold = sqlState(err) == ""
	return err == nil, err
}

// work reports whether Work accepted every sale. The first that it refuses has its answer, and those
// before it are sold apart from those after it, so that no further refusal makes them do their work again.
func (s *Seller) work(ctx context.Context, tx Conn) bool {
	p := &s.plan
	for i, call := range p.open {
		if call.Err != nil || call.Receipt.Repeated {
			continue
		}
		if call.Err = s.options.Work(ctx, tx, &call.Order); call.Err != nil {
			p.split(i + 1)
			p.open = p.open[:i]
			return false
		}
	}
	return true
}

const (
	constraintViolation  = "23" // the class
	uniqueViolation      = "23505"
	serializationFailure = "40001"
	deadlockDetected     = "40P01"
	lockNotAvailable     = "55P03"
)

// sqlState returns the code with which Postgres refused a statement and undid it.
// It is empty for an error that ends the connection, which can come after the commit.
func sqlState(err error) string {
	var refusal *pgconn.PgError
	if errors.As(err, &refusal) && refusal.SeverityUnlocalized == "ERROR" {
		return refusal.Code
	}
	return ""
}
