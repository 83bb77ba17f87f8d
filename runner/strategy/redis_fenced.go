package strategy

import (
	"time"

	"locklab/runner/probe"
	"locklab/runner/spec"
	"locklab/runner/target"
)

var _ = register(Strategy{
	ID: "redis-fenced", Name: "Redis lock with fencing", Family: RedisLocks, Colour: "#A259C4",
	Summary: "Each holder gets a rising token, and the database refuses a write from an overtaken one.",
	How: "Taking the lock also takes the next token. The holder stamps it on the row as it reads, only over a lower " +
		"one, and that commits at once. Its write goes through only if the stamp is still its own; if not, it tries again.",
	Promise: "Never sells more than the stock, whatever happens to the lease or to Redis.",
	When:    "When you must have a Redis lock and must also be right.",
	Breaks: "It pays a second commit for every request, and the store has to check the token. " +
		"If Redis forgets its counter, stamps are refused until it has caught up.",
	Exceptions: neverCollides,

	Layout: target.Layout{
		Redis:  true,
		Keys:   target.Keys{PerItem: []string{"lock", "token"}},
		Tables: func(spec.Settings) string { return `ALTER TABLE items ADD fence bigint NOT NULL DEFAULT 0;` },
	},

	Buy: func(r *probe.Request, db *probe.Conn) probe.Answer {
		tokens := make([]int, len(r.Items))
		for i, item := range r.Items {
			keys, owner, lease := []string{r.ItemKey("lock", item), r.ItemKey("token", item)}, r.Owner(), r.Settings.Lease
			unlock := r.Lock(item, probe.Lock{
				Take: func(deadline time.Time) bool {
					return poll(r, deadline, func() bool {
						tokens[i] = r.Eval(`
							if not redis.call('SET', KEYS[1], ARGV[1], 'NX', 'PX', ARGV[2]) then return 0 end
							return redis.call('INCR', KEYS[2])`,
							keys, owner, lease).Int()
						return tokens[i] > 0
					})
				},
				Renew:   func(watchdog *probe.Task) bool { return watchdog.Eval(renewIfOwner, keys[:1], owner, lease).Int() == 1 },
				Release: func() bool { return r.Eval(deleteIfOwner, keys[:1], owner).Int() == 1 },
			})
			defer unlock()
		}

		// The stamp commits by itself. Inside the sale's transaction it would hold
		// the row, and this would be the row lock in disguise.
		r.Note("If either update changes no row, a later holder has overtaken this one: unlock, back off and start again")
		stock := make([]int, len(r.Items))
		for i, item := range r.Items {
			var stamped bool
			if r.OnMySQL() { // which has no RETURNING. Nobody else can write the stock while the stamp is this one's.
				stamped = db.Exec(`UPDATE items SET fence = $2 WHERE id = $1 AND fence < $2`, item, tokens[i]) > 0 &&
					db.Row(`SELECT stock FROM items WHERE id = $1 AND fence = $2`, item, tokens[i]).Scan(&stock[i])
			} else {
				stamped = db.Row(`UPDATE items SET fence = $2 WHERE id = $1 AND fence < $2 RETURNING stock`, item, tokens[i]).Scan(&stock[i])
			}
			db.Close()
			if !stamped {
				return probe.Fenced
			}
			if stock[i] < r.Quantity {
				return probe.SoldOut
			}
		}
		r.Work()

		db.Exec(`BEGIN`)
		for i, item := range r.Items {
			if db.Exec(`UPDATE items SET stock = $2 WHERE id = $1 AND fence = $3`, item, stock[i]-r.Quantity, tokens[i]) == 0 {
				db.Exec(`ROLLBACK`)
				return probe.Fenced
			}
			db.Exec(`INSERT INTO orders (key, request, buyer, item, quantity) VALUES ($1, $2, $3, $4, $5)`, r.Key, r.ID, r.Buyer, item, r.Quantity)
		}
		db.Exec(`COMMIT`)
		return probe.Sold
	},
})
