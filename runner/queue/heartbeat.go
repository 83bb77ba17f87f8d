package queue

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"locklab/runner/spec"
)

const (
	// BeatEvery is how often a session shows that its process is awake.
	BeatEvery = 500 * time.Millisecond

	// silenceLimit is how long a heartbeat may stop before its process counts as
	// suspended. A busy process still beats, as that goroutine has no other work.
	silenceLimit = 5 * time.Second

	// longestGap is the most silence that one reading may add. After a longer gap
	// it may be the reader, the store or the whole machine that stood still.
	longestGap = time.Second
)

var suspendedReason = fmt.Sprintf("Its process was suspended, or cut off from the store, for more than %s, so a waiting run took its turn.", silenceLimit)

// entryReader reads the queue, and compares readings to find suspended processes.
type entryReader struct {
	store Store

	mu      sync.Mutex
	readAt  time.Time
	silence map[string]time.Duration // by heartbeat
}

func (r *entryReader) read(ctx context.Context) ([]Entry, error) {
	entries, err := r.store.Entries(ctx)
	if err == nil {
		r.markSuspended(entries, time.Now())
	}
	return entries, err
}

func (r *entryReader) markSuspended(entries []Entry, now time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	gap := min(now.Sub(r.readAt), longestGap)
	silence := map[string]time.Duration{}
	for i, entry := range entries {
		if entry.Heartbeat == "" {
			continue
		}
		silence[entry.Heartbeat] = 0
		if before, seen := r.silence[entry.Heartbeat]; seen {
			silence[entry.Heartbeat] = before + gap
		}
		entries[i].Suspended = silence[entry.Heartbeat] >= silenceLimit
	}
	r.readAt, r.silence = now, silence
}

// takeOver ends the running run of a suspended process. Its instances are not
// suspended with it, so they are cut off, or their load would fall on the next run.
func (q *Queue) takeOver(ctx context.Context, entry Entry) error {
	status, reason := entry.Outcome()
	if err := q.store.End(ctx, entry.ID, status, reason); err != nil || q.lab == nil {
		return err
	}
	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), stopGrace)
	defer stop()
	var databases []spec.Database
	if run, err := q.store.Get(ctx, entry.ID); err == nil { // it may have been deleted
		databases = run.Databases()
	}
	if err := q.lab.CutOff(ctx, entry.ID, databases); err != nil {
		slog.Warn("could not stop the load of a suspended run", "error", err)
	}
	return nil
}

// finishStopping ends a cancelled run whose process cannot, and reports whether there was one.
func (q *Queue) finishStopping(ctx context.Context, entries []Entry) (bool, error) {
	at := slices.IndexFunc(entries, func(e Entry) bool { return e.Stopping && (e.Suspended || e.Abandoned()) })
	if at < 0 {
		return false, nil
	}
	return true, q.takeOver(ctx, entries[at])
}
