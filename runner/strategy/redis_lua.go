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
	ID: "redis-lua", Name: "Redis counter", Family: RedisStock, Colour: "#56B4E9", Default: true,
	Summary: "A script takes the stock in Redis; then the order is inserted.",
	How: "One script checks and subtracts, so there is no lock, and those who come too late never reach Postgres. " +
		"The winners insert their orders side by side. If an insert certainly failed, the stock is given back.",
	Promise: "Sells exactly the stock while nothing dies between the script and the insert, and Redis keeps its data.",
	When:    "When most buyers will be refused and you can reconcile Redis against the ledger afterwards.",
	Breaks: "The two writes are not one. A crash or a lost reply after the script leaves stock taken and no order; " +
		"a Redis that falls back sells the same units again.",
	BreaksUnder: []spec.Hazard{spec.Kill, spec.LostReply, spec.RedisLoss},
	Harms:       map[spec.Hazard]audit.Finding{spec.Kill: audit.Drift, spec.LostReply: audit.Drift},

	Layout: arena.Layout{Redis: true, Keys: arena.Keys{Single: []string{"stock", "claims"}}, RedisSeed: seedStock, StockHash: "stock"},
	Open: func(a *app.App) app.Seller {
		c := counter{
			app:  a,
			keys: []string{a.Key("stock"), a.Key("claims")},
			take: a.Lua(`
				local stock, claims, claim, key, quantity = KEYS[1], KEYS[2], ARGV[1], ARGV[2], tonumber(ARGV[3])
				local earlier = redis.call('HGET', claims, claim)
				if earlier then return earlier == key and 'S' or 'D' end
				for i = 4, #ARGV do
					if tonumber(redis.call('HGET', stock, ARGV[i])) < quantity then return 'N' end
				end
				for i = 4, #ARGV do redis.call('HINCRBY', stock, ARGV[i], -quantity) end
				redis.call('HSET', claims, claim, key)
				return 'S'`),
			giveBack: a.Lua(`
				for i = 4, #ARGV do redis.call('HINCRBY', KEYS[1], ARGV[i], ARGV[3]) end
				redis.call('HDEL', KEYS[2], ARGV[1])
				return 'OK'`),
		}
		return c.sell
	},
})

const seedStock = `for item = 0, items - 1 do redis.call('HSET', prefix .. 'stock', item, stock) end`

// scriptAnswers are the letters with which a script answers a purchase.
var scriptAnswers = [...]app.Answer{'S': app.Sold, 'N': app.SoldOut, 'D': app.Duplicate}

// claim is what may be granted only once. Redis keeps the key that got it,
// which tells a resend (the same key) from a double click (another).
func claim(a *app.App, p *app.Purchase) int64 {
	if a.Settings.OnePerBuyer {
		return int64(p.Buyer)
	}
	return p.Key
}

type counter struct {
	app            *app.App
	keys           []string
	take, giveBack *app.Script
}

func (c counter) sell(p *app.Purchase) (app.Answer, error) {
	args := []string{strconv.FormatInt(claim(c.app, p), 10), strconv.FormatInt(p.Key, 10), strconv.Itoa(p.Quantity)}
	for _, item := range p.Items {
		args = append(args, strconv.Itoa(int(item)))
	}
	letter, err := p.Run(c.take, c.keys, args...)
	if err != nil {
		return app.Failed, err
	}
	if answer := scriptAnswers[letter[0]]; answer != app.Sold {
		return answer, nil
	}
	p.Granted()
	if err := p.Reply(); err != nil {
		return app.Failed, err
	}
	p.Work()

	answer, err := p.Commit(func(conn *app.Conn) (app.Answer, error) { return app.Sold, p.InsertOrder(conn) })
	// After an error that leaves any doubt the order may exist, and giving back would sell its units twice.
	if app.Refused(err) {
		_, broken := p.Run(c.giveBack, c.keys, args...)
		p.GaveBack()
		err = cmp.Or(broken, err)
	}
	return answer, err
}
