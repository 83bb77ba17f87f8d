package probe

import (
	"slices"
	"sync"
	"time"

	"locklab/runner/history"
	"locklab/runner/record"
	"locklab/runner/target"
)

// Steps are kept for the first requests and for those after each fault, up to a ceiling.
const (
	earlySteps      = 12_000
	stepsAfterFault = 4_000
	allSteps        = 40_000
	earlyRefusals   = 20 // enough to show a "sold out" that was false
	maxDeadlocks    = 20
)

// Report is what an instance has to tell of a trial, beside its requests.
type Report struct {
	Tally      history.Tally
	Ops        []history.Op
	Faults     []history.Fault
	Writes     []history.Write
	Bystanders []history.Bystander
	Deadlocks  []Deadlock
	InFlight   []InFlight
	Events     []history.Event
	Owed       []Notice // the events that it has not seen through

	Conversation record.Conversation
	Statements   []string // all that were sent, for the next trial to prepare
}

// Deadlock is a cycle as the database described it to its victim.
type Deadlock struct {
	// By the time At which the victim hears, the others have moved on. Midway through its wait they were in place.
	Midway, At time.Duration
	Backends   [][2]int64 // waiter and holder
}

// InFlight is a request that had no answer yet when the report was drawn up.
type InFlight struct {
	Request  int32
	Start    time.Duration
	Attempts int32
	For      string
	Item     int32 // of the lock that it waits for, if that is not the database's; or history.Nobody
}

// log collects what the workers record. Nothing in it is put into words until the trial is over.
type log struct {
	mu      sync.Mutex
	report  Report
	records []byte
	steps   []step
	room    int // for more steps
	struck  int64

	refusals     int   // whose steps were kept
	firstRefused int32 // the lowest number among them

	stepsOfEvents map[int][]step // by index in the report
	eventSteps    int
	events        [history.EventKinds][]message // the shortest of each kind that took effect

	examples
	background      []message
	backgroundSteps int // of the first rounds that changed something
}

func (l *log) note(change func(*Report)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change(&l.report)
}

// Record hands the finished request to the log.
func (r *Request) Record(done history.Request, idle bool) {
	l := &r.log
	l.mu.Lock()
	r.mu.Lock()
	done.Remembered, r.remembered = r.remembered, false
	l.records = history.AppendRecord(l.records, r.ID, done)
	l.report.Tally.Cost.Add(&r.cost)
	if done.Outcome == history.Sold && r.changedRows && !r.slowed {
		l.report.Tally.Unslowed++
	}
	if idle {
		l.report.Tally.Lateness.Add(done.Start - done.Due)
	}
	if struck := r.faults.struck(); struck != l.struck {
		l.struck, l.room = struck, max(l.room, stepsAfterFault)
	}
	// Most requests are told "sold out", which proves nothing, and they would crowd out the rest.
	keep := r.notable || l.room > 0 && done.Outcome != history.SoldOut
	// The audit counts false refusals in order of arrival, and a killed instance's requests are served late.
	if done.Outcome == history.SoldOut && !r.partial && !done.Remembered && (l.refusals < earlyRefusals || r.ID < l.firstRefused) {
		if keep, l.refusals = true, l.refusals+1; l.refusals == 1 || r.ID < l.firstRefused {
			l.firstRefused = r.ID
		}
		r.recordRefusal(done)
	}
	if keep && len(l.steps) < allSteps {
		l.steps = append(l.steps, r.steps...)
		l.room -= len(r.steps)
	}
	if !done.Remembered {
		l.offer(r, done.Outcome)
	}
	r.startAfresh()
	r.mu.Unlock()
	if r.Settings.Hold > 0 && (done.Outcome == history.Sold || done.Outcome == history.Unknown) {
		r.agenda.add(noticesFor(&r.Settings, r.arrival, r.keyOf(r.ID), r.Key, done.Outcome == history.Sold, done.End))
	}
	l.mu.Unlock()
}

func (r *Request) startAfresh() {
	r.changedRows, r.slowed = false, false
	r.cost, r.steps, r.notable, r.busy = history.Cost{}, r.steps[:0], false, false
	r.messages, r.partial, r.struck, r.resent, r.woken = r.messages[:0], false, false, false, false
}

