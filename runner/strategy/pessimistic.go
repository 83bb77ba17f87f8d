package strategy

import "locklab/runner/app"

var _ = register(Strategy{
	ID: "pessimistic", Name: "Row lock", Family: PostgresLocks, Colour: "#0072B2", Default: true,
	Summary: "SELECT … FOR UPDATE, then check and write.",
	How: "The read locks the item's row until the transaction ends. Other buyers queue " +
		"inside Postgres and each reads the stock that the last one left.",
	Promise: "Sells exactly the stock, on any number of instances.",
	When:    "The usual choice when there is real logic between the read and the write.",
	Breaks: "It slows down rather than going wrong. Every waiter holds a connection, so a hot row " +
		"can drain the pool, and baskets locked in different orders deadlock.",
	BuildsOn: []string{"plain.go"},

	Open: func(a *app.App) app.Seller {
		return newPlain(a).lockingWith(a.SQL(`SELECT stock FROM sale.items WHERE id = $1 FOR UPDATE`))
	},
})
