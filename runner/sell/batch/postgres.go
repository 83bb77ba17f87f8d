package batch

import (
	"context"
	"errors"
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
	), ` + findEarlier + `, locked AS (
		SELECT stock BETWEEN wanted AND ceiling AS fits
		FROM demand, LATERAL (SELECT stock FROM {schema}items WHERE id = item FOR NO KEY UPDATE) i
		WHERE NOT EXISTS (SELECT FROM earlier) AND NOT EXISTS (SELECT FROM demand WHERE seen IS NULL OR seen < wanted)
	), enough AS (
		SELECT FROM locked HAVING count(*) FILTER (WHERE fits) = cardinality((SELECT $1))
	), taken AS (
		UPDATE {schema}items i SET stock = i.stock - d.wanted FROM demand d, enough
		WHERE i.id = d.item AND i.id = ANY ((SELECT $1)::int[])
	), ` + orderAndReply

const findEarlier = `earlier AS (
		SELECT ARRAY[key, request, buyer, item, quantity] AS line FROM {schema}orders
		WHERE key = ANY ((SELECT $4::bigint[] || $5::bigint[])::bigint[]){buyers}
	)`

// A statement that has locked rows would wait for the disk, and keep them locked meanwhile, even if it sold nothing.
// So in that case, and only for its own transaction, it turns the wait off.
const orderAndReply = `ordered AS (
		INSERT INTO {schema}orders (key, request, buyer, item, quantity)
		SELECT unnest((SELECT $5::bigint[])), unnest((SELECT $6::int[])), unnest((SELECT $7::int[])),
			unnest((SELECT $8::int[])), unnest((SELECT $9::int[]))
		FROM enough
	)
	SELECT CASE WHEN EXISTS (SELECT FROM enough) THEN true ELSE set_config('synchronous_commit', 'off', true) IS NULL END AS sold,
		ARRAY(SELECT seen FROM demand ORDER BY item) AS stock, ARRAY(SELECT line FROM earlier) AS earlier`

const byBuyer = `
		UNION ALL
		SELECT o.* FROM unnest((SELECT $7::int[]), (SELECT $8::int[])) w (b, i),
		LATERAL (SELECT ARRAY[key, request, buyer, item, quantity] FROM {schema}orders WHERE buyer = b AND item = i OFFSET 0) o`

// Statement returns the only SQL that a Seller sends to Postgres without Sharded, but for BEGIN, COMMIT and ROLLBACK around Work.
func (o Options) Statement() string { return o.forPostgres(take, byBuyer) }

// forPostgres fills in a statement's schema, and its check of the buyers if there is to be one.
func (o Options) forPostgres(statement, buyers string) string {
	if !o.OnePerBuyer {
		buyers = ""
	}
	schema := ""
	if o.Schema != "" {
		schema = pgx.Identifier{o.Schema}.Sanitize() + "."
	}
	return strings.ReplaceAll(strings.Replace(statement, "{buyers}", buyers, 1), "{schema}", schema)
}

// postgres keeps each item's stock in one row.
type postgres struct{ sql string }

// look has nothing to do: the statement that sells looks too.
func (postgres) look(context.Context, Conn, *plan) (bool, error) { return false, nil }

func (k postgres) take(ctx context.Context, c Conn, p *plan) (bool, error) {
	return takeOrLearn(ctx, c, p, k.sql)
}

// takeOrLearn sends a statement that has the arguments and the reply of take, and perhaps more arguments.
func takeOrLearn(ctx context.Context, c Conn, p *plan, sql string, more ...any) (sold bool, err error) {
	var stock []*int64
	var earlier [][]int64
	args := []any{p.items, p.wanted, p.ceilings, p.otherKeys, p.keys, p.requests, p.buyers, p.lineItems, p.quantities}
	if err = c.QueryRow(ctx, sql, append(args, more...)...).Scan(&sold, &stock, &earlier); err == nil && !sold {
		p.learn(stock, earlier)
	}
	return sold, err
}

func (postgres) state(err error) string {
	var refusal *pgconn.PgError
	if errors.As(err, &refusal) && refusal.SeverityUnlocalized == "ERROR" {
		return refusal.Code
	}
	return ""
}