// recordRefusal gives a step to a request that has none with a statement, as when one script has turned it away.
func (r *Request) recordRefusal(done history.Request) {
	for _, m := range slices.Backward(r.messages) {
		if m.source != nil && !slices.ContainsFunc(r.steps, func(s step) bool { return s.source != nil }) {
			s := did(history.OpSent, history.Nobody)
			s.Note, s.sent, s.reply = "asked", m.sent, m.reply
			r.record(s, done.Start, done.End)
		}
	}
}

// forget starts a background job's next round.
func (t *Task) forget() {
	t.messages, t.steps, t.partial, t.wrote = t.messages[:0], t.steps[:0], false, false
}

func (l *log) noteBackground(t *Task) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.backgroundSteps < stepsAfterFault {
		l.steps, l.backgroundSteps = append(l.steps, t.steps...), l.backgroundSteps+len(t.steps)
	}
	if len(t.messages) >= len(l.background) && !t.partial { // the last of the fullest rounds
		l.background = append(l.background[:0], t.messages...)
	}
}

func counted[K comparable](counts map[K]int, key K) map[K]int {
	if counts == nil {
		counts = map[K]int{}
	}
	counts[key]++
	return counts
}

// noteRefusal follows a statement that failed, and had been sent at since.
func (t *Task) noteRefusal(err error, since time.Duration) {
	refusal := target.RefusalOf(err)
	if refusal.Code == "" {
		return
	}
	deadlocked := refusal.Reason == history.Deadlocked
	if deadlocked {
		t.locked(func() {
			t.notable = true
			t.cost.Deadlocks++
		})
	}
	t.log.note(func(r *Report) {
		r.Tally.Errors = counted(r.Tally.Errors, refusal.Code)
		if refusal.Cycle != nil && len(r.Deadlocks) < maxDeadlocks {
			r.Deadlocks = append(r.Deadlocks, Deadlock{(since + t.mark - refusal.LookUp) / 2, t.mark, refusal.Cycle})
		}
	})
}

// TakeRecords returns the records of the requests answered since the last
// call, and goes on in the room of spare.
func (s *Sale) TakeRecords(spare []byte) (records []byte) {
	l := &s.app.log
	l.mu.Lock()
	defer l.mu.Unlock()
	records, l.records = l.records, spare[:0]
	return records
}

// TakeReport ends the log, and returns the last records with it. A request
// that is neither recorded nor in flight has not reached a server, and never will.
func (s *Sale) TakeReport() (Report, []byte) {
	s.Halt()
	a, l := s.app, &s.app.log
	_ = a.enterKeys() // if Redis has gone, the clean-up says so
	l.mu.Lock()
	defer l.mu.Unlock()
	report, records, steps := l.report, l.records, l.steps
	l.report, l.records, l.steps = Report{}, nil, nil
	for i, steps := range l.stepsOfEvents {
		report.Events[i].Ops = withStatements(steps)
	}
	s.leaveHolds(&report)

	for _, r := range s.requests {
		r.locked(func() {
			if r.busy {
				report.InFlight = append(report.InFlight, InFlight{r.request, r.start, r.attempts, r.waiting.what, int32(r.waiting.item)})
				steps = append(steps, r.steps...)
				report.Tally.Cost.Add(&r.cost)
				if r.struck && a.dying.Load() { // its instance is being killed
					l.offer(r, history.Unknown)
				}
			}
		})
	}
	for _, j := range a.jobs {
		// Its time is no request's service time, but its round trips are a cost of the sale.
		j.task.locked(func() { report.Tally.RoundTrips += j.task.cost.RoundTrips })
	}
	report.Tally.RedisCommands = int(a.redisCommands.Load())
	report.Tally.DatabaseDelay, report.Tally.RedisDelay = a.network.databaseDelay.takeAchieved(), a.network.redisDelay.takeAchieved()
	report.Tally.CommitDelay = a.network.commitDelay.takeAchieved()

	report.Ops = withStatements(steps)
	report.Conversation = record.Conversation{
		Setup: spell(a.setup.messages), Background: spell(l.background),
		Sale: l.sale.spell(), Wait: l.wait.spell(), Refusal: l.refusal.spell(), Resend: l.resend.spell(), Fault: l.fault.spell(),
		Pay: spell(l.events[history.Pay]), Cancel: spell(l.events[history.Cancel]), Expire: spell(l.events[history.Expire]),
	}
	a.statements.mu.RLock()
	defer a.statements.mu.RUnlock()
	for _, s := range a.statements.values {
		if !s.Unprepared {
			report.Statements = append(report.Statements, s.Text)
		}
	}
	return report, records
}
