package instance

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"locklab/runner/load"
	"locklab/runner/probe"
	"locklab/runner/spec"
	"locklab/runner/target"
)

// prepareTimeout bounds the opening of a pool and the drawing of the requests.
const prepareTimeout = 2 * time.Minute

// Group is a run's instances. It keeps them from trial to trial while their connections stay the same.
type Group struct {
	pools     map[spec.Database]target.PoolOptions
	redisURL  string
	counters  *os.File
	processes []*process // nil where one has to be started
	inbox     chan received

	// bookkeeper sets a strategy file's trials up and reads them back. No fault reaches it.
	bookkeeper *process
	books      chan received
}

// NewGroup starts nothing yet. The database, pool size and latencies are taken from each job.
func NewGroup(pools map[spec.Database]target.PoolOptions, redisURL string) (*Group, error) {
	counters, err := probe.NewCountersFile()
	if err != nil {
		return nil, err
	}
	return &Group{pools: pools, redisURL: redisURL, counters: counters, inbox: make(chan received), books: make(chan received)}, nil
}

// Close ends the instances.
func (f *Group) Close() {
	f.stopAll()
	if f.bookkeeper != nil {
		f.bookkeeper.stop()
	}
	_ = f.counters.Close() // nothing in it matters any more
}

func (f *Group) stopAll() {
	for i := range f.processes {
		f.stop(i)
	}
}

func (f *Group) stop(i int) {
	if p := f.processes[i]; p != nil {
		p.stop()
		f.processes[i] = nil
	}
}

func (f *Group) tellAll(c command) {
	for _, p := range f.processes {
		if p != nil {
			p.tell(c)
		}
	}
}

// prepare returns once every instance has its connections open and its statements prepared.
func (f *Group) prepare(ctx context.Context, job Job) error {
	if err := probe.ClearCounters(f.counters); err != nil {
		return err
	}
	networks := f.networks(job)
	if !slices.EqualFunc(f.processes, networks, func(p *process, w probe.NetworkOptions) bool { return p == nil || p.network == w }) {
		f.stopAll()
		f.processes = make([]*process, len(networks))
	}
	for i, network := range networks {
		if f.processes[i] == nil {
			p, err := spawn(i, network, f.counters, f.inbox)
			if err != nil {
				return fmt.Errorf("start an instance: %w", err)
			}
			f.processes[i] = p
		}
		f.processes[i].tell(command{Kind: prepare, Job: job, Instance: i, Network: network})
	}

	ctx, cancel := context.WithTimeoutCause(ctx, prepareTimeout, errors.New("the instances took too long to connect"))
	defer cancel()
	for range networks {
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

// network is a pool of a job's database, with no latency added.
func (f *Group) network(job Job, size int) probe.NetworkOptions {
	w := probe.NetworkOptions{Pool: f.pools[job.Settings.Database], RedisURL: f.redisURL}
	w.Pool.Size = size
	return w
}

func (f *Group) networks(job Job) []probe.NetworkOptions {
	s := job.Settings
	networks := make([]probe.NetworkOptions, s.Instances)
	for i := range networks {
		w := f.network(job, load.Share(s.PoolSize, i, s.Instances))
		w.DatabaseLatency, w.RedisLatency, w.CommitLatency = s.DatabaseLatency(), s.RedisLatency, s.CommitLatency
		networks[i] = w
	}
	return networks
}

// KeepBooks sets a strategy file's trial up, unless its sale is over, and reads what the servers hold.
func (f *Group) KeepBooks(ctx context.Context, job Job, saleOver bool) (_ probe.Kept, err error) {
	network := f.network(job, 1)
	if f.bookkeeper != nil && f.bookkeeper.network != network {
		f.bookkeeper.stop()
		f.bookkeeper = nil
	}
	if f.bookkeeper == nil {
		if f.bookkeeper, err = spawn(0, network, f.counters, f.books); err != nil {
			f.bookkeeper = nil
			return probe.Kept{}, fmt.Errorf("start an instance: %w", err)
		}
	}
	job.Patience = max(job.Patience, job.Settings.Timeout)
	job.Statements, job.Settings.LockWait, job.Settings.RedisLoss = nil, job.Patience, false
	f.bookkeeper.tell(command{Kind: map[bool]commandKind{false: setUp, true: readBack}[saleOver], Job: job, Network: network})
	select {
	case <-ctx.Done():
		return probe.Kept{}, context.Cause(ctx)
	case n := <-f.books:
		if n.Kind != ready {
			err = errors.New(n.Failure)
		}
		return n.Kept, err
	}
}
