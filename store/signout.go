package store

import (
	"context"
	"time"

	"github.com/uptrace/bun"
)

// SignOut records that a browser's session has ended. It is remembered until it would have expired.
func (s *Store) SignOut(ctx context.Context, session string, expires time.Time) error {
	return s.write(ctx, func(ctx context.Context, tx bun.Tx) error {
		_, err := tx.ExecContext(ctx, `DELETE FROM locklab.sign_outs WHERE expires < ?;
			INSERT INTO locklab.sign_outs VALUES (?, ?) ON CONFLICT DO NOTHING`, now(), session, expires)
		return err
	})
}

// SignedOut reports whether SignOut was called for the session.
func (s *Store) SignedOut(ctx context.Context, session string) (bool, error) {
	return s.db.NewSelect().Table("locklab.sign_outs").Where("session = ?", session).Exists(ctx)
}
