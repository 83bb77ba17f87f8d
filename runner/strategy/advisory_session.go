package strategy

import (
	"locklab/runner/app"
	"locklab/runner/arena"
)

var _ = register(Strategy{
	ID: "advisory-session", Name: "Session advisory lock", Family: PostgresLocks, Colour: "#A99BE0",
	Summary: "A named lock on one connection and the sale on a second: MySQL's GET_LOCK recipe.",
	How: "A first connection takes pg_advisory_lock and keeps it. A second one runs the transaction. " +
		"After the commit the first unlocks.",
	Promise: "Never sells more than the stock. It sells all of it while each instance has more connections than workers.",
	When:    "When a lock has to outlive one transaction. Otherwise take the transaction's advisory lock.",
	Breaks: "Once waiters hold every connection, the holder cannot get its second one, and all stand still " +
		"until a timeout. Postgres sees no deadlock. It cannot work through a transaction pooler.",
	Needs:    []arena.Need{arena.Session},
	BuildsOn: []string{"plain.go"},

	Open: func(a *app.App) app.Seller {
		lock := a.SQL(`SELECT pg_advisory_lock($1, $2)`)
		unlock := a.SQL(`SELECT pg_advisory_unlock_all()`)
		sale := newPlain(a)

		sellLocked := func(p *app.Purchase, session *app.Conn) (app.Answer, error) {
			for _, item := range p.Items {
				if err := session.Lock(lock, item, a.LockSpace(), item); err != nil {
					return app.Failed, err
				}
			}
			return sale.sell(p, app.ReadCommitted)
		}
		return func(p *app.Purchase) (app.Answer, error) {
			session, err := p.Connect()
			if err != nil {
				return app.Failed, err
			}
			defer session.Release()

			answer, err := sellLocked(p, session)
			// Whatever happened: the lock would go back to the pool with the connection.
			if _, err := session.Exec(unlock); err != nil {
				return app.Failed, err
			}
			return answer, err
		}
	},
})
