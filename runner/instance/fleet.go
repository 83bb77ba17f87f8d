package instance

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"locklab/runner/app"
	"locklab/runner/fault"
	"locklab/runner/load"
)

// prepareTimeout bounds the opening of a pool and the drawing of the requests.
const prepareTimeout = 2 * time.Minute

// Fleet is a run's instances. It keeps them from trial to trial while their wiring stays the same.
type Fleet struct {
	wiring    app.Wiring
	board     *os.File
	processes []*process // nil where one has to be started
	inbox     chan news
}

// NewFleet starts nothing yet. The wiring's pool size and latencies are taken from each job.
func NewFleet(wiring app.Wiring) (*Fleet, error) {
	board, err := fault.NewBoardFile()
	if err != nil {
		return nil, err
	}
	return &Fleet{wiring: wiring, board: board, inbox: make(chan news)}, nil
}

// Close ends the instances.
func (f *Fleet) Close() {
	f.stopAll()
	_ = f.board.Close() // nothing in it matters any more
}

func (f *Fleet) stopAll() {
	for i := range f.processes {
		f.stop(i)
	}
}

func (f *Fleet) stop(i int) {
	if p := f.processes[i]; p != nil {
		p.stop()
		f.processes[i] = nil
	}
}

func (f *Fleet) orderAll(c command) {
	for _, p := range f.processes {
		if p != nil {
			p.order(c)
		}
	}
}

// prepare returns once every instance has its connections open and its statements prepared.
func (f *Fleet) prepare(ctx context.Context, job Job) error {
	if err := fault.ClearBoard(f.board); err != nil {
		return err
	}
	wirings := f.wirings(job)
	if !slices.EqualFunc(f.processes, wirings, func(p *process, w app.Wiring) bool { return p == nil || p.wiring == w }) {
		f.stopAll()
		f.processes = make([]*process, len(wirings))
	}
	for i, wiring := range wirings {
		if f.processes[i] == nil {
			p, err := spawn(i, wiring, f.board, f.inbox)
			if err != nil {
				return fmt.Errorf("start an instance: %w", err)
			}
			f.processes[i] = p
		}
		f.processes[i].order(command{Kind: prepare, Job: job, Instance: i, Wiring: wiring})
	}

	ctx, cancel := context.WithTimeoutCause(ctx, prepareTimeout, errors.New("the instances took too long to connect"))
	defer cancel()
	for range wirings {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case n := <-f.inbox:
			if n.Kind != ready {
				return errors.New(n.Failure)
			}
		}
	}
	return nil
}

func (f *Fleet) wirings(job Job) []app.Wiring {
	s := job.Settings
	wirings := make([]app.Wiring, s.Instances)
	for i := range wirings {
		w := f.wiring
		w.PoolSize, w.PostgresLatency, w.RedisLatency = load.Share(s.PoolSize, i, s.Instances), s.PostgresLatency, s.RedisLatency
		wirings[i] = w
	}
	return wirings
}
