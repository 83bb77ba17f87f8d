package target

import "locklab/runner/spec"

// URL is the address of a database, or "" if this host has none.
func (s Servers) URL(d spec.Database) string {
	if d == spec.MySQL {
		return s.MySQLURL
	}
	return s.PostgresURL
}
