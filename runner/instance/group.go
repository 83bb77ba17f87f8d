package instance

import (
	"context"
	"errors"
	"os"
	"slices"
	"sync"
	"time"

	"locklab/runner/load"
	"locklab/runner/probe"
	"locklab/runner/record"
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

	fleet *Fleet // nil unless some trial has hosts
	hosts int    // over which the processes are spread

	// bookkeeper sets a strategy file's trials up and reads them back. No fault reaches it.
	bookkeeper *process
	books      chan received
}

// NewGroup starts nothing yet. The database, pool size and latencies are taken from each job.
func NewGroup(pools map[spec.Database]target.PoolOptions, redisURL string, fleet *Fleet) (*Group, error) {
	counters, err := probe.NewCountersFile()
	if err != nil {
		return nil, err
	}
	return &Group{pools: pools, redisURL: redisURL, counters: counters, fleet: fleet, inbox: make(chan received), books: make(chan received)}, nil
}

// Close ends the instances.
func (f *Group) Close() {
	f.stopAll()
	if f.bookkeeper != nil {
		f.bookkeeper.stop()
	}
	if f.fleet != nil {
		f.fleet.Close()
	}
	_ = f.counters.Close() // nothing in it matters any more
}

func (f *Group) stopAll()   { stopEach(f.processes) }
func (f *Group) stop(i int) { stopEach(f.processes[i : i+1]) }

// stopEach stops them all at once, or an agent that does not answer would keep the others selling.
func stopEach(processes []*process) {
	var stopping sync.WaitGroup
	for _, p := range processes {
		if p != nil {
			stopping.Go(p.stop)
		}
	}
	stopping.Wait()
	clear(processes)
}

func (f *Group) tellAll(c command) {
	for _, p := range f.processes {
		if p != nil {
			p.tell(c)
		}
	}
}

// prepare returns once every instance has its connections open and its statements prepared.
// On agents, it returns the largest error of their clocks.
func (f *Group) prepare(ctx context.Context, job Job) (clockError time.Duration, err error) {
	if err := probe.ClearCounters(f.counters); err != nil {
		return 0, err
	}
	networks := f.networks(job)
	if f.hosts != job.Settings.Hosts || !slices.EqualFunc(f.processes, networks, func(p *process, w probe.NetworkOptions) bool { return p == nil || p.network == w }) {
		f.stopAll()
		f.processes, f.hosts = make([]*process, len(networks)), job.Settings.Hosts
	}
	if f.hosts > 0 {
		err = f.dispatch(ctx, networks)
	}
	for i := 0; i < len(networks) && err == nil; i++ {
		if f.processes[i] == nil {
			f.processes[i], err = spawn(i, networks[i], f.counters, f.inbox)
		}
		if err == nil {
			f.processes[i].tell(command{Kind: prepare, Job: job, Instance: i, Network: networks[i]})
		}
	}
	if err != nil {
		return 0, err
	}

	ctx, cancel := context.WithTimeoutCause(ctx, prepareTimeout, errors.New("the instances took too long to connect"))
	defer cancel()
	for range networks {
		select {
		case <-ctx.Done():
			return 0, context.Cause(ctx)
		case n := <-f.inbox:
			if n.Kind != ready {
				return 0, errors.New(n.Failure)
			}
			clockError = max(clockError, n.Clock.Error)
		}
	}
	return clockError, nil
}

// dispatch has the agents start the instances that are missing.
func (f *Group) dispatch(ctx context.Context, networks []probe.NetworkOptions) error {
	var missing []int
	var agents []record.Agent
	for i, p := range f.processes {
		if p != nil && errors.Is(p.transport.(*remote).Err(), ErrStoreLost) { // this process was suspended between two trials
			f.stop(i)
		}
		if f.processes[i] == nil {
			missing, agents = append(missing, i), append(agents, f.fleet.Agents[i%f.hosts])
		}
	}
	transports, err := f.fleet.dispatch(ctx, agents)
	for k, t := range transports {
		i := missing[k]
		f.processes[i] = newProcess(t, i, networks[i])
		go f.processes[i].converse(f.inbox)
	}
	return err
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
		if s.Hosts > 0 { // each agent has its own, and no password is to pass through the store
			w.Pool.URL, w.RedisURL = "", ""
		}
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
			return probe.Kept{}, err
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
