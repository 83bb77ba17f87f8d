package strategy

import "locklab/runner/probe"

// sellEach sells a basket, all or nothing. Take sells one item, and reports whether there was enough.
// On Postgres that is one statement. MySQL cannot write to two tables in one.
func sellEach(r *probe.Request, db *probe.Conn, take func(item probe.Item) bool) probe.Answer {
	if len(r.Items) > 1 || r.HasWork() || r.OnMySQL() { // otherwise the one statement commits by itself
		db.Exec(`BEGIN`)
	}
	for _, item := range r.Items {
		if !take(item) {
			db.IfBegun(`ROLLBACK`)
			return probe.SoldOut
		}
	}
	r.Work()
	db.IfBegun(`COMMIT`)
	return probe.Sold
}

func insertOrder(r *probe.Request, db *probe.Conn, item probe.Item) bool {
	return db.Exec(`INSERT INTO orders (key, request, buyer, item, quantity) VALUES ($1, $2, $3, $4, $5)`, r.Key, r.ID, r.Buyer, item, r.Quantity) > 0
}
