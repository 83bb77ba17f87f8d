// Bench measures locklab against pgbench, sysbench, redis-benchmark, vegeta, wrk and the lock
// libraries, in turn on the same servers, and prints the ratios as Markdown.
// It starts its own servers, and wants the machine to itself.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"locklab/runner"
	"locklab/runner/embedded"
	"locklab/runner/record"
	"locklab/runner/stats"
	"locklab/runner/target"
	"locklab/runner/words"
)

type section struct {
	name string
	run  func(*bench, context.Context) error
}

var sections = []section{
	{"batch", (*bench).batch},
	{"sharded-400", func(b *bench, ctx context.Context) error { return b.slowCommit().sharded(ctx, 400, 80) }},
	{"sharded-64", func(b *bench, ctx context.Context) error { return b.slowCommit().sharded(ctx, 64, 64) }},
	{"sharded-local", func(b *bench, ctx context.Context) error { return b.sharded(ctx, 64, 64) }},
	{"sharded-shapes", (*bench).shardedShapes},
	{"mysql-batch", (*bench).batchOnMySQL},
	{"mysql-harness", (*bench).rowLockOnMySQL},
	{"stream", (*bench).stream},
	{"fair", (*bench).fair},
	{"harness", (*bench).harness},
	{"files", (*bench).files},
	{"service", (*bench).service},
	{"agents", (*bench).agents},
	{"explore", (*bench).explore},
	{"shapes", (*bench).shapes},
	{"method", (*bench).method},
}

type bench struct {
	servers target.Servers
	store   string          // for the agents
	mysql   *embedded.MySQL // started by the first section that needs it
	dir     string          // for strategy files and the peers' scripts
	rounds  int
	options string // for every Postgres session that sells, as in PGOPTIONS
}

func main() {
	embedded.ManageIfChild()
	runner.ServeIfChild()

	var names []string
	for _, s := range sections {
		names = append(names, s.name)
	}
	only := flag.String("only", "", "a pattern for the sections to run: "+strings.Join(names, ", "))
	rounds := flag.Int("rounds", 6, fmt.Sprintf("how often each contender runs; telling a tie or a loss takes %d", stats.MinToCompare))
	flag.Parse()

	if err := run(*only, *rounds); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(only string, rounds int) error {
	wanted, err := regexp.Compile(only)
	if err != nil {
		return err
	}
	chosen := slices.DeleteFunc(sections, func(s section) bool { return !wanted.MatchString(s.name) })
	if len(chosen) == 0 {
		return fmt.Errorf("-only %s matches no section; -help lists them", only)
	}
	if rounds < 1 {
		return errors.New("-rounds must be at least 1")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	dir, err := os.MkdirTemp("", "locklab-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	servers, err := embedded.Start(ctx, dir, embedded.Need{Postgres: true, Redis: true})
	if err != nil {
		return err
	}
	defer servers.Close()
	mysql := embedded.NewMySQL(dir)
	defer mysql.Close()

	// Only the superuser may set commit_delay, which stands in for a slow disk.
	b := &bench{servers: target.Servers{PostgresURL: servers.SuperuserURL, RedisURL: servers.RedisURL}, store: servers.StoreURL, mysql: mysql, dir: dir, rounds: rounds}
	env, err := b.environment(ctx)
	if err != nil {
		return err
	}
	fmt.Printf("%d cores (%s), %s, Postgres %s with fsync %s (a commit takes %v ms), %s, over a %s. Medians of %s.\n",
		env.Cores, env.CPU, runtime.Version(), env.Postgres.Version, env.Postgres.Fsync, env.Postgres.CommitMS,
		env.Redis.Version, env.Postgres.Transport, words.Plural(rounds, "round"))

	for _, s := range chosen {
		start := time.Now()
		if err := s.run(b, ctx); err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
		fmt.Fprintln(os.Stderr, "bench:", s.name, "took", words.Duration(time.Since(start)))
	}
	return nil
}

// environment describes the machine and the servers, as a run does.
func (b *bench) environment(ctx context.Context) (record.Environment, error) {
	run, err := b.execute(ctx, sale("redis-lua", 1))
	if err != nil {
		return record.Environment{}, err
	}
	return run.Environment, nil
}
