package strategy

import (
	"fmt"
	"slices"

	"locklab/runner/probe"
	"locklab/runner/spec"
	"locklab/runner/target"
	"locklab/runner/target/mysql"
)

// maxUnitRows keeps the seeding of a trial to about a minute.
const maxUnitRows = 20_000_000

var _ = register(Strategy{
	ID: "skip-locked", Name: "Skip locked", Family: OneStatement, Colour: "#7FB241",
	Summary: "A row for each unit; buyers claim different rows and never wait.",
	How: "One statement locks the first free units with SKIP LOCKED, deletes them and inserts the order; on MySQL that takes three. " +
		"If it finds too few, a second look tells sold out from all locked, and all locked is retried.",
	Promise: "Never sells more than the stock, and says sold out only when it is.",
	When:    "When units exist as rows anyway: seats, codes, numbered coupons.",
	Breaks: "Reading an empty claim as sold out would turn buyers away while others may still roll back. " +
		"Each claim steps over the rows deleted before it, until a vacuum or a purge.",
	Exceptions: Exceptions{mayFailBuyers(strictPostgres)},

	Objects: func(s spec.Settings) *spec.Problem {
		if s.Stock*s.Items <= maxUnitRows {
			return nil
		}
		return &spec.Problem{Key: "stock", Reason: "needs a row for each unit, and stock × items may be 20,000,000 at most"}
	},
	Layout: target.Layout{
		Tables: func(s spec.Settings) string {
			if s.Database == spec.MySQL {
				return fmt.Sprintf(`
					CREATE TABLE units (item int, unit bigint, PRIMARY KEY (item, unit));
					INSERT INTO units
					%s SELECT id, n FROM items, numbers WHERE n > 0;`, mysql.Numbers(s.Stock))
			}
			return `
				CREATE TABLE units WITH (autovacuum_enabled = false) AS
				SELECT id AS item, generate_series(1, stock::bigint) AS unit FROM items;
				ALTER TABLE units ADD PRIMARY KEY (item, unit);
				ANALYZE units;`
		},
		StockTable: "units", StockSum: "count(*)",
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
		countLeft := fmt.Sprintf(`SELECT count(*) FROM (SELECT 1 FROM units WHERE item = $1 ORDER BY unit LIMIT %d) unsold`, app.Settings.Quantity)

		return func(r *probe.Request, db *probe.Conn) probe.Answer {
			var left int
			answer := sellEach(r, db, func(item probe.Item) bool {
				if r.OnMySQL() && claimUnits(r, db, item) || !r.OnMySQL() && db.Exec(claim, r.Key, r.ID, r.Buyer, item, r.Quantity) > 0 {
					return true
				}
				r.Note("If enough units are left, others have them locked: back off and start again")
				left = db.Value(countLeft, item)
				return false
			})
			if left >= r.Quantity {
				return probe.Busy
			}
			return answer
		}
	},

	Release: func(r *probe.Request, db *probe.Conn, state string) bool {
		db.Exec(`BEGIN`)
		if !endHold(r, db, state) {
			db.Exec(`ROLLBACK`)
			return false
		}
		r.Note("A unit that comes back gets a number that no other has had")
		for _, item := range r.Items {
			for n := range r.Quantity {
				db.Exec(`INSERT INTO units (item, unit) VALUES ($1, $2)`, item, int64(r.Settings.Stock+1+n)+r.Key*int64(r.Quantity))
			}
		}
		db.Exec(`COMMIT`)
		return true
	},
})

// claimUnits is the claim on MySQL.
func claimUnits(r *probe.Request, db *probe.Conn, item probe.Item) bool {
	units := slices.Concat(db.Rows(`SELECT unit FROM units WHERE item = $1 ORDER BY unit LIMIT $2 FOR UPDATE SKIP LOCKED`, item, r.Quantity)...)
	if len(units) < r.Quantity {
		db.Exec(`ROLLBACK`) // at SERIALIZABLE, a second look from inside the transaction would wait for the others
		return false
	}
	// One by one: for a list MySQL may scan the item's units, and wait for those that another has claimed.
	for _, unit := range units {
		db.Exec(`DELETE FROM units WHERE item = $1 AND unit = $2`, item, unit)
	}
	return insertOrder(r, db, item)
}
