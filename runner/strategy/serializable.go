package strategy

import (
	"github.com/jackc/pgerrcode"

	"locklab/runner/app"
)

var _ = register(Strategy{
	ID: "serializable", Name: "Serializable", Family: PostgresRetries, Colour: "#C2B330",
	Summary: "The plain sale at SERIALIZABLE, retried when Postgres refuses it.",
	How: "Postgres tracks what each transaction reads and writes, and fails any that could not have run " +
		"one after another (error 40001). The whole transaction is then run again.",
	Promise: "Never sells more than the stock, and keeps any other rule that the code checks. A buyer may run out of attempts.",
	When:    "When the rules span several rows or tables and you want no locks to reason about.",
	Breaks: "It protects only if every writer uses it and every caller retries. It also refuses some transactions " +
		"that would have been fine.",
	BuildsOn: []string{"plain.go"},

	RetryOn: []string{pgerrcode.SerializationFailure, pgerrcode.DeadlockDetected},
	Open: func(a *app.App) app.Seller {
		sale := newPlain(a)
		return func(p *app.Purchase) (app.Answer, error) { return sale.sell(p, app.Serializable) }
	},
})
