package instance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"locklab/runner/probe"
	"locklab/runner/record"
	"locklab/runner/spec"
	"locklab/runner/target"
)

// Link carries bytes, in order, between a run and the agent that works one of its jobs.
type Link interface {
	// Close ends only the writing. Reading gives [io.EOF] once the other end has closed.
	io.ReadWriteCloser
	// Err is what reading ends with, once that is known.
	Err() error
	// UseClock lends a way to read the store's clock, which waits for nothing but its own round trip.
	UseClock(use func(read func() (time.Time, error)) error) error
}

// How a link breaks.
var (
	ErrPeerLost  = errors.New("has died, is suspended, or is cut off from the store")
	ErrStoreLost = errors.New("lost touch with the store")
)

// Dispatcher gives a run's jobs to agents.
type Dispatcher interface {
	// Dispatch gives a job to each of the agents, which may be named more than once.
	Dispatch(ctx context.Context, agents []record.Agent) ([]Link, error)
	// Close removes every trace of the jobs.
	Close()
}

const (
	// leastNotice is how long before a sale opens its agents are told, beyond the round trips that it takes.
	leastNotice = 50 * time.Millisecond
	// vetTimeout is more than an agent takes to give up on a server.
	vetTimeout = 45 * time.Second
)

// Fleet is the agents of one run. Instance i of a trial is on the agent i mod hosts.
type Fleet struct {
	Dispatcher
	Agents []record.Agent

	// Observe is told what each host did in a sound trial.
	Observe func(elapsed time.Duration, hosts []Use)
	// CutOff ends the run's connections to the database, where those of a host that has vanished would keep their locks.
	CutOff func(context.Context)

	setbacks int // trials in which an instance heard of the start too late
}

// Use is what one host did in a trial.
type Use struct {
	Clock
	CPU time.Duration
}

// remote is the transport to an agent's instance.
type remote struct {
	Link
	agent string
}

func (r *remote) heard(e *event) {
	if e.Failure != "" {
		e.Failure += " (on the agent " + r.agent + ")"
	}
}

func (r *remote) end() { _ = r.Close() } // if that cannot be said, the link breaks and the lease ends the instance

func (r *remote) why() string {
	switch err := r.Err(); {
	case errors.Is(err, ErrPeerLost):
		return fmt.Sprintf("the agent %s %v", r.agent, err)
	case errors.Is(err, ErrStoreLost):
		return fmt.Sprintf("this locklab, which reaches its agents through the store, %v", err)
	case err == nil:
		return fmt.Sprintf("the agent %s sent what this locklab cannot read", r.agent)
	}
	return fmt.Sprintf("the agent %s was stopped", r.agent)
}

// dispatch returns the way to a new job on each of the agents.
func (f *Fleet) dispatch(ctx context.Context, agents []record.Agent) (transports []transport, err error) {
	if len(agents) == 0 {
		return nil, nil
	}
	links, err := f.Dispatch(ctx, agents)
	if err != nil {
		return nil, fmt.Errorf("give the agents their jobs: %w", err)
	}
	for i, link := range links {
		transports = append(transports, &remote{link, agents[i].Name})
	}
	return transports, nil
}

// Enlist takes the first n of the candidates that find the spaces on their own servers, and so test the same ones.
// It returns why it passed over the others.
func (f *Fleet) Enlist(ctx context.Context, candidates []record.Agent, n int, spaces map[spec.Database]target.Name) (refusals []string, err error) {
	for len(f.Agents) < n && len(candidates) > 0 {
		asked := candidates[:min(n-len(f.Agents), len(candidates))]
		candidates = candidates[len(asked):]
		answers, err := f.vet(ctx, asked, spaces)
		if err != nil {
			return nil, err
		}
		for i, refusal := range answers {
			if refusal == "" {
				f.Agents = append(f.Agents, asked[i])
			} else {
				refusals = append(refusals, refusal)
			}
		}
	}
	return refusals, nil
}

func (f *Fleet) vet(ctx context.Context, agents []record.Agent, spaces map[spec.Database]target.Name) (refusals []string, err error) {
	transports, err := f.dispatch(ctx, agents)
	if err != nil {
		return nil, err
	}
	processes, inboxes := make([]*process, len(agents)), make([]chan received, len(agents))
	defer stopEach(processes)
	for i, t := range transports {
		processes[i], inboxes[i] = newProcess(t, i, probe.NetworkOptions{}), make(chan received)
		go processes[i].converse(inboxes[i])
		processes[i].tell(command{Kind: vet, Spaces: spaces})
	}
	ctx, cancel := context.WithTimeoutCause(ctx, vetTimeout, errors.New("the agents took too long to answer"))
	defer cancel()
	for _, inbox := range inboxes {
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case answer := <-inbox:
			refusals = append(refusals, answer.Failure)
		}
	}
	return refusals, nil
}

// opening picks the moment at which a sale on agents opens, and gives it by this machine's clock and by the store's.
// The error is the largest of the instances' clocks, and so tells of the longest round trip to the store.
func (f *Fleet) opening(processes []*process, clockError time.Duration) (here, onStore time.Time, err error) {
	clock, err := readClock(processes[0].transport.(*remote))
	roundTrip := 2 * max(clock.within, clockError)
	notice := leastNotice + time.Duration(len(processes))*(headStart+roundTrip) + 4*roundTrip
	here = time.Now().Add(min(notice<<f.setbacks, 2*Lease))
	return here, clock.onStore(here), err
}

// part is one instance's in a trial.
type part struct {
	Use
	instance int
	late     bool
}

// account sets how far apart the instances' clocks may be. If they did not start together, it has the trial held again, with more notice.
func (f *Fleet) account(hosts int, parts []part, trial *Result) {
	slices.SortFunc(parts, func(a, b part) int { return cmp.Compare(b.Error, a.Error) })
	if len(parts) > 1 {
		trial.ClockError = parts[0].Error + parts[1].Error
	}
	if slices.ContainsFunc(parts, func(p part) bool { return p.late }) {
		trial.Suspended, f.setbacks = true, min(f.setbacks+1, 8)
	}
	uses := make([]Use, min(hosts, len(parts)))
	for _, p := range slices.Backward(parts) {
		use := &uses[p.instance%hosts]
		use.Clock, use.CPU = p.Clock, use.CPU+p.CPU
	}
	if !trial.Suspended {
		f.Observe(trial.Elapsed, uses)
	}
}

// cutOff follows a trial that has failed, whatever the cause: only a host that is still in touch could say that its connections are gone.
func (f *Fleet) cutOff(ctx context.Context) {
	if f != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), Lease)
		defer cancel()
		f.CutOff(ctx)
	}
}
