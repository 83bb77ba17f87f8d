// Package target holds what is the same for every server under test. What is
// particular to one is in the packages below it, and space puts them together.
package target

import (
	"errors"
	"fmt"
	"hash/crc32"
	"regexp"
	"strings"

	"locklab/runner/history"
	"locklab/runner/spec"
)

// ErrLost marks a dropped connection, after which a statement may or may not have run.
var ErrLost = errors.New("lost the connection")

// How a call to a service can fail. Only after the second may it have been carried out.
var (
	ErrUnreachable = errors.New("cannot reach the service")
	ErrNoReply     = errors.New("no answer came")
)

// Servers are the servers under test.
type Servers struct {
	PostgresURL, MySQLURL, RedisURL string

	// Queue identifies the queue in which runs take turns on them.
	Queue string

	// Relay is where a service that is explored reaches the database, if anywhere.
	Relay string
}

// Name names a trial's space: it is the schema's name, and gives the key prefix.
type Name string

// RedisMark ends the name of a space that has keys. Whoever finds its schema knows to look for them.
const RedisMark = "_r"

// spaceName matches the names that locklab makes, and nothing else. An owner's name
// has its queue's 8 digits, which the first release's lacks, and then 12 of its own.
var spaceName = regexp.MustCompile(`^(locklab_([0-9a-f]{8})?[0-9a-f]{12})_\d+(` + RedisMark + `)?$`)

// Owner returns the name of the run's connections, or "" if the space is not locklab's,
// and whether the release that made it enters its keys in the register in Redis.
func (n Name) Owner() (owner string, registered bool) {
	if match := spaceName.FindStringSubmatch(string(n)); match != nil {
		return match[1], match[2] != ""
	}
	return "", false
}

// Key names a Redis key or channel. The braces keep a space in one slot of a cluster.
func (n Name) Key(name string) string {
	return "locklab:{" + strings.TrimPrefix(string(n), "locklab_") + "}:" + name
}

// LockSpace sets the space's advisory locks apart, which are otherwise shared by the whole database.
func (n Name) LockSpace() int { return int(crc32.ChecksumIEEE([]byte(n)) >> 1) }

// Layout is what a strategy needs beyond the tables items and orders.
type Layout struct {
	// Own leaves the schema empty: a user's strategy makes its tables and keys itself, and reads them back.
	Own bool

	// Tables returns SQL to run once those two are seeded, with semicolons between the statements, for the database of the settings.
	Tables func(spec.Settings) string

	// Holds gives each order a state. It follows the settings, so no strategy sets it.
	Holds bool

	// NoBuyerConstraint leaves one_per_buyer to the strategy alone.
	NoBuyerConstraint bool

	// Session is set on each of its connections to Postgres.
	Session []Setting

	Redis bool
	Keys  Keys
	// RedisSeed is Lua that gets Keys.Single as KEYS, and the number of items and the stock of each as ARGV.
	RedisSeed string

	// Where the stock lives, if not in items: in a table with a column item, as a sum
	// over that item's rows, or in a Redis hash of the units left by item.
	StockTable, StockSum, StockHash string
}

// StockQuery reads rows of an item and its units left.
func (l Layout) StockQuery() string {
	if l.StockTable == "" {
		return `SELECT id, stock FROM items`
	}
	return `SELECT item, ` + l.StockSum + ` FROM ` + l.StockTable + ` GROUP BY item`
}

// Alterations is the SQL that follows the seeding of items and orders.
func (l Layout) Alterations(s spec.Settings) (sql string) {
	if l.Holds {
		sql = `ALTER TABLE orders ADD state varchar(9) NOT NULL DEFAULT 'held';`
	}
	if l.Tables != nil {
		sql += l.Tables(s)
	}
	return sql
}

// OrdersQuery reads rows of a request, an item, a quantity and a [history.State].
func (l Layout) OrdersQuery() string {
	state := fmt.Sprint(history.Paid)
	if l.Holds {
		state = fmt.Sprintf(`CASE state WHEN 'paid' THEN %d WHEN 'held' THEN %d ELSE %d END`, history.Paid, history.Held, history.Released)
	}
	return `SELECT request, item, quantity, ` + state + ` FROM orders`
}

// RemainingQuery reads the units left of one item.
func (l Layout) RemainingQuery() string {
	if l.StockTable == "" {
		return `SELECT stock FROM items WHERE id = $1`
	}
	return `SELECT ` + l.StockSum + ` FROM ` + l.StockTable + ` WHERE item = $1`
}

// Setting is one of a database session's variables.
type Setting struct{ Name, Value string }

// Keys declares every Redis key that a strategy, or its library, can make. To
// search for them instead would walk all the keys of the server's other users.
type Keys struct {
	Single []string `json:"single,omitempty"`
	// These are followed by a colon and the number of an item, or of a buyer.
	PerItem  []string `json:"per_item,omitempty"`
	PerBuyer []string `json:"per_buyer,omitempty"`
}

// Need is something that a strategy asks of the servers, and that not all of them give.
type Need int

// The needs. A layout that uses Redis has the need Scripts without saying so.
const (
	Session Need = iota // a Postgres session of its own, which a transaction pooler does not give
	Scripts
	PubSub
	Lists
	Streams
	Tracking
)

// Lacks maps each need that the servers do not meet to what is said of a strategy that has it.
type Lacks map[Need]string

// Dedent takes from a statement or script the indentation that it has in a source file.
func Dedent(text string) string {
	text = strings.TrimLeft(text, "\n")
	indent := text[:len(text)-len(strings.TrimLeft(text, "\t "))]
	return strings.ReplaceAll(strings.TrimSpace(strings.ReplaceAll(text, "\n"+indent, "\n")), "\t", "  ")
}
