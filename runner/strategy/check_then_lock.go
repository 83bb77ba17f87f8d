package strategy

import (
	"locklab/runner/app"
	"locklab/runner/spec"
)

var _ = register(Strategy{
	ID: "check-then-lock", Name: "Check, then lock", Family: Pitfalls, Colour: "#C8553D",
	Summary:     "The stock is checked before the lock, and not again inside it.",
	How:         "A quick read turns buyers away when the stock is gone. The others lock the row and subtract.",
	Promise:     "Nothing.",
	When:        "Never. An early check is fine only if the check is repeated under the lock.",
	Breaks:      "Everyone who passed the check while waiting for the lock gets a unit, and the stock goes below zero.",
	BreaksUnder: []spec.Hazard{spec.Contention},
	Objects:     singleItem,
	BuildsOn:    []string{"plain.go"},

	Open: func(a *app.App) app.Seller {
		lockAndRead := a.SQL(`SELECT stock FROM sale.items WHERE id = $1 FOR UPDATE`)
		sale := newPlain(a)

		return func(p *app.Purchase) (app.Answer, error) {
			return p.Transact(app.ReadCommitted, func(tx *app.Conn) (app.Answer, error) {
				item := p.Items[0]
				if stock, err := tx.Read(sale.read, item); err != nil || stock < p.Quantity {
					return app.SoldOut, err
				}
				stock, _, err := tx.LockAndRead(lockAndRead, item)
				if err != nil {
					return app.Failed, err
				}
				// The mistake: the stock may have run out during the wait.
				p.Work()
				if _, err := tx.Write(sale.write, item, stock-p.Quantity); err != nil {
					return app.Failed, err
				}
				return app.Sold, p.InsertOrder(tx)
			})
		}
	},
})
