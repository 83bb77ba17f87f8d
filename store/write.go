package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"

	"locklab/runner/record"

	"github.com/uptrace/bun"
)

// partSize bounds a statement, into which bun writes the bytes as hex.
const partSize = 1 << 20

// ErrUnfinished refuses to import a run that nothing here could ever finish.
var ErrUnfinished = errors.New("the run had not ended when it was exported: export it again once it has")

// Import stores an ended run with the records of its results' shown trials,
// all or nothing. A run whose id is taken is left as it is, and created is false.
func (s *Store) Import(ctx context.Context, run *record.Run, records map[int][]byte) (created bool, err error) {
	if !run.Status.Ended() {
		return false, ErrUnfinished
	}
	if !record.ValidID(run.ID) {
		return false, fmt.Errorf("%q is not the id of a run", run.ID)
	}
	err = s.write(ctx, func(ctx context.Context, tx bun.Tx) error {
		if created, err = insertRun(ctx, tx, run); err != nil || !created {
			return err
		}
		for result, body := range records {
			if result < 0 || result >= len(run.Results) {
				return fmt.Errorf("the run has records for result %d, and no such result", result)
			}
			if err := insertRecords(ctx, tx, run.ID, result, run.Results[result].Shown, body); err != nil {
				return err
			}
		}
		return nil
	})
	return created && err == nil, err
}

// Edit changes a run's title, notes or tags, whatever its status. change gets the
// run without its results, while no other writer can touch it.
func (s *Store) Edit(ctx context.Context, id string, change func(*record.Run)) error {
	return s.write(ctx, func(ctx context.Context, tx bun.Tx) error { return updateHead(ctx, tx, id, change) })
}

// Delete removes a run at once. A running one is also stopped, as by Cancel.
func (s *Store) Delete(ctx context.Context, id string) error {
	return s.changeQueue(ctx, func(ctx context.Context, tx bun.Tx) error {
		found, err := changed(tx.NewDelete().Model(&runRow{ID: asText(id)}).WherePK().Exec(ctx))
		if err != nil {
			return err
		}
		if !found {
			return NotFound(id)
		}
		return dequeue(ctx, tx, id)
	})
}

// Begin stores a running run's environment, listings and empty results.
func (s *Store) Begin(ctx context.Context, run *record.Run) error {
	listings, err := pack(run.Listings)
	if err != nil {
		return err
	}
	return s.updateResults(ctx, run, func(ctx context.Context, tx bun.Tx) error {
		if err := putEnvironment(ctx, tx, run); err != nil {
			return err
		}
		if err := update(ctx, tx, &documentsRow{RunID: run.ID, Listings: listings}, "listings"); err != nil {
			return err
		}
		return putResults(ctx, tx, run, 0, len(run.Results))
	})
}

// putEnvironment leaves the rest of the stored head, which is the newer: it may have been edited.
func putEnvironment(ctx context.Context, tx bun.Tx, run *record.Run) error {
	return updateHead(ctx, tx, run.ID, func(stored *record.Run) { stored.Environment = run.Environment })
}

// SaveResult stores one result of a running run together with the records, if
// any, of its last trial. Until the result is complete any trial may turn out to
// be the shown one, so the records of all are kept.
func (s *Store) SaveResult(ctx context.Context, run *record.Run, result int, records []byte) error {
	saved := &run.Results[result]
	last := len(saved.Trials) - 1
	complete := len(saved.Trials) >= run.SettingsOf(result).Repeats
	if complete && last != saved.Shown {
		records = nil
	}
	return s.updateResults(ctx, run, func(ctx context.Context, tx bun.Tx) error {
		if err := putResults(ctx, tx, run, result, result+1); err != nil {
			return err
		}
		if len(run.Environment.Hosts) > 0 { // each trial tells more of them
			if err := putEnvironment(ctx, tx, run); err != nil {
				return err
			}
		}
		if err := insertRecords(ctx, tx, run.ID, result, last, records); err != nil || !complete {
			return err
		}
		_, err := pruneRecords(tx, run.ID).Where("record.result = ?", result).Exec(ctx)
		return err
	})
}

