package strategy

import "locklab/runner/probe"

var _ = register(Strategy{
	ID: "optimistic", Name: "Version column", Family: PostgresRetries, Colour: "#E69F00", Default: true,
	Summary: "Write only if the version is unchanged; otherwise back off and retry.",
	How: "The read takes no lock and remembers the row's version. The write names that version, and changes " +
		"nothing if someone else got there first. The loser starts again in a new transaction.",
	Promise: "Never sells more than the stock. A buyer may run out of attempts.",
	When:    "Where conflicts are rare: many items, few buyers each.",
	Breaks: "On a hot row only one of all those in flight wins, and the rest is wasted work. " +
		"Without retries it leaves stock unsold.",
	Exceptions: readsFirst,

	Buy: func(r *probe.Request, db *probe.Conn) probe.Answer {
		db.Exec(`BEGIN`)
		stock, version := make([]int, len(r.Items)), make([]int, len(r.Items))
		for i, item := range r.Items {
			db.Row(`SELECT stock, version FROM items WHERE id = $1`, item).Scan(&stock[i], &version[i])
			if stock[i] < r.Quantity {
				db.Exec(`ROLLBACK`)
				return probe.SoldOut
			}
		}
		r.Work()
		r.Note("If the update changes no row, roll back, back off and start again")
		for i, item := range r.Items {
			if db.Exec(`UPDATE items SET stock = $2, version = version + 1 WHERE id = $1 AND version = $3`,
				item, stock[i]-r.Quantity, version[i]) == 0 {
				db.Exec(`ROLLBACK`)
				return probe.Conflict
			}
			db.Exec(`INSERT INTO orders (key, request, buyer, item, quantity) VALUES ($1, $2, $3, $4, $5)`, r.Key, r.ID, r.Buyer, item, r.Quantity)
		}
		db.Exec(`COMMIT`)
		return probe.Sold
	},
})
