package cli

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/alecthomas/kong"

	"locklab/runner"
	"locklab/runner/embedded"
	"locklab/runner/queue"
	"locklab/store"
	"locklab/web/service"
)

// places says where runs are kept and which servers are tested.
type places struct {
	DataDir     string `env:"LOCKLAB_DATA_DIR" placeholder:"DIR" help:"Where the token and the embedded servers' data are kept. Default: your user's data directory."`
	StoreURL    string `env:"LOCKLAB_STORE_URL" placeholder:"URL" help:"The Postgres database that keeps runs. Default: embedded."`
	PostgresURL string `env:"LOCKLAB_POSTGRES_URL" placeholder:"URL" help:"The Postgres server under test. Default: embedded."`
	RedisURL    string `env:"LOCKLAB_REDIS_URL" placeholder:"URL" help:"The Redis server under test. Default: embedded."`
	Token       string `env:"LOCKLAB_TOKEN" help:"What serve asks for before it starts, changes or lists runs. Default: the one kept in the data directory."`
}

// trimmed drops the spaces and line ends that come with pasted values.
func (p *places) trimmed() *places {
	for _, value := range []*string{&p.DataDir, &p.StoreURL, &p.PostgresURL, &p.RedisURL, &p.Token} {
		*value = strings.TrimSpace(*value)
	}
	return p
}

func (p *places) dataDir() (string, error) {
	if p.DataDir != "" {
		return kong.ExpandPath(p.DataDir), nil // kong's own type for paths takes an empty one for "."
	}
	return embedded.DefaultDataDir()
}

// withRuns opens the store for a command that runs no trials.
func (p *places) withRuns(ctx context.Context, use func(service.Runs) error) error {
	return p.open(ctx, embedded.Need{}, func(runs service.Runs, _ *embedded.Servers) error { return use(runs) })
}

// withQueue opens the store and its queue for a command that runs trials.
func (p *places) withQueue(ctx context.Context, needRedis bool, use func(service.Runs) error) error {
	// A URL that cannot be read is refused before any server starts.
	if _, err := runner.New(p.PostgresURL, p.RedisURL); err != nil {
		return badInput(err)
	}
	need := embedded.Need{Postgres: p.PostgresURL == "", Redis: needRedis && p.RedisURL == ""}
	return p.open(ctx, need, func(runs service.Runs, own *embedded.Servers) error {
		lab, err := runner.New(cmp.Or(p.PostgresURL, own.PostgresURL), cmp.Or(p.RedisURL, own.RedisURL))
		if err != nil {
			return err
		}
		runs.Queue = queue.New(runs.Store, lab.InQueue(runs.Store.ID()))
		return use(runs)
	})
}

func (p *places) open(ctx context.Context, need embedded.Need, use func(service.Runs, *embedded.Servers) error) (err error) {
	if err := store.CheckURL(p.StoreURL); p.StoreURL != "" && err != nil {
		return badInput(err)
	}
	need.Postgres = need.Postgres || p.StoreURL == ""
	dir, err := p.dataDir()
	if err != nil && need != (embedded.Need{}) {
		return err
	}
	own, err := embedded.Start(ctx, dir, need)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, own.Close()) }()
	runs, err := store.Open(ctx, cmp.Or(p.StoreURL, own.StoreURL))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, runs.Close()) }()
	return use(service.Runs{Store: runs, Member: true}, own)
}
