package strategy

import (
	"github.com/jackc/pgerrcode"

	"locklab/runner/app"
)

var _ = register(Strategy{
	ID: "repeatable-read", Name: "Repeatable read", Family: PostgresRetries, Colour: "#A6800A",
	Summary: "The plain sale at REPEATABLE READ, retried when Postgres refuses it.",
	How: "Postgres refuses to update a row that has changed since the transaction's snapshot (error 40001). " +
		"The whole transaction is then run again.",
	Promise: "On Postgres, never sells more than the stock. A buyer may run out of attempts.",
	When:    "For optimistic locking without a version column.",
	Breaks: "It does not carry over: MySQL's REPEATABLE READ lets the same code lose updates. " +
		"On a hot row most attempts are thrown away.",
	BuildsOn: []string{"plain.go"},

	RetryOn: []string{pgerrcode.SerializationFailure, pgerrcode.DeadlockDetected},
	Open: func(a *app.App) app.Seller {
		sale := newPlain(a)
		return func(p *app.Purchase) (app.Answer, error) { return sale.sell(p, app.RepeatableRead) }
	},
})
