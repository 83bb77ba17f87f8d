package strategy

import (
	"locklab/runner/audit"
	"locklab/runner/probe"
	"locklab/runner/spec"
	"locklab/runner/target"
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

	Objects: func(s spec.Settings) *spec.Problem {
		if s.OnePerBuyer {
			return &spec.Problem{Key: "one_per_buyer", Reason: "answers before anything has looked at the buyer; switch one_per_buyer off"}
		}
		return singleItem(s)
	},
	Layout: target.Layout{
		Redis: true, Keys: target.Keys{Single: []string{"stock"}},
		RedisSeed: `for item = 0, ARGV[1] - 1 do redis.call('HSET', KEYS[1], item, ARGV[2]) end`,
	},

	Buy: func(r *probe.Request, db *probe.Conn) probe.Answer {
		gate, item := r.RedisKey("stock"), r.Items[0]
		if r.Redis("HGET", gate, item).Int() < r.Quantity {
			return probe.SoldOut
		}
		// The mistake: others have passed the same check by now, and nobody looks at what this returns.
		r.Redis("HINCRBY", gate, item, -r.Quantity)

		r.Note("The answer is now yes, whatever the next statement does. In a real system a queue's consumer would send that statement later")
		guardedSale(r, db)
		return probe.Sold
	},
})
