package batch

import (
	"context"
	"strings"
)

// takeOwn sells a batch of one item from the Seller's own share, if that has enough and every order is new.
// Most batches need no more, and Postgres starts this far sooner than takeShares.
const takeOwn = `
	WITH taken AS (
		UPDATE {schema}shares SET stock = stock - $3::bigint
		WHERE item = $1 AND share = $2 AND stock >= $3::bigint
			AND NOT EXISTS (SELECT FROM {schema}orders WHERE key = ANY ((SELECT $4::bigint[])::bigint[])){buyers}
		RETURNING item
	)
	INSERT INTO {schema}orders (key, request, buyer, item, quantity)
	SELECT unnest((SELECT $4::bigint[])), unnest((SELECT $5::int[])), unnest((SELECT $6::int[])), item, unnest((SELECT $7::int[]))
	FROM taken`

const countOwn = `SELECT coalesce(sum(stock), 0) AS own FROM {schema}shares WHERE item = $1 AND share = $2`

const noBuyerHasIt = `
			AND NOT EXISTS (SELECT FROM {schema}orders WHERE buyer = ANY ((SELECT $6::int[])::int[]) AND item = $1)`

// takeShares is take, where an item's stock is the sum of its shares. If the Seller's own, $10, has enough and nobody is refused
// the item, only that is locked. Otherwise all are, in order, and what the batch leaves is spread evenly over them.
const takeShares = `
	WITH demand AS (
		SELECT item, wanted, ceiling, seen, own >= wanted AND ceiling = 9223372036854775807 AS alone
		FROM unnest((SELECT $1::int[]), (SELECT $2::bigint[]), (SELECT $3::bigint[])) d (item, wanted, ceiling), LATERAL (
			SELECT sum(stock) AS seen, coalesce(sum(stock) FILTER (WHERE share = $10), 0) AS own FROM {schema}shares WHERE item = d.item
		) s
	), ` + findEarlier + `, locked AS (
		SELECT item, shares, total - wanted AS rest, total BETWEEN wanted AND ceiling AS fits
		FROM demand d, LATERAL (
			SELECT array_agg(share) AS shares, sum(stock) AS total FROM (
				SELECT share, stock FROM {schema}shares WHERE item = d.item AND (share = $10 OR NOT alone)
				ORDER BY share FOR NO KEY UPDATE{skip}
			) s
		) s
		WHERE NOT EXISTS (SELECT FROM earlier) AND NOT EXISTS (SELECT FROM demand WHERE seen IS NULL OR seen < wanted)
	), enough AS (
		SELECT FROM locked HAVING count(*) FILTER (WHERE fits) = cardinality((SELECT $1))
	), taken AS (
		UPDATE {schema}shares s SET stock = (rest + array_position(shares, share) - 1) / cardinality(shares) FROM locked l, enough
		WHERE s.item = l.item AND share = ANY (shares) AND s.item = ANY ((SELECT $1)::int[])
	), ` + orderAndReply

// postgresShares reaches no further for stock than it must: to its own share, then
// to those that nobody has locked, and only then to those that it has to wait for.
type postgresShares struct {
	postgres
	share                 int32
	own, count, free, all string
	missed                bool // the last statement sold nothing
}

func newPostgresShares(o Options) *postgresShares {
	return &postgresShares{
		share: o.Share, own: o.forPostgres(takeOwn, noBuyerHasIt), count: o.forPostgres(countOwn, ""),
		free: o.forPostgres(strings.Replace(takeShares, "{skip}", " SKIP LOCKED", 1), byBuyer),
		all:  o.forPostgres(strings.Replace(takeShares, "{skip}", "", 1), byBuyer),
	}
}

func (k *postgresShares) take(ctx context.Context, c Conn, p *plan) (sold bool, err error) {
	switch {
	case len(p.stock) > 0: // only now can the plan refuse anyone, which takes a count of every share
		sold, err = takeOrLearn(ctx, c, p, k.all, k.share)
	case k.missed || len(p.items) > 1 || len(p.otherKeys) > 0:
		sold, err = takeOrLearn(ctx, c, p, k.free, k.share)
	default:
		return k.takeOwn(ctx, c, p)
	}
	k.missed = !sold
	return sold, err
}

func (k *postgresShares) takeOwn(ctx context.Context, c Conn, p *plan) (sold bool, err error) {
	tag, err := c.Exec(ctx, k.own, p.items[0], k.share, p.wanted[0], p.keys, p.requests, p.buyers, p.quantities)
	if sold = tag.RowsAffected() > 0; sold || err != nil {
		return sold, err
	}
	var own int64
	err = c.QueryRow(ctx, k.count, p.items[0], k.share).Scan(&own)
	k.missed = err != nil || !p.cutTo(own)
	return false, err
}
