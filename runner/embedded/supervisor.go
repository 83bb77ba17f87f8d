package embedded

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

const (
	// readyWait leaves room for crash recovery on a slow disk.
	readyWait = 2 * time.Minute
	pingWait  = 5 * time.Second
)

type server interface {
	// launch starts a process that stops when ctx ends.
	launch(ctx context.Context) (*process, error)
	ping(ctx context.Context) error
}

// supervisor keeps one server running from the first time it is needed.
type supervisor struct {
	server server

	mu      sync.Mutex
	current *process
}

// ensure returns once the server answers.
func (s *supervisor) ensure(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current != nil && !s.current.ended() {
		err := s.awaitReady(ctx)
		if err == nil || !s.current.ended() {
			return err
		}
	}
	started, err := s.server.launch(ctx)
	if err != nil {
		return err
	}
	s.current = started
	if err := s.awaitReady(ctx); err != nil {
		return err
	}
	go func() {
		<-started.done
		retry(ctx, func() error { return s.ensure(ctx) })
	}()
	return nil
}

func (s *supervisor) awaitReady(ctx context.Context) error {
	for deadline := time.Now().Add(readyWait); ; {
		attempt, cancel := context.WithTimeout(ctx, pingWait)
		err := s.server.ping(attempt)
		cancel()
		switch {
		case err == nil:
			return nil
		case s.current.ended():
			return s.current.failure(errors.New("stopped as it started"))
		case time.Now().After(deadline):
			return s.current.failure(fmt.Errorf("does not answer: %w", err))
		}
		if err := pause(ctx, pollInterval); err != nil {
			return err
		}
	}
}

// wait returns once the server has stopped. The context given to ensure must have ended.
func (s *supervisor) wait() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current != nil {
		<-s.current.done
	}
}
