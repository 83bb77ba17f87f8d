package postgres

import (
	"context"
	"errors"
)

// Abandon does to a session what the death of its client would, and saves opening another.
func (c Conn) Abandon() error {
	sql := "SELECT pg_advisory_unlock_all()"
	if c.InTransaction() {
		sql = "ROLLBACK; " + sql
	}
	return failure(insist(func() error { return c.Conn.Conn().PgConn().Exec(context.Background(), sql).Close() }))
}

// Abandon does so to every connection that is not on loan.
func (p *Pool) Abandon(ctx context.Context) (err error) {
	for _, conn := range p.pool.AcquireAllIdle(ctx) {
		err = errors.Join(err, Conn{conn, &p.session}.Abandon())
		conn.Release()
	}
	return err
}
