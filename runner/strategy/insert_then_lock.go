package strategy

import (
	"locklab/runner/app"
	"locklab/runner/arena"
	"locklab/runner/audit"
	"locklab/runner/spec"
)

var _ = register(Strategy{
	ID: "insert-then-lock", Name: "Foreign key, then FOR UPDATE", Family: Pitfalls, Colour: "#C8553D",
	Summary:     "The order is inserted before its item is locked FOR UPDATE.",
	How:         "The order's foreign key quietly takes a KEY SHARE lock on the item. FOR UPDATE then needs the row to itself.",
	Promise:     "Never sells more than the stock, but most overlapping buyers fail.",
	When:        "Never. Lock first, or lock FOR NO KEY UPDATE.",
	Breaks:      "Two buyers each wait for the other's foreign key lock, until Postgres ends one as a deadlock.",
	BreaksUnder: []spec.Hazard{spec.Contention},
	Harms:       map[spec.Hazard]audit.Finding{spec.Contention: audit.Unsold},
	Objects:     singleItem,

	Layout: withForeignKey,
	Open: func(a *app.App) app.Seller {
		return orderFirst(a, a.SQL(`SELECT stock FROM sale.items WHERE id = $1 FOR UPDATE`))
	},
})

var withForeignKey = arena.Layout{Tables: func(spec.Settings) string {
	return `ALTER TABLE sale.orders ADD FOREIGN KEY (item) REFERENCES sale.items;`
}}

func orderFirst(a *app.App, lockAndRead *app.Statement) app.Seller {
	write := a.SQL(`UPDATE sale.items SET stock = $2 WHERE id = $1`)

	return func(p *app.Purchase) (app.Answer, error) {
		return p.Transact(app.ReadCommitted, func(tx *app.Conn) (app.Answer, error) {
			if err := p.InsertOrder(tx); err != nil {
				return app.Failed, err
			}
			stock, _, err := tx.LockAndRead(lockAndRead, p.Items[0])
			if err != nil || stock < p.Quantity {
				return app.SoldOut, err
			}
			p.Work()
			_, err = tx.Write(write, p.Items[0], stock-p.Quantity)
			return app.Sold, err
		})
	}
}
