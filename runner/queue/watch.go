package queue

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"locklab/runner/record"
)

const (
	pollTimeout = 5 * time.Second

	// stillLimit is how long a run may stand still before its estimate of the time left is withdrawn.
	stillLimit = 5 * time.Second
)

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
// the run has ended, when ctx ends, or at once if there is no such run.
// While the store does not answer, the last state, if any, comes with StoreAway set.
func (q *Queue) Watch(ctx context.Context, id string) <-chan State {
	return q.poller.watch(ctx, id)
}

// poller serves all the watchers of a process from one poll, which goes on only
// while there are any.
type poller struct {
	read  func(ctx context.Context, ids []string) (map[string]State, error)
	stale chan struct{}

	mu      sync.Mutex
	watched map[string]*watchedRun
	stop    context.CancelFunc // ends the poll
}

type watchedRun struct {
	latest   State // zero until the first poll
	movedAt  time.Time
	watchers map[chan State]func() bool // each with the function that stops its context.AfterFunc
}

func newPoller(read func(context.Context, []string) (map[string]State, error)) *poller {
	return &poller{read: read, stale: make(chan struct{}, 1), watched: map[string]*watchedRun{}}
}

// refresh brings the next poll forward.
func (p *poller) refresh() { wake(p.stale) }

func (p *poller) watch(ctx context.Context, id string) <-chan State {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.watched) == 0 {
		var polling context.Context
		polling, p.stop = context.WithCancel(context.Background())
		go p.poll(polling)
	}
	run := p.watched[id]
	if run == nil {
		run = &watchedRun{watchers: map[chan State]func() bool{}}
		p.watched[id] = run
		p.refresh()
	}
	states := make(chan State, 1)
	if run.latest.ID != "" {
		states <- run.latest
	}
	run.watchers[states] = context.AfterFunc(ctx, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.unwatch(id, states)
	})
	return states
}

// unwatch closes a watcher's channel, if that is still open. The caller holds mu.
func (p *poller) unwatch(id string, states chan State) {
	run := p.watched[id]
	if run == nil || run.watchers[states] == nil {
		return
	}
	run.watchers[states]()
	delete(run.watchers, states)
	close(states)
	if len(run.watchers) == 0 {
		delete(p.watched, id)
	}
	if len(p.watched) == 0 {
		p.stop()
	}
}

func (p *poller) poll(ctx context.Context) {
	for ctx.Err() == nil {
		p.mu.Lock()
		ids := slices.Collect(maps.Keys(p.watched))
		p.mu.Unlock()
		states, err := p.read(ctx, ids)
		p.broadcast(ctx, ids, states, err != nil)
		select {
		case <-p.stale:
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
	entries, err := q.reader.read(ctx)
	if err != nil {
		return nil, err
	}
	_, _ = q.finishStopping(ctx, entries) // the next poll shows the end, or tries again
	states := statesOf(entries)
	gone := slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return find(entries, id) >= 0 })
	if len(gone) == 0 {
		return states, nil
	}
	statuses, err := q.store.Statuses(ctx, gone)
	for id, status := range statuses {
		states[id] = State{ID: id, Status: status}
	}
	return states, err
}

func statesOf(entries []Entry) map[string]State {
	states := make(map[string]State, len(entries))
	ahead := 0
	for _, entry := range entries {
		if entry.Running {
			states[entry.ID] = State{ID: entry.ID, Status: record.Running, Progress: entry.Progress}
		} else {
			states[entry.ID] = State{ID: entry.ID, Status: record.Queued, Position: ahead, Unattended: !entry.attended()}
		}
		if entry.attended() || entry.Present && entry.Running {
			ahead++
		}
	}
	return states
}

func (p *poller) broadcast(ctx context.Context, ids []string, states map[string]State, storeAway bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if ctx.Err() != nil {
		return // a later poll may have posted fresher states
	}
	for _, id := range ids {
		run := p.watched[id]
		if run == nil {
			continue
		}
		state, exists := states[id]
		if storeAway {
			state, exists = run.latest, true
			state.ID, state.Progress.StoreAway, state.Progress.LeftMS = id, true, 0
		} else {
			state = run.timed(state, time.Now())
		}
		for watcher := range run.watchers {
			if exists && state != run.latest {
				replace(watcher, state)
			}
			if !exists || state.Status.Ended() {
				p.unwatch(id, watcher)
			}
		}
		run.latest = state
	}
}

// timed adds for how long a run has stood still. Its executor cannot, as that may be waiting for a server too.
func (run *watchedRun) timed(state State, now time.Time) State {
	place := func(s State) State {
		s.Progress.LeftMS, s.Progress.StillS, s.Progress.StoreAway = 0, 0, false
		return s
	}
	if place(state) != place(run.latest) || state.Status != record.Running {
		run.movedAt = now
	}
	if still := now.Sub(run.movedAt); still >= stillLimit {
		state.Progress.StillS, state.Progress.LeftMS = int(still.Seconds()), 0
	}
	return state
}

// replace never blocks, as the channel has room for one and no other sender.
func replace(states chan State, state State) {
	select {
	case <-states:
	default:
	}
	states <- state
}
