// Package app is the application that sells: one instance's pool and Redis
// client, and all that the strategies share, from the retry loop to the ledger insert.
// It times each step on the way, so that a strategy never times itself.
package app

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/redis/rueidis"

	"locklab/runner/arena"
	"locklab/runner/fault"
	"locklab/runner/history"
	"locklab/runner/load"
	"locklab/runner/spec"
)

// Seller makes one attempt at a purchase. Sold out and a conflict are answers;
// an error is passed on as a server gave it, and classified in one place.
type Seller func(p *Purchase) (Answer, error)

// Design is what the application has to know of a strategy.
type Design struct {
	Layout arena.Layout

	// RetryOn lists the SQLSTATEs on which the whole attempt is made again.
	RetryOn []string

	// Open declares the strategy's statements and returns its seller. It runs
	// once in each instance, before the clock starts.
	Open func(a *App) Seller
}

// Host is the process that an App lives in.
type Host interface {
	// Freeze stops the process for the length of the freeze setting.
	Freeze()
	// Die reports what is known and kills the process.
	Die()
	// Fail ends the run: the experiment cannot be carried out.
	Fail(error)
}

// Config is what an App is made from.
type Config struct {
	Settings spec.Settings
	Arena    arena.Name
	Sales    int // of which fault_at is a share
	Instance int
	Links    *Links
	Board    *fault.Board
	Host     Host
}

// App is one instance of the application, for one trial.
type App struct {
	Settings spec.Settings
	Instance int
	Redis    rueidis.Client // nil unless the strategy's layout asks for it

	arena  arena.Name
	links  *Links
	host   Host
	design Design
	faults *fault.Schedule
	sell   Seller
	clock  load.Clock

	statements  []*Statement
	session     session
	insertOrder *Statement
	findOrder   *Statement
	bystander   *Statement
	redis       redisWatch
	dying       atomic.Bool
	halted      atomic.Bool

	journal   journal
	purchases []*Purchase

	starters []func(context.Context) error
	jobs     []job
	settled  []func(context.Context) (bool, error)
	closers  []func()
	stop     context.CancelFunc
	running  sync.WaitGroup
}

type job struct {
	task *Task
	run  func(context.Context, *Task) error
}

// Open connects, and prepares every statement on every connection.
func Open(ctx context.Context, c Config, design Design) (*App, error) {
	a := &App{
		Settings: c.Settings, Instance: c.Instance,
		arena: c.Arena, links: c.Links, host: c.Host, design: design,
		faults: fault.NewSchedule(c.Board, c.Settings, design.Layout.Redis, c.Sales),
		stop:   func() {},
	}
	a.journal.opsRoom = earlyOps
	if design.Layout.Redis {
		option, err := a.RedisOption()
		if err == nil {
			a.Redis, err = a.ConnectRedis(option)
		}
		if err != nil {
			return nil, err
		}
		a.OnClose(a.Redis.Close)
	}
	a.declareShared()
	a.sell = design.Open(a)

	err := a.openSessions(ctx)
	for _, start := range a.starters {
		if err == nil {
			err = start(ctx)
		}
	}
	if err != nil {
		a.Close()
		return nil, err
	}
	return a, nil
}

// Key names one of the trial's Redis keys or channels.
func (a *App) Key(name string) string { return a.arena.Key(name) }

// LockSpace is the first half of an advisory lock's key. Those keys are shared
// by the whole database, so each trial has its own.
func (a *App) LockSpace() int32 { return a.arena.LockSpace() }

// OnOpen runs start before the clock does.
func (a *App) OnOpen(start func(context.Context) error) { a.starters = append(a.starters, start) }

// OnClose runs finish once the trial is over.
func (a *App) OnClose(finish func()) { a.closers = append(a.closers, finish) }

// Background runs a job beside the workers, until its context ends.
func (a *App) Background(run func(context.Context, *Task) error) {
	a.jobs = append(a.jobs, job{a.newTask(), run})
}

// SettledWhen tells how to know that no deferred write is left.
func (a *App) SettledWhen(settled func(context.Context) (bool, error)) {
	a.settled = append(a.settled, settled)
}

// Workers makes this instance's share of the workers.
func (a *App) Workers() []load.Worker {
	workers := make([]load.Worker, load.Share(a.Settings.Workers, a.Instance, a.Settings.Instances))
	for i := range workers {
		p := newPurchase(a)
		a.purchases = append(a.purchases, p)
		workers[i] = p
	}
	return workers
}

// Start sets the clock and the background jobs going.
func (a *App) Start(ctx context.Context, clock load.Clock) {
	a.clock = clock
	a.redis.commands.Store(0)
	a.links.achievedDelays() // forget those of the set-up

	ctx, a.stop = context.WithCancel(ctx)
	a.running.Go(func() {
		if err := a.links.watchPostgres(ctx); err != nil {
			a.host.Fail(err)
		}
	})
	for _, j := range a.jobs {
		a.running.Go(func() {
			if err := j.run(ctx, j.task); err != nil && ctx.Err() == nil {
				a.host.Fail(err)
			}
		})
	}
}

// Settle waits until every deferred write is in the ledger.
func (a *App) Settle(ctx context.Context) error {
	for _, settled := range a.settled {
		for {
			done, err := settled(uncounted(ctx))
			if err != nil {
				return err
			}
			if done {
				break
			}
			load.Sleep(settlePoll)
		}
	}
	return nil
}

// Close stops the background jobs and lets go of Redis. The pool stays for the next trial.
func (a *App) Close() {
	a.stop()
	for _, finish := range a.closers {
		finish()
	}
	a.running.Wait()
}

// Wrote notes that deferred orders were committed just now.
func (a *App) Wrote(purchases int) {
	a.journal.mu.Lock()
	defer a.journal.mu.Unlock()
	a.journal.Writes = append(a.journal.Writes, history.Write{At: a.clock.Now(), Purchases: purchases})
}

// Errors that the shared code makes and classifies.
var (
	// ErrLockWait says that a lock did not come within lock_wait.
	ErrLockWait = errors.New("waited too long for a lock")

	errPoolWait = errors.New("waited too long for a connection")
	errLockGone = errors.New("the lock ended before the statement was sent")
)
