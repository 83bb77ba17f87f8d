package strategy

import (
	"github.com/jackc/pgerrcode"

	"locklab/runner/probe"
	"locklab/runner/spec"
	"locklab/runner/target/mysql"
)

var _ = register(Strategy{
	ID: "nowait", Name: "Row lock, NOWAIT", Family: PostgresLocks, Colour: "#6699CC",
	Summary: "FOR UPDATE NOWAIT, and back off when the row is taken.",
	How: "As the row lock, but a buyer who finds the row locked gets an error at once, gives " +
		"the connection back, sleeps by the backoff policy and tries again.",
	Promise:    "Never sells more than the stock. A buyer may run out of attempts.",
	When:       "Where waiters must not sit on connections that other work needs.",
	Breaks:     "There is no queue, so luck decides who gets in, and the unlucky give up while stock is left.",
	Exceptions: Exceptions{mayFailBuyers(strictPostgres)},

	RetryOn: Codes{spec.Postgres: {pgerrcode.LockNotAvailable}, spec.MySQL: {mysql.LockNoWait, mysql.LockWaitTimeout}},

	Buy: func(r *probe.Request, db *probe.Conn) probe.Answer {
		db.Exec(`BEGIN`)
		stock := make([]int, len(r.Items))
		for i, item := range r.Items {
			stock[i] = db.Value(`SELECT stock FROM items WHERE id = $1 FOR UPDATE NOWAIT`, item)
			if stock[i] < r.Quantity {
				db.Exec(`ROLLBACK`)
				return probe.SoldOut
			}
		}
		r.Work()
		for i, item := range r.Items {
			db.Exec(`UPDATE items SET stock = $2 WHERE id = $1`, item, stock[i]-r.Quantity)
			db.Exec(`INSERT INTO orders (key, request, buyer, item, quantity) VALUES ($1, $2, $3, $4, $5)`, r.Key, r.ID, r.Buyer, item, r.Quantity)
		}
		db.Exec(`COMMIT`)
		return probe.Sold
	},
})