// updateResults changes a run's results and their digest. It refuses a run that is no
// longer running, so an executor that was taken for dead cannot write.
func (s *Store) updateResults(ctx context.Context, run *record.Run, change func(ctx context.Context, tx bun.Tx) error) error {
	digest := digestOf(run)
	packed, err := pack(digest)
	if err != nil {
		return err
	}
	return s.write(ctx, func(ctx context.Context, tx bun.Tx) error {
		running, err := changed(tx.NewUpdate().Model(newRunRow(run, digest)).Column("verdicts", "sales_per_s").
			WherePK().Where("status = ?", record.Running).Exec(ctx))
		if err != nil {
			return err
		}
		if !running {
			return errors.New("the run has ended or was deleted")
		}
		if err := update(ctx, tx, &documentsRow{RunID: run.ID, Digest: packed}, "digest"); err != nil {
			return err
		}
		return change(ctx, tx)
	})
}

// lockHead reads a run without its listings and results, and keeps other writers off it.
func lockHead(ctx context.Context, tx bun.Tx, id string) (*record.Run, error) {
	// Two statements, so that the second sees what the lock's last holder wrote.
	if _, err := tx.ExecContext(ctx, "SELECT FROM locklab.runs WHERE id = ? FOR NO KEY UPDATE", asText(id)); err != nil {
		return nil, err
	}
	row := documentsRow{RunID: asText(id)}
	err := tx.NewSelect().Model(&row).Column("head").WherePK().Scan(ctx)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, NotFound(id)
	}
	if err != nil {
		return nil, err
	}
	run := new(record.Run)
	return run, row.Head.unpack(run)
}

// updateHead changes a run's head, and the columns that follow from it.
func updateHead(ctx context.Context, tx bun.Tx, id string, change func(*record.Run)) error {
	run, err := lockHead(ctx, tx, id)
	if err != nil {
		return err
	}
	change(run)
	head, err := packHead(run)
	if err != nil {
		return err
	}
	if err := update(ctx, tx, &documentsRow{RunID: id, Head: head}, "head"); err != nil {
		return err
	}
	return update(ctx, tx, newRunRow(run, Digest{}), "status", "title", "words", "tags", "folded_tags")
}

// update writes the named columns of a row, or all of them.
func update[Row any](ctx context.Context, tx bun.Tx, row *Row, columns ...string) error {
	_, err := tx.NewUpdate().Model(row).Column(columns...).WherePK().Exec(ctx)
	return err
}

// insertRun stores a whole run, unless its id is taken.
func insertRun(ctx context.Context, tx bun.Tx, run *record.Run) (created bool, err error) {
	digest := digestOf(run)
	created, err = changed(tx.NewInsert().Model(newRunRow(run, digest)).On("CONFLICT DO NOTHING").Exec(ctx))
	if err != nil || !created {
		return false, err
	}
	documents := documentsRow{RunID: run.ID}
	var errs [3]error
	documents.Head, errs[0] = packHead(run)
	documents.Digest, errs[1] = pack(digest)
	documents.Listings, errs[2] = pack(run.Listings)
	if err := errors.Join(errs[:]...); err != nil {
		return false, err
	}
	if _, err := tx.NewInsert().Model(&documents).Exec(ctx); err != nil {
		return false, err
	}
	return true, putResults(ctx, tx, run, 0, len(run.Results))
}

// putResults writes run.Results[from:to].
func putResults(ctx context.Context, tx bun.Tx, run *record.Run, from, to int) error {
	for i := from; i < to; i++ {
		body, err := pack(run.Results[i])
		if err != nil {
			return err
		}
		row := resultRow{RunID: run.ID, Result: i, Shown: run.Results[i].Shown, Body: body}
		if _, err := tx.NewInsert().Model(&row).On("CONFLICT (run_id, result) DO UPDATE").Exec(ctx); err != nil {
			return err
		}
	}
	return nil
}

func insertRecords(ctx context.Context, tx bun.Tx, id string, result, trial int, records []byte) error {
	row := recordsRow{RunID: id, Result: result, Trial: trial}
	for row.Body = range slices.Chunk(records, partSize) {
		if _, err := tx.NewInsert().Model(&row).Exec(ctx); err != nil {
			return err
		}
		row.Part++
	}
	return nil
}

// pruneRecords deletes a run's records except those of the shown trials.
func pruneRecords(tx bun.Tx, id string) *bun.DeleteQuery {
	return tx.NewDelete().Model((*recordsRow)(nil)).Where("record.run_id = ?", id).
		Where("record.trial <> (SELECT shown FROM locklab.results WHERE run_id = record.run_id AND result = record.result)")
}
