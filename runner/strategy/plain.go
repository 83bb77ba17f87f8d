package strategy

import "locklab/runner/app"

// plain is the sale that most applications start with: read the stock, check
// it, write back the computed value, insert the order. It is right only if
// something else keeps other buyers out between the read and the commit.
type plain struct {
	read, write *app.Statement
}

func newPlain(a *app.App) plain {
	return plain{
		read:  a.SQL(`SELECT stock FROM sale.items WHERE id = $1`),
		write: a.SQL(`UPDATE sale.items SET stock = $2 WHERE id = $1`),
	}
}

// sell is the whole transaction.
func (s plain) sell(p *app.Purchase, level app.Isolation) (app.Answer, error) {
	return p.Transact(level, func(tx *app.Conn) (app.Answer, error) { return s.steps(p, tx) })
}

// under is the whole transaction, with a lock taken before it and released after the commit.
func (s plain) under(lock app.Lock) app.Seller {
	return func(p *app.Purchase) (app.Answer, error) {
		return p.Hold(lock, func() (app.Answer, error) { return s.sell(p, app.ReadCommitted) })
	}
}

// lockingWith is the whole transaction, with a read that locks the row until the commit.
func (s plain) lockingWith(lockAndRead *app.Statement) app.Seller {
	return func(p *app.Purchase) (app.Answer, error) {
		return p.Transact(app.ReadCommitted, func(tx *app.Conn) (app.Answer, error) {
			return s.afterReading(p, tx, func(item int32) (int, error) {
				stock, _, err := tx.LockAndRead(lockAndRead, item)
				return stock, err
			})
		})
	}
}

func (s plain) steps(p *app.Purchase, tx *app.Conn) (app.Answer, error) {
	return s.afterReading(p, tx, func(item int32) (int, error) { return tx.Read(s.read, item) })
}

func (s plain) afterReading(p *app.Purchase, tx *app.Conn, read func(item int32) (int, error)) (app.Answer, error) {
	left, err := readAll(p, read)
	if left == nil {
		return app.SoldOut, err
	}
	p.Work()
	for i, item := range p.Items {
		if _, err := tx.Write(s.write, item, left[i]); err != nil {
			return app.Failed, err
		}
	}
	return app.Sold, p.InsertOrder(tx)
}

// readAll returns what the purchase would leave of each item, or nil if there is too little of one.
func readAll(p *app.Purchase, read func(item int32) (int, error)) ([]int, error) {
	left := make([]int, len(p.Items))
	for i, item := range p.Items {
		stock, err := read(item)
		if err != nil || stock < p.Quantity {
			return nil, err
		}
		left[i] = stock - p.Quantity
	}
	return left, nil
}
