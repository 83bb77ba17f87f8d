package app

import (
	"context"
	"fmt"
	"time"
)

// watchPostgres fails once Postgres has closed the pool's connections, which is
// how another locklab stops the load of a suspended run. A sale that is down to
// Redis alone would never notice. Only an unused pool is tried, so no buyer waits.
func (l *Links) watchPostgres(ctx context.Context) error {
	for ticks := time.Tick(time.Second); ; {
		before := l.pool.Stat().AcquireCount()
		select {
		case <-ctx.Done():
			return nil
		case <-ticks:
		}
		if now := l.pool.Stat(); now.AcquireCount() > before || now.IdleConns() < 2 {
			continue
		}
		// A ping that was cut short would cost the next trial its connection.
		if err := insist(func() error { return l.pool.Ping(context.WithoutCancel(ctx)) }); err != nil {
			return fmt.Errorf("lost the connection to Postgres: %w", err)
		}
	}
}
