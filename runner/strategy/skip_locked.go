package strategy

import (
	"fmt"

	"locklab/runner/app"
	"locklab/runner/arena"
	"locklab/runner/spec"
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
	Layout: arena.Layout{
		Tables: func(spec.Settings) string {
			return `
				CREATE TABLE sale.units WITH (autovacuum_enabled = false) AS
				SELECT id AS item, generate_series(1, stock) AS unit FROM sale.items;
				ALTER TABLE sale.units ADD PRIMARY KEY (item, unit);
				ANALYZE sale.units;`
		},
		StockQuery: `SELECT item, count(*) FROM sale.units GROUP BY item`,
	},

	Open: func(a *app.App) app.Seller {
		// The limit is written out because Postgres plans a LIMIT parameter anew on every call.
		// A claim that falls short deletes nothing, and its locks end with the transaction.
		claim := a.SQL(fmt.Sprintf(`
			WITH claimed AS (
				SELECT array_agg(ctid) AS units FROM (
					SELECT ctid FROM sale.units WHERE item = $4 ORDER BY unit LIMIT %d FOR UPDATE SKIP LOCKED
				) free HAVING count(*) = $5::int
			), taken AS (
				DELETE FROM sale.units WHERE ctid = ANY ((SELECT units FROM claimed)::tid[])
			)
			INSERT INTO sale.orders (key, request, buyer, item, quantity)
			SELECT $1, $2, $3, $4, $5 FROM claimed`, a.Settings.Quantity))
		countLeft := a.SQL(fmt.Sprintf(`
			SELECT count(*) FROM (SELECT FROM sale.units WHERE item = $1 ORDER BY unit LIMIT %d) unsold`, a.Settings.Quantity))

		return func(p *app.Purchase) (app.Answer, error) {
			return p.Autocommit(func(c *app.Conn) (app.Answer, error) {
				for _, item := range p.Items {
					taken, err := p.Take(c, claim, item)
					if err != nil {
						return app.Failed, err
					}
					if taken {
						continue
					}
					if left, err := c.Count(countLeft, item); err != nil || left < p.Quantity {
						return app.SoldOut, err
					}
					return app.Busy, nil
				}
				p.Work()
				return app.Sold, nil
			})
		}
	},
})
