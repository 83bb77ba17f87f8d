package main

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"locklab/runner/app"
	"locklab/runner/arena"
	"locklab/runner/history"
	"locklab/runner/spec"
	"locklab/runner/strategy"
)

// inArena lets a peer sell on the very tables and keys that a strategy would get, and returns what it left.
func (b *bench) inArena(ctx context.Context, s *strategy.Strategy, requests int, sell func(arena.Name, spec.Settings) error) (_ history.Snapshot, err error) {
	site, err := arena.Visit(ctx, b.servers)
	if err != nil {
		return history.Snapshot{}, err
	}
	defer site.Leave(ctx)
	settings := spec.Defaults()
	settings.Stock = requests + spareStock
	ground, err := site.Create(ctx, s.Layout, settings)
	if err != nil {
		return history.Snapshot{}, err
	}
	defer func() { err = cmp.Or(err, ground.Drop(ctx)) }()
	if err := sell(ground.Name, settings); err != nil {
		return history.Snapshot{}, err
	}
	return ground.Snapshot(ctx, requests)
}

// peer is pgbench sending one strategy's statements.
type peer struct {
	strategy                   string
	requests, clients, threads int
	rate                       int

	// seconds, if set, replaces requests. With a count for each client the lucky ones
	// finish early, and the rest run faster with fewer rivals than was asked for.
	seconds int
}

func (p peer) String() string {
	return fmt.Sprintf("pgbench, `%s`, -c %d -j %d", p.strategy, p.clients, p.threads)
}

// script takes the statements from the strategy itself, so the two cannot drift apart.
func (p peer) script(name arena.Name, settings spec.Settings) string {
	statements := app.Statements(strategy.Find(p.strategy).Design(), settings, name)
	with := func(part string, variables ...string) string {
		text := statements[slices.IndexFunc(statements, func(s string) bool { return strings.Contains(s, part) })]
		for i, variable := range variables {
			text = strings.ReplaceAll(text, "$"+strconv.Itoa(i+1), ":"+variable)
		}
		return text
	}
	order := []string{"key", "request", "request", "item", "quantity"}
	script := fmt.Sprintf("\\set n :n + 1\n\\set request :n * %d + :client_id\n\\set key :request * 16\n", p.clients)
	if !slices.ContainsFunc(statements, func(s string) bool { return strings.Contains(s, "WITH") }) {
		return script + "BEGIN ISOLATION LEVEL READ COMMITTED;\n" +
			with("FOR UPDATE", "item") + " \\gset\n\\set stock :stock - :quantity\n" +
			with("SET stock", "item", "stock") + ";\n" + with("VALUES", order...) + ";\nCOMMIT;\n"
	}
	return script + with("WITH", order...) + ";\n"
}

// stockPerSecond is more than pgbench can sell.
const stockPerSecond = 100_000

func (b *bench) pgbench(p peer) contender {
	return func(ctx context.Context) (s sample, err error) {
		length, stock := fmt.Sprint("--transactions=", p.requests/p.clients), p.requests
		if p.seconds > 0 {
			length, stock = fmt.Sprint("--time=", p.seconds), p.seconds*stockPerSecond
		}
		left, err := b.inArena(ctx, strategy.Find(p.strategy), stock, func(name arena.Name, settings spec.Settings) error {
			args := []string{
				"--no-vacuum", "--protocol=prepared", "--file=-", "-Dn=-1", "-Ditem=0", "-Dquantity=1",
				fmt.Sprint("--client=", p.clients), fmt.Sprint("--jobs=", p.threads), length,
			}
			if p.rate > 0 {
				args = append(args, fmt.Sprint("--rate=", p.rate))
			}
			cmd := exec.CommandContext(ctx, "pgbench", append(args, b.servers.PostgresURL)...)
			cmd.Stdin = strings.NewReader(p.script(name, settings))
			out, err := cmd.CombinedOutput()
			if err != nil {
				return fmt.Errorf("pgbench: %w\n%s", err, out)
			}
			s = sample{salesPerS: number(out, `tps = ([\d.]+)`), latenessMS: number(out, `schedule lag: avg ([\d.]+)`)}
			s.sales = int(number(out, `actually processed: (\d+)`))
			return nil
		})
		if err == nil && (len(left.Orders) != s.sales || int(left.Stock[0]) != stock+spareStock-s.sales) {
			err = fmt.Errorf("%v made %d orders of %d and left %d", p, len(left.Orders), s.sales, left.Stock[0])
		}
		return s, err
	}
}

// oneRequest does for one purchase what redis-stream's script does for many.
const oneRequest = `
	if redis.call('HGET', KEYS[2], ARGV[1]) then return 'S' end
	if tonumber(redis.call('HGET', KEYS[1], ARGV[2])) < 1 then return 'N' end
	redis.call('HINCRBY', KEYS[1], ARGV[2], -1)
	redis.call('HSET', KEYS[2], ARGV[1], ARGV[1])
	redis.call('XADD', KEYS[3], '*', 'key', ARGV[1], 'item', ARGV[2])
	return 'S'`

func (b *bench) redisBenchmark(requests, clients int) contender {
	return func(ctx context.Context) (s sample, err error) {
		socket, err := url.Parse(b.servers.RedisURL)
		if err != nil {
			return s, err
		}
		sha, err := exec.CommandContext(ctx, "redis-cli", "-s", socket.Path, "SCRIPT", "LOAD", oneRequest).Output()
		if err != nil {
			return s, fmt.Errorf("redis-cli: %w", err)
		}
		left, err := b.inArena(ctx, strategy.Find("redis-stream"), requests, func(name arena.Name, _ spec.Settings) error {
			out, err := exec.CommandContext(ctx, "redis-benchmark", "-s", socket.Path, "-q",
				"-c", strconv.Itoa(clients), "-n", strconv.Itoa(requests), "-r", "2000000000",
				"EVALSHA", strings.TrimSpace(string(sha)), "3", name.Key("stock"), name.Key("claims"), name.Key("orders"), "__rand_int__", "0",
			).CombinedOutput()
			if err != nil {
				return fmt.Errorf("redis-benchmark: %w\n%s", err, out)
			}
			s.salesPerS = number(out, `([\d.]+) requests per second`)
			return nil
		})
		// Its keys are random, so a few repeat and take no stock.
		if err == nil && int(left.Stock[0]) > spareStock+requests/100 {
			err = fmt.Errorf("redis-benchmark left %d of %d unsold", left.Stock[0], requests)
		}
		return s, err
	}
}

// number finds a figure in a program's output, or 0.
func number(out []byte, pattern string) float64 {
	match := regexp.MustCompile(pattern).FindSubmatch(out)
	if match == nil {
		return 0
	}
	value, _ := strconv.ParseFloat(string(match[1]), 64)
	return value
}
