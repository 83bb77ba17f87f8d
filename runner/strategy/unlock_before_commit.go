package strategy

import (
	"locklab/runner/app"
	"locklab/runner/arena"
	"locklab/runner/spec"
)

var _ = register(Strategy{
	ID: "unlock-before-commit", Name: "Redis lock inside the transaction", Family: Pitfalls, Colour: "#C8553D",
	Summary:     "A Redis lock that is released before the commit.",
	How:         "The transaction begins, the lock is taken and released inside it, and then it commits.",
	Promise:     "Nothing.",
	When:        "Never. The lock goes around the transaction.",
	Breaks:      "The next holder reads before the last one's commit has landed, and writes over it.",
	BreaksUnder: []spec.Hazard{spec.Contention},
	BuildsOn:    []string{"plain.go", "redis_pubsub.go"},

	Needs:  []arena.Need{arena.PubSub},
	Layout: arena.Layout{Redis: true, Keys: itemLocks},
	Open:   func(a *app.App) app.Seller { return lockInside(a, newPubSubLock(a).lock) },
})

func lockInside(a *app.App, lock app.Lock) app.Seller {
	sale := newPlain(a)
	return func(p *app.Purchase) (app.Answer, error) {
		// The mistake: these two are nested the wrong way round.
		return p.Transact(app.ReadCommitted, func(tx *app.Conn) (app.Answer, error) {
			return p.Hold(lock, func() (app.Answer, error) { return sale.steps(p, tx) })
		})
	}
}
