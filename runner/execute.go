package runner

import (
	"context"
	"fmt"
	"time"

	"locklab/runner/app"
	"locklab/runner/arena"
	"locklab/runner/instance"
	"locklab/runner/measure"
	"locklab/runner/record"
	"locklab/runner/spec"
	"locklab/runner/strategy"
)

// Execute carries a run out, and fills in its environment, listings and
// results. However it ends, nothing of it is left on servers that can be reached.
func (l *Lab) Execute(ctx context.Context, run *record.Run, recorder Recorder) error {
	site, err := arena.VisitFor(ctx, l.servers, run.ID)
	if err != nil {
		return err
	}
	defer site.Leave(ctx)

	x := &execution{run: run, cases: run.Cases(), site: site, recorder: recorder}
	wiring, err := x.begin(ctx)
	if err != nil {
		return err
	}
	wiring.Servers = l.servers
	if x.fleet, err = instance.NewFleet(wiring); err != nil {
		return err
	}
	defer x.fleet.Close()

	x.pace = newPace(x.cases, recorder)
	for _, point := range run.ByPoint() {
		if err := x.racePoint(ctx, point.Results); err != nil {
			return err
		}
	}
	return nil
}

// execution is one run under way. A result and its case share an index.
type execution struct {
	run      *record.Run
	cases    []spec.Case
	site     *arena.Site
	fleet    *instance.Fleet
	recorder Recorder
	pace     *pace

	trials map[int][]measure.Trial // by result, for those of the point under way
}

func (x *execution) begin(ctx context.Context) (app.Wiring, error) {
	wiring := app.Wiring{Application: x.site.Name()}
	// Announced first, so that of two locklabs that start together at least one sees the other.
	if err := x.site.Announce(ctx, largestPool(x.run.Experiment)); err != nil {
		return wiring, err
	}
	// The check was made when the run was queued, but the server may have filled up since.
	capacity, err := admit(ctx, x.site, x.run.Experiment)
	if err == nil && usesRedis(x.run.Experiment) {
		err = x.site.TidyRedis(ctx)
	}
	if err != nil {
		return wiring, err
	}
	wiring.Pooler = capacity.Pooler

	x.run.Listings, x.run.Results = nil, nil
	for _, id := range x.run.Raced() {
		x.run.Listings = append(x.run.Listings, strategy.Find(id).Listing())
	}
	var deadlockTimeout time.Duration
	for _, c := range x.cases {
		x.run.Results = append(x.run.Results, record.NewResult(c))
		deadlockTimeout = max(deadlockTimeout, c.Settings.DeadlockTimeout)
	}
	if x.run.Environment, err = survey(ctx, x.site, x.run.Experiment); err != nil {
		return wiring, err
	}
	x.run.Environment.Postgres.Pooler = capacity.Pooler
	if deadlockTimeout > 0 && x.site.MaySetDeadlockTimeout(ctx) {
		wiring.MaySetDeadlockTimeout = true
		x.run.Environment.Postgres.DeadlockTimeout = spec.FormatDuration(deadlockTimeout)
	}
	return wiring, x.recorder.Begin(ctx, x.run)
}

// racePoint takes the strategies in turn, starting one further on with each
// repeat, so that a machine's drift falls on all of them alike.
func (x *execution) racePoint(ctx context.Context, results []int) error {
	x.trials = map[int][]measure.Trial{}
	var racing []int
	for _, i := range results {
		ready, err := x.ready(ctx, i)
		if err != nil {
			return err
		}
		if ready {
			racing = append(racing, i)
		}
	}
	for repeat := range x.cases[results[0]].Settings.Repeats {
		for turn := range racing {
			if err := x.repeat(ctx, racing[(turn+repeat)%len(racing)], repeat+1); err != nil {
				return err
			}
		}
	}
	return nil
}

// ready warms a case up and finds its limit, if asked. It reports whether there is anything to repeat.
func (x *execution) ready(ctx context.Context, i int) (bool, error) {
	s := x.cases[i].Settings
	if s.Warmup {
		if _, err := x.trial(ctx, turn{result: i, settings: warmUp(s), warmUp: true}); err != nil {
			return false, err
		}
		x.pace.done()
	}
	if !s.FindLimit {
		return true, nil
	}
	return x.findLimit(ctx, i)
}

// warmUp is a short, calm sale that takes every worker down both paths, sold and sold out.
func warmUp(s spec.Settings) spec.Settings {
	s.Requests = min(s.Requests, max(100, 2*s.Workers))
	s.Stock = min(s.Stock, s.Requests*s.Quantity/2)
	s.Rate, s.Work = 0, 0
	s.StallShare, s.LostReplyShare, s.Freeze, s.KillInstance, s.RedisLoss = 0, 0, 0, false, false
	s.LockWait, s.Timeout = min(s.LockWait, time.Second), min(s.Timeout, 5*time.Second)
	return s
}

func (x *execution) repeat(ctx context.Context, i, repeat int) error {
	s := x.cases[i].Settings
	h, err := x.trial(ctx, turn{result: i, settings: s, repeat: repeat})
	if err != nil {
		return err
	}
	// Both only read the history, and a user is waiting.
	records := make(chan []byte, 1)
	go func() { records <- record.EncodeRecords(h) }()
	x.trials[i] = append(x.trials[i], measure.Of(h, s))
	measure.Fill(&x.run.Results[i], x.trials[i]...)
	return x.save(ctx, i, <-records)
}

func (x *execution) save(ctx context.Context, i int, records []byte) error {
	if err := x.recorder.SaveResult(ctx, x.run, i, records); err != nil {
		return fmt.Errorf("save a trial: %w", err)
	}
	x.pace.done()
	return nil
}
