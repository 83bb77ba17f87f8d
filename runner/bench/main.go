// Bench measures locklab against pgbench, redis-benchmark and the lock
// libraries, in turn on the same servers, and prints the ratios as Markdown.
// It starts its own servers, and wants the machine to itself.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"runtime"

	"locklab/runner"
	"locklab/runner/arena"
	"locklab/runner/embedded"
)

var sections = []struct {
	name string
	run  func(*bench, context.Context) error
}{
	{"batch", (*bench).batch},
	{"stream", (*bench).stream},
	{"fair", (*bench).fair},
	{"harness", (*bench).harness},
	{"shapes", (*bench).shapes},
	{"method", (*bench).method},
}

type bench struct {
	servers arena.Servers
	lab     *runner.Lab
	rounds  int
}

func main() {
	embedded.KeepIfChild()
	runner.ServeIfChild()

	only := flag.String("only", "", "a pattern for the sections to run: batch, stream, fair, harness, shapes, method")
	rounds := flag.Int("rounds", 6, "how often each contender runs")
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
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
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

	b := &bench{servers: arena.Servers{PostgresURL: servers.PostgresURL, RedisURL: servers.RedisURL}, rounds: rounds}
	if b.lab, err = runner.New(servers.PostgresURL, servers.RedisURL); err != nil {
		return err
	}
	probe, err := b.execute(ctx, sale("redis-lua", 1))
	if err != nil {
		return err
	}
	env := probe.Environment
	fmt.Printf("%d cores (%s), %s, Postgres %s with fsync %s (a commit takes %v ms), %s, over a %s. Medians of %d rounds.\n",
		env.Cores, env.CPU, runtime.Version(), env.Postgres.Version, env.Postgres.Fsync, env.Postgres.CommitMS,
		env.Redis.Version, env.Postgres.Transport, rounds)

	for _, section := range sections {
		if wanted.MatchString(section.name) {
			if err := section.run(b, ctx); err != nil {
				return fmt.Errorf("%s: %w", section.name, err)
			}
		}
	}
	return nil
}
