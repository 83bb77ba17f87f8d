package store

import (
	"context"
	"fmt"

	"github.com/uptrace/bun"

	"locklab/migrations"
)

// migrate applies the scripts and notes the version in one transaction. bun's
// migrator takes two, and a crash between them leaves a store that never opens.
func (s *Store) migrate(ctx context.Context) error {
	scripts, err := migrations.All()
	if err != nil {
		return err
	}
	return s.exclusively(ctx, "migration", func(ctx context.Context, tx bun.Tx) error {
		version, err := schemaVersion(ctx, tx)
		if err != nil || version == len(scripts) {
			return err
		}
		if version > len(scripts) {
			return fmt.Errorf("a newer release of locklab wrote it (store version %d; this release reads up to %d), and it was left untouched: "+
				"upgrade locklab, or choose another store with --data-dir or --store-url", version, len(scripts))
		}
		if err := createSchema(ctx, tx); err != nil {
			return err
		}
		for i := version; i < len(scripts); i++ {
			if _, err := tx.Tx.ExecContext(ctx, scripts[i]); err != nil {
				return fmt.Errorf("migrate to version %d: %w", i+1, err)
			}
		}
		_, err = tx.ExecContext(ctx, "UPDATE locklab.version SET version = ?", len(scripts))
		return err
	})
}

func schemaVersion(ctx context.Context, tx bun.Tx) (version int, err error) {
	exists, err := tx.NewSelect().Table("pg_catalog.pg_tables").Where("schemaname = 'locklab' AND tablename = 'version'").Exists(ctx)
	if err != nil || !exists {
		return 0, err
	}
	err = tx.QueryRowContext(ctx, "SELECT version FROM locklab.version").Scan(&version)
	return version, err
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
