package instance

import (
	"context"
	"errors"
	"syscall"
	"time"

	"locklab/runner/history"
	"locklab/runner/load"
)

const (
	// headStart is the time that each instance gets to hear when the sale opens.
	headStart = 2 * time.Millisecond
	// haltTimeout is how long a stalled instance gets to say where it stands.
	haltTimeout = 10 * time.Second
	// thawAgain repeats SIGCONT, which is lost if it comes before the stop has landed.
	thawAgain = 5 * time.Millisecond
)

// Observer follows a trial from the parent.
type Observer interface {
	// Progress tells how many requests are answered, and how many of them were sold.
	Progress(answered, sold int)
	// Blockers maps each backend that waits for a lock to one in its way. It is asked when a trial stalls.
	Blockers(ctx context.Context) (map[int64]int64, error)
}

// Race runs a trial and returns all of its history but the snapshot. After an
// error or a stall no instance is left, so nothing more reaches the servers.
func (f *Fleet) Race(ctx context.Context, job Job, observer Observer) (*history.Trial, error) {
	r := &race{fleet: f, job: job, observer: observer, collector: newCollector(job)}
	err := f.prepare(ctx, job)
	if err == nil {
		err = r.run(ctx)
	}
	if err != nil || r.collector.trial.Stalled {
		f.stopAll()
	}
	if err != nil {
		return nil, err
	}
	return r.collector.finish(), nil
}

// race is the parent's side of one trial.
type race struct {
	fleet     *Fleet
	job       Job
	observer  Observer
	collector *collector
	clock     load.Clock

	selling, open map[*process]bool // yet to answer all its requests; yet to close
	frozen        *process
	thaw, timeout <-chan time.Time
}

func (r *race) run(ctx context.Context) error {
	r.selling, r.open = map[*process]bool{}, map[*process]bool{}
	for _, p := range r.fleet.processes {
		r.selling[p], r.open[p] = true, true
	}
	opens := time.Now().Add(headStart * time.Duration(len(r.open)))
	r.clock = load.ClockFrom(opens)
	r.fleet.orderAll(command{Kind: start, Opens: opens})
	r.timeout = time.After(time.Until(opens) + r.job.Settings.Timeout)

	for len(r.open) > 0 {
		var err error
		select {
		case <-ctx.Done():
			err = context.Cause(ctx)
		case <-r.thaw:
			r.continueFrozen()
		case <-r.timeout:
			err = r.halt(ctx)
		case n := <-r.fleet.inbox:
			err = r.hear(n)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *race) hear(n news) error {
	if len(n.Records) > 0 {
		r.collector.addRecords(n.Records)
		r.observer.Progress(r.collector.answered, r.collector.sold)
	}
	switch n.Kind {
	case answered:
		r.doneSelling(n.from)
	case freezing:
		r.frozen, r.thaw = n.from, time.After(r.job.Settings.Freeze)
		if r.collector.trial.Stalled {
			r.continueFrozen()
		}
	case thawed:
		r.frozen, r.thaw = nil, nil
	case closing:
		r.collector.addAccount(n.from.index, &n.Account, n.Unsent)
		delete(r.open, n.from)
	case dying:
		n.Account.InFlight = nil // they wait for nobody any more
		r.collector.addAccount(n.from.index, &n.Account, r.job.Settings.Requests)
		r.fleet.stop(n.from.index)
		delete(r.open, n.from)
		r.doneSelling(n.from)
	case failed, gone:
		return errors.New(n.Failure)
	}
	return nil
}

// doneSelling lets the instances settle once none is selling. Until then each
// keeps its background jobs going: a dead instance's deferred writes fall to the others.
func (r *race) doneSelling(p *process) {
	delete(r.selling, p)
	if len(r.selling) == 0 && !r.collector.trial.Stalled {
		r.fleet.orderAll(command{Kind: settle})
	}
}

func (r *race) continueFrozen() {
	if r.frozen != nil {
		_ = r.frozen.cmd.Process.Signal(syscall.SIGCONT) // if it is dead, its last event says so
		r.thaw = time.After(thawAgain)
	}
}

func (r *race) halt(ctx context.Context) (err error) {
	if r.collector.trial.Stalled {
		return errors.New("an instance stopped responding")
	}
	r.collector.stall(r.clock.Now(), len(r.selling) > 0)
	ctx, cancel := context.WithTimeout(ctx, haltTimeout)
	defer cancel()
	if r.collector.blockers, err = r.observer.Blockers(ctx); err != nil {
		return err
	}
	r.fleet.orderAll(command{Kind: halt})
	r.continueFrozen()
	r.timeout = time.After(haltTimeout)
	return nil
}
