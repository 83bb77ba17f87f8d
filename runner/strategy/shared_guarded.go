package strategy

import "locklab/runner/probe"

// guardedSale takes the stock if there is enough, and inserts the order.
func guardedSale(r *probe.Request, db *probe.Conn) probe.Answer {
	return sellEach(r, db, func(item probe.Item) bool {
		if r.OnMySQL() {
			return db.Exec(`UPDATE items SET stock = stock - $2 WHERE id = $1 AND stock >= $2`, item, r.Quantity) > 0 && insertOrder(r, db, item)
		}
		return db.Exec(`
			WITH taken AS (
				UPDATE items SET stock = stock - $5 WHERE id = $4 AND stock >= $5 RETURNING id
			)
			INSERT INTO orders (key, request, buyer, item, quantity)
			SELECT $1, $2, $3, id, $5 FROM taken`,
			r.Key, r.ID, r.Buyer, item, r.Quantity) > 0
	})
}
