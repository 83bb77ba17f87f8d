package strategy

import (
	"locklab/runner/app"
	"locklab/runner/audit"
	"locklab/runner/spec"
)

var _ = register(Strategy{
	ID: "share-lock-upgrade", Name: "Share lock, then update", Family: Pitfalls, Colour: "#C8553D",
	Summary:     "FOR SHARE where FOR UPDATE was needed.",
	How:         "The read takes a lock that many can hold at once. The write then needs the row to itself.",
	Promise:     "Never sells more than the stock, but most overlapping buyers fail.",
	When:        "Never for a row that you mean to write.",
	Breaks:      "Two readers each wait for the other to let go, until Postgres ends one as a deadlock.",
	BreaksUnder: []spec.Hazard{spec.Contention},
	Harms:       map[spec.Hazard]audit.Finding{spec.Contention: audit.Unsold},
	BuildsOn:    []string{"plain.go"},

	Open: func(a *app.App) app.Seller {
		return newPlain(a).lockingWith(a.SQL(`SELECT stock FROM sale.items WHERE id = $1 FOR SHARE`))
	},
})
