package strategy

import (
	"github.com/jackc/pgerrcode"

	"locklab/runner/app"
)

var _ = register(Strategy{
	ID: "nowait", Name: "Row lock, NOWAIT", Family: PostgresLocks, Colour: "#6699CC",
	Summary: "FOR UPDATE NOWAIT, and back off when the row is taken.",
	How: "As the row lock, but a buyer who finds the row locked gets an error at once, gives " +
		"the connection back, sleeps by the backoff policy and tries again.",
	Promise:  "Never sells more than the stock. A buyer may run out of attempts.",
	When:     "Where waiters must not sit on connections that other work needs.",
	Breaks:   "There is no queue, so luck decides who gets in, and the unlucky give up while stock is left.",
	BuildsOn: []string{"plain.go"},

	RetryOn: []string{pgerrcode.LockNotAvailable},
	Open: func(a *app.App) app.Seller {
		return newPlain(a).lockingWith(a.SQL(`SELECT stock FROM sale.items WHERE id = $1 FOR UPDATE NOWAIT`))
	},
})
