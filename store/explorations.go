package store

import (
	"context"
	"database/sql"
	"errors"

	"github.com/uptrace/bun"

	"locklab/runner/record"
)

type explorationRow struct {
	bun.BaseModel `bun:"table:locklab.explorations"`

	Version string `bun:",pk"`
	RunID   string
	Body    document[record.Searches]
}

// Recall returns what a run has found of one version of a strategy file, or nil.
func (s *Store) Recall(ctx context.Context, version string) (record.Searches, error) {
	row := explorationRow{Version: version}
	switch err := s.db.NewSelect().Model(&row).WherePK().Scan(ctx); {
	case errors.Is(err, sql.ErrNoRows):
		return nil, nil
	case err != nil:
		return nil, err
	}
	var found record.Searches
	err := row.Body.unpack(&found)
	return found, err
}

// Remember keeps that for as long as the run is kept.
func (s *Store) Remember(ctx context.Context, run, version string, found record.Searches) error {
	body, err := pack(found)
	if err != nil {
		return err
	}
	return s.write(ctx, func(ctx context.Context, tx bun.Tx) error {
		_, err := tx.NewInsert().Model(&explorationRow{Version: version, RunID: run, Body: body}).On("CONFLICT (version) DO UPDATE").Exec(ctx)
		return err
	})
}
