package strategy

import (
	"cmp"
	"strconv"

	"locklab/runner/app"
	"locklab/runner/arena"
	"locklab/runner/audit"
	"locklab/runner/spec"
)

var _ = register(Strategy{
	ID: "redis-gate", Name: "Leaky gate in Redis", Family: Pitfalls, Colour: "#C8553D",
	Summary: "A read and a decrement in Redis decide the answer; a strict writer decides the order.",
	How: "The gate reads a counter and, if there is stock, decrements it and says yes. " +
		"A guarded update then writes the order, and its verdict never reaches the buyer.",
	Promise:     "The database is exactly right. The answers are not.",
	When:        "Never. Check and decrement in one script.",
	Breaks:      "Many buyers read the last unit before any of them decrements. All are told yes, and one gets it.",
	BreaksUnder: []spec.Hazard{spec.Contention},
	Harms:       map[spec.Hazard]audit.Finding{spec.Contention: audit.BrokenPromises},
	BuildsOn:    []string{"atomic.go"},

	Objects: func(s spec.Settings) *spec.Problem {
		if s.OnePerBuyer {
			return &spec.Problem{Key: "one_per_buyer", Reason: "answers before anything has looked at the buyer; switch one_per_buyer off"}
		}
		return singleItem(s)
	},
	Layout: arena.Layout{Redis: true, Keys: arena.Keys{Single: []string{"stock"}}, RedisSeed: seedStock},
	Open: func(a *app.App) app.Seller {
		gate := a.Key("stock")
		writer := guardedUpdate(a)

		return func(p *app.Purchase) (app.Answer, error) {
			item := strconv.Itoa(int(p.Items[0]))
			stock, err := p.Do(a.Redis.B().Hget().Key(gate).Field(item).Build())
			if err != nil || stock < int64(p.Quantity) {
				return app.SoldOut, err
			}
			p.SawStock(p.Items[0], stock)
			// The mistake: others have passed the same check by now, and nobody looks at what this returns.
			_, broken := p.Do(a.Redis.B().Hincrby().Key(gate).Field(item).Increment(-int64(p.Quantity)).Build())

			_, err = writer(p) // stands for a queue's consumer: its "sold out" goes nowhere
			return app.Sold, cmp.Or(broken, err)
		}
	},
})
