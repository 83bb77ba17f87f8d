package space

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"

	"locklab/runner/spec"
	"locklab/runner/target"
	"locklab/runner/target/mysql"
	"locklab/runner/target/postgres"
)

// Mismatch is why a host cannot take part in a run.
type Mismatch struct {
	What  string // names no server, so anyone may be told
	Cause error  // if there is one
}

// Find looks on a host's own servers for the space of a live run. Addresses could not be compared, as
// each host may have another for the same server. Only that very database, and no replica of it, holds the run's claim.
func Find(ctx context.Context, servers target.Servers, d spec.Database, name target.Name) *Mismatch {
	owner, _ := name.Owner()
	usesRedis := strings.HasSuffix(string(name), target.RedisMark)
	give := func(server string) string {
		return ": give the agent the run's with --" + server + "-url"
	}
	switch {
	case servers.URL(d) == "":
		return &Mismatch{What: "no " + d.Name() + " was given to test" + give(string(d))}
	case usesRedis && servers.RedisURL == "":
		return &Mismatch{What: "no Redis was given to test" + give("redis")}
	}
	o, err := Connect(ctx, servers, rand.Text(), d)
	if err != nil {
		return &Mismatch{d.Name() + " cannot be reached, and the agent's own log says why", err}
	}
	defer o.Close(ctx)
	elsewhere, err := o.Databases[d].Dead(ctx, owner)
	if err != nil || elsewhere {
		return &Mismatch{"the " + d.Name() + " database under test is not this run's" + give(string(d)), err}
	}
	if own, err := o.Databases[d].Schemas(ctx); err != nil || !slices.Contains(own, name) {
		return &Mismatch{"the " + d.Name() + " user may not use this run's tables: give the agent the run's user, or one with its rights", err}
	}
	if !usesRedis {
		return nil
	}
	switch found, err := o.Redis.Registered(ctx, name); {
	case err != nil:
		return &Mismatch{"Redis cannot be reached, and the agent's own log says why", err}
	case !found:
		return &Mismatch{What: "the Redis under test is not this run's" + give("redis")}
	}
	return nil
}

// Reach only signs in to a database. A statement could have to wait in a pooler, behind those of a sale.
func Reach(ctx context.Context, servers target.Servers, d spec.Database) error {
	if d == spec.MySQL {
		return mysql.SignIn(ctx, servers.MySQLURL)
	}
	return postgres.SignIn(ctx, servers.PostgresURL)
}
