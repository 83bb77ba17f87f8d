package strategy

import (
	"fmt"

	"locklab/runner/probe"
	"locklab/runner/sell/batch"
	"locklab/runner/spec"
	"locklab/runner/target"
	"locklab/runner/target/mysql"
)

var _ = register(Strategy{
	ID: "batch-sharded", Name: "Batched commit, sharded", Family: OneStatement, Colour: "#5C940D", Tuned: true,
	Summary: "Each instance batches against a share of the stock, so their commits overlap.",
	How: "As the batched commit, but each item has a row for each instance, and a batch takes from its own. If that has too little, " +
		"it takes from the others and spreads what is left evenly over them. Sold out is said only if all the shares together " +
		"have too little. The code is the Go library runner/sell/batch in locklab's source, with the option Sharded.",
	Promise: "Sells exactly the stock, first come first served within an instance. Every yes is durable, and a dead instance's share is sold by the others.",
	When:    "When several instances sell one item and a commit is slow, so that their batches would queue for its row.",
	Breaks: "A batch shares its fate, as in the batched commit. The last units need every share, so there the instances take turns again, " +
		"and wait for one that is frozen inside a transaction. The stock is a sum of rows, and each instance needs a number of its own.",

	Unexplored: batchesSteps,

	Objects: func(s spec.Settings) *spec.Problem {
		if s.Instances*s.Items > 2_000_000 {
			return &spec.Problem{Key: "items", Reason: "needs a row for each instance, and instances × items may be 2,000,000 at most"}
		}
		return locksSorted(s)
	},
	Layout: target.Layout{
		Session: batchSession,
		Tables: func(s spec.Settings) string {
			if s.Database == spec.MySQL {
				return batchTables(s) + fmt.Sprintf(`
					CREATE TABLE shares (item int, share int, stock int NOT NULL, PRIMARY KEY (item, share));
					INSERT INTO shares
					%s SELECT id, n, (stock + n) DIV %d FROM items, numbers;`, mysql.Numbers(s.Instances-1), s.Instances)
			}
			return fmt.Sprintf(`
				CREATE TABLE shares (item int, share int, stock int NOT NULL, PRIMARY KEY (item, share))
				WITH (autovacuum_enabled = false);
				INSERT INTO shares
				SELECT id, share, (stock + share) / %[1]d FROM items, generate_series(0, %[1]d - 1) share;
				ANALYZE shares;`, s.Instances)
		},
		StockTable: "shares", StockSum: "sum(stock)",
	},
	Open: func(app *probe.App) probe.Buy {
		return sellInBatches(app, batch.Options{Sharded: true, Share: int32(app.Instance)}, sharesNote)
	},
})

const sharesNote = "Each statement sells the whole batch, or changes nothing. At first, assume that every order can be sold.\n" +
	"A batch of one item tries the short statement. $1: the item. $2: this instance's share. $3: the units wanted. " +
	"$4 to $7: key, request, buyer and quantity of each order. " +
	"If it inserts nothing, read the share. If that is enough for only the first orders, sell those as a batch of their own, and then the rest.\n" +
	"A batch of several items, and a batch after any other statement that sold nothing, sends the long one with SKIP LOCKED. " +
	"If that sells nothing, it goes again without. There $10 is this instance's share, and the rest is as follows.\n" + takeNote
