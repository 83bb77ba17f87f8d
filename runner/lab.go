package runner

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"runtime"
	"runtime/debug"
	"slices"

	"locklab/runner/instance"
	"locklab/runner/record"
	"locklab/runner/spec"
	"locklab/runner/strategy"
	"locklab/runner/target"
	"locklab/runner/target/postgres"
	"locklab/runner/target/redis"
	"locklab/runner/target/space"
)

// ServeIfChild runs as an instance and exits, if the process was started as
// one. It is the first thing that a program which runs experiments calls.
func ServeIfChild() { instance.ServeIfChild() }

// Version is the release, or the commit that this binary was built from.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return development
}

const development = "development"

// Lab runs experiments on one pair of servers.
type Lab struct {
	servers target.Servers
	target  string
	catalog func() (strategy.Set, error)
	agents  Agents // nil if there can be none

	mysqlURL func(context.Context) (string, error) // nil if there is no MySQL
	standing []spec.Database                       // those that are up whether or not a run needs them
}

// New only reads the URLs. The one for Redis may be empty if no strategy will use it.
func New(postgresURL, redisURL string) (*Lab, error) {
	servers := target.Servers{PostgresURL: postgresURL, RedisURL: redisURL}
	config, err := postgres.Config(postgresURL, "")
	if err != nil {
		return nil, err
	}
	// Passwords stay out, or the store would hold a hash to guess them by.
	pg := config.ConnConfig
	address := fmt.Sprintln(pg.Host, pg.Port, pg.Database, pg.User)
	if redisURL != "" {
		option, err := redis.Option(redisURL, nil)
		if err != nil {
			return nil, err
		}
		address += fmt.Sprintln(option.InitAddress, option.SelectDB)
	}
	return &Lab{servers: servers, standing: []spec.Database{spec.Postgres}, catalog: func() (strategy.Set, error) { return strategy.Catalog, nil }, target: fmt.Sprintf("%.8x", sha256.Sum256([]byte(address)))}, nil
}

// InQueue returns a lab whose runs take turns with those of all labs that are given the
// same id. It does not count their connections against its own.
func (l *Lab) InQueue(id string) *Lab {
	queued := *l
	queued.servers.Queue = id
	return &queued
}

// Offering returns a lab that has strategy files, which catalog reads afresh for each run. It
// leaves its runs only to labs that offer the same name, so no lab takes a file from the store.
func (l *Lab) Offering(name string, catalog func() (strategy.Set, error)) *Lab {
	offering := *l
	offering.target, offering.catalog = l.target+name, catalog
	return &offering
}

// WithMySQL returns a lab that can test MySQL too, and whose target includes name. It calls url for an experiment
// that needs MySQL, and tells the user its error. A server without a name is one that url starts, so nothing else calls that.
func (l *Lab) WithMySQL(name string, url func(context.Context) (string, error)) *Lab {
	with := *l
	with.target, with.mysqlURL = l.target+name, url
	if name != "" {
		with.standing = spec.Databases
	}
	return &with
}

// serversFor adds MySQL to the servers, if it is among the databases.
func (l *Lab) serversFor(ctx context.Context, databases []spec.Database) (servers target.Servers, err error) {
	if servers = l.servers; !slices.Contains(databases, spec.MySQL) {
		return servers, nil
	}
	if l.mysqlURL == nil {
		err = errors.New("there is no MySQL to test; name one with --mysql-url")
	} else {
		servers.MySQLURL, err = l.mysqlURL(ctx)
	}
	if err != nil {
		return servers, spec.Problems{{Key: "database", Reason: err.Error()}}
	}
	return servers, nil
}

// strategies finds those of an experiment. A file may have been changed or removed since that was checked.
func (l *Lab) strategies(e spec.Experiment) (raced, error) {
	catalog, err := l.catalog()
	if err == nil {
		_, err = e.Draft().Resolve(catalog)
	}
	if err != nil {
		return nil, err
	}
	var found raced
	for _, id := range e.Raced() {
		found = append(found, catalog.Find(id))
	}
	return found, nil
}

// Target names the servers under test: labs with the same target may run each other's runs.
func (l *Lab) Target() string { return l.target }

func (l *Lab) connected(ctx context.Context, run string, databases []spec.Database, use func(*space.Owner) error) error {
	servers, err := l.serversFor(ctx, databases)
	if err != nil {
		return err
	}
	owner, err := space.Connect(ctx, servers, run, databases...)
	if err != nil {
		return err
	}
	defer owner.Close(ctx)
	return use(owner)
}

// onEach connects to one database after another, so that one that is away does not keep it from the rest.
func (l *Lab) onEach(ctx context.Context, databases []spec.Database, use func(*space.Owner, spec.Database) error) (err error) {
	for _, d := range databases {
		failure := l.connected(ctx, rand.Text(), []spec.Database{d}, func(owner *space.Owner) error { return use(owner, d) })
		// Compose names its MySQL whether or not that profile is up.
		if lookup, is := errors.AsType[*net.DNSError](failure); !is || !lookup.IsNotFound || d != spec.MySQL {
			err = errors.Join(err, failure)
		}
	}
	return err
}

// Tidy drops what dead locklabs left on the servers. It never touches a live one's.
func (l *Lab) Tidy(ctx context.Context) error {
	return l.onEach(ctx, l.standing, func(owner *space.Owner, d spec.Database) error { return owner.Tidy(ctx, d) })
}

// CutOff stops the load of a run whose own process cannot. Its databases are nil if they are no longer known.
func (l *Lab) CutOff(ctx context.Context, run string, databases []spec.Database) error {
	if databases == nil {
		databases = l.standing
	}
	return l.onEach(ctx, databases, func(owner *space.Owner, _ spec.Database) error { return owner.CutOff(ctx, run) })
}

// Check returns spec.Problems if these servers cannot carry the experiment out.
func (l *Lab) Check(ctx context.Context, e spec.Experiment) error {
	strategies, err := l.strategies(e)
	if err == nil {
		_, err = l.candidates(ctx, demandOf(e, strategies))
	}
	if err != nil {
		return err
	}
	return l.connected(ctx, rand.Text(), e.Databases(), func(owner *space.Owner) error { return admit(ctx, owner, e, strategies) })
}

// survey describes the machine and the servers, and finds out how instances connect to each database.
func (x *execution) survey(ctx context.Context) (err error) {
	env, machine := &x.run.Environment, ThisMachine("")
	*env = record.Environment{Locklab: Version(), Go: runtime.Version(), Platform: machine.Platform, CPU: machine.CPU, Cores: machine.Cores}
	x.pools = map[spec.Database]target.PoolOptions{}
	for d := range x.owner.Databases {
		scratch, err := x.owner.Create(ctx, target.Layout{}, spec.Settings{Database: d, Items: 1})
		if err != nil {
			return err
		}
		x.pools[d], err = scratch.Database.Survey(ctx, scratch.Name, largest(x.run.Experiment, d).DeadlockTimeout, env)
		if _ = scratch.Drop(ctx); err != nil { // if the drop fails, Tidy comes by later
			return err
		}
	}
	if x.strategies.useRedis() {
		env.Redis, err = x.owner.Redis.Survey(ctx)
	}
	return err
}
