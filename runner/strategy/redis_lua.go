package strategy

import (
	"locklab/runner/audit"
	"locklab/runner/history"
	"locklab/runner/probe"
	"locklab/runner/spec"
	"locklab/runner/target"
)

var _ = register(Strategy{
	ID: "redis-lua", Name: "Redis counter", Family: RedisStock, Colour: "#56B4E9", Default: true,
	Summary: "A script takes the stock in Redis; then the order is inserted.",
	How: "One script checks and subtracts, so there is no lock, and those who come too late never reach the database. " +
		"The winners insert their orders side by side. If an insert certainly failed, the stock is given back.",
	Promise: "Sells exactly the stock while nothing dies between the script and the insert, and Redis keeps its data.",
	When:    "When most buyers will be refused and you can reconcile Redis against the ledger afterwards.",
	Breaks: "The two writes are not one. A crash or a lost reply after the script leaves stock taken and no order; " +
		"a Redis that loses recent writes sells the same units again. Under one_per_buyer a second click is called a duplicate " +
		"as soon as the first has taken stock, which is false if that one's insert then fails. " +
		"That claim is the buyer alone, so a shop that allows one of each item must claim buyer and item.",
	BreaksUnder: []spec.Hazard{spec.Kill, spec.LostReply, spec.RedisLoss},
	Harms:       map[spec.Hazard]audit.Finding{spec.Kill: audit.Drift, spec.LostReply: audit.Drift},

	Layout: target.Layout{
		Redis: true, Keys: target.Keys{Single: []string{"stock", "claims"}}, StockHash: "stock",
		RedisSeed: `for item = 0, ARGV[1] - 1 do redis.call('HSET', KEYS[1], item, ARGV[2]) end`,
	},

	Open: func(app *probe.App) probe.Buy {
		keys := []string{app.RedisKey("stock"), app.RedisKey("claims")}
		const giveBack = `
			for i = 3, #ARGV do redis.call('HINCRBY', KEYS[1], ARGV[i], ARGV[2]) end
			return redis.call('HDEL', KEYS[2], ARGV[1])`
		app.Mention("Not sent now: the script that gives stock back. KEYS are stock and claims; ARGV is the claim, the quantity and the items", giveBack)

		return func(r *probe.Request, db *probe.Conn) probe.Answer {
			// A claim may be granted only once. Redis keeps the key that got it,
			// which tells a resend (the same key) from a double click (another).
			claim := r.Key
			if r.Settings.OnePerBuyer {
				claim = int64(r.Buyer)
			}
			r.Note("The claim is the request's key, or the buyer under one_per_buyer. " +
				"The script answers S (sold), R (a repeat: sold to this key before), N (too little stock) or D (duplicate: another key has the claim)")
			switch r.Eval(`
				local stock, claims, claim, key, quantity = KEYS[1], KEYS[2], ARGV[1], ARGV[2], tonumber(ARGV[3])
				local earlier = redis.call('HGET', claims, claim)
				if earlier then return earlier == key and 'R' or 'D' end
				for i = 4, #ARGV do
					if tonumber(redis.call('HGET', stock, ARGV[i])) < quantity then return 'N' end
				end
				for i = 4, #ARGV do redis.call('HINCRBY', stock, ARGV[i], -quantity) end
				redis.call('HSET', claims, claim, key)
				return 'S'`,
				keys, claim, r.Key, r.Quantity, r.Items).Text() {
			case "N":
				return probe.SoldOut
			case "D":
				return probe.Duplicate
			case "R":
				r.Took()
			default:
				r.Took(r.Items...)
			}
			r.Work()

			r.Note("If the database refuses the insert, send the script under Setup that gives the stock back. " +
				"After a duplicate key, or any other error, do not: the order may exist")
			if len(r.Items) > 1 { // otherwise the one statement commits by itself
				db.Exec(`BEGIN`)
			}
			for _, item := range r.Items {
				db.Exec(`INSERT INTO orders (key, request, buyer, item, quantity) VALUES ($1, $2, $3, $4, $5)`, r.Key, r.ID, r.Buyer, item, r.Quantity)
			}
			db.IfBegun(`COMMIT`)
			db.Close()

			// After an error that leaves any doubt the order may exist, and giving back would sell its units twice.
			if probe.Refused(r.Err()) && target.RefusalOf(r.Err()).Reason != history.DuplicateKey {
				err := r.Catch()
				r.Eval(giveBack, keys, claim, r.Quantity, r.Items)
				r.GaveBack()
				r.Fail(err)
			}
			return probe.Sold
		}
	},

	// The state changes first: the other way round, a unit could be sold again while its order is being paid.
	Release: func(r *probe.Request, db *probe.Conn, state string) bool {
		if !endHold(r, db, state) {
			return false
		}
		db.Close()
		r.Note("Only whoever changed the state gives the stock back. The claim stays, so that a resend is not sold again")
		r.Eval(`for i = 2, #ARGV do redis.call('HINCRBY', KEYS[1], ARGV[i], ARGV[1]) end return 'OK'`, []string{r.RedisKey("stock")}, r.Quantity, r.Items)
		r.GaveBack()
		return true
	},
})
