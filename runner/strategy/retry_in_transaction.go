package strategy

import (
	"locklab/runner/app"
	"locklab/runner/audit"
	"locklab/runner/spec"
)

var _ = register(Strategy{
	ID: "retry-in-transaction", Name: "Retry inside the transaction", Family: Pitfalls, Colour: "#C8553D",
	Summary:     "An optimistic retry loop inside one REPEATABLE READ transaction.",
	How:         "After a conflict it backs off, then reads and writes again without starting a new transaction.",
	Promise:     "Never sells more than the stock, but no retry can succeed.",
	When:        "Never. The loop goes around the transaction.",
	Breaks:      "The conflict (40001) aborts the transaction, so every retry fails with 25P02 and stock is left unsold.",
	BreaksUnder: []spec.Hazard{spec.Contention},
	Harms:       map[spec.Hazard]audit.Finding{spec.Contention: audit.Unsold},
	BuildsOn:    []string{"optimistic.go"},

	Open: func(a *app.App) app.Seller {
		sale := newVersioned(a)

		return func(p *app.Purchase) (app.Answer, error) {
			return p.Transact(app.RepeatableRead, func(tx *app.Conn) (app.Answer, error) {
				for { // the mistake: this loop belongs outside Transact
					answer, err := sale.steps(p, tx)
					if !app.Refused(err) {
						return answer, err
					}
					if !p.RetryAfter(err) {
						return app.GaveUp, nil
					}
				}
			})
		}
	},
})
