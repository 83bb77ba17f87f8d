package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/alecthomas/kong"

	"locklab/runner"
	"locklab/runner/embedded"
	"locklab/runner/queue"
	"locklab/runner/strategy"
	"locklab/runner/target/mysql"
	"locklab/store"
	"locklab/web/service"
)

// globals is the flags of every command: where runs are kept and which servers are tested.
type globals struct {
	DataDir     string `env:"LOCKLAB_DATA_DIR" placeholder:"DIR" help:"Where the token and the embedded servers' data are kept. Default: your user's data directory."`
	StoreURL    string `env:"LOCKLAB_STORE_URL" placeholder:"URL" help:"The Postgres database that keeps runs. Default: embedded."`
	PostgresURL string `env:"LOCKLAB_POSTGRES_URL" placeholder:"URL" help:"The Postgres server under test. Default: embedded."`
	MySQLURL    string `name:"mysql-url" env:"LOCKLAB_MYSQL_URL" placeholder:"URL" help:"The MySQL or MariaDB server under test. Default: embedded, started when a run needs it."`
	RedisURL    string `env:"LOCKLAB_REDIS_URL" placeholder:"URL" help:"The Redis server under test. Default: embedded."`
	StrategyDir string `env:"LOCKLAB_STRATEGY_DIR" placeholder:"DIR" help:"A folder of strategy files, which then go by their ids on the form, in the API and in commands."`
	Token       string `env:"LOCKLAB_TOKEN" help:"What serve asks for before it starts, changes or lists runs. Default: the one kept in the data directory."`

	relay string // of the command explore
}

// trimmed drops the spaces and line ends that come with pasted values.
func (g *globals) trimmed() *globals {
	for _, value := range []*string{&g.DataDir, &g.StoreURL, &g.PostgresURL, &g.MySQLURL, &g.RedisURL, &g.StrategyDir, &g.Token} {
		*value = strings.TrimSpace(*value)
	}
	return g
}

func (g *globals) dataDir() (string, error) {
	if g.DataDir != "" {
		return kong.ExpandPath(g.DataDir), nil // kong's own type for paths takes an empty one for "."
	}
	return embedded.DefaultDataDir()
}

func (g *globals) strategyDir() string {
	if g.StrategyDir == "" {
		return ""
	}
	return kong.ExpandPath(g.StrategyDir)
}

// catalog is the built-in strategies and those of the strategy directory, as its files are now.
func (g *globals) catalog() (strategy.Set, error) {
	catalog, err := strategy.ReadDir(g.strategyDir())
	if err != nil {
		return catalog, badInput(fmt.Errorf("--strategy-dir: %w", err))
	}
	return catalog, nil
}

// withRuns opens the store for a command that runs no trials.
func (g *globals) withRuns(ctx context.Context, use func(service.Runs) error) error {
	return g.open(ctx, embedded.Need{}, func(runs service.Runs, _ *embedded.Servers) error { return use(runs) })
}

// withQueue opens the store and its queue for a command that runs trials.
func (g *globals) withQueue(ctx context.Context, needRedis bool, catalog service.Catalog, use func(service.Runs) error) (err error) {
	// A URL that cannot be read is refused before any server starts.
	if _, err := runner.New(g.PostgresURL, g.RedisURL); err != nil {
		return badInput(err)
	}
	mySQL, err := g.mySQL()
	if err != nil {
		return badInput(err)
	}
	defer func() { err = errors.Join(err, mySQL.close()) }()
	need := embedded.Need{Postgres: g.PostgresURL == "", Redis: needRedis && g.RedisURL == ""}
	return g.open(ctx, need, func(runs service.Runs, own *embedded.Servers) error {
		lab, err := runner.New(cmp.Or(g.PostgresURL, own.PostgresURL), cmp.Or(g.RedisURL, own.RedisURL))
		if err != nil {
			return err
		}
		lab = lab.WithMySQL(mySQL.name, mySQL.url).Relaying(g.relay).WithAgents(runs.Store)
		runs.Queue = queue.New(runs.Store, lab.InQueue(runs.Store.ID()).Offering(g.strategyDir(), catalog))
		return use(runs)
	})
}

// mySQLServer is the MySQL under test, which is not touched until url is called.
type mySQLServer struct {
	// name has no password. It is empty for the embedded one, so that what an earlier release has queued is still taken.
	name  string
	url   func(context.Context) (string, error)
	close func() error
}

func (g *globals) mySQL() (mySQLServer, error) {
	fixed := func(name string, err error) mySQLServer {
		return mySQLServer{name, func(context.Context) (string, error) { return g.MySQLURL, err }, func() error { return nil }}
	}
	if g.MySQLURL != "" {
		config, err := mysql.Config(g.MySQLURL)
		if err != nil {
			return mySQLServer{}, err
		}
		return fixed(config.User+"@"+config.Addr, nil), nil
	}
	dir, err := g.dataDir()
	if err != nil {
		return fixed("", err), nil // only a run on MySQL fails for it
	}
	own := embedded.NewMySQL(dir)
	return mySQLServer{"", own.URL, own.Close}, nil
}

func (g *globals) open(ctx context.Context, need embedded.Need, use func(service.Runs, *embedded.Servers) error) (err error) {
	if err := store.CheckURL(g.StoreURL); g.StoreURL != "" && err != nil {
		return badInput(err)
	}
	need.Postgres = need.Postgres || g.StoreURL == ""
	dir, err := g.dataDir()
	if err != nil && need != (embedded.Need{}) {
		return err
	}
	own, err := embedded.Start(ctx, dir, need)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, own.Close()) }()
	runs, err := store.Open(ctx, cmp.Or(g.StoreURL, own.StoreURL))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, runs.Close()) }()
	return use(service.Runs{Store: runs, Member: true}, own)
}
