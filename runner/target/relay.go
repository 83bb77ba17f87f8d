package target

import "regexp"

// Held is a service's statement that a relay has yet to pass on. If whoever
// is given it does not call both Send and Deliver, its connection is cut.
type Held struct {
	Text    string // with its placeholders
	Values  []string
	Backend int64 // the database's number for its connection

	InTransaction bool

	// Send passes it to the database, and waits for the reply. Deliver passes that on to the service.
	// Whatever Send is given is called between the statement and its commit, which is made only if that returns true.
	Send    func(beforeCommit func() bool) Relayed
	Deliver func()

	// Cut closes the connection. It may be called at any time.
	Cut func()
}

// Relayed is what the database made of a held statement.
type Relayed struct {
	Reply         string // "stock = 1", "1 row", "error 40P01"
	Deadlock      bool
	InTransaction bool
	Lost          bool // the connection ended first
}

// housekeeping matches what drivers and pools send of their own accord: pings, settings, and looks at the catalog.
var housekeeping = regexp.MustCompile(`(?is)^(\s|;|--[^\n]*|/\*.*?\*/)*(` +
	`(SET|SHOW|RESET|DISCARD|DEALLOCATE|LISTEN|UNLISTEN|USE)\b[^;]*(;\s*SET\b[^;]*)*` +
	`|(SELECT|DO)\s+([\d+ ]+|'\w*'|true|now\(\)|(pg_catalog\.)?version\(\)|current_\w+(\(\))?|database\(\)|@@[^;]*)(\s+AS\s+\S+)?` +
	`|(SELECT|WITH)\b[^;]*\b(pg_type|pg_attribute|pg_namespace|information_schema\.\w+)\b[^;]*` +
	`)?[\s;]*$`)

// Housekeeping reports whether a statement has no bearing on a sale, so that a relay lets it straight through.
func Housekeeping(sql string) bool { return housekeeping.MatchString(sql) }
