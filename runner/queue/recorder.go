package queue

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"locklab/runner/record"
)

const (
	// progressEvery paces both the writing and the reading of progress. The
	// store may share its Postgres with the trial, so this is a cost to the trial.
	progressEvery = 200 * time.Millisecond

	// saveGrace lets a trial that has finished be saved though its run is stopped.
	saveGrace = 700 * time.Millisecond

	// saveTimeout keeps a store that never answers from holding the queue for good.
	saveTimeout = 5 * time.Minute
)

// recorder passes a run to the store as it grows.
type recorder struct {
	store    Store
	progress atomic.Pointer[record.Progress]
}

func (r *recorder) Begin(ctx context.Context, run *record.Run) error {
	return save(ctx, func(ctx context.Context) error { return r.store.Begin(ctx, run) })
}

func (r *recorder) SaveResult(ctx context.Context, run *record.Run, result int, records []byte) error {
	return save(ctx, func(ctx context.Context) error { return r.store.SaveResult(ctx, run, result, records) })
}

func (r *recorder) Recall(ctx context.Context, key string) (record.Searches, error) {
	return r.store.Recall(ctx, key)
}

func (r *recorder) Remember(ctx context.Context, run, key string, found record.Searches) error {
	return save(ctx, func(ctx context.Context) error { return r.store.Remember(ctx, run, key, found) })
}

func save(ctx context.Context, write func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, saveTimeout)
	defer cancel()
	ctx, stop := withGrace(ctx, saveGrace)
	defer stop()
	if err := write(ctx); err != nil {
		return fmt.Errorf("write to the store's Postgres: %w", err)
	}
	return nil
}

func (r *recorder) Progress(progress record.Progress) { r.progress.Store(&progress) }

// publish writes the latest progress, when there is news, until ctx ends.
func (r *recorder) publish(ctx context.Context, id string) {
	writing, done := withGrace(ctx, saveGrace)
	defer done()
	var written record.Progress
	for pause(ctx, progressEvery) {
		latest := r.progress.Load()
		// A write that fails is tried again, and is no reason to stop the run.
		if latest != nil && *latest != written && r.store.SaveProgress(writing, id, *latest) == nil {
			written = *latest
		}
	}
}
