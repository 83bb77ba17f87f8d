// Package probe is the one place that every step of a sale passes. It sends what
// a strategy says to the servers, and on the way it times, records, delays and faults it.
//
// A strategy is a [Buy] function, written against these calls:
//
//	db.Exec, db.Value, db.Row   a statement; db.Rows for several rows
//	r.Redis, r.Eval             a Redis command or script
//	r.Work                      the application's work, and the place of faults
//	r.Lock                      a lock that is held outside the database
//	r.Note                      a line for the conversation's reader
//
// None of them returns an error. After the first failure the attempt sends nothing
// more, as if an exception had been thrown, and the failure replaces its answer.
package probe

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/rueidis"

	"locklab/runner/history"
	"locklab/runner/load"
	"locklab/runner/spec"
	"locklab/runner/target"
)

// Buy makes one attempt at a purchase.
type Buy func(r *Request, db *Conn) Answer

// Design is what an instance has to know of a strategy.
type Design struct {
	Layout target.Layout

	// RetryOn lists the codes of the errors on which the whole attempt is made again.
	RetryOn []string

	// Open runs once in each instance, before the clock starts.
	Open func(app *App) Buy

	// Unhandled lists the events of a hold for which it has no function.
	Unhandled []history.EventKind

	// OpenBooks comes with a layout of the user's own.
	OpenBooks func(app *App) Books
}

// Host is the process that an App lives in.
type Host interface {
	// Freeze stops the process for the length of the freeze setting.
	Freeze()
	// Die reports what is known and kills the process.
	Die()
	// Fail ends the run, and does not return: the experiment cannot be carried out.
	Fail(error)
}

// App is one instance of the application, for one trial.
type App struct {
	Settings spec.Settings
	Instance int

	// Patience bounds each call of a user's function. It is 0 in a measured sale, where slow and failed calls are data.
	Patience time.Duration

	// RedisClient is for libraries. It is nil unless the strategy's layout asks for Redis.
	RedisClient rueidis.Client

	ctx            context.Context // ends with the trial
	space          target.Name
	firstKey       int64  // of its requests
	prefix         string // of its Redis keys
	network        *Network
	host           Host
	design         Design
	faults         *schedule
	handle         Handle
	agenda         agenda
	soldOut        soldOutCache
	buy            Buy
	readOwn        func(t *Task, item Item)
	remainingQuery string
	clock          load.Clock
	staged         bool   // it takes part in schedules
	relay          *Relay // through which a service's statements come, if there is one

	statements    cache[*statement]
	redisCommands atomic.Int64
	dying, halted atomic.Bool
	log           log
	made          madeKeys

	setup     *Task // sends what Open does
	jobs      []job
	takesOver chan struct{} // closed when the first instance has died, and this is the next
	closers   []func()
	running   sync.WaitGroup
}

// OnMySQL is for the statements that differ. Those that do not are written once, as Postgres takes them.
func (a *App) OnMySQL() bool { return a.Settings.Database == spec.MySQL }

// RedisKey names one of the trial's Redis keys or channels.
func (a *App) RedisKey(name string) string { return a.prefix + name }

// ItemKey names one of an item's Redis keys or channels.
func (a *App) ItemKey(name string, item Item) string {
	return a.prefix + name + ":" + strconv.Itoa(int(item))
}

// LockSpace is the first half of an advisory lock's key. Those keys are shared
// by the whole database, or on MySQL the whole server, so each trial has its own.
func (a *App) LockSpace() int { return a.space.LockSpace() }

// HasWork reports whether anything can happen in [Request.Work]: work, or a fault.
func (a *App) HasWork() bool { return a.Settings.Work > 0 || a.faults.interrupts() }

// OnClose runs finish once the trial is over.
func (a *App) OnClose(finish func()) { a.closers = append(a.closers, finish) }

// Must ends the run if err is not nil.
func (a *App) Must(err error) {
	if err != nil {
		a.host.Fail(err)
	}
}

type job struct {
	task    *Task
	round   func(t *Task, db *Conn)
	settled func(t *Task) bool
	standby bool // it starts only if the instance takes over
}

// Background calls round again and again during the sale, and after it until settled says that nothing is left to do.
// A round that is refused, or loses its connection, is followed by the next.
func (a *App) Background(round func(t *Task, db *Conn), settled func(t *Task) bool) {
	t := a.newTask(a.ctx)
	if t.reconnects = !a.design.Layout.Own; !t.reconnects {
		t = a.newTask(context.Background()) // a round that was cut short would leave the books half changed
	}
	a.jobs = append(a.jobs, job{task: t, round: round, settled: settled})
}

// BackgroundOnOne is Background for a job of which the sale has only one. It runs on the first instance, and on the next if that dies.
func (a *App) BackgroundOnOne(round func(t *Task, db *Conn)) {
	a.Background(round, func(*Task) bool { return true })
	a.jobs[len(a.jobs)-1].standby = a.Instance > 0
}

const (
	mostLosses = 5 // of a background job's connection, in a row
	afterLoss  = 10 * time.Millisecond
)

func (a *App) repeat(j job) error {
	if j.standby {
		select {
		case <-a.takesOver:
		case <-a.ctx.Done():
		}
	}
	for t, losses := j.task, 0; a.ctx.Err() == nil; {
		t.forget()
		j.round(t, &t.db)
		t.db.Close()
		switch err := t.Catch(); {
		case err == nil || Refused(err):
			losses = 0
		case errors.Is(err, target.ErrLost) && losses < mostLosses:
			// If another connection has gone too, the database is down or the run has been cut off.
			if err := a.network.pool.Ping(); err != nil {
				return err
			}
			losses++
			load.Sleep(afterLoss)
		default:
			return err
		}
		if t.wrote {
			a.log.noteBackground(t)
		}
	}
	return nil
}

// beside runs something next to the workers. An error from it ends the run, unless the trial is over.
func (a *App) beside(run func() error) {
	a.running.Go(func() {
		if err := run(); a.ctx.Err() == nil {
			a.Must(err)
		}
	})
}

// cache holds what is worked out once from the text of a statement or script.
type cache[V any] struct {
	mu     sync.RWMutex
	values map[string]V
}

func (c *cache[V]) get(key string) V {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.values[key]
}

func (c *cache[V]) size() int {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return len(c.values)
}

func (c *cache[V]) put(key string, value V) V {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.values == nil {
		c.values = map[string]V{}
	}
	c.values[key] = value
	return value
}
