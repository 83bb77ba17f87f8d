package strategy

import (
	"locklab/runner/app"
	"locklab/runner/spec"
)

var _ = register(Strategy{
	ID: "mixed-locks", Name: "Two kinds of lock", Family: Pitfalls, Colour: "#C8553D",
	Summary:     "Half the requests lock the row, and half trust the version.",
	How:         "Even requests use FOR UPDATE and leave the version alone. Odd ones use the version column.",
	Promise:     "Nothing, although each half is right by itself.",
	When:        "Never. Every writer of a row has to follow the same rule.",
	Breaks:      "A locking sale does not move the version, so a versioned one that read before it writes over it.",
	BreaksUnder: []spec.Hazard{spec.Contention},
	BuildsOn:    []string{"plain.go", "optimistic.go"},

	Open: func(a *app.App) app.Seller {
		locking := newPlain(a).lockingWith(a.SQL(`SELECT stock FROM sale.items WHERE id = $1 FOR UPDATE`))
		optimistic := newVersioned(a)

		return func(p *app.Purchase) (app.Answer, error) {
			if p.Request%2 == 0 {
				return locking(p) // the mistake: its write leaves the version as it was
			}
			return optimistic.sell(p)
		}
	},
})
