// Package record is a stored run: plain data, as its JSON has it.
package record

import (
	"encoding/json"
	"slices"
	"time"

	"locklab/runner/audit"
	"locklab/runner/history"
	"locklab/runner/spec"
)

// Format is the version of the record that this release writes.
const Format = 1

// Status is where a run stands.
type Status string

// The statuses.
const (
	Queued      Status = "queued"
	Running     Status = "running"
	Done        Status = "done"
	Cancelled   Status = "cancelled"
	Failed      Status = "failed"
	Interrupted Status = "interrupted"
)

// Ended reports whether the run will get no more trials.
func (s Status) Ended() bool { return s != Queued && s != Running }

// Run is one stored execution of an experiment.
type Run struct {
	Format     int       `json:"format"`
	ID         string    `json:"id"`
	Status     Status    `json:"status"`
	Error      string    `json:"error,omitempty"` // why it failed
	CreatedAt  time.Time `json:"created_at"`
	StartedAt  time.Time `json:"started_at,omitzero"`
	FinishedAt time.Time `json:"finished_at,omitzero"`
	spec.Experiment
	Environment Environment `json:"environment"`

	// Listings describe the strategies as they ran, so an old page never changes meaning.
	Listings []Listing `json:"listings"`

	// Results has an entry for each of the experiment's cases, in their order,
	// from the moment the run starts.
	Results []Result `json:"results"`
}

// UnmarshalJSON reads a run of any release.
func (r *Run) UnmarshalJSON(data []byte) error {
	type plain Run
	err := json.Unmarshal(data, (*plain)(r))
	r.DeclareKind()
	return err
}

// Listing describes a strategy.
type Listing struct {
	ID      string `json:"id"`
	Name    string `json:"name"`
	Family  string `json:"family"` // the heading that it stands under in lists
	Colour  string `json:"colour"` // #rrggbb, the same in every chart
	Summary string `json:"summary"`
	How     string `json:"how"`
	Promise string `json:"promise"`
	When    string `json:"when"`
	Breaks  string `json:"breaks"`

	BreaksUnder   []spec.Hazard `json:"breaks_under"`
	MayBreakUnder []spec.Hazard `json:"may_break_under,omitempty"` // a race decides

	// Harms says what goes wrong under each of those.
	Harms map[spec.Hazard]audit.Finding `json:"harms,omitempty"`

	// BreakingEvents are those of the hold with which an explored file breaks under contention, if it takes any.
	BreakingEvents []history.EventKind `json:"-"`

	// Those three are true of Postgres at READ COMMITTED, and wherever no exception is made. See At.
	Exceptions []Exception `json:"exceptions,omitempty"`

	NotOnMySQL string `json:"not_on_mysql,omitempty"` // why it has no form there

	Tuned       bool `json:"tuned"`          // ours to make fast; the others are as the textbooks give them
	Pitfall     bool `json:"pitfall"`        // belongs to an incident, not in the default picker
	Own         bool `json:"own,omitzero"`   // a user's file, of which nothing is known but what a run shows
	Holds       bool `json:"holds,omitzero"` // it can be raced with a hold
	UsesRedis   bool `json:"uses_redis"`
	WriteBehind bool `json:"write_behind"`

	// Conversation is that of a small sale at the default settings. A stored run has its results' own instead.
	Conversation Conversation `json:"conversation,omitzero"`

	File   string `json:"file"`
	Source string `json:"source"`
}

// Exception says what breaks a strategy on one database, at some isolation levels.
type Exception struct {
	Database spec.Database    `json:"database"`
	Levels   []spec.Isolation `json:"levels"`

	BreaksUnder   []spec.Hazard                 `json:"breaks_under,omitempty"`
	MayBreakUnder []spec.Hazard                 `json:"may_break_under,omitempty"`
	Harms         map[spec.Hazard]audit.Finding `json:"harms,omitempty"`
}

// At returns the listing with what breaks the strategy on the database, and at the level, of the settings.
func (l Listing) At(s spec.Settings) Listing {
	for _, e := range l.Exceptions {
		if e.Database == s.Database && slices.Contains(e.Levels, s.Level()) {
			l.BreaksUnder, l.MayBreakUnder, l.Harms = e.BreaksUnder, e.MayBreakUnder, e.Harms
			break
		}
	}
	return l
}

