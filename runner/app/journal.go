package app

import (
	"regexp"
	"strconv"
	"sync"
	"time"

	"locklab/runner/history"
)

// Steps are kept for the first requests and for those after each fault, up to a ceiling.
const (
	earlyOps      = 12_000
	opsAfterFault = 4_000
	allOps        = 40_000
	maxDeadlocks  = 20
)

// Account is what an instance has to tell of a trial, beside its requests.
type Account struct {
	Tally      history.Tally
	Ops        []history.Op
	Faults     []history.Fault
	Writes     []history.Write
	Bystanders []history.Bystander
	Deadlocks  []Deadlock
	InFlight   []InFlight
}

// Deadlock is a cycle as Postgres described it to its victim.
type Deadlock struct {
	Since, At time.Duration // the victim's wait
	Backends  [][2]int64    // waiter and holder
}

// InFlight is a request that had no answer yet when the account was drawn up.
type InFlight struct {
	Request  int32
	Start    time.Duration
	Attempts int32
	For      string
	Item     int32 // of the lock that it waits for, if that is not Postgres's; or history.Nobody
}

// journal collects what the workers record.
type journal struct {
	mu sync.Mutex
	Account
	records []byte
	opsRoom int
	struck  int64
}

func (j *journal) noteRequest(p *Purchase, r history.Request, idle bool) {
	j.mu.Lock()
	p.mu.Lock()
	j.records = history.AppendRecord(j.records, p.Request, r)
	j.Tally.Cost.Add(&p.cost)
	if idle {
		j.Tally.Lateness.Add(r.Start - r.Due)
	}
	if struck := p.app.faults.Struck(); struck != j.struck {
		j.struck, j.opsRoom = struck, max(j.opsRoom, opsAfterFault)
	}
	// Most requests are told "sold out", which proves nothing, and they would crowd out the rest.
	if len(j.Ops) < allOps && (p.notable || j.opsRoom > 0 && r.Outcome != history.SoldOut) {
		j.Ops = append(j.Ops, p.ops...)
		j.opsRoom -= len(p.ops)
	}
	p.cost, p.ops, p.notable, p.busy = history.Cost{}, p.ops[:0], false, false
	p.mu.Unlock()
	j.mu.Unlock()
}

func (j *journal) noteRetry(at time.Duration) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.Tally.Retried.Add(at, 1)
}

func (j *journal) noteError(code string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.Tally.Errors == nil {
		j.Tally.Errors = map[string]int{}
	}
	j.Tally.Errors[code]++
}

func (j *journal) noteFault(f history.Fault) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.Tally.Faults == nil {
		j.Tally.Faults = map[history.FaultKind]int{}
	}
	if j.Tally.Faults[f.Kind]++; j.Tally.Faults[f.Kind] <= history.MaxFaultMarks {
		j.Faults = append(j.Faults, f)
	}
}

// blockedBy matches a line of a deadlock's detail. A server that speaks another
// language gives no match, and the deadlock is only counted.
var blockedBy = regexp.MustCompile(`Process (\d+) waits for .*; blocked by process (\d+)`)

// deadlocked follows the step that Postgres ended to break a cycle.
func (t *Task) deadlocked(detail string) {
	t.markNotable()
	t.spend(func(c *history.Cost) { c.Deadlocks++ })
	cycle := Deadlock{Since: t.mark, At: t.mark}
	if len(t.ops) > 0 {
		cycle.Since = t.ops[len(t.ops)-1].Start
	}
	for _, line := range blockedBy.FindAllStringSubmatch(detail, -1) {
		waiter, _ := strconv.ParseInt(line[1], 10, 64) // the pattern admits only digits
		holder, _ := strconv.ParseInt(line[2], 10, 64)
		cycle.Backends = append(cycle.Backends, [2]int64{waiter, holder})
	}
	j := &t.app.journal
	j.mu.Lock()
	defer j.mu.Unlock()
	if len(j.Deadlocks) < maxDeadlocks {
		j.Deadlocks = append(j.Deadlocks, cycle)
	}
}

// TakeRecords returns the records of the requests answered since the last
// call, and goes on in the room of spare.
func (a *App) TakeRecords(spare []byte) []byte {
	a.journal.mu.Lock()
	defer a.journal.mu.Unlock()
	records := a.journal.records
	a.journal.records = spare[:0]
	return records
}

// Halt lets no further request start.
func (a *App) Halt() { a.halted.Store(true) }

// TakeAccount closes the books, and returns the last records with them. A
// request that is neither recorded nor in flight has not reached a server, and never will.
func (a *App) TakeAccount() (Account, []byte) {
	a.Halt()
	j := &a.journal
	j.mu.Lock()
	defer j.mu.Unlock()
	account, records := j.Account, j.records
	j.Account, j.records = Account{}, nil

	for _, p := range a.purchases {
		p.mu.Lock()
		if p.busy {
			account.InFlight = append(account.InFlight, InFlight{p.request, p.start, p.attempts, p.waiting.what, p.waiting.item})
			account.Ops = append(account.Ops, p.ops...)
			account.Tally.Cost.Add(&p.cost)
		}
		p.mu.Unlock()
	}
	for _, job := range a.jobs {
		// Its time is no request's service time, but its round trips are a cost of the sale.
		job.task.spend(func(c *history.Cost) { account.Tally.RoundTrips += c.RoundTrips })
	}
	account.Tally.RedisCommands = int(a.redis.commands.Load())
	account.Tally.PostgresDelay, account.Tally.RedisDelay = a.links.achievedDelays()
	return account, records
}
