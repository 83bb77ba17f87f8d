package runner

import (
	"context"
	"crypto/sha256"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/klauspost/cpuid/v2"

	"locklab/runner/arena"
	"locklab/runner/instance"
	"locklab/runner/report"
	"locklab/runner/spec"
	"locklab/runner/strategy"
	"locklab/runner/words"
)

// ServeIfChild runs as an instance and exits, if the process was started as
// one. It is the first thing that a program which runs experiments calls.
func ServeIfChild() { instance.ServeIfChild() }

// Version is the release, or the commit that this binary was built from.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "development"
}

// Lab runs experiments on one pair of servers.
type Lab struct {
	servers arena.Servers
	target  string
}

// New only reads the URLs. The one for Redis may be empty if no strategy will use it.
func New(postgresURL, redisURL string) (*Lab, error) {
	servers := arena.Servers{PostgresURL: postgresURL, RedisURL: redisURL}
	config, err := servers.PostgresConfig("")
	if err != nil {
		return nil, err
	}
	// Passwords stay out, or the store would hold a hash to guess them by.
	pg := config.ConnConfig
	address := fmt.Sprintln(pg.Host, pg.Port, pg.Database, pg.User)
	if redisURL != "" {
		option, err := servers.RedisOption(nil)
		if err != nil {
			return nil, err
		}
		address += fmt.Sprintln(option.InitAddress, option.SelectDB)
	}
	return &Lab{servers: servers, target: fmt.Sprintf("%.8x", sha256.Sum256([]byte(address)))}, nil
}

// Target names the servers under test: labs with the same target may run each other's runs.
func (l *Lab) Target() string { return l.target }

// Tidy drops what dead locklabs left on the servers. It never touches a live one's.
func (l *Lab) Tidy(ctx context.Context) error {
	site, err := arena.Visit(ctx, l.servers)
	if err != nil {
		return err
	}
	defer site.Leave(ctx)
	return site.Tidy(ctx)
}

// CutOff stops the load of a run whose own process cannot.
func (l *Lab) CutOff(ctx context.Context, run string) error {
	site, err := arena.Visit(ctx, l.servers)
	if err != nil {
		return err
	}
	defer site.Leave(ctx)
	return site.CutOff(ctx, run)
}

// Check returns spec.Problems if these servers cannot carry the experiment out.
func (l *Lab) Check(ctx context.Context, e spec.Experiment) error {
	site, err := arena.Visit(ctx, l.servers)
	if err != nil {
		return err
	}
	defer site.Leave(ctx)
	capacity, err := site.Capacity(ctx)
	if err != nil {
		return err
	}
	if err := fits(e, capacity); err != nil || !usesRedis(e) {
		return err
	}
	_, err = site.SurveyRedis(ctx)
	return err
}

func usesRedis(e spec.Experiment) bool {
	return slices.ContainsFunc(e.Raced(), func(id string) bool { return strategy.Find(id).Layout.Redis })
}

func fits(e spec.Experiment, c arena.Capacity) error {
	var problems spec.Problems
	if c.Pooler {
		problems = poolerProblems(e.Raced())
	}
	largest := slices.MaxFunc(e.Cases(), func(a, b spec.Case) int { return a.Settings.PoolSize - b.Settings.PoolSize })
	if pool := largest.Settings.PoolSize; !c.Pooler && pool > c.Free() {
		problems = append(problems, spec.Problem{Key: "pool_size", Reason: fmt.Sprintf(
			"Postgres has room for a pool of %s, not %s: %s is %s, of which %s are reserved, %s in use and %d locklab's own",
			words.Count(c.Free()), words.Count(pool), c.Limit, words.Count(c.Allowed), words.Count(c.Reserved),
			words.Count(c.InUse), arena.SiteConnections)})
	}
	if len(problems) > 0 {
		return problems
	}
	return nil
}

// poolerProblems spells out the strategies that do work, as "all" cannot be typed less one.
func poolerProblems(raced []string) (problems spec.Problems) {
	needsSession := func(id string) bool { return strategy.Find(id).NeedsSession }
	fix := "connect to Postgres directly"
	if rest := slices.DeleteFunc(slices.Clone(raced), needsSession); len(rest) > 0 {
		fix += ", or race only the others: " + strings.Join(rest, ",")
	}
	for _, id := range raced {
		if needsSession(id) {
			problems = append(problems, spec.Problem{Key: "strategies", Reason: id + " keeps a lock on a session between " +
				"transactions, and behind a pooler such as PgBouncer the next statement may get another session; " + fix})
		}
	}
	return problems
}

func survey(ctx context.Context, site *arena.Site, e spec.Experiment) (env report.Environment, err error) {
	env = report.Environment{
		Locklab: Version(), Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH,
		CPU: cpuid.CPU.BrandName, Cores: runtime.GOMAXPROCS(0),
	}
	env.Postgres, err = site.SurveyPostgres(ctx)
	if err == nil && usesRedis(e) {
		env.Redis, err = site.SurveyRedis(ctx)
	}
	return env, err
}
