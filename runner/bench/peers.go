package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net/url"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"locklab/runner/history"
	"locklab/runner/spec"
	"locklab/runner/strategy"
	"locklab/runner/target"
	"locklab/runner/target/space"
	"locklab/runner/words"
)

// inSpace lets a peer sell on the very tables and keys that a strategy would get, and returns what it left.
func (b *bench) inSpace(ctx context.Context, id string, settings spec.Settings, sell func(target.Name) error) (_ history.Snapshot, err error) {
	owner, err := space.Connect(ctx, b.servers, rand.Text(), settings.Database)
	if err != nil {
		return history.Snapshot{}, err
	}
	defer owner.Close(ctx)
	trial, err := owner.Create(ctx, strategy.Find(id).Layout, settings)
	if err != nil {
		return history.Snapshot{}, err
	}
	defer func() { err = cmp.Or(err, trial.Drop(ctx)) }()
	if err := sell(trial.Name); err != nil {
		return history.Snapshot{}, err
	}
	return trial.Snapshot(ctx, 0)
}

// stocked is the default sale, with enough of each item for all the requests.
func stocked(requests int) spec.Settings {
	settings := spec.Defaults()
	settings.Stock = requests + spareStock
	return settings
}

// peer is pgbench selling on one strategy's tables.
type peer struct {
	strategy                   string
	requests, clients, threads int
	rate                       int

	// seconds, if set, ends the sale, and requests is only its stock. With a count for each client
	// the lucky ones finish early, and the rest run faster with fewer rivals than was asked for.
	seconds int

	// inFlight, if set, is shared among the clients, each of which sells its share in one statement.
	// Otherwise they send the strategy's own statements.
	inFlight int
	ownRows  bool // each client sells an item of its own, so none waits for another
}

func (p peer) perCommit() int { return max(1, p.inFlight/p.clients) }

func (p peer) String() string {
	how := "`" + p.strategy + "`'s statements, one sale a commit"
	if p.inFlight > 0 {
		rows := "one hot row"
		if p.ownRows {
			rows = "a row for each client"
		}
		how = fmt.Sprintf("%s, %s sales a commit", rows, words.Count(p.perCommit()))
	}
	if p.rate > 0 {
		how += fmt.Sprint(", --rate ", p.rate)
	}
	return fmt.Sprintf("pgbench, %s, -c %d -j %d", how, p.clients, p.threads)
}

// sellMany is the least that a batch can cost: the server makes the orders up, so none has to be gathered or sent.
const sellMany = `
	WITH taken AS (
		UPDATE items SET stock = stock - %[1]d WHERE id = :item AND stock >= %[1]d RETURNING id
	)
	INSERT INTO orders (key, request, buyer, item, quantity)
	SELECT (:request + i) * 16, :request + i, :request + i, id, 1 FROM taken, generate_series(0, %[1]d - 1) i;
`

func (p peer) script() string {
	script := fmt.Sprintf("\\set n :n + 1\n\\set request (:n * %d + :client_id) * %d\n\\set key :request * 16\n", p.clients, p.perCommit())
	if p.ownRows {
		script += "\\set item :client_id\n"
	}
	if p.inFlight > 0 {
		return script + fmt.Sprintf(sellMany, p.perCommit())
	}

	with := func(part string, variables ...string) string {
		text := statement(p.strategy, part)
		for i, variable := range variables {
			text = strings.ReplaceAll(text, "$"+strconv.Itoa(i+1), ":"+variable)
		}
		return text
	}
	order := []string{"key", "request", "request", "item", "quantity"}
	if p.strategy == "pessimistic" {
		return script + "BEGIN;\n" +
			with("FOR UPDATE", "item") + " \\gset\n\\set stock :stock - :quantity\n" +
			with("SET stock", "item", "stock") + ";\n" + with("VALUES", order...) + ";\nCOMMIT;\n"
	}
	return script + with("WITH", order...) + ";\n"
}

// pgbenches is a peer at each number of clients, on one thread and on two.
func (b *bench) pgbenches(p peer, clients ...int) (all []contender) {
	for _, p.clients = range clients {
		for p.threads = 1; p.threads <= min(2, p.clients); p.threads++ {
			all = append(all, b.pgbench(p))
		}
	}
	return all
}

