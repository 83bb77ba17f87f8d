// Package strategy holds the ways to sell stock under contention, one to a
// file. A textbook strategy sends what an application really would, and is
// never quietly improved; those marked Tuned are ours to make fast.
//
// Users read these files on the result page.
package strategy

import (
	"bytes"
	"cmp"
	"embed"
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"runtime"
	"slices"
	"sync"

	"locklab/runner/audit"
	"locklab/runner/probe"
	"locklab/runner/record"
	"locklab/runner/spec"
	"locklab/runner/strategy/script"
	"locklab/runner/target"
)

// Strategy declares one way to sell. Other code asks for its properties, never for its id.
type Strategy struct {
	ID, Name string
	KnownAs  string // a name that it has elsewhere; typing it suggests the id
	Family   Family
	Colour   string // must read on light and on dark

	Summary, How, Promise, When, Breaks string

	// The gauntlet holds these against what happens.
	BreaksUnder   []spec.Hazard
	MayBreakUnder []spec.Hazard // a race decides

	// Harms says what goes wrong under each of those, where that is not overselling.
	Harms map[spec.Hazard]audit.Finding

	// Exceptions to those three go by database and isolation level; see levels.go.
	Exceptions Exceptions

	// NotOnMySQL says why it has no form there, if it has none.
	NotOnMySQL string

	Default     bool // races when no strategy is named
	Tuned       bool
	WriteBehind bool // answers before the order is in the ledger

	// Unexplored says why its schedules cannot be explored, if they cannot.
	Unexplored string

	// Needs are checked against the servers before a run.
	Needs []target.Need

	// Objects names a setting that the strategy cannot honour, if there is one.
	Objects func(spec.Settings) *spec.Problem

	Layout  target.Layout
	RetryOn Codes // on which the whole attempt is made again

	// A strategy has Buy, or else Open if it keeps something from one request to the next.
	Buy  probe.Buy
	Open func(app *probe.App) probe.Buy

	// A strategy takes holds if it has one of these. OpenRelease is for a release that keeps something between calls.
	Release     holdRelease
	OpenRelease func() holdRelease

	// Script is set for a strategy that is a Starlark file.
	Script *script.File

	file string
}

// The reasons for which a strategy cannot be explored.
const (
	batchesSteps = "a batcher sends its steps, for many requests at once"
	librarySteps = "a lock library sends its steps, on timers of its own"
)

// Codes are errors: SQLSTATEs, and MySQL's numbers.
type Codes = map[spec.Database][]string

// Family groups strategies in lists.
type Family int

// The families, in the order in which they are shown.
const (
	Files Family = iota // the user's
	Unshared
	PostgresLocks
	PostgresRetries
	OneStatement
	RedisLocks
	RedisStock
	Pitfalls // the mistakes of the incident gallery, and the fixes that go with them
)

func (f Family) String() string {
	return [...]string{
		Files:           "Your files",
		Unshared:        "No shared lock",
		PostgresLocks:   "Database locks",
		PostgresRetries: "Detect and retry",
		OneStatement:    "One statement",
		RedisLocks:      "Redis locks",
		RedisStock:      "Stock in Redis",
		Pitfalls:        "Pitfalls",
	}[f]
}

//go:embed *.go
var sources embed.FS

var all []*Strategy

// register is called by each strategy's file as it is loaded.
func register(s Strategy) struct{} {
	_, file, _, _ := runtime.Caller(1)
	s.file = cmp.Or(s.file, path.Base(file))
	if s.Buy != nil {
		s.Open = func(*probe.App) probe.Buy { return s.Buy }
	}
	all = append(all, &s)
	return struct{}{}
}

// All lists the strategies by family: the best known of each first, and ours last.
var All = sync.OnceValue(func() []*Strategy {
	place := func(s *Strategy) int {
		switch {
		case s.Default:
			return 0
		case s.Tuned:
			return 2
		default:
			return 1
		}
	}
	return slices.SortedFunc(slices.Values(all), func(a, b *Strategy) int {
		return cmp.Or(cmp.Compare(a.Family, b.Family), cmp.Compare(place(a), place(b)), cmp.Compare(a.ID, b.ID))
	})
})

