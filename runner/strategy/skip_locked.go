package strategy

import (
	"fmt"

	"locklab/runner/probe"
	"locklab/runner/spec"
	"locklab/runner/target"
)

// maxUnitRows keeps the seeding of a trial to about a minute.
const maxUnitRows = 20_000_000

var _ = register(Strategy{
	ID: "skip-locked", Name: "Skip locked", Family: OneStatement, Colour: "#7FB241",
	Summary: "A row for each unit; buyers claim different rows and never wait.",
	How: "One statement locks the first free units with SKIP LOCKED, deletes them and inserts the order. " +
		"If it finds too few, a second look tells sold out from all locked, and all locked is retried.",
	Promise: "Never sells more than the stock, and says sold out only when it is.",
	When:    "When units exist as rows anyway: seats, codes, numbered coupons.",
	Breaks: "Reading an empty claim as sold out would turn buyers away while others may still roll back. " +
		"Each claim steps over the rows deleted before it, until a vacuum.",

	Objects: func(s spec.Settings) *spec.Problem {
		if s.Stock*s.Items <= maxUnitRows {
			return nil
		}
		return &spec.Problem{Key: "stock", Reason: "needs a row for each unit, and stock × items may be 20,000,000 at most"}
	},
	Layout: target.Layout{
		Tables: func(spec.Settings) string {
			return `
				CREATE TABLE units WITH (autovacuum_enabled = false) AS
				SELECT id AS item, generate_series(1, stock) AS unit FROM items;
				ALTER TABLE units ADD PRIMARY KEY (item, unit);
				ANALYZE units;`
		},
		StockQuery: `SELECT item, count(*) FROM units GROUP BY item`,
	},

	Open: func(app *probe.App) probe.Buy {
		// The limit is written out because Postgres plans a LIMIT parameter anew on every call.
		// A claim that falls short deletes nothing, and its locks end with the transaction.
		claim := fmt.Sprintf(`
			WITH claimed AS (
				SELECT array_agg(ctid) AS units FROM (
					SELECT ctid FROM units WHERE item = $4 ORDER BY unit LIMIT %d FOR UPDATE SKIP LOCKED
				) free HAVING count(*) = $5::int
			), taken AS (
				DELETE FROM units WHERE ctid = ANY ((SELECT units FROM claimed)::tid[])
			)
			INSERT INTO orders (key, request, buyer, item, quantity)
			SELECT $1, $2, $3, $4, $5 FROM claimed`, app.Settings.Quantity)
		countLeft := fmt.Sprintf(`SELECT count(*) FROM (SELECT FROM units WHERE item = $1 ORDER BY unit LIMIT %d) unsold`, app.Settings.Quantity)

		return func(r *probe.Request, db *probe.Conn) probe.Answer {
			if len(r.Items) > 1 || r.HasWork() { // otherwise the one statement commits by itself
				db.Exec(`BEGIN`)
			}
			for _, item := range r.Items {
				if db.Exec(claim, r.Key, r.ID, r.Buyer, item, r.Quantity) == 0 {
					r.Note("If enough units are left, others have them locked: back off and start again")
					left := db.Value(countLeft, item)
					db.IfBegun(`ROLLBACK`)
					if left < r.Quantity {
						return probe.SoldOut
					}
					return probe.Busy
				}
			}
			r.Work()
			db.IfBegun(`COMMIT`)
			return probe.Sold
		}
	},
})
