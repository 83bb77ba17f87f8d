package strategy

import (
	"time"

	"locklab/runner/app"
	"locklab/runner/arena"
	"locklab/runner/spec"
)

var _ = register(Strategy{
	ID: "redis-fenced", Name: "Redis lock with fencing", Family: RedisLocks, Colour: "#A259C4",
	Summary: "Each holder gets a rising token, and Postgres refuses a write from an overtaken one.",
	How: "Taking the lock also takes the next token. The holder stamps it on the row as it reads, only over a lower " +
		"one, and that commits at once. Its write goes through only if the stamp is still its own; if not, it tries again.",
	Promise: "Never sells more than the stock, whatever happens to the lease or to Redis.",
	When:    "When you must have a Redis lock and must also be right.",
	Breaks: "It pays a second commit for every request, and the store has to check the token. " +
		"If Redis forgets its counter, stamps are refused until it has caught up.",
	BuildsOn: []string{"lease.go"},

	Layout: arena.Layout{
		Redis:  true,
		Keys:   arena.Keys{PerItem: []string{"lock", "token"}},
		Tables: func(spec.Settings) string { return `ALTER TABLE sale.items ADD fence bigint NOT NULL DEFAULT 0;` },
	},
	Open: func(a *app.App) app.Seller {
		f := fenced{
			app: a,
			acquire: a.Lua(`
				if not redis.call('SET', KEYS[1], ARGV[1], 'NX', 'PX', ARGV[2]) then return 0 end
				return redis.call('INCR', KEYS[2])`),
			release: a.Lua(deleteIfOwner),
			renew:   a.Lua(renewIfOwner),
			stamp:   a.SQL(`UPDATE sale.items SET fence = $2 WHERE id = $1 AND fence < $2 RETURNING stock`),
			write:   a.SQL(`UPDATE sale.items SET stock = $2 WHERE id = $1 AND fence = $3`),
		}
		return f.sell
	},
})

type fenced struct {
	app                     *app.App
	acquire, release, renew *app.Script
	stamp, write            *app.Statement
}

func (f fenced) sell(p *app.Purchase) (app.Answer, error) {
	tokens := map[int32]int64{}
	lock := func(p *app.Purchase, item int32, deadline time.Time) (app.Held, error) {
		keys, owner := []string{f.app.ItemKey("lock", item), f.app.ItemKey("token", item)}, p.Owner()
		err := poll(p, f.app.Settings.Poll, deadline, func() (acquired bool, err error) {
			tokens[item], err = f.acquire.Int(keys, owner, f.app.LeaseMS())
			return tokens[item] > 0, err
		})
		return leased(f.app, f.release, f.renew, keys, owner), err
	}
	return p.Hold(lock, func() (app.Answer, error) { return f.sellHolding(p, tokens) })
}

func (f fenced) sellHolding(p *app.Purchase, tokens map[int32]int64) (app.Answer, error) {
	left := make([]int, len(p.Items))
	for i, item := range p.Items {
		stock, stamped, err := f.stampAndRead(p, item, tokens[item])
		switch {
		case err != nil || !stamped:
			return app.Fenced, err
		case stock < p.Quantity:
			return app.SoldOut, nil
		}
		left[i] = stock - p.Quantity
	}
	p.Work()
	return p.Transact(app.ReadCommitted, func(tx *app.Conn) (app.Answer, error) {
		for i, item := range p.Items {
			if written, err := tx.Write(f.write, item, left[i], tokens[item]); err != nil || !written {
				return app.Fenced, err
			}
		}
		return app.Sold, p.InsertOrder(tx)
	})
}

// stampAndRead commits by itself. Inside the sale's transaction it would hold
// the row, and this would be the row lock in disguise.
func (f fenced) stampAndRead(p *app.Purchase, item int32, token int64) (stock int, stamped bool, err error) {
	c, err := p.Connect()
	if err != nil {
		return 0, false, err
	}
	defer c.Release()
	return c.LockAndRead(f.stamp, item, token)
}
