package runner

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"locklab/runner/instance"
	"locklab/runner/measure"
	"locklab/runner/record"
	"locklab/runner/spec"
	"locklab/runner/target"
	"locklab/runner/target/space"
)

// Execute carries a run out, and fills in its environment, listings and
// results. However it ends, nothing of it is left on servers that can be reached.
func (l *Lab) Execute(ctx context.Context, run *record.Run, recorder Recorder) error {
	strategies, err := l.strategies(run.Experiment)
	if err != nil {
		return err
	}
	return l.connected(ctx, run.ID, run.Databases(), func(owner *space.Owner) error {
		for _, d := range run.Databases() {
			if !slices.Contains(l.standing, d) { // which Tidy could not reach
				_ = owner.Tidy(ctx, d) // as there, it fails no run
			}
		}
		x := &execution{lab: l, run: run, strategies: strategies, cases: run.Cases(), owner: owner, recorder: recorder, statements: map[string][]string{}}
		return x.execute(ctx, owner.Servers)
	})
}

func (x *execution) execute(ctx context.Context, servers target.Servers) error {
	err := x.begin(ctx)
	if err != nil {
		return err
	}
	if x.instances, err = x.newGroup(ctx, servers); err != nil {
		return err
	}
	defer x.instances.Close()

	x.pace = newPace(x.cases, x.recorder)
	if x.run.Kind == spec.Explore {
		return x.exploreAll(ctx, servers)
	}
	if err := x.rehearse(ctx); err != nil {
		return err
	}
	if err := x.exploreAll(ctx, servers); err != nil {
		return err
	}
	for _, point := range x.run.ByPoint() {
		if err := x.racePoint(ctx, point.Results); err != nil {
			return err
		}
	}
	return nil
}

// execution is one run under way. A result and its case share an index.
type execution struct {
	lab        *Lab
	run        *record.Run
	strategies raced
	cases      []spec.Case
	owner      *space.Owner
	pools      map[spec.Database]target.PoolOptions
	instances  *instance.Group
	recorder   Recorder
	pace       *pace

	trials map[int][]measure.Trial // by result, for those of the point under way

	// statements are those that each strategy is known to send to Postgres, which are prepared before the clock starts.
	statements map[string][]string
}

func (x *execution) begin(ctx context.Context) error {
	// The pool is announced first, so that of two locklabs that start together at least one sees the other.
	for d, db := range x.owner.Databases {
		if err := db.Claim(ctx, largest(x.run.Experiment, d).PoolSize); err != nil {
			return err
		}
	}
	// The check was made when the run was queued, but the server may have filled up since.
	err := admit(ctx, x.owner, x.run.Experiment, x.strategies)
	if err == nil && x.strategies.useRedis() {
		err = x.owner.Redis.Tidy(ctx)
	}
	if err != nil {
		return err
	}

	x.run.Listings, x.run.Results = nil, nil
	for _, s := range x.strategies {
		id, listing := s.ID, s.Listing()
		for _, m := range slices.Concat(listing.Conversation.Sale, listing.Conversation.Refusal, listing.Conversation.Background) {
			if m.To == spec.Postgres.Name() {
				x.learn(id, m.Text)
			}
		}
		listing.Conversation = record.Conversation{} // each result will have its own
		x.run.Listings = append(x.run.Listings, listing)
	}
	for _, c := range x.cases {
		x.run.Results = append(x.run.Results, record.NewResult(c))
	}
	if err := x.survey(ctx); err != nil {
		return err
	}
	return x.recorder.Begin(ctx, x.run)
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
	s.Rate, s.Stages, s.Work, s.Hold = 0, spec.NoStages, 0, min(s.Hold, 20*time.Millisecond)
	s.ReadsPerBuy = min(1, math.Ceil(s.ReadsPerBuy)) // enough to learn their statement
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
