package queue

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"locklab/runner/record"
)

const pollTimeout = 5 * time.Second

// State is where a run stands.
type State struct {
	ID       string        `json:"id"`
	Status   record.Status `json:"status"`
	Position int           `json:"position"` // runs ahead of a queued one, the running one included

	// Unattended is set while no server that could execute a queued run is up.
	Unattended bool `json:"unattended,omitempty"`

	Progress record.Progress `json:"progress"`
}

// Watch follows a run of any process. The current state comes first, and a slow
// reader skips to the latest. The channel is closed after the state in which
// the run has ended, when ctx ends, or without more ado if there is no such run.
func (q *Queue) Watch(ctx context.Context, id string) <-chan State {
	return q.board.watch(ctx, id)
}

// board serves all the watchers of a process from one poll, which goes on only
// while there are any.
type board struct {
	read  func(ctx context.Context, ids []string) (map[string]State, error)
	stale chan struct{}

	mu       sync.Mutex
	subjects map[string]*subject
	stop     context.CancelFunc // ends the poll
}

// subject is a watched run.
type subject struct {
	latest   State                      // zero until the first poll
	watchers map[chan State]func() bool // each with the means to unhook it from its context
}

func newBoard(read func(context.Context, []string) (map[string]State, error)) *board {
	return &board{read: read, stale: make(chan struct{}, 1), subjects: map[string]*subject{}}
}

// refresh brings the next poll forward.
func (b *board) refresh() { nudge(b.stale) }

func (b *board) watch(ctx context.Context, id string) <-chan State {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.subjects) == 0 {
		var polling context.Context
		polling, b.stop = context.WithCancel(context.Background())
		go b.poll(polling)
	}
	s := b.subjects[id]
	if s == nil {
		s = &subject{watchers: map[chan State]func() bool{}}
		b.subjects[id] = s
		b.refresh()
	}
	states := make(chan State, 1)
	if s.latest.ID != "" {
		states <- s.latest
	}
	s.watchers[states] = context.AfterFunc(ctx, func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.dismiss(id, states)
	})
	return states
}

// dismiss closes a watcher's channel, if that is still open. The caller holds mu.
func (b *board) dismiss(id string, states chan State) {
	s := b.subjects[id]
	if s == nil || s.watchers[states] == nil {
		return
	}
	s.watchers[states]()
	delete(s.watchers, states)
	close(states)
	if len(s.watchers) == 0 {
		delete(b.subjects, id)
	}
	if len(b.subjects) == 0 {
		b.stop()
	}
}

func (b *board) poll(ctx context.Context) {
	for ctx.Err() == nil {
		b.mu.Lock()
		ids := slices.Collect(maps.Keys(b.subjects))
		b.mu.Unlock()
		// While the store is away, watchers keep the state they have.
		if states, err := b.read(ctx, ids); err == nil {
			b.post(ctx, ids, states)
		}
		select {
		case <-b.stale:
		case <-time.After(progressEvery):
		case <-ctx.Done():
		}
	}
}

// states gives the states of those of the runs that exist, and perhaps of others.
// Whoever waits for a cancelled run to end may be the only one awake to end it.
func (q *Queue) states(ctx context.Context, ids []string) (map[string]State, error) {
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	line, err := q.line.read(ctx)
	if err != nil {
		return nil, err
	}
	_, _ = q.finishStopping(ctx, line) // the next poll shows the end, or tries again
	states := statesOf(line)
	gone := slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return find(line, id) >= 0 })
	if len(gone) == 0 {
		return states, nil
	}
	statuses, err := q.store.Statuses(ctx, gone)
	for id, status := range statuses {
		states[id] = State{ID: id, Status: status}
	}
	return states, err
}

func statesOf(line []Place) map[string]State {
	states := make(map[string]State, len(line))
	ahead := 0
	for _, place := range line {
		if place.Running {
			states[place.ID] = State{ID: place.ID, Status: record.Running, Progress: place.Progress}
		} else {
			states[place.ID] = State{ID: place.ID, Status: record.Queued, Position: ahead, Unattended: !place.attended()}
		}
		if place.attended() || place.Present && place.Running {
			ahead++
		}
	}
	return states
}

func (b *board) post(ctx context.Context, ids []string, states map[string]State) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if ctx.Err() != nil {
		return // a later poll may have posted fresher states
	}
	for _, id := range ids {
		s := b.subjects[id]
		if s == nil {
			continue
		}
		state, exists := states[id]
		for watcher := range s.watchers {
			if exists && state != s.latest {
				replace(watcher, state)
			}
			if !exists || state.Status.Ended() {
				b.dismiss(id, watcher)
			}
		}
		s.latest = state
	}
}

// replace never blocks, as the channel has room for one and no other sender.
func replace(states chan State, state State) {
	select {
	case <-states:
	default:
	}
	states <- state
}
