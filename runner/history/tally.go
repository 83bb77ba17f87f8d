package history

import "time"

// Phase is where a request spends its service time. Queueing, which comes
// before, is Start minus Due.
type Phase uint8

// The phases.
const (
	PhasePool    Phase = iota // waiting for a connection
	PhaseLock                 // taking and releasing locks, including statements that wait for a row
	PhaseQuery                // statements and scripts that wait for no one
	PhaseWork                 // the application's work, and stalls
	PhaseCommit               // committing or rolling back
	PhaseBackoff              // sleeping between attempts

	Phases = iota // how many there are
)

func (p Phase) String() string {
	return [Phases]string{"pool", "lock", "query", "work", "commit", "backoff"}[p]
}

// Cause is why a request made another attempt.
type Cause uint8

// The causes.
const (
	CauseConflict      Cause = iota // the row had changed since it was read
	CauseSerialization              // the database refused to serialise the transaction
	CauseDeadlock                   // chosen as a deadlock's victim
	CauseAborted                    // retried inside a transaction that had already failed
	CauseBusy                       // the rows were locked and it would not wait
	CausePoll                       // asked again for a Redis lock, after a sleep or a wake-up
	CauseFenced                     // its token had been overtaken
	CauseResend                     // the buyer asked again after getting no answer

	Causes = iota // how many there are
)

func (c Cause) String() string {
	return [Causes]string{"conflict", "serialization", "deadlock", "aborted", "busy", "poll", "fenced", "resend"}[c]
}

// Cost is what requests spent.
type Cost struct {
	Time          [Phases]time.Duration
	Retries       [Causes]int
	RoundTrips    int // to the database
	RedisCommands int // sent by the application; a script is one
	Deadlocks     int
	PoolTimeouts  int
	Unslowed      int // sales that wrote to the database, and whose commit commit_latency did not reach
}

// Add adds other to c.
func (c *Cost) Add(other *Cost) {
	for phase, spent := range other.Time {
		c.Time[phase] += spent
	}
	for cause, n := range other.Retries {
		c.Retries[cause] += n
	}
	c.RoundTrips += other.RoundTrips
	c.RedisCommands += other.RedisCommands
	c.Deadlocks += other.Deadlocks
	c.PoolTimeouts += other.PoolTimeouts
	c.Unslowed += other.Unslowed
}

// Tally is what the instances counted during a trial.
type Tally struct {
	Cost
	Errors  map[string]int // failed statements by SQLSTATE, or MySQL's error number
	Faults  map[FaultKind]int
	Retried Pulse         // when the attempts beyond the first were made
	CPU     time.Duration // used by the instances' processes

	// Lateness is how long after its due time a request started although a
	// worker was free for it. It measures the generator, not the strategy.
	Lateness Mean

	// The delay that the latency settings really added to a reply, and to a commit.
	DatabaseDelay, RedisDelay, CommitDelay Mean
}

// Add adds other to t.
func (t *Tally) Add(other *Tally) {
	t.Cost.Add(&other.Cost)
	t.Errors = addCounts(t.Errors, other.Errors)
	t.Faults = addCounts(t.Faults, other.Faults)
	t.Retried.Merge(other.Retried)
	t.CPU += other.CPU
	t.Lateness.Merge(other.Lateness)
	t.DatabaseDelay.Merge(other.DatabaseDelay)
	t.CommitDelay.Merge(other.CommitDelay)
	t.RedisDelay.Merge(other.RedisDelay)
}

func addCounts[K comparable](sum, more map[K]int) map[K]int {
	if sum == nil {
		sum = map[K]int{}
	}
	for key, n := range more {
		sum[key] += n
	}
	return sum
}

// Mean accumulates durations.
type Mean struct {
	Sum   time.Duration
	Count int
}

// Add takes in one duration.
func (m *Mean) Add(d time.Duration) { m.Merge(Mean{d, 1}) }

// Merge takes in all of other's durations.
func (m *Mean) Merge(other Mean) {
	m.Sum += other.Sum
	m.Count += other.Count
}

// Value is the mean, or 0 of nothing.
func (m *Mean) Value() time.Duration { return m.Sum / time.Duration(max(1, m.Count)) }
