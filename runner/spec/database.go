package spec

import (
	"slices"
	"strings"
	"time"
)

// Database is a kind of database under test.
type Database string

// The databases.
const (
	Postgres Database = "postgres"
	MySQL    Database = "mysql" // or MariaDB
)

// Databases lists them all.
var Databases = []Database{Postgres, MySQL}

// Name is what a sentence calls the database.
func (d Database) Name() string {
	if d == MySQL {
		return "MySQL"
	}
	return "Postgres"
}

// Isolation is a transaction's isolation level.
type Isolation string

// The levels.
const (
	UsualIsolation Isolation = "usual" // stands for one of the others; see Settings.Level
	ReadCommitted  Isolation = "read_committed"
	RepeatableRead Isolation = "repeatable_read"
	Serializable   Isolation = "serializable"
)

// Levels lists the isolation levels, the weakest first.
var Levels = []Isolation{ReadCommitted, RepeatableRead, Serializable}

// Level is the isolation of a transaction that names none.
func (s Settings) Level() Isolation {
	switch {
	case slices.Contains(Levels, s.Isolation):
		return s.Isolation
	case s.Database == MySQL:
		return RepeatableRead
	default:
		return ReadCommitted
	}
}

// DatabaseLatency is what is added to each round trip to the database under test.
func (s Settings) DatabaseLatency() time.Duration {
	if s.Database == MySQL {
		return s.MySQLLatency
	}
	return s.PostgresLatency
}

// Databases lists those that the experiment tests.
func (e Experiment) Databases() []Database {
	points := e.PointSettings()
	return slices.DeleteFunc(slices.Clone(Databases), func(d Database) bool {
		return !slices.ContainsFunc(points, func(s Settings) bool { return s.Database == d })
	})
}

// SQL is the level as a statement spells it.
func (i Isolation) SQL() string { return strings.ToUpper(strings.ReplaceAll(string(i), "_", " ")) }
