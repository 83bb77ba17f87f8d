package store

import (
	"context"
	"database/sql"
	"runtime"
	"slices"

	"locklab/runner/record"

	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/pgdialect"
	"golang.org/x/sync/errgroup"
)

// Get returns a run as it stands, or ErrNotFound.
func (s *Store) Get(ctx context.Context, id string) (*record.Run, error) {
	runs, err := s.GetMany(ctx, []string{id})
	if err != nil {
		return nil, err
	}
	return runs[0], nil
}

// IDsStartingWith lists the ids that have the prefix.
func (s *Store) IDsStartingWith(ctx context.Context, prefix string) (ids []string, err error) {
	err = s.db.NewSelect().Model((*runRow)(nil)).Column("id").Where("starts_with(id, ?)", asText(prefix)).Scan(ctx, &ids)
	return ids, err
}

// GetMany returns runs in the order of their ids, or ErrNotFound if one is missing.
func (s *Store) GetMany(ctx context.Context, ids []string) ([]*record.Run, error) {
	loaded, err := load(ctx, s.db, ids)
	if err != nil {
		return nil, err
	}
	runs := make([]*record.Run, len(ids))
	for i, id := range ids {
		if runs[i] = loaded[id]; runs[i] == nil {
			return nil, NotFound(id)
		}
	}
	return runs, nil
}

// Series returns the latest finished runs of one experiment, the oldest first.
func (s *Store) Series(ctx context.Context, fingerprint string, limit int) ([]*record.Run, error) {
	var ids []string
	err := s.db.NewSelect().Model((*runRow)(nil)).Column("id").
		Where("fingerprint = ? AND status = ?", asText(fingerprint), record.Done).
		OrderExpr("created_at DESC, id DESC").Limit(int64(limit)).Scan(ctx, &ids)
	if err != nil {
		return nil, err
	}
	loaded, err := load(ctx, s.db, ids)
	if err != nil {
		return nil, err
	}
	var runs []*record.Run
	for _, id := range slices.Backward(ids) {
		if run := loaded[id]; run != nil { // or it was deleted just now
			runs = append(runs, run)
		}
	}
	return runs, nil
}

// load reads in one statement, and so from one snapshot, those of the runs that exist.
func load(ctx context.Context, db bun.IDB, ids []string) (map[string]*record.Run, error) {
	var rows []struct {
		RunID    string
		Result   int // in a head's row, how many results the run has
		Head     document[record.Run]
		Listings document[[]record.Listing]
		Body     document[record.Result]
	}
	err := db.NewRaw(`
		SELECT run_id, (SELECT count(*) FROM locklab.results WHERE run_id = d.run_id) AS result, head, listings, NULL AS body
		FROM locklab.documents d WHERE run_id = ANY (?0)
		UNION ALL
		SELECT run_id, result, NULL, NULL, body FROM locklab.results WHERE run_id = ANY (?0)`,
		pgdialect.Array(asTexts(ids))).Scan(ctx, &rows)
	if err != nil {
		return nil, err
	}
	runs := make(map[string]*record.Run, len(ids))
	for _, row := range rows {
		if row.Head != nil {
			run := new(record.Run)
			if err := row.Head.unpack(run); err != nil {
				return nil, err
			}
			run.Results = make([]record.Result, row.Result)
			runs[row.RunID] = run
		}
	}
	// Decoding takes most of the time.
	var decoding errgroup.Group
	decoding.SetLimit(runtime.GOMAXPROCS(0))
	for _, row := range rows {
		decoding.Go(func() error {
			if row.Head != nil {
				return row.Listings.unpack(&runs[row.RunID].Listings)
			}
			return row.Body.unpack(&runs[row.RunID].Results[row.Result])
		})
	}
	return runs, decoding.Wait()
}

// Records returns the per-request records of a result's shown trial, or nil if none are kept.
func (s *Store) Records(ctx context.Context, id string, result int) ([]byte, error) {
	rows, err := s.db.QueryContext(ctx, `
		SELECT record.body FROM locklab.runs
		LEFT JOIN locklab.results r ON r.run_id = id AND r.result = ?
		LEFT JOIN locklab.records record ON (record.run_id, record.result, trial) = (id, r.result, shown)
		WHERE id = ? ORDER BY part`, result, asText(id))
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var records []byte
	found := false
	for ; rows.Next(); found = true {
		var part sql.RawBytes
		if err := rows.Scan(&part); err != nil {
			return nil, err
		}
		records = append(records, part...)
	}
	if err := rows.Err(); err != nil {
		return nil, err
	}
	if !found {
		return nil, NotFound(id)
	}
	return records, nil
}

// Statuses leaves out the runs that do not exist.
func (s *Store) Statuses(ctx context.Context, ids []string) (map[string]record.Status, error) {
	var rows []runRow
	err := s.db.NewSelect().Model(&rows).Column("id", "status").Where("id IN (?)", bun.List(asTexts(ids))).Scan(ctx)
	statuses := make(map[string]record.Status, len(rows))
	for _, row := range rows {
		statuses[row.ID] = row.Status
	}
	return statuses, err
}
