package strategy

import (
	"fmt"

	"locklab/runner/probe"
	"locklab/runner/spec"
	"locklab/runner/target"
	"locklab/runner/target/mysql"
)

var _ = register(Strategy{
	ID: "sharded", Name: "Sharded counter", Family: OneStatement, Colour: "#62C2AE",
	Summary: "The stock is split over several rows, so several sales commit at once.",
	How: "A buyer tries a guarded update on one shard picked at random. If that has too little, it locks " +
		"the shards that still have stock, in order, and gathers its quantity from them.",
	Promise: "Sells exactly the stock, on any number of instances.",
	When:    "When one row is the limit and the stock is large next to the number of shards.",
	Breaks: "Stopping at the first empty shard would strand stock in the others. Near the end most buyers " +
		"need the slow path, which is no faster than one row.",
	Exceptions: locksFirst,

	Objects: func(s spec.Settings) *spec.Problem {
		if s.Shards*s.Items <= 2_000_000 {
			return nil
		}
		return &spec.Problem{Key: "shards", Reason: "needs a row for each shard, and shards × items may be 2,000,000 at most"}
	},
	Layout: target.Layout{
		Tables: func(s spec.Settings) string {
			if s.Database == spec.MySQL {
				return fmt.Sprintf(`
					CREATE TABLE shards (item int, shard int, stock int NOT NULL, PRIMARY KEY (item, shard));
					INSERT INTO shards
					%s SELECT id, n, (stock + n) DIV %d FROM items, numbers;`, mysql.Numbers(s.Shards-1), s.Shards)
			}
			return fmt.Sprintf(`
				CREATE TABLE shards (item int, shard int, stock int NOT NULL, PRIMARY KEY (item, shard))
				WITH (autovacuum_enabled = false);
				INSERT INTO shards
				SELECT id, shard, (stock + shard) / %[1]d FROM items, generate_series(0, %[1]d - 1) shard;`, s.Shards)
		},
		StockTable: "shards", StockSum: "sum(stock)",
	},

	Buy: func(r *probe.Request, db *probe.Conn) probe.Answer {
		shard := r.Random.IntN(r.Settings.Shards)
		r.Note("Pick a shard at random")
		if sellEach(r, db, func(item probe.Item) bool {
			if r.OnMySQL() {
				return db.Exec(takeFromShard, item, shard, r.Quantity) > 0 && insertOrder(r, db, item)
			}
			return db.Exec(`
				WITH taken AS (
					UPDATE shards SET stock = stock - $5 WHERE item = $4 AND shard = $6 AND stock >= $5 RETURNING item
				)
				INSERT INTO orders (key, request, buyer, item, quantity)
				SELECT $1, $2, $3, item, $5 FROM taken`,
				r.Key, r.ID, r.Buyer, item, r.Quantity, shard) > 0
		}) == probe.Sold {
			return probe.Sold
		}

		// In a transaction of its own: the miss may have left its shard locked, out of order.
		return sellEach(r, db, func(item probe.Item) bool {
			if r.OnMySQL() {
				return gatherShards(r, db, item) && insertOrder(r, db, item)
			}
			return db.Exec(`
				WITH locked AS (
					SELECT shard, stock FROM shards WHERE item = $4 AND stock > 0 ORDER BY shard FOR UPDATE
				), enough AS (
					SELECT FROM locked HAVING sum(stock) >= $5::int
				), parts AS (
					SELECT shard, least(stock, $5 - (sum(stock) OVER (ORDER BY shard) - stock)) AS part FROM locked, enough
				), taken AS (
					UPDATE shards s SET stock = stock - part FROM parts WHERE item = $4 AND s.shard = parts.shard AND part > 0
				)
				INSERT INTO orders (key, request, buyer, item, quantity)
				SELECT $1, $2, $3, $4, $5 FROM enough`,
				r.Key, r.ID, r.Buyer, item, r.Quantity) > 0
		})
	},
})

const takeFromShard = `UPDATE shards SET stock = stock - $3 WHERE item = $1 AND shard = $2 AND stock >= $3`

// gatherShards reports whether the shards had enough between them. If not, what it took is rolled back.
func gatherShards(r *probe.Request, db *probe.Conn, item probe.Item) bool {
	wanted := r.Quantity
	for _, row := range db.Rows(`SELECT shard, stock FROM shards WHERE item = $1 AND stock > 0 ORDER BY shard FOR UPDATE`, item) {
		if part := min(row[1], wanted); part > 0 {
			db.Exec(takeFromShard, item, row[0], part)
			wanted -= part
		}
	}
	return wanted == 0
}
