package probe

import (
	"context"
	"regexp"
	"strings"
	"time"

	"locklab/runner/history"
	"locklab/runner/load"
	"locklab/runner/record"
	"locklab/runner/target/redis"
)

// Stage is a strategy that has been opened for schedules. Its instances
// are in one process, and share nothing but the pool and the servers.
type Stage struct {
	config    Config
	design    Design
	instances []*Sale
	books     Books // nil for a built-in layout
	reserved  int   // of the pool's connections, so that a sale has fewer
}

// NewStage opens as many instances as the settings have workers, each with that many. The relay may be nil.
func NewStage(ctx context.Context, c Config, design Design, relay *Relay) (*Stage, error) {
	s := &Stage{config: c, design: design}
	for c.Instance = range c.Settings.Workers {
		sale, err := connect(ctx, c, design)
		if err != nil {
			return nil, err
		}
		a := sale.app
		a.staged, a.relay, a.clock = true, relay, load.ClockFrom(time.Now())
		a.buy = design.Open(a)
		for worker := range c.Settings.Workers {
			sale.requests = append(sale.requests, a.newRequest(worker))
		}
		s.instances = append(s.instances, sale)
	}
	if design.Layout.Own {
		s.books = design.OpenBooks(s.instances[0].app)
	}
	return s, nil
}

// Prepare follows the making of a fresh space. What a file has prepared may name types that have gone.
func (s *Stage) Prepare(ctx context.Context) error {
	if s.books == nil {
		return nil
	}
	return s.config.prepare(ctx, s.design)
}

// SetUp has a file fill its space, for a sale of so much stock.
func (s *Stage) SetUp(ctx context.Context, stock int) {
	if s.books == nil {
		return
	}
	for _, sale := range s.instances {
		sale.app.Settings.Stock = stock
		sale.app.firstKey += int64(len(sale.requests)) * keysPerRequest // a service may remember keys through its reset
	}
	s.books.SetUp(s.instances[0].app.newTask(ctx))
}

// ReadBooks has a file read back what the servers hold, and check its own rules if a sale is over.
func (s *Stage) ReadBooks(ctx context.Context, saleOver bool) history.Books {
	return readBooks(s.books, s.instances[0].app.newTask(ctx), saleOver)
}

// Lend leaves a sale so many of the pool's connections. Nothing may be under way.
func (s *Stage) Lend(connections int) {
	lent := s.config.Network.lent
	for ; s.reserved > 0; s.reserved-- {
		lent.Free()
	}
	for ; s.reserved < cap(lent)-connections; s.reserved++ {
		lent.Take(0)
	}
}

// Unlock releases the locks that a sale has left on the pool's sessions.
func (s *Stage) Unlock(ctx context.Context) error { return s.config.Network.pool.Abandon(ctx) }

// Actor is a request or a background job that takes its steps as a director says.
type Actor struct {
	task    *Task
	request *Request
	job     job
}

// Buyer is one of an instance's workers.
func (s *Stage) Buyer(instance, worker int) Actor {
	r := s.instances[instance].requests[worker]
	return Actor{task: r.Task, request: r}
}

// Background is the strategy's writer that is no buyer, if it has one.
func (s *Stage) Background() (_ Actor, has bool) {
	if jobs := s.instances[0].app.jobs; len(jobs) > 0 {
		return Actor{task: jobs[0].task, job: jobs[0]}, true
	}
	return Actor{}, false
}

// Enter starts the actor's part in a schedule.
func (a Actor) Enter(d Director) {
	a.task.director, a.task.fate, a.task.paused, a.task.polling, a.task.again = d, Proceed, false, false, false
	a.task.aborted.Store(false)
	a.task.locked(func() {
		a.task.cost, a.task.messages, a.task.partial, a.task.crash = history.Cost{}, a.task.messages[:0], false, nil
	})
}

// Serve answers a request. Whatever it leaves to chance falls out the same in every schedule.
func (a Actor) Serve(arrival load.Arrival) history.Outcome {
	a.request.seed.Seed(uint64(a.task.Settings.Seed), uint64(arrival.ID))
	outcome, _ := a.request.Serve(arrival, a.task.clock.Now())
	return outcome
}

// Resend answers a buyer who has stopped waiting for a request that another worker is still serving.
func (a Actor) Resend(arrival load.Arrival) history.Outcome {
	a.request.seed.Seed(uint64(a.task.Settings.Seed), uint64(arrival.ID))
	a.request.takeUp(arrival, a.task.clock.Now())
	return a.request.answered(a.request.resend())
}

// Deliver has the same worker see an event through, for the order of a purchase that was answered at its first send.
func (a Actor) Deliver(n Notice) history.Effect {
	n.Key = a.task.keyOf(n.Purchase.ID)
	return a.request.deliver(n)
}

// Round makes one round of the background job. If that dies, the next is a new process's.
func (a Actor) Round() (wrote bool) {
	t := a.task
	t.wrote = false
	a.job.round(t, &t.db)
	t.db.Close()
	t.fate, t.err = Proceed, nil
	return t.wrote
}

// Abort has the actor die in the step that it is taking, however that ends.
func (a Actor) Abort() { a.task.aborted.Store(true) }

// Crash is the mistake in the user's code that has ended the actor, if one has.
func (a Actor) Crash() (err error) {
	a.task.locked(func() { err = a.task.crash })
	return err
}

// Deadlocks counts the actor's statements that the database has ended to break one.
func (a Actor) Deadlocks() (n int) {
	a.task.locked(func() { n = a.task.cost.Deadlocks })
	return n
}

// Said returns what the actor has sent since the last call, each with its values in place and its reply.
// If it has sent nothing, it returns its last note.
func (a Actor) Said() (events []record.Event) {
	t := a.task
	t.mu.Lock()
	defer t.mu.Unlock()
	var note []record.Event
	for _, m := range t.messages {
		e := record.Event{Reply: printable(Conceal(string(m.reply)))}
		switch m.source {
		case subscription:
			continue
		case nil:
			note = []record.Event{{Note: printable(Conceal(m.note))}}
			continue
		case httpReply:
		default:
			e.Statement = forTimeline(m.sent).oneLine()
		}
		e.To = m.source.to
		events = append(events, e)
	}
	if t.messages, t.partial = t.messages[:0], false; events == nil {
		return note
	}
	return events
}

var bare = regexp.MustCompile(`^(-?[\d.]+|NULL|[Tt]rue|[Ff]alse|\[.*\])$`)

// forTimeline quotes a statement's texts. It leaves a script only its start, which in full would bury the order of events.
func forTimeline(s sent) sent {
	const shown = 80
	switch short := *s.source; {
	case short.to == redis.Name && len(short.line) > shown:
		short.line, s.source = short.line[:strings.LastIndexByte(short.line[:shown], ' ')+1]+"…", &short
	case short.to != redis.Name && short.text != "":
		var values []byte
		for _, value := range s.list() {
			if !bare.MatchString(value) {
				value = "'" + strings.ReplaceAll(value, "'", "''") + "'"
			}
			values = append(append(values, value...), separator...)
		}
		s.values = values
	}
	return s
}
