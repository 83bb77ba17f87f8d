package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"locklab/runner/record"
	"locklab/runner/spec"
	"locklab/runner/target"
	"locklab/runner/target/mysql"
	"locklab/runner/words"
)

const onMySQL = "database=mysql"

// withMySQL starts the server, and returns a bench that can reach it, and a small run that describes it.
func (b *bench) withMySQL(ctx context.Context) (*bench, *record.Run, error) {
	with := *b
	var err error
	if with.servers.MySQLURL, err = b.mysql.URL(ctx); err != nil {
		return nil, nil, err
	}
	run, err := with.execute(ctx, sale("pessimistic", 1, onMySQL))
	return &with, run, err
}

// batchOnMySQL sets `batch` against the designs that commit each sale alone, as an application sends them and as stored procedures.
func (b *bench) batchOnMySQL(ctx context.Context) error {
	b, run, err := b.withMySQL(ctx)
	if err != nil {
		return err
	}
	const workers = 50
	oneByOne := func(stored bool) []contender {
		return slices.Concat(b.sysbenches(guarded, stored, 1, 4), b.sysbenches(skipLocked, stored, 4, 16), b.sysbenches(shards, stored, 8, 24, 64, 128))
	}
	all, err := b.final(ctx, durable, alone(b.locklab("batch", 60_000, onMySQL, fmt.Sprint("workers=", workers))),
		slices.Concat(b.sysbenches(many(workers), true, 1), b.sysbenches(many(workers/2), true, 2), b.sysbenches(many(workers/5), true, 5)),
		oneByOne(false), oneByOne(true), b.sysbenches(guarded, false, 1, 2, 4))
	if err != nil {
		return err
	}
	heading(fmt.Sprintf("`batch` on %s, where a commit takes %s", run.Environment.MySQL.Version, words.MS(run.Environment.MySQL.CommitMS)))
	durable.underCeiling(words.Plural(workers, "worker"), all[0], all[1], all[2:]...)
	return nil
}

// rowLockOnMySQL is harness for MySQL. The statements are those that the strategy has just sent.
func (b *bench) rowLockOnMySQL(ctx context.Context) error {
	b, run, err := b.withMySQL(ctx)
	if err != nil {
		return err
	}
	said := func(part string) string { return statementAmong(run.Results[0].Conversation.Sale, part) }
	rowLock := design{name: "`pessimistic`'s statements", strategy: "pessimistic", level: "REPEATABLE READ", stock: 1_000_000, perCommit: 1, sale: fmt.Sprintf(
		`local left = value(%q, 0); send(%q, left - 1, 0); send(%q, request * 16, request, request, 0, 1)`, said("FOR UPDATE"), said("SET stock"), said("VALUES"))}
	heat, err := race(ctx, 1, b.sysbenches(rowLock, false, 50)...)
	if err != nil {
		return err
	}
	all, err := race(ctx, b.rounds, b.locklab("pessimistic", heat[0].samples[0].sales, onMySQL, "pool_size=50"), heat[0].contender)
	if err != nil {
		return err
	}
	heading("The harness on " + run.Environment.MySQL.Version + ", with 50 clients sending the same statements")
	fmt.Println(sales.against(all[0].name, all[0], all[1]))
	return nil
}

// A design is a way for sysbench to sell on one strategy's tables.
type design struct {
	name, strategy   string
	level            string // of isolation
	stock, perCommit int

	// What comes between BEGIN and COMMIT: as Lua, and as the body of a procedure. Both know request and client.
	sale, stored string
}

const (
	orderColumns = "INSERT INTO orders (`key`, request, buyer, item, quantity) "
	sendOrder    = `; send("` + orderColumns + `VALUES (?, ?, ?, 0, 1)", request * 16, request, request)`
	storeOrder   = "; " + orderColumns + "VALUES (request * 16, request, request, 0, 1)"
	shardCount   = 256
	fastestLevel = "READ COMMITTED" // it takes no gap locks
)

