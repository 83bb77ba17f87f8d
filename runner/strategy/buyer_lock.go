package strategy

import (
	"strconv"
	"time"

	"locklab/runner/audit"
	"locklab/runner/probe"
	"locklab/runner/spec"
	"locklab/runner/target"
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

	Layout: target.Layout{
		Redis: true, Keys: target.Keys{PerBuyer: []string{"buyer"}}, NoBuyerConstraint: true,
		Tables: func(spec.Settings) string { return `CREATE INDEX by_buyer ON orders (buyer)` },
	},

	Buy: func(r *probe.Request, db *probe.Conn) probe.Answer {
		key, owner, lease := []string{r.RedisKey("buyer:" + strconv.Itoa(int(r.Buyer)))}, r.Owner(), r.Settings.Lease
		unlock := r.Lock(r.Items[0], probe.Lock{
			Take: func(deadline time.Time) bool {
				return poll(r, deadline, func() bool { return r.Redis("SET", key[0], owner, "NX", "PX", lease).Text() == "OK" })
			},
			Renew:   func(watchdog *probe.Task) bool { return watchdog.Eval(renewIfOwner, key, owner, lease).Int() == 1 },
			Release: func() bool { return r.Eval(deleteIfOwner, key, owner).Int() == 1 },
		})
		defer unlock()

		if r.Settings.OnePerBuyer {
			orders := db.Value(`SELECT count(*) FROM orders WHERE buyer = $1`, r.Buyer)
			db.Close()
			if orders > 0 {
				return probe.Duplicate
			}
		}
		return guardedSale(r, db)
	},
})
