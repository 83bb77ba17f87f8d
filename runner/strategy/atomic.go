package strategy

import "locklab/runner/app"

var _ = register(Strategy{
	ID: "atomic", Name: "Guarded update", Family: OneStatement, Colour: "#009E73", Default: true,
	Summary: "One statement takes the stock if there is enough, and inserts the order.",
	How: "UPDATE … WHERE stock >= quantity checks and subtracts under the row's lock, and the same statement " +
		"inserts the order. With one item and no work before the commit, the lock is never held across a round trip.",
	Promise: "Sells exactly the stock, on any number of instances.",
	When:    "The first thing to try, whenever the rule fits in a WHERE clause.",
	Breaks:  "It slows down rather than going wrong: sales of one item still commit one at a time.",

	Open: guardedUpdate,
})

func guardedUpdate(a *app.App) app.Seller {
	take := a.SQL(`
		WITH taken AS (
			UPDATE sale.items SET stock = stock - $5 WHERE id = $4 AND stock >= $5 RETURNING id
		)
		INSERT INTO sale.orders (key, request, buyer, item, quantity)
		SELECT $1, $2, $3, id, $5 FROM taken`)

	return func(p *app.Purchase) (app.Answer, error) { return takeEach(p, take) }
}

// takeEach runs a statement that takes stock and inserts the order, for each item of the basket.
func takeEach(p *app.Purchase, take *app.Statement, more ...any) (app.Answer, error) {
	return p.Autocommit(func(c *app.Conn) (app.Answer, error) {
		for _, item := range p.Items {
			if taken, err := p.Take(c, take, item, more...); err != nil || !taken {
				return app.SoldOut, err
			}
		}
		p.Work()
		return app.Sold, nil
	})
}
