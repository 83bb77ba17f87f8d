package strategy

import (
	"maps"
	"slices"

	"github.com/jackc/pgerrcode"

	"locklab/runner/app"
	"locklab/runner/spec"
)

var _ = register(Strategy{
	ID: "batch", Name: "Batched commit", Family: OneStatement, Colour: "#2E8B3D", Tuned: true, Default: true,
	Summary: "All requests in flight share one statement and one commit.",
	How: "Whoever arrives while one batch commits forms the next; nobody waits for a timer. One statement locks " +
		"the rows, takes the stock and inserts every order. If there is too little for all, it changes nothing " +
		"and returns what is left, which is granted in order of arrival. Nobody is answered before the commit.",
	Promise: "Sells exactly the stock, first come first served within an instance. Every yes is durable.",
	When:    "When the commits on a hot row are the limit and you want to stay on Postgres alone.",
	Breaks: "A batch shares its fate: one slow buyer or lost commit delays all its buyers, or leaves them all in doubt. " +
		"Only the commit is shared. Each buyer's work is done in turn with the row locked, so long work leaves no gain.",

	Objects: func(s spec.Settings) *spec.Problem {
		if s.Basket == 1 || s.LockOrder == spec.LockSorted {
			return nil
		}
		return &spec.Problem{Key: "lock_order", Reason: "locks the items of many baskets at once, always sorted; set lock_order to sorted"}
	},

	Open: func(a *app.App) app.Seller {
		b := &batch{quantity: a.Settings.Quantity, wanted: map[int32]int{}}
		// The items come sorted, and are locked in that order. Each array is wrapped in a SELECT
		// to hide its length: seeing it, Postgres would plan every batch anew, which costs as much as the commit.
		b.takeAll = a.SQL(`
			WITH locked AS (
				SELECT id, stock, wanted
				FROM unnest((SELECT $1::int[]), (SELECT $2::int[])) demand (item, wanted),
				LATERAL (SELECT id, stock FROM sale.items WHERE id = item FOR UPDATE) items
			), enough AS (
				SELECT FROM locked HAVING bool_and(stock >= wanted)
			), taken AS (
				UPDATE sale.items SET stock = items.stock - wanted FROM locked, enough
				WHERE items.id = locked.id AND items.id = ANY ((SELECT $1)::int[])
			), ordered AS (
				INSERT INTO sale.orders (key, request, buyer, item, quantity)
				SELECT unnest((SELECT $3::bigint[])), unnest((SELECT $4::int[])), unnest((SELECT $5::int[])), unnest((SELECT $6::int[])), $7
				FROM enough
			)
			SELECT id, stock FROM locked`)
		if a.Settings.OnePerBuyer {
			b.findBuyers = a.SQL(`SELECT buyer, 1 FROM sale.orders WHERE buyer = ANY ($1::int[])`)
		}
		return a.Together(2000, b.sell)
	},
})

// batch is used by one goroutine, so it keeps its buffers from call to call.
type batch struct {
	takeAll, findBuyers *app.Statement
	quantity            int

	wanted map[int32]int // units by item
	orders app.Columns
}

func (b *batch) sell(t *app.Task, purchases []*app.Purchase, answers []app.Answer) error {
	for {
		_, err := t.Autocommit(func(c *app.Conn) (app.Answer, error) {
			answer, err := b.take(c, purchases, answers)
			for i, p := range purchases {
				if err == nil && answers[i] == app.Sold {
					t.WorkFor(p)
				}
			}
			return answer, err
		})
		// Another instance has just served one of these buyers. Looking again finds which, so it fails alone.
		if b.findBuyers == nil || app.SQLState(err) != pgerrcode.UniqueViolation {
			return err
		}
	}
}

// take hopes that there is enough for all, and shares out what there is if not.
// Stock only falls, so each further round asks for less.
func (b *batch) take(c *app.Conn, purchases []*app.Purchase, answers []app.Answer) (app.Answer, error) {
	served, err := b.servedBuyers(c, purchases)
	if err != nil {
		return app.Failed, err
	}
	known := map[int32]int{} // stock by item, once a round has fallen short
	for {
		if b.grant(purchases, answers, known, maps.Clone(served)); len(b.wanted) == 0 {
			return app.SoldOut, nil
		}
		items := slices.Sorted(maps.Keys(b.wanted))
		units := make([]int, len(items))
		for i, item := range items {
			units[i] = b.wanted[item]
		}
		stock, err := c.Rows(b.takeAll, items, units, b.orders.Keys, b.orders.Requests, b.orders.Buyers, b.orders.Items, b.quantity)
		if err != nil {
			return app.Failed, err
		}
		if !slices.ContainsFunc(items, func(item int32) bool { return stock[item] < b.wanted[item] }) {
			return app.Sold, nil
		}
		maps.Copy(known, stock)
	}
}

// grant decides in order of arrival, and gathers what the winners want.
func (b *batch) grant(purchases []*app.Purchase, answers []app.Answer, known, served map[int32]int) {
	clear(b.wanted)
	b.orders.Reset()
	tooFew := func(item int32) bool {
		stock, isKnown := known[item]
		return isKnown && stock-b.wanted[item] < b.quantity
	}
	for i, p := range purchases {
		switch {
		case served[p.Buyer] > 0:
			answers[i] = app.Duplicate
		case slices.ContainsFunc(p.Items, tooFew):
			answers[i] = app.SoldOut
		default:
			answers[i] = app.Sold
			b.orders.Add(p.Order)
			for _, item := range p.Items {
				b.wanted[item] += b.quantity
			}
			if served != nil {
				served[p.Buyer]++
			}
		}
	}
}

// servedBuyers returns those who already have an order, or nil if a buyer may have many.
func (b *batch) servedBuyers(c *app.Conn, purchases []*app.Purchase) (map[int32]int, error) {
	if b.findBuyers == nil {
		return nil, nil
	}
	buyers := make([]int32, len(purchases))
	for i, p := range purchases {
		buyers[i] = p.Buyer
	}
	return c.Rows(b.findBuyers, buyers)
}
