package probe

import (
	"context"
	"net"
	"strings"
	"time"

	"locklab/runner/load"
	"locklab/runner/spec"
	"locklab/runner/target"
	"locklab/runner/target/http"
	"locklab/runner/target/mysql"
	"locklab/runner/target/postgres"
)

// NetworkOptions describe an instance's connections. Trials with equal options
// can share them, which saves most of the time between trials.
type NetworkOptions struct {
	Pool                                         target.PoolOptions
	RedisURL                                     string
	DatabaseLatency, RedisLatency, CommitLatency time.Duration
}

// Network is an instance's connections, with the latency that is added to them.
type Network struct {
	pool                                   target.Pool
	http                                   *http.Client
	redisURL                               string
	databaseDelay, redisDelay, commitDelay delay

	// lent has an entry for each connection on loan. Tasks queue here and not in the
	// pool, which refuses one whose time is up even when a connection is free.
	lent Slots
}

// NewNetwork opens nothing yet.
func NewNetwork(ctx context.Context, o NetworkOptions) (_ *Network, err error) {
	n := &Network{http: http.NewClient(quiet), redisURL: o.RedisURL, lent: make(Slots, o.Pool.Size)}
	n.databaseDelay.by, n.redisDelay.by, n.commitDelay.by = o.DatabaseLatency, o.RedisLatency, o.CommitLatency
	wrap := func(conn net.Conn) net.Conn { return n.databaseDelay.wrap(quiet(conn)) }
	if o.Pool.Database == spec.MySQL {
		n.pool = mysql.NewPool(o.Pool, wrap)
	} else {
		n.pool, err = postgres.NewPool(ctx, o.Pool, wrap)
	}
	return n, err
}

// Config is what a Sale is made from.
type Config struct {
	Settings   spec.Settings
	Space      target.Name
	Statements []string // that the strategy is known to send
	Sales      int      // of which fault_at is a share
	Patience   time.Duration
	Instance   int
	Network    *Network
	Faults     *FaultCounters
	Host       Host
}

// Sale is an instance's part in one trial.
type Sale struct {
	Workers []load.Worker

	app      *App
	requests []*Request // the same workers
	stop     context.CancelFunc
}

// prepare sets every connection up, with the known statements.
func (c Config) prepare(ctx context.Context, design Design) error {
	return c.Network.pool.Prepare(ctx, target.Trial{
		Space: c.Space, Layout: design.Layout, Isolation: c.Settings.Level(), Statements: c.Statements,
		LockWait: c.Settings.LockWait, DeadlockTimeout: c.Settings.DeadlockTimeout,
	})
}

func connect(ctx context.Context, c Config, design Design) (*Sale, error) {
	if err := c.prepare(ctx, design); err != nil {
		return nil, err
	}
	a := &App{
		Settings: c.Settings, Instance: c.Instance, Patience: c.Patience, made: madeKeys{known: map[string]bool{}},
		space: c.Space, prefix: c.Space.Key(""), network: c.Network, host: c.Host, design: design, remainingQuery: design.Layout.RemainingQuery(),
		takesOver: make(chan struct{}), faults: newSchedule(c.Faults, c.Settings, c.Instance, design.Layout.Redis, c.Sales),
	}
	if design.Layout.Own {
		// A service may remember keys through its reset, so each trial has others. They all fit an int column.
		a.firstKey = int64(c.Space.LockSpace() / 2)
	}
	a.agenda.underWay, a.agenda.wake, a.log.stepsOfEvents = map[*Request]notice{}, make(chan struct{}, 1), map[int][]step{}
	s := &Sale{app: a}
	a.ctx, s.stop = context.WithCancel(ctx)
	a.setup, a.log.room = a.newTask(ctx), earlySteps
	if design.Layout.Redis {
		a.RedisClient = a.ConnectRedis(a.RedisOption())
		a.OnClose(func() { a.Must(a.enterKeys()) })
		a.OnClose(a.RedisClient.Close)
	}
	if design.Layout.Redis && design.Layout.Own {
		a.running.Go(func() { a.Must(a.keepEnteringKeys()) })
	}
	return s, nil
}

// Open connects and opens the strategy.
func Open(ctx context.Context, c Config, design Design) (*Sale, error) {
	s, err := connect(ctx, c, design)
	if err != nil {
		return nil, err
	}
	a := s.app
	if c.Settings.Database == spec.Postgres {
		for _, setting := range design.Layout.Session {
			a.setup.said(message{source: &source{to: spec.Postgres.Name(), text: "SET " + setting.Name + " = " + setting.Value}})
		}
	}
	if c.Settings.Database != spec.Postgres || c.Settings.Level() != spec.ReadCommitted {
		a.setup.Note("Each connection's isolation level is " + c.Settings.Level().SQL())
	}
	if len(design.RetryOn) > 0 {
		a.setup.Note("After error " + strings.Join(design.RetryOn, " or ") + ", a request rolls back, backs off and starts again")
	}
	a.buy = design.Open(a)

	for worker := range load.Share(c.Settings.Workers, c.Instance, c.Settings.Instances) {
		r := a.newRequest(worker)
		s.requests, s.Workers = append(s.requests, r), append(s.Workers, r)
	}
	return s, nil
}

// Start sets the clock and the background jobs going.
func (s *Sale) Start(clock load.Clock) {
	a := s.app
	a.clock = clock
	a.redisCommands.Store(0) // those of the set-up do not count, nor do their delays
	a.network.databaseDelay.takeAchieved()
	a.network.commitDelay.takeAchieved()
	a.network.redisDelay.takeAchieved()

	a.beside(func() error { return target.Watch(a.ctx, a.network.pool) })
	for _, j := range a.jobs {
		a.beside(func() error { return a.repeat(j) })
	}
	if a.Settings.Hold > 0 {
		a.running.Go(func() { a.followHolds(len(s.requests)) })
	}
}

// Close waits until every hold has ended and every deferred write is in the ledger, then stops the
// background jobs and lets go of Redis. The pool stays for the next trial.
func (s *Sale) Close() {
	a := s.app
	for !a.agenda.empty() {
		load.Sleep(2 * time.Millisecond)
	}
	for _, j := range a.jobs {
		for !j.settled(a.ownTask()) {
			load.Sleep(2 * time.Millisecond)
		}
	}
	if s.stop(); a.design.Layout.Own {
		a.running.Wait() // for the round of its background that is under way
	}
	for _, finish := range a.closers {
		finish()
	}
	a.running.Wait()
}

// TakeOver starts the jobs that the first instance ran until it died.
func (s *Sale) TakeOver() { close(s.app.takesOver) }

// Halt lets no further request start.
func (s *Sale) Halt() { s.app.halted.Store(true) }
