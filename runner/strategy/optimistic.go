package strategy

import "locklab/runner/app"

var _ = register(Strategy{
	ID: "optimistic", Name: "Version column", Family: PostgresRetries, Colour: "#E69F00", Default: true,
	Summary: "Write only if the version is unchanged; otherwise back off and retry.",
	How: "The read takes no lock and remembers the row's version. The write names that version, and changes " +
		"nothing if someone else got there first. The loser starts again in a new transaction.",
	Promise: "Never sells more than the stock. A buyer may run out of attempts.",
	When:    "Where conflicts are rare: many items, few buyers each.",
	Breaks: "On a hot row only one of all those in flight wins, and the rest is wasted work. " +
		"Without retries it leaves stock unsold.",

	Open: func(a *app.App) app.Seller { return newVersioned(a).sell },
})

type versioned struct {
	read, write *app.Statement
}

func newVersioned(a *app.App) versioned {
	return versioned{
		read:  a.SQL(`SELECT stock, version FROM sale.items WHERE id = $1`),
		write: a.SQL(`UPDATE sale.items SET stock = $2, version = version + 1 WHERE id = $1 AND version = $3`),
	}
}

func (s versioned) sell(p *app.Purchase) (app.Answer, error) {
	return p.Transact(app.ReadCommitted, func(tx *app.Conn) (app.Answer, error) { return s.steps(p, tx) })
}

func (s versioned) steps(p *app.Purchase, tx *app.Conn) (app.Answer, error) {
	left := make([]int, len(p.Items))
	versions := make([]int64, len(p.Items))
	for i, item := range p.Items {
		stock, err := tx.Read(s.read, item, &versions[i])
		if err != nil || stock < p.Quantity {
			return app.SoldOut, err
		}
		left[i] = stock - p.Quantity
	}
	p.Work()
	for i, item := range p.Items {
		written, err := tx.Write(s.write, item, left[i], versions[i])
		if err != nil || !written {
			return app.Conflict, err
		}
	}
	return app.Sold, p.InsertOrder(tx)
}
