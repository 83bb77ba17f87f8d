package strategy

import "locklab/runner/app"

var _ = register(Strategy{
	ID: "advisory", Name: "Advisory lock", Family: PostgresLocks, Colour: "#7B6FD0",
	Summary: "A named lock that ends with the transaction.",
	How: "The transaction first takes pg_advisory_xact_lock on the item's number, then reads, checks " +
		"and writes. Postgres releases the lock at commit or rollback.",
	Promise: "Sells exactly the stock, on any number of instances.",
	When:    "When what must be guarded is not one row, or the row does not exist yet.",
	Breaks: "The lock is only a convention: any code that writes the stock without it loses updates. " +
		"Waiters hold connections.",
	BuildsOn: []string{"plain.go"},

	Open: func(a *app.App) app.Seller {
		lock := a.SQL(`SELECT pg_advisory_xact_lock($1, $2)`)
		sale := newPlain(a)

		return func(p *app.Purchase) (app.Answer, error) {
			return p.Transact(app.ReadCommitted, func(tx *app.Conn) (app.Answer, error) {
				for _, item := range p.Items {
					if err := tx.Lock(lock, item, a.LockSpace(), item); err != nil {
						return app.Failed, err
					}
				}
				// The read is a later statement, so its snapshot is taken with the lock in hand.
				return sale.steps(p, tx)
			})
		}
	},
})
