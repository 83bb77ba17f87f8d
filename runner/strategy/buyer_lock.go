package strategy

import (
	"strconv"

	"locklab/runner/app"
	"locklab/runner/arena"
	"locklab/runner/audit"
	"locklab/runner/spec"
)

var _ = register(Strategy{
	ID: "buyer-lock", Name: "One per buyer, by a Redis lock", Family: Pitfalls, Colour: "#3C8DBC",
	Summary:     "A fix for the double submit: the check and the sale run under a lock on the buyer.",
	How:         "The second half of a double click waits for the first, then finds its order.",
	Promise:     "One order a buyer while every holder finishes within its lease and Redis keeps its data.",
	When:        "When a unique constraint cannot express the rule.",
	Breaks:      "As any Redis lock: a holder that outlives its lease lets the second click in.",
	BreaksUnder: leaseHazards,
	Harms:       map[spec.Hazard]audit.Finding{spec.Stall: audit.Duplicates, spec.Freeze: audit.Duplicates, spec.RedisLoss: audit.Duplicates},
	Objects:     singleItem,
	BuildsOn:    []string{"check_buyer.go", "redis_spin.go"},

	Layout: arena.Layout{Redis: true, Keys: arena.Keys{PerBuyer: []string{"buyer"}}, NoBuyerConstraint: true, Tables: indexBuyers},
	Open: func(a *app.App) app.Seller {
		lock := spinLock(a, func(p *app.Purchase, _ int32) string { return a.Key("buyer:" + strconv.Itoa(int(p.Buyer))) })
		sell := checkBuyer(a)

		return func(p *app.Purchase) (app.Answer, error) {
			return p.Hold(lock, func() (app.Answer, error) { return sell(p) })
		}
	},
})
