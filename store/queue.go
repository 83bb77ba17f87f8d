package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"time"

	"github.com/uptrace/bun"

	"locklab/runner/queue"
	"locklab/runner/record"
)

var _ queue.Store = (*Store)(nil)

// changeQueue runs a transaction that changes the queue, and announces it.
func (s *Store) changeQueue(ctx context.Context, change func(ctx context.Context, tx bun.Tx) error) error {
	return s.write(ctx, func(ctx context.Context, tx bun.Tx) error {
		if err := lockNamed(ctx, tx, "queue"); err != nil {
			return err
		}
		if err := change(ctx, tx); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, "NOTIFY "+channel)
		return err
	})
}

// Enqueue stores a run at the end of the queue, or returns queue.ErrFull.
func (s *Store) Enqueue(ctx context.Context, run *record.Run, executor queue.Executor) error {
	return s.changeQueue(ctx, func(ctx context.Context, tx bun.Tx) error {
		added, err := changed(tx.ExecContext(ctx,
			"INSERT INTO locklab.queue (run_id, executor, bound) SELECT ?, ?, ? WHERE (SELECT count(*) FROM locklab.queue) < ?",
			run.ID, executor.Name, executor.Bound, queue.Limit))
		if err != nil {
			return err
		}
		if !added {
			return queue.ErrFull
		}
		_, err = insertRun(ctx, tx, run)
		return err
	})
}

// Entries lists the running run, then the queued ones in order.
func (s *Store) Entries(ctx context.Context) ([]queue.Entry, error) {
	var rows []struct {
		queue.Entry `bun:"embed:"`
		Body        []byte
	}
	err := s.db.NewRaw(`
		WITH names AS MATERIALIZED (
			SELECT application_name AS name FROM pg_catalog.pg_stat_activity
			WHERE datname = current_database() AND starts_with(application_name, ?)
		)
		SELECT q.run_id AS id, executor, bound, running, p.body,
			stop_by IS NOT NULL AS stopping, (stop_by < now()) IS TRUE AS overdue, sessions.*
		FROM locklab.queue q LEFT JOIN locklab.progress p USING (run_id), LATERAL (
			SELECT count(*) > 0 AS present, string_agg(name, ',' ORDER BY name) FILTER (WHERE name LIKE '%#%') AS heartbeat
			FROM names WHERE executor = ANY (string_to_array(name, ' '))
		) sessions
		ORDER BY running DESC, ticket`, sessionPrefix).Scan(ctx, &rows)
	if err != nil {
		return nil, err
	}
	entries := make([]queue.Entry, len(rows))
	for i, row := range rows {
		entries[i] = row.Entry
		if row.Body != nil {
			if err := json.Unmarshal(row.Body, &entries[i].Progress); err != nil {
				return nil, err
			}
		}
	}
	return entries, nil
}

// SaveProgress replaces the running run's progress, and ignores any other's.
func (s *Store) SaveProgress(ctx context.Context, id string, progress record.Progress) error {
	body, err := json.Marshal(progress)
	if err != nil {
		return err
	}
	_, err = s.db.ExecContext(ctx, `INSERT INTO locklab.progress (run_id, body)
		SELECT run_id, ?1 FROM locklab.queue WHERE run_id = ?0 AND running
		ON CONFLICT (single) DO UPDATE SET run_id = excluded.run_id, body = excluded.body`, id, string(body))
	return err
}

// Claim starts a queued run and binds it to the executor. It returns nil if the
// run has left the queue or another is running.
func (s *Store) Claim(ctx context.Context, id, executor string) (claimed *record.Run, err error) {
	err = s.changeQueue(ctx, func(ctx context.Context, tx bun.Tx) error {
		claimed = nil // an earlier try may have been dropped
		won, err := changed(tx.ExecContext(ctx, `UPDATE locklab.queue SET running = true, bound = true, executor = ?
			WHERE run_id = ? AND NOT EXISTS (SELECT FROM locklab.queue WHERE running)`, executor, id))
		if err != nil || !won {
			return err
		}
		return updateHead(ctx, tx, id, func(run *record.Run) {
			run.Status, run.StartedAt = record.Running, now()
			claimed = run
		})
	})
	if err != nil {
		return nil, err
	}
	return claimed, nil
}

// Cancel ends a queued run, and asks the executor of a running one to stop.
func (s *Store) Cancel(ctx context.Context, id string) error {
	return s.changeQueue(ctx, func(ctx context.Context, tx bun.Tx) error {
		// Read without the run's lock, which the saving of a large trial holds for long.
		var status record.Status
		err := tx.NewSelect().Model(&runRow{ID: asText(id)}).Column("status").WherePK().Scan(ctx, &status)
		if errors.Is(err, sql.ErrNoRows) {
			return NotFound(id)
		}
		if err != nil {
			return err
		}
		if status == record.Queued {
			return end(ctx, tx, id, record.Cancelled, "")
		}
		return dequeue(ctx, tx, id)
	})
}

// dequeue takes a run out of the queue. A running one keeps its turn until its
// executor has stopped it, or the next run would start on top of it.
func dequeue(ctx context.Context, tx bun.Tx, id string) error {
	_, err := tx.ExecContext(ctx, `DELETE FROM locklab.queue WHERE run_id = ?0 AND NOT running;
		UPDATE locklab.queue SET stop_by = now() + interval '30s' WHERE run_id = ?0 AND stop_by IS NULL`, id)
	return err
}

// End records how a run ended and takes it out of the queue. It may be repeated.
func (s *Store) End(ctx context.Context, id string, status record.Status, reason string) error {
	return s.changeQueue(ctx, func(ctx context.Context, tx bun.Tx) error { return end(ctx, tx, id, status, reason) })
}

// Recover ends the abandoned runs.
func (s *Store) Recover(ctx context.Context) error {
	entries, err := s.Entries(ctx)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if !entry.Abandoned() {
			continue
		}
		status, reason := entry.Outcome()
		if err := s.End(ctx, entry.ID, status, reason); err != nil {
			return err
		}
	}
	return nil
}

func end(ctx context.Context, tx bun.Tx, id string, status record.Status, reason string) error {
	if _, err := tx.ExecContext(ctx, "DELETE FROM locklab.queue WHERE run_id = ?", id); err != nil {
		return err
	}
	err := updateHead(ctx, tx, id, func(run *record.Run) {
		// If an executor loses its connection, others mark its run as interrupted, with
		// no reason. If it comes back, its own account of the ending wins.
		knowsBetter := status == record.Done || status == record.Failed && run.Error == ""
		if !run.Status.Ended() || run.Status == record.Interrupted && knowsBetter {
			run.Status, run.Error, run.FinishedAt = status, reason, now()
		}
	})
	if errors.Is(err, ErrNotFound) {
		return nil // deleted while it ran
	}
	if err != nil {
		return err
	}
	_, err = pruneRecords(tx, id).Exec(ctx)
	return err
}

func now() time.Time { return time.Now().UTC().Truncate(time.Microsecond) }

// changed reports whether a statement touched any row.
func changed(result sql.Result, err error) (bool, error) {
	if err != nil {
		return false, err
	}
	rows, err := result.RowsAffected()
	return rows > 0, err
}
