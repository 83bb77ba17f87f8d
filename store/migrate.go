package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/uptrace/bun"

	"locklab/migrations"
	"locklab/runner/queue"
)

// migrate applies the scripts and notes the version in one transaction. bun's
// migrator takes two, and a crash between them leaves a store that never opens.
func (s *Store) migrate(ctx context.Context) error {
	scripts, err := migrations.All()
	if err != nil {
		return err
	}
	s.version = len(scripts)
	return s.transact(ctx, func(ctx context.Context, tx bun.Tx) error {
		if err := lockNamed(ctx, tx, "migration"); err != nil {
			return err
		}
		version, err := s.storedVersion(ctx, tx)
		if err != nil || version == s.version {
			return err
		}
		if version == 0 {
			err = createSchema(ctx, tx)
		} else {
			// Every write reads this table first, so none of an older release runs beside the scripts.
			_, err = tx.ExecContext(ctx, "LOCK locklab.version")
		}
		if err != nil {
			return err
		}
		for i := version; i < len(scripts); i++ {
			if _, err := tx.Tx.ExecContext(ctx, scripts[i]); err != nil {
				return fmt.Errorf("migrate to version %d: %w", i+1, err)
			}
		}
		if err := reindex(ctx, tx); err != nil {
			return fmt.Errorf("migrate to version %d: %w", s.version, err)
		}
		_, err = tx.ExecContext(ctx, "UPDATE locklab.version SET version = ?", s.version)
		return err
	})
}

// noticeableRuns is how many runs make an upgrade take long enough to say so.
const noticeableRuns = 1000

// reindex derives each run's columns and digest afresh, which a script cannot: SQL does not read zstd.
func reindex(ctx context.Context, tx bun.Tx) error {
	// Decoding a large run may take longer than a transaction may otherwise be idle.
	if _, err := tx.ExecContext(ctx, "SET LOCAL idle_in_transaction_session_timeout = '1min'"); err != nil {
		return err
	}
	var ids []string
	if err := tx.NewSelect().Model((*runRow)(nil)).Column("id").Scan(ctx, &ids); err != nil {
		return err
	}
	if len(ids) >= noticeableRuns {
		slog.Info("upgrading the store, which reads every run once", "runs", len(ids))
	}
	for _, id := range ids {
		runs, err := load(ctx, tx, []string{id})
		if errors.Is(err, errDamaged) {
			continue // it must not keep the others from opening
		}
		if err != nil {
			return err
		}
		digest := digestOf(runs[id])
		packed, err := pack(digest)
		if err == nil {
			err = update(ctx, tx, &documentsRow{RunID: id, Digest: packed}, "digest")
		}
		if err == nil {
			err = update(ctx, tx, newRunRow(runs[id], digest))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// storedVersion is 0 for a database that holds no store yet.
func (s *Store) storedVersion(ctx context.Context, tx bun.Tx) (int, error) {
	exists, err := tx.NewSelect().Table("pg_catalog.pg_tables").Where("schemaname = 'locklab' AND tablename = 'version'").Exists(ctx)
	if err != nil || !exists {
		return 0, err
	}
	return s.checkVersion(ctx, tx)
}

// checkVersion reads the store's version, and refuses one from after this release.
func (s *Store) checkVersion(ctx context.Context, tx bun.Tx) (version int, err error) {
	if err := tx.QueryRowContext(ctx, "SELECT version FROM locklab.version").Scan(&version); err != nil {
		return 0, err
	}
	if version > s.version {
		return 0, fmt.Errorf("%w to version %d; this one knows up to %d, and leaves it untouched: "+
			"upgrade locklab, or choose another store with --data-dir or --store-url", queue.ErrNewerStore, version, s.version)
	}
	return version, nil
}

// createSchema looks first, as IF NOT EXISTS would refuse a role that was given
// the schema but may not create one.
func createSchema(ctx context.Context, tx bun.Tx) error {
	exists, err := tx.NewSelect().Table("pg_catalog.pg_namespace").Where("nspname = 'locklab'").Exists(ctx)
	if err != nil || exists {
		return err
	}
	if _, err := tx.ExecContext(ctx, "CREATE SCHEMA locklab"); err != nil {
		return fmt.Errorf(`create the schema "locklab" (the role needs CREATE on the database, or to own that schema): %w`, err)
	}
	return nil
}
