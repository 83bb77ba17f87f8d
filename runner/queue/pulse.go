package queue

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"
)

const (
	// BeatEvery is how often a session shows that its process is awake.
	BeatEvery = 500 * time.Millisecond

	// silenceLimit is how long a pulse stands still before its process is taken
	// for suspended. A busy one beats on, as nothing else is asked of that goroutine.
	silenceLimit = 5 * time.Second

	// longestGap is the most silence that one reading may add. After a longer gap
	// it may be the reader, the store or the whole machine that stood still.
	longestGap = time.Second
)

var lostTurn = fmt.Sprintf("Its process was suspended, or cut off from the store, for more than %s, so a waiting run took its turn.", silenceLimit)

// lineReader reads the line, and tells from one reading to the next who is suspended.
type lineReader struct {
	store Store

	mu      sync.Mutex
	readAt  time.Time
	silence map[string]time.Duration // by pulse
}

func (r *lineReader) read(ctx context.Context) ([]Place, error) {
	line, err := r.store.Line(ctx)
	if err == nil {
		r.markSuspended(line, time.Now())
	}
	return line, err
}

func (r *lineReader) markSuspended(line []Place, now time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	gap := min(now.Sub(r.readAt), longestGap)
	silence := map[string]time.Duration{}
	for i, place := range line {
		if place.Pulse == "" {
			continue
		}
		silence[place.Pulse] = 0
		if before, seen := r.silence[place.Pulse]; seen {
			silence[place.Pulse] = before + gap
		}
		line[i].Suspended = silence[place.Pulse] >= silenceLimit
	}
	r.readAt, r.silence = now, silence
}

// oust ends the running run of a suspended process. Its instances are not
// suspended with it, so they are cut off, or their load would fall on the next run.
func (q *Queue) oust(ctx context.Context, place Place) error {
	status, reason := place.Fate()
	if err := q.store.End(ctx, place.ID, status, reason); err != nil || q.lab == nil {
		return err
	}
	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), farewell)
	defer stop()
	if err := q.lab.CutOff(ctx, place.ID); err != nil {
		slog.Warn("could not stop the load of a suspended run", "error", err)
	}
	return nil
}

// finishStopping ends a cancelled run whose process cannot, and reports whether there was one.
func (q *Queue) finishStopping(ctx context.Context, line []Place) (bool, error) {
	at := slices.IndexFunc(line, func(p Place) bool { return p.Stopping && (p.Suspended || p.Abandoned()) })
	if at < 0 {
		return false, nil
	}
	return true, q.oust(ctx, line[at])
}