// Environment is where a run was measured. It never holds a password.
type Environment struct {
	Locklab  string   `json:"locklab"`
	Go       string   `json:"go"`
	Platform string   `json:"platform"` // such as linux/amd64
	CPU      string   `json:"cpu"`
	Cores    int      `json:"cores"`
	Postgres Postgres `json:"postgres"` // zero if the run did not test it
	MySQL    MySQL    `json:"mysql,omitzero"`
	Redis    Redis    `json:"redis,omitzero"`  // zero if no strategy used it
	Hosts    []Host   `json:"hosts,omitempty"` // the agents that ran its instances
}

// Postgres describes the Postgres server under test.
type Postgres struct {
	Version           string  `json:"version"`
	Transport         string  `json:"transport"` // "unix socket", "TCP" or "TLS"
	Pooler            bool    `json:"pooler"`    // reached through PgBouncer or the like
	Fsync             string  `json:"fsync"`
	SynchronousCommit string  `json:"synchronous_commit"`
	MaxConnections    int     `json:"max_connections"`
	DeadlockTimeout   string  `json:"deadlock_timeout"` // as the buyers' connections had it
	RoundTripMS       float64 `json:"round_trip_ms"`
	CommitMS          float64 `json:"commit_ms"`
}

// MySQL describes the MySQL or MariaDB server under test.
type MySQL struct {
	Version           string  `json:"version"` // such as "MySQL 9.6.0" or "MariaDB 10.11.19"
	Transport         string  `json:"transport"`
	FlushLog          string  `json:"innodb_flush_log_at_trx_commit"`
	SyncBinlog        string  `json:"sync_binlog,omitempty"`               // empty without a binary log
	SnapshotIsolation string  `json:"innodb_snapshot_isolation,omitempty"` // MariaDB's, as strategy files have it
	DeadlockDetect    string  `json:"innodb_deadlock_detect"`
	MaxConnections    int     `json:"max_connections"`
	MissingGrant      string  `json:"missing_grant,omitempty"` // that would let witnesses say who blocked whom
	RoundTripMS       float64 `json:"round_trip_ms"`
	CommitMS          float64 `json:"commit_ms"`
}

// Redis describes the Redis server under test.
type Redis struct {
	Version     string  `json:"version"` // such as "Redis 7.0.15" or "Valkey 8.1.1"
	Transport   string  `json:"transport"`
	Cluster     bool    `json:"cluster"`
	AppendOnly  bool    `json:"append_only"`
	RoundTripMS float64 `json:"round_trip_ms"`

	// These are Unknown where Redis would not say, and empty in a run that did not ask.
	Persistence string `json:"persistence,omitempty"`
	Eviction    string `json:"eviction,omitempty"` // maxmemory-policy
}

// Unknown stands for a setting that a server keeps from locklab's user.
const Unknown = "unknown"

// Progress is where a running run stands. It is not part of the stored record.
type Progress struct {
	Trials     int     `json:"trials"` // that count, as in Experiment.Trials, less those of a search that found no limit
	TrialsDone int     `json:"trials_done"`
	ExtraDone  int     `json:"extra_done"` // warm-ups and steps in the search for a limit, which come on top
	LeftMS     float64 `json:"left_ms"`    // 0 while it cannot be estimated

	// Whoever watches the run adds these.
	StillS    int  `json:"still_s,omitzero"` // seconds for which it has not moved, once they are more than a few
	StoreAway bool `json:"-"`                // the store does not answer, and the rest is what it last said

	// While a strategy is explored. In a run that does nothing else, the trials are its searches.
	Hazard    spec.Hazard `json:"hazard,omitempty"`
	Schedules int         `json:"schedules,omitzero"`
	Searches  bool        `json:"searches,omitzero"`

	// The trial under way.
	Result   int  `json:"result"` // index into Run.Results
	Repeat   int  `json:"repeat"` // from 1; 0 for a warm-up or a step in the search for a limit
	Warmup   bool `json:"warmup"`
	Requests int  `json:"requests"`
	Answered int  `json:"answered"`
	Stock    int  `json:"stock"` // units at the start, over all items
	Sold     int  `json:"sold"`  // units that buyers were told are theirs; may pass Stock
}
