package explore

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"locklab/runner/load"
	"locklab/runner/probe"
	"locklab/runner/spec"
	"locklab/runner/target"
)

// No time decides whether a statement waits: the database is asked. These only say how soon.
const (
	askSoon    = 100 * time.Microsecond // after a statement that has been seen to wait
	askLater   = time.Millisecond
	askAtLeast = 8 * time.Millisecond
)

// settle returns once every actor has come to its next step, is done, or is known to wait.
func (s *schedule) settle(ctx context.Context, mover *actor) error {
	began, pause := time.Now(), askLater
	if s.waits[mover.form] {
		pause = askSoon
	}
	var reading map[int64][]int64 // the last one, if nothing has happened since
	asked, woken := false, false
	for {
		for len(s.arrivals) > 0 {
			s.arrive(<-s.arrivals)
			reading, asked = nil, false
		}
		busy, atDatabase := s.underWay()
		switch {
		case busy:
		case len(atDatabase) == 0 || s.stillBlocked(atDatabase, reading):
			if woken || !s.mayWake(mover) || !s.await(ctx, s.quiet) {
				s.tellMove(mover)
				return ctx.Err()
			}
			reading, asked, woken = nil, false, true
			continue
		}
		// One that was blocked is asked about at once: the move has either freed it or not.
		if again := !busy && !asked && !slices.ContainsFunc(atDatabase, func(a *actor) bool { return a.state == running }); !again {
			if s.await(ctx, pause) {
				reading, asked = nil, false
				continue
			}
			pause = min(2*pause, askAtLeast)
		}
		if limit := s.job.Patience; ctx.Err() != nil || time.Since(began) > limit {
			return untried(fmt.Sprintf("a step has not ended after %s, and no other request was in its way: %.200s", spec.FormatDuration(limit), probe.Shown(mover.step.Text)))
		}
		if !busy {
			var err error
			if reading, err = s.ask(ctx, atDatabase, reading); err != nil {
				return err
			}
			asked = true
		}
	}
}

// underWay says whether an actor is running outside the database, and lists those whose statements are in it.
func (s *schedule) underWay() (busy bool, atDatabase []*actor) {
	for _, a := range s.actors {
		switch {
		case a.state == running && a.inService() && time.Since(a.since) > s.patienceWith(a):
			a.state, s.waitsInside[a.previous] = inside, true
		case a.state == blocked, a.state == running && a.step.Backend != 0:
			atDatabase = append(atDatabase, a)
		case a.state == running:
			busy = true
		}
	}
	// A service gets one reply at a time, so that its next statement is known to be that request's.
	for _, a := range s.actors {
		if !busy && a.state == parked && a.step.Kind == probe.StepReply {
			a.let(probe.Proceed)
			busy = true
		}
	}
	return busy, atDatabase
}

// confirmed marks a reading that needs no second one.
const confirmed = 0

// ask has the database say who is in each actor's way.
func (s *schedule) ask(ctx context.Context, actors []*actor, before map[int64][]int64) (map[int64][]int64, error) {
	var backends []int64
	for _, a := range actors {
		backends = append(backends, a.step.Backend)
	}
	now, err := s.database.Blockers(ctx, backends)
	if err != nil {
		return nil, err
	}
	for _, a := range actors {
		// Any other session, such as another lane's, will get out of the way by itself.
		i := slices.IndexFunc(now[a.step.Backend], func(backend int64) bool { return s.users[backend] != nil || backend == target.Someone })
		if a.state = running; i >= 0 {
			a.state, a.blocker, s.waits[a.form] = blocked, s.users[now[a.step.Backend][i]], true
		}
	}
	// The database looks at one waiter after another, and the first may have been freed by the time that it comes to the second.
	if len(actors) == 1 || maps.EqualFunc(now, before, slices.Equal) {
		now[confirmed] = nil
	}
	return now, nil
}

// stillBlocked reports whether all these wait for someone who has to be given a turn first. A cycle is left for the database to break.
func (s *schedule) stillBlocked(actors []*actor, reading map[int64][]int64) bool {
	if _, sure := reading[confirmed]; !sure || slices.ContainsFunc(actors, func(a *actor) bool { return a.state != blocked }) {
		return false
	}
	for _, a := range actors {
		s.tellWait(a)
	}
	var circles func(backend int64, depth int) bool
	circles = func(backend int64, depth int) bool {
		return depth > len(actors) || slices.ContainsFunc(reading[backend], func(next int64) bool { return circles(next, depth+1) })
	}
	return !slices.ContainsFunc(actors, func(a *actor) bool { return circles(a.step.Backend, 0) })
}

// await reports whether an actor arrives within a time.
func (s *schedule) await(ctx context.Context, d time.Duration) bool {
	var over <-chan time.Time
	if d >= time.Millisecond {
		over = time.After(d)
	} else { // which Go's timers would round up
		soon := make(chan time.Time, 1)
		go func() {
			load.Sleep(d)
			soon <- time.Time{}
		}()
		over = soon
	}
	select {
	case at := <-s.arrivals:
		s.arrive(at)
		return true
	case <-over:
	case <-ctx.Done():
	}
	return false
}

// awaitAnyone gives a time limit of the code's own its chance, where nobody can be given a turn.
func (s *schedule) awaitAnyone(ctx context.Context) (bool, error) {
	grace, before := 200*time.Millisecond, s.arrived
	if s.relay != nil {
		grace = s.job.LockWait
	}
	s.await(ctx, grace)
	err := s.settle(ctx, s.last) // which asks the database again
	return s.arrived > before, err
}

// end unwinds the actors that are not done.
func (s *schedule) end(ctx context.Context) error {
	for deadline := time.Now().Add(s.job.Patience); ctx.Err() == nil && time.Now().Before(deadline); {
		left := 0
		for _, a := range s.actors {
			switch {
			case a.state == done:
				continue
			case a.state == parked:
				a.let(probe.Die)
			case a.step.Backend != 0:
				a.Abort()
				if err := s.database.Cancel(ctx, a.step.Backend); err != nil {
					return err
				}
			}
			left++
		}
		if left == 0 {
			return nil
		}
		s.await(ctx, askAtLeast)
		for _, a := range s.actors {
			s.fillWait(a, a.Said())
		}
	}
	return fmt.Errorf("a request would not end within %s: %w", spec.FormatDuration(s.job.Patience), context.Cause(ctx))
}

// Nothing says that a request waits inside a service, for a mutex or the pool. It is taken to once it
// has been silent for long, and much sooner at a place where it has waited before.
func (s *schedule) patienceWith(a *actor) time.Duration {
	alone := !slices.ContainsFunc(s.actors, func(other *actor) bool { return other != a && other.moved > 0 && other.state != done })
	switch {
	case alone || s.quiet == 0:
		return s.job.LockWait
	case s.waitsInside[a.previous]:
		return 2 * s.quiet
	default:
		return 500*time.Millisecond + 4*s.quiet
	}
}

// mayWake reports whether a move may have freed a request that waits inside the service. In mid-transaction it hardly can.
func (s *schedule) mayWake(mover *actor) bool {
	return slices.ContainsFunc(s.actors, func(a *actor) bool { return a.state == inside && a != mover }) &&
		(mover.state == done || mover.state == parked && (mover.step.Control || !mover.step.Begun))
}

func (s *schedule) timeGap(a *actor) {
	if a.state == running && a.inService() {
		s.longestGap = max(s.longestGap, time.Since(a.since))
	}
}
