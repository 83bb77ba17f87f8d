package instance

import (
	"context"
	"errors"
	"slices"
	"time"

	"locklab/runner/probe"
)

const (
	// headStart is the time that each instance gets to handle when the sale opens.
	headStart = 2 * time.Millisecond
	// haltTimeout is how long past the deadline an instance gets to say where it stands.
	haltTimeout = 10 * time.Second
)

// Observer follows a trial from the parent.
type Observer interface {
	// Progress tells how many requests are answered, and how many of them were sold.
	Progress(answered, sold int)
	// Blockers maps each backend that waits for a lock to one in its way. It is asked when a trial stalls.
	Blockers(ctx context.Context) (map[int64]int64, error)
}

// Race runs a trial and returns what happened. After an error
// or a stall no instance is left, so nothing more reaches the servers.
func (f *Group) Race(ctx context.Context, job Job, observer Observer) (*Result, error) {
	r := &race{group: f, job: job, observer: observer, collector: newCollector(job)}
	clockError, err := f.prepare(ctx, job)
	if err == nil {
		err = r.run(ctx, clockError)
	}
	if err != nil || r.collector.trial.Stalled {
		f.stopAll()
	}
	if err != nil {
		f.fleet.cutOff(ctx)
		return nil, err
	}
	trial := r.collector.finish()
	if job.Settings.Hosts > 0 {
		f.fleet.account(job.Settings.Hosts, r.parts, trial)
	}
	return trial, nil
}

// race is the parent's side of one trial.
type race struct {
	group     *Group
	job       Job
	observer  Observer
	collector *collector

	deadline time.Duration
	open     map[*process]bool // yet to send its last event
	settling bool
	parts    []part
}

func (r *race) run(ctx context.Context, clockError time.Duration) (err error) {
	r.open = map[*process]bool{}
	for _, p := range r.group.processes {
		r.open[p] = true
	}
	requests := r.collector.trial.Requests
	r.deadline = requests[len(requests)-1].Due + r.job.Settings.Hold + r.job.Settings.Timeout
	opens := time.Now().Add(headStart * time.Duration(len(r.open)))
	told := opens
	if r.job.Settings.Hosts > 0 {
		if opens, told, err = r.group.fleet.opening(r.group.processes, clockError); err != nil {
			return err
		}
	}
	r.group.tellAll(command{Kind: start, Opens: told, Deadline: r.deadline})

	ctx, cancel := context.WithDeadlineCause(ctx, opens.Add(r.deadline+haltTimeout), errors.New("an instance stopped responding"))
	defer cancel()
	for len(r.open) > 0 {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case n := <-r.group.inbox:
			if err := r.handle(ctx, n); err != nil {
				return err
			}
		}
		// Until now each has kept its workers and background jobs: what a dead instance leaves falls to the others.
		if !r.settling && r.collector.allAnswered() && !r.collector.trial.Stalled {
			r.settling = true
			r.group.tellAll(command{Kind: settle})
		}
	}
	return nil
}

func (r *race) handle(ctx context.Context, n received) error {
	if len(n.Records) > 0 {
		r.collector.addRecords(n.Records)
		r.observer.Progress(r.collector.answered, r.collector.sold)
	}
	switch n.Kind {
	case closing, cutOff, dying:
		return r.handleLast(ctx, n)
	case failed, gone:
		return errors.New(n.Failure)
	}
	return nil
}

func (r *race) handleLast(ctx context.Context, n received) (err error) {
	delete(r.open, n.from)
	c := r.collector
	c.trial.Suspended = c.trial.Suspended || n.Suspended
	c.addReport(&n.Report)
	r.parts = append(r.parts, part{Use{n.Clock, n.Report.Tally.CPU}, n.from.index, n.Late})
	switch n.Kind {
	case dying:
		c.abandon(n.Report.InFlight, n.At)
		r.handOn(n.from.index, n.Report.Owed)
		r.group.stop(n.from.index)
	case cutOff:
		c.inFlight = append(c.inFlight, n.Report.InFlight...)
		if !c.trial.Stalled {
			c.stall(r.deadline)
			c.blockers, err = r.observer.Blockers(ctx)
		}
	}
	return err
}

// handOn gives the survivors the requests that a dead instance never began, as a load balancer would, and its holds.
func (r *race) handOn(dead int, owed []probe.Notice) {
	var survivors []int
	for i := range r.group.processes {
		if i != dead {
			survivors = append(survivors, i)
		}
	}
	for i, plan := range r.collector.deal(dead, survivors) {
		theirs := slices.DeleteFunc(slices.Clone(owed), func(n probe.Notice) bool { return int(n.Purchase.ID)%len(survivors) != i })
		r.group.processes[survivors[i]].tell(command{Kind: adopt, Plan: &plan, Owed: theirs, TakeOver: dead == 0 && i == 0})
	}
}