// The stock never runs out, so none of these has to look at what its update changed.
var (
	guarded = design{
		name: "a guarded update", strategy: "atomic", level: fastestLevel, stock: 1_000_000, perCommit: 1,
		sale:   `send("UPDATE items SET stock = stock - 1 WHERE id = 0 AND stock >= 1")` + sendOrder,
		stored: `UPDATE items SET stock = stock - 1 WHERE id = 0 AND stock >= 1` + storeOrder,
	}
	skipLocked = design{
		name: "SKIP LOCKED", strategy: "skip-locked", level: fastestLevel, stock: 60_000, perCommit: 1,
		sale: `send("DELETE FROM units WHERE item = 0 AND unit = ?", ` +
			`value("SELECT unit FROM units WHERE item = 0 ORDER BY unit LIMIT 1 FOR UPDATE SKIP LOCKED"))` + sendOrder,
		stored: `SELECT unit INTO @unit FROM units WHERE item = 0 ORDER BY unit LIMIT 1 FOR UPDATE SKIP LOCKED; ` +
			`DELETE FROM units WHERE item = 0 AND unit = @unit` + storeOrder,
	}
	shards = design{
		name: "a shard for each client", strategy: "sharded", level: fastestLevel, stock: 50_000_000, perCommit: 1,
		sale:   `send("UPDATE shards SET stock = stock - 1 WHERE item = 0 AND shard = ? AND stock >= 1", client)` + sendOrder,
		stored: `UPDATE shards SET stock = stock - 1 WHERE item = 0 AND shard = client AND stock >= 1` + storeOrder,
	}
)

// many is the least that a batch can cost: the server makes the orders up, from the numbers of the shards.
func many(n int) design {
	d := shards
	d.perCommit, d.stored = n, fmt.Sprintf(`UPDATE shards SET stock = stock - %[1]d WHERE item = 0 AND shard = client AND stock >= %[1]d; `+
		orderColumns+`SELECT (request + shard) * 16, request + shard, request + shard, 0, 1 FROM shards WHERE item = 0 AND shard < %[1]d`, n)
	return d
}

// sysbenchScript takes the level, the procedure's body, the sales of a commit, and a sale.
const sysbenchScript = `
local db
local function send(sql, ...) return db:query((sql:gsub("?", "%%%%d")):format(...)) end
local function value(sql, ...) return tonumber(send(sql, ...):fetch_row()[1]) end

function thread_init()
	db = sysbench.sql.driver():connect()
	send("SET SESSION TRANSACTION ISOLATION LEVEL %s")
end

function prepare()
	thread_init()
	db:query(%q)
end

local n = 0
function event(client)
	local request = (n * sysbench.opt.threads + client) * %d
	n = n + 1
	%s
end`

// sysbenches is a design at each number of clients. Stored, a sale takes one round trip.
func (b *bench) sysbenches(d design, stored bool, clients ...int) (all []contender) {
	how, sale, procedure := "one sale a commit", `send("BEGIN"); `+d.sale+`; send("COMMIT")`, "DO 0"
	if d.perCommit > 1 {
		how = fmt.Sprint(d.perCommit, " sales a commit")
	}
	if stored {
		how, sale = how+", as a stored procedure", `send("CALL sell(?, ?)", request, client)`
		procedure = "CREATE PROCEDURE sell(request int, client int) BEGIN START TRANSACTION; " + d.stored + "; COMMIT; END"
	}
	script := fmt.Sprintf(sysbenchScript, d.level, procedure, d.perCommit, sale)
	for _, n := range clients {
		all = append(all, contender{fmt.Sprintf("sysbench, %s, %s, --threads %d", d.name, how, n), func(ctx context.Context) (sample, error) {
			return b.sysbench(ctx, d, script, n)
		}})
	}
	return all
}

func (b *bench) sysbench(ctx context.Context, d design, script string, clients int) (s sample, err error) {
	config, err := mysql.Config(b.servers.MySQLURL)
	if err != nil {
		return s, err
	}
	path := filepath.Join(b.dir, "sell.lua")
	if err := os.WriteFile(path, []byte(script), 0o600); err != nil {
		return s, err
	}
	settings := spec.Defaults()
	settings.Database, settings.Stock, settings.Shards = spec.MySQL, d.stock, shardCount
	left, err := b.inSpace(ctx, d.strategy, settings, func(name target.Name) (err error) {
		var out []byte
		for _, command := range []string{"prepare", "run"} {
			out, err = exec.CommandContext(ctx, "sysbench", path, "--db-driver=mysql", "--mysql-socket="+config.Addr, "--mysql-user="+config.User,
				"--mysql-db="+string(name), "--time=1", fmt.Sprint("--threads=", clients), command).CombinedOutput()
			if err != nil {
				return fmt.Errorf("%w\n%s", err, out)
			}
		}
		s.sales = d.perCommit * int(number(out, `total number of events: +(\d+)`))
		s.salesPerS = float64(s.sales) / number(out, `total time: +([\d.]+)s`)
		s.durablePerS = s.salesPerS
		return nil
	})
	if err != nil {
		return s, err
	}
	return s, balanced(left, settings.Stock, s.sales)
}