// Find returns the strategy with an id, or nil.
func Find(id string) *Strategy {
	for _, s := range all {
		if s.ID == id {
			return s
		}
	}
	return nil
}

// AllNeeds adds what follows from the layout to the declared needs.
func (s *Strategy) AllNeeds() []target.Need {
	if s.Layout.Redis {
		return append([]target.Need{target.Scripts}, s.Needs...)
	}
	return s.Needs
}

// Design is the part of the declaration that an instance runs.
func (s *Strategy) Design(d spec.Database) probe.Design {
	return probe.Design{Layout: s.Layout, RetryOn: s.RetryOn[d], Open: func(app *probe.App) probe.Buy {
		release := s.Release
		if s.OpenRelease != nil {
			release = s.OpenRelease()
		}
		app.OnEvent(handleEvents(release)) // a file sets its own
		return s.Open(app)
	}}
}

// recorded holds each strategy's conversation in a small sale. A test records them afresh, and compares.
//
//go:embed conversations.json
var recorded []byte

var conversations = sync.OnceValue(func() (byID map[string]record.Conversation) {
	_ = json.Unmarshal(recorded, &byID) // that test fails if it cannot be read
	return byID
})

// Conversation is what the strategy says to its servers in a small sale.
func (s *Strategy) Conversation() record.Conversation { return conversations()[s.ID] }

var declared = regexp.MustCompile(`(?m)^(?:func|var|type) (\w+)`)

// source is the strategy's file, and then each shared one from which it uses something.
func (s *Strategy) source() string {
	if s.Script != nil {
		return s.Script.Listing()
	}
	text, _ := sources.ReadFile(s.file)
	// One that uses another comes before it.
	for _, file := range []string{"shared_guarded.go", "shared_sale.go", "shared_named.go", "shared_pubsub.go", "shared_lease.go", "shared_batch.go", "shared_releases.go", "shared_holds.go"} {
		shared, _ := sources.ReadFile(file)
		if slices.ContainsFunc(declared.FindAllSubmatch(shared, -1), func(name [][]byte) bool { return bytes.Contains(text, name[1]) }) {
			text = fmt.Appendf(text, "\n// ----- %s -----\n\n%s", file, shared)
		}
	}
	return string(text)
}

// Listing is the part of the declaration that is stored with a run.
func (s *Strategy) Listing() record.Listing {
	harms := map[spec.Hazard]audit.Finding{}
	for _, h := range slices.Concat(s.BreaksUnder, s.MayBreakUnder) {
		harms[h] = cmp.Or(s.Harms[h], audit.Oversold)
	}
	return record.Listing{
		ID: s.ID, Name: s.Name, Family: s.Family.String(), Colour: s.Colour,
		Summary: s.Summary, How: s.How, Promise: s.Promise, When: s.When, Breaks: s.Breaks,
		BreaksUnder: append([]spec.Hazard{}, s.BreaksUnder...), MayBreakUnder: s.MayBreakUnder, Harms: harms,
		Exceptions: s.Exceptions, NotOnMySQL: s.NotOnMySQL,
		Own: s.Family == Files, Tuned: s.Tuned, Pitfall: s.Family == Pitfalls, UsesRedis: s.Layout.Redis, WriteBehind: s.WriteBehind, Holds: s.takesHolds(),
		File: s.file, Source: s.source(), Conversation: s.Conversation(),
	}
}

func (s *Strategy) takesHolds() bool {
	return s.Release != nil || s.OpenRelease != nil || s.Script != nil && s.Script.Names["expire()"]
}

// Listings describes every built-in strategy, in the order of All. Callers must not change them.
var Listings = sync.OnceValue(func() []record.Listing {
	var listings []record.Listing
	for _, s := range All() {
		listings = append(listings, s.Listing())
	}
	return slices.Clip(listings)
})
