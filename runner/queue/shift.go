package queue

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"locklab/runner/record"
)

// deathWatch is how often a line that is not empty is read unprompted. Every
// change is announced but the death or suspension of an executor.
const deathWatch = 500 * time.Millisecond

var errStopped = errors.New("the run was cancelled")

// shift is the life of one session. Its context ends when the session is lost,
// since from then on another process may start a run.
type shift struct {
	*Queue
	ctx       context.Context
	end       context.CancelCauseFunc
	name      string   // no other shift has it
	names     []string // all that it answers to
	session   Session
	changed   chan struct{}
	listening sync.WaitGroup
}

func (q *Queue) join(ctx context.Context, aliases ...string) (*shift, error) {
	name := rand.Text()[:nameLength]
	names := append([]string{name}, aliases...)
	session, err := q.store.Join(ctx, names...)
	if err != nil {
		return nil, err
	}
	s := &shift{Queue: q, name: name, names: names, session: session, changed: make(chan struct{}, 1)}
	s.ctx, s.end = context.WithCancelCause(ctx)
	s.listening.Go(s.listen)
	return s, nil
}

func (s *shift) leave() {
	s.end(nil)
	s.listening.Wait()
	s.session.Close()
}

func (s *shift) listen() {
	for {
		if err := s.session.Wait(s.ctx); err != nil {
			s.end(fmt.Errorf("lost the connection to the Postgres that stores the runs (was it stopped, or is its disk full?): %w", err))
			return
		}
		nudge(s.changed)
		s.board.refresh()
	}
}

// await claims the next run that is this shift's to execute. Given an id, it
// returns errStopped if that run leaves the line first.
func (s *shift) await(id string) (*record.Run, error) {
	for {
		line, err := s.line.read(s.ctx)
		if err != nil {
			return nil, err
		}
		if id != "" && find(line, id) < 0 {
			return nil, errStopped
		}
		if run, err := s.advance(line); run != nil || err != nil {
			return run, err
		}
		var again <-chan time.Time
		if len(line) > 0 {
			again = time.After(deathWatch)
		}
		select {
		case <-s.changed:
		case <-again:
		case <-s.ctx.Done():
			return nil, context.Cause(s.ctx)
		}
	}
}

// advance moves the line on by a step, if that falls to this shift.
func (s *shift) advance(line []Place) (*record.Run, error) {
	if slices.ContainsFunc(line, Place.Abandoned) {
		defer s.tidy(s.ctx)
		return nil, s.store.Recover(s.ctx)
	}
	if found, err := s.finishStopping(s.ctx, line); found {
		return nil, err
	}
	// The queued run of a suspended process is passed over, and keeps its place.
	next := slices.IndexFunc(line, Place.attended)
	if next < 0 || line[next].Running || !slices.Contains(s.names, line[next].Executor) {
		return nil, nil
	}
	if line[0].Running {
		return nil, s.oust(s.ctx, line[0])
	}
	return s.store.Claim(s.ctx, line[next].ID, s.name)
}

// ending is how a run ended.
type ending struct {
	status record.Status
	reason string
}

func (e ending) String() string {
	if e.reason == "" {
		return string(e.status)
	}
	return string(e.status) + ": " + e.reason
}

func (s *shift) execute(run *record.Run) ending {
	ctx, stop := context.WithCancelCause(s.ctx)
	recorder := &recorder{store: s.store}
	var helpers sync.WaitGroup
	helpers.Go(func() { recorder.publish(ctx, run.ID) })
	helpers.Go(func() {
		if s.stopAsked(ctx, run.ID) {
			stop(errStopped)
		}
	})
	defer helpers.Wait()
	defer stop(nil)

	s.tidy(ctx)
	err := s.lab.Execute(ctx, run, recorder)
	switch {
	case err == nil:
		return ending{status: record.Done}
	case errors.Is(context.Cause(ctx), errStopped):
		return ending{status: record.Cancelled}
	}
	return s.failure(err)
}

// failure prefers the loss of the session to the bare cancellation that it causes.
func (s *shift) failure(err error) ending {
	if s.ctx.Err() != nil {
		err = context.Cause(s.ctx)
	}
	return ending{status: record.Failed, reason: err.Error()}
}

// stopAsked returns true once the run is to stop, and false if ctx ends first.
func (s *shift) stopAsked(ctx context.Context, id string) bool {
	// Cutting a query short costs its connection, and most runs end by themselves.
	reading, done := lingering(ctx, saveGrace)
	defer done()
	var again <-chan time.Time
	for {
		select {
		case <-s.changed:
		case <-again:
		case <-ctx.Done():
			return false
		}
		again = nil
		line, err := s.store.Line(reading)
		if err != nil {
			again = time.After(retryPause)
		} else if at := find(line, id); at < 0 || line[at].Stopping {
			return true
		}
	}
}

func find(line []Place, id string) int {
	return slices.IndexFunc(line, func(p Place) bool { return p.ID == id })
}

// nudge leaves a signal in a channel of capacity one, unless one is waiting.
func nudge(signals chan<- struct{}) {
	select {
	case signals <- struct{}{}:
	default:
	}
}