func (b *bench) pgbench(p peer) contender {
	settings := stocked(p.requests)
	if p.ownRows {
		settings.Items = p.clients
	}
	length := fmt.Sprint("--transactions=", p.requests/p.clients/p.perCommit())
	if p.seconds > 0 {
		length = fmt.Sprint("--time=", p.seconds)
	}
	args := []string{
		"--no-vacuum", "--protocol=prepared", "--file=-", "-Dn=-1", "-Ditem=0", "-Dquantity=1",
		fmt.Sprint("--client=", p.clients), fmt.Sprint("--jobs=", p.threads), length,
	}
	if p.rate > 0 {
		args = append(args, fmt.Sprint("--rate=", p.rate))
	}
	args = append(args, b.servers.PostgresURL)
	// The strategies' sessions pay for these two timers, so pgbench's do.
	options := fmt.Sprintf("PGOPTIONS=%s -c lock_timeout=%d -c statement_timeout=%[2]d", b.options, settings.LockWait.Milliseconds())

	return contender{p.String(), func(ctx context.Context) (s sample, err error) {
		left, err := b.inSpace(ctx, p.strategy, settings, func(name target.Name) error {
			cmd := exec.CommandContext(ctx, "pgbench", args...)
			cmd.Env = append(cmd.Environ(), options+" -c search_path="+string(name))
			cmd.Stdin = strings.NewReader(p.script())
			out, err := cmd.CombinedOutput()
			if err != nil {
				return fmt.Errorf("%w\n%s", err, out)
			}
			s.sales = p.perCommit() * int(number(out, `actually processed: (\d+)`))
			s.salesPerS = float64(p.perCommit()) * number(out, `tps = ([\d.]+)`)
			s.durablePerS, s.latenessMS = s.salesPerS, number(out, `schedule lag: avg ([\d.]+)`)
			return nil
		})
		if err != nil {
			return s, err
		}
		return s, balanced(left, settings.Stock, s.sales)
	}}
}

// balanced checks that the ledger has an order for each sale, and that each item's stock fell by its orders.
func balanced(left history.Snapshot, stock, sales int) error {
	if len(left.Orders) != sales {
		return fmt.Errorf("made %d orders for %d sales", len(left.Orders), sales)
	}
	want := slices.Repeat([]int64{int64(stock)}, len(left.Stock))
	for _, order := range left.Orders {
		want[order.Item] -= int64(order.Quantity)
	}
	if !slices.Equal(left.Stock, want) {
		return fmt.Errorf("left a stock of %v, and by its orders %v", left.Stock, want)
	}
	return nil
}

// oneRequest does for one purchase what redis-stream's script does for many, in as few calls as a sale can take.
const oneRequest = `
	if redis.call('HSETNX', KEYS[2], ARGV[1], ARGV[1]) == 0 then return 'S' end
	if redis.call('HINCRBY', KEYS[1], ARGV[2], -1) < 0 then
		redis.call('HINCRBY', KEYS[1], ARGV[2], 1)
		redis.call('HDEL', KEYS[2], ARGV[1])
		return 'N'
	end
	redis.call('XADD', KEYS[3], '*', 'key', ARGV[1], 'item', ARGV[2])
	return 'S'`

// manyRequests is the least that a batch can cost: it takes every key to be new, and the stock to last.
const manyRequests = `
	local sold = redis.call('HSET', KEYS[2], unpack(ARGV))
	redis.call('HINCRBY', KEYS[1], 0, -sold)
	return redis.call('XADD', KEYS[3], '*', 'orders', table.concat(ARGV))`

// redisBenchmark has each of its clients pipeline some scripts, each of which makes some sales.
func (b *bench) redisBenchmark(clients, pipeline, perScript int) contender {
	const requests = streamRequests
	script, args, how := oneRequest, []string{"__rand_int__", "0"}, "a script a sale"
	if perScript > 1 {
		script, args, how = manyRequests, slices.Repeat([]string{"__rand_int__", "1"}, perScript), fmt.Sprint(perScript, " sales a script")
	}
	name := fmt.Sprintf("redis-benchmark, %s and no ledger, -c %d -P %d", how, clients, pipeline)
	return contender{name, func(ctx context.Context) (s sample, err error) {
		socket, err := url.Parse(b.servers.RedisURL)
		if err != nil {
			return s, err
		}
		sha, err := exec.CommandContext(ctx, "redis-cli", "-s", socket.Path, "SCRIPT", "LOAD", script).Output()
		if err != nil {
			return s, fmt.Errorf("redis-cli: %w", err)
		}
		left, err := b.inSpace(ctx, "redis-stream", stocked(requests), func(name target.Name) error {
			out, err := exec.CommandContext(ctx, "redis-benchmark", append([]string{
				"-s", socket.Path, "-q",
				"-c", strconv.Itoa(clients), "-P", strconv.Itoa(pipeline), "-n", strconv.Itoa(requests / perScript), "-r", "2000000000",
				"EVALSHA", strings.TrimSpace(string(sha)), "3", name.Key("stock"), name.Key("claims"), name.Key("orders"),
			}, args...)...).CombinedOutput()
			if err != nil {
				return fmt.Errorf("%w\n%s", err, out)
			}
			s.salesPerS = float64(perScript) * number(out, `([\d.]+) requests per second`)
			s.durablePerS = s.salesPerS // it has no ledger to wait for
			return nil
		})
		// Its keys are random, so a few repeat and take no stock.
		if err == nil && int(left.Stock[0]) > spareStock+requests/100 {
			err = fmt.Errorf("left %d of %d unsold", left.Stock[0], requests)
		}
		return s, err
	}}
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
