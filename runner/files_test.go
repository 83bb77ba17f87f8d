package runner_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"locklab/runner/audit"
	"locklab/runner/record"
	"locklab/runner/report"
	"locklab/runner/spec"
	"locklab/runner/strategy"
)

func example(t *testing.T, kind string) string {
	t.Helper()
	text, err := strategy.Example(kind)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// edited makes replacements, given in pairs, each of which must apply.
func edited(t *testing.T, text string, pairs ...string) string {
	t.Helper()
	for pair := range slices.Chunk(pairs, 2) {
		if !strings.Contains(text, pair[0]) {
			t.Fatalf("there is no %q to replace", pair[0])
		}
		text = strings.Replace(text, pair[0], pair[1], 1)
	}
	return text
}

// tryFile races a strategy file called mine.star. More files may follow it, as names and texts.
func tryFile(t *testing.T, source, settings string, beside ...string) (*record.Run, error) {
	t.Helper()
	dir := t.TempDir()
	for pair := range slices.Chunk(append(beside, "mine.star", source), 2) {
		if err := os.WriteFile(filepath.Join(dir, pair[0]), []byte(pair[1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	draft, err := spec.ParseTOML([]byte("strategies = ['mine.star']\n" + strings.ReplaceAll(settings, ";", "\n")))
	if err != nil {
		t.Fatal(err)
	}
	// Unless a test names hazards, the file is not explored first, which would take far longer than its race.
	unexplored := spec.Draft{Values: map[string]string{"must_survive": "none"}}.Over(quick)
	catalog, draft, err := strategy.Catalog.Open(draft.Over(unexplored), dir)
	if err != nil {
		return nil, err
	}
	e, err := draft.Resolve(catalog)
	if err != nil {
		return nil, err
	}
	run := record.NewRun(e)
	err = newLab(t).Offering(dir, func() (strategy.Set, error) { return catalog, nil }).Execute(t.Context(), run, notebook{})
	run.Status = record.Done
	return run, err
}

func runFile(t *testing.T, source, settings string, beside ...string) *record.Run {
	t.Helper()
	run, err := tryFile(t, source, settings, beside...)
	if err == nil {
		err = run.Validate() // it would be imported
	}
	if err != nil {
		t.Fatal(err)
	}
	return run
}

func wantSoldOut(t *testing.T, run *record.Run, units int64) {
	t.Helper()
	for _, r := range run.Results {
		if r.Verdict != audit.Held || r.ShownTrial().UnitsSold != units {
			t.Errorf("want %d sold: %s %v", units, describe(r), r.Detail.Witnesses)
		}
	}
}

func TestTheExamplesRunAsWrittenAndLeaveNothing(t *testing.T) {
	for _, kind := range []string{"sql", "lua"} {
		wantSoldOut(t, runFile(t, example(t, kind), "instances = 2; warmup = true; reads_per_buy = 1"), 20)
		wantSoldOut(t, runFile(t, example(t, kind), "items = 2; stock = 7; quantity = 3; one_per_buyer = true; double_click_share = 0.5"), 12)
	}
	windows := "\ufeff" + strings.ReplaceAll(example(t, "lua"), "\n", "\r\n")
	if run := runFile(t, windows, ""); run.Listings[0].Source != example(t, "lua") {
		t.Errorf("the stored source is %q", run.Listings[0].Source)
	}
	if left := traces(t); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestABrokenAndAFixedFileForEachFinding(t *testing.T) {
	t.Parallel()
	const (
		insert = `    db.exec("INSERT INTO lines VALUES ($1, $2, $3)", order.buyer, order.item, order.quantity)` + "\n"
		// The work keeps the first sales open until all have read.
		crowded = `work = "50ms"; stock = 4; requests = 9`
	)
	sql := example(t, "sql")
	for finding, c := range map[audit.Finding]struct {
		edits    []string
		settings string
		says     string
	}{
		audit.Oversold:       {[]string{" FOR UPDATE\"", `"`, "on_hand = $1 WHERE", "on_hand = on_hand - $1 WHERE", "left - order.quantity", "1"}, crowded, "coupons issued from a stock of 4"},
		audit.Drift:          {[]string{" FOR UPDATE\"", `"`}, crowded + "; seed = 2", "both read 4 and both wrote 3. Neither held a lock"},
		audit.BrokenPromises: {[]string{`db.exec("COMMIT")`, `db.exec("ROLLBACK" if order.buyer == 0 else "COMMIT")`}, "workers = 1", "Request 0 was told sold"},
		audit.SilentOrders:   {[]string{"    return SOLD\n", "    return FAILED if order.buyer == 0 else SOLD\n"}, "workers = 1", "and the ledger has an order for it"},
		audit.Duplicates:     {[]string{"if sale.one_per_buyer:", "if False:"}, "one_per_buyer = true; double_click_share = 1; workers = 1", "Requests 0 and 1 came from the same buyer"},
		audit.Unsold:         {[]string{"left < order.quantity", "left <= order.quantity"}, "", "1 coupon went unsold"},
		audit.OwnRules:       {[]string{insert, insert + "    db.exec('CREATE TABLE IF NOT EXISTS litter ()')\n"}, "workers = 1", "Its check() said “a table was left”."},
	} {
		t.Run(string(finding), func(t *testing.T) {
			fixed := sql + "def check():\n    return ['a table was left'] if db.value(\"SELECT to_regclass('litter')\") else []\n"
			if r := runFile(t, fixed, c.settings).Results[0]; r.Verdict != audit.Held {
				t.Errorf("fixed: %s", describe(r))
			}
			r := runFile(t, edited(t, fixed, c.edits...), c.settings).Results[0]
			if r.ShownTrial().Findings.Of(finding) == 0 || !strings.Contains(fmt.Sprint(texts(r)), c.says) {
				t.Errorf("broken: %s: %s", describe(r), texts(r))
			}
		})
	}
}

func texts(r record.Result) (all []string) {
	for _, w := range r.Detail.Witnesses {
		all = append(all, w.Text())
	}
	return all
}

// The ways of keeping stock that the audit must be right about, in SQL as people type it.
var shapes = map[string]string{
	"a count of orders": `
def setup(sale):
    db.exec(read("schema.sql"))
    db.exec("insert into event values ($1, $2)", sale.stock, {"note": "첫"})
def buy(order):
    db.exec("start transaction;")
    seats, extra = db.query("""
        -- the gate
        select seats, extra from event
        for update""")[0]
    if db.value("select count(*) from ticket") >= seats or extra["note"] != "첫":
        db.exec("rollback;")
        return SOLD_OUT
    db.exec("insert into ticket values ($1, $2)", order.buyer, order.key)
    db.exec("end")
    return SOLD
def orders():
    return db.query("select who as buyer from ticket")`,

	"a row for each unit": `
def setup(sale):
    db.exec("CREATE TABLE seat (item int, buyer int, request int)")
    db.exec("INSERT INTO seat SELECT unnest($1::int[]) FROM generate_series(1, $2)", sale.items, sale.stock)
def buy(order):
    taken = db.exec("UPDATE seat SET buyer = %d, request = %d WHERE ctid = (SELECT ctid FROM seat WHERE buyer IS NULL LIMIT 1 FOR UPDATE SKIP LOCKED)" % (order.buyer, order.request))
    return SOLD if taken else SOLD_OUT
def orders():
    return db.query("SELECT * FROM seat WHERE buyer IS NOT NULL")
def stock():
    return db.query("SELECT item, count(*) AS stock FROM seat WHERE buyer IS NULL GROUP BY item")`,

	"a CHECK constraint, in a function": `
errors = {23514: SOLD_OUT}
def setup(sale):
    db.exec("""
        CREATE TABLE item (qty numeric CHECK (qty >= 0));
        CREATE TABLE basket (buyer bigint PRIMARY KEY, units smallint);
        CREATE FUNCTION buy(int) RETURNS void LANGUAGE sql AS $$
            UPDATE item SET qty = qty - 1;
            INSERT INTO basket VALUES ($1, 1) ON CONFLICT (buyer) DO UPDATE SET units = basket.units + 1 $$""")
    db.exec("INSERT INTO item VALUES ($1)", sale.stock)
def buy(order):
    db.exec("SELECT buy($1)", order.buyer)
    return SOLD
def orders():
    return [{"buyer": row.buyer, "quantity": row["units"]} for row in db.query("SELECT * FROM basket")]
def stock():
    return db.query("SELECT sum(qty) AS stock FROM item")`,

	"a Redis string, with WATCH": `
def setup(sale):
    redis.call("set", redis.key("left"), sale.stock)
def buy(order):
    redis.call("watch", redis.key("left"))
    left = int(redis.call("get", redis.key("left")))
    if left < 1:
        return SOLD_OUT
    redis.call("multi")
    redis.call("set", redis.key("left"), left - 1)
    redis.call("rpush", redis.key("buyers"), order.buyer)
    redis.call("incr", redis.key("bought:%d" % order.buyer))
    return SOLD if redis.call("exec") else RETRY
def orders():
    return [{"buyer": buyer} for buyer in redis.call("lrange", redis.key("buyers"), 0, -1)]
def stock():
    return [{"stock": redis.call("get", redis.key("left"))}]`,
}

const schema = "CREATE TABLE event (seats int, extra jsonb);\r\nCREATE TABLE ticket (who text, key text);\r\n"

func TestTheAuditIsRightHoweverTheStockIsKept(t *testing.T) {
	leavesNothing(t)
	for name, source := range shapes {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			wantSoldOut(t, runFile(t, source, "instances = 2; stock = 150; requests = 200; double_click_share = 0.5; max_attempts = 10000", "schema.sql", schema), 150)
		})
	}
	unlocked := edited(t, shapes["a count of orders"], "for update", "", "    db.exec(\"insert into ticket", "    work()\n    db.exec(\"insert into ticket")
	r := runFile(t, unlocked, `work = "50ms"; stock = 4; requests = 9`, "schema.sql", schema).Results[0]
	if f := r.ShownTrial().Findings; f.Oversold == 0 || f != (audit.Findings{Oversold: f.Oversold}) || strings.Contains(texts(r)[0], "counter") {
		t.Errorf("%s: %s", describe(r), texts(r))
	}
}

func TestAFileMeetsEveryHazard(t *testing.T) {
	t.Parallel()
	gauntlet, err := spec.FindPreset("gauntlet")
	if err != nil {
		t.Fatal(err)
	}
	_, points, _ := strings.Cut(string(resolve(t, gauntlet.Draft).TOML()), "\n# ")
	for kind, broken := range map[string]string{"sql": "", "lua": "redis-loss"} {
		run := runFile(t, example(t, kind), "kind = 'gauntlet'\n# "+points)
		for _, r := range run.Results {
			fired := r.ShownTrial().FaultsFired > 0 || r.PointName == "contention" || r.PointName == "instances" || r.PointName == "redis-loss" && kind == "sql"
			if !fired || (r.Verdict == audit.Violated) != (r.PointName == broken) {
				t.Errorf("%s: %s", kind, describe(r))
			}
		}
	}
}

func TestErrorsOfAFileAreAnswers(t *testing.T) {
	t.Parallel()
	sql := example(t, "sql")
	serializable := edited(t, sql, `"BEGIN"`, `"BEGIN ISOLATION LEVEL SERIALIZABLE"`, " FOR UPDATE\"", `"`)
	retried := runFile(t, edited(t, serializable, `"40P01"`, `"40001"`), `work = "10ms"; stock = 3; max_attempts = 1000`)
	if wantSoldOut(t, retried, 3); retried.Results[0].ShownTrial().Retries == 0 {
		t.Error("nothing was retried")
	}
	if o := runFile(t, serializable, `work = "50ms"; requests = 9`).Results[0].ShownTrial().Outcomes; o.Failed == 0 {
		t.Errorf("an error that is not listed: %+v", o)
	}
	if o := runFile(t, sql, `work = "400ms"; requests = 4; lock_wait = "50ms"`).Results[0].ShownTrial().Outcomes; o.TimedOut == 0 || o.Failed > 0 {
		t.Errorf("a long wait: %+v", o)
	}
}

func TestMistakesNameTheFileTheLineAndTheCause(t *testing.T) {
	leavesNothing(t)
	for want, c := range map[string]struct {
		edits    []string
		settings string
	}{
		"mine.star:16:":                                                         {edits: []string{"def buy(order):", "def buy(order)"}},
		"mine.star:21:16: undefined: SOLDOUT":                                   {edits: []string{"return SOLD_OUT", "return SOLDOUT"}},
		"mine.star: there is no function buy(":                                  {edits: []string{"def buy", "def purchase"}},
		`mine.star:18: ERROR: column "on_hnad"`:                                 {edits: []string{"SELECT on_hand", "SELECT on_hnad"}},
		"mine.star:24: ":                                                        {edits: []string{"order.buyer, order.item, order.quantity", "order.buyer"}},
		"mine.star:24: order has no .member":                                    {edits: []string{"order.buyer", "order.member"}},
		`mine.star:15: buy() returned "ok", and must return SOLD`:               {edits: []string{"    return SOLD\n", "    return 'ok'\n"}},
		"mine.star:15: buy() returned SOLD_OUT with its transaction still open": {edits: []string{`db.exec("ROLLBACK")`, "pass"}},
		"mine.star:28: orders() returned a row without buyer":                   {edits: []string{"member AS buyer", "member"}},
		"mine.star:32: stock() returned a row for item 7":                       {edits: []string{"id AS item", "7 AS item"}},
		"mine.star: errors must map":                                            {edits: []string{": DUPLICATE", ": 'duplicate'"}},
		"mine.star:4: db.exec can be called only inside a function":             {edits: []string{"errors =", "db.exec('SELECT 1'); errors ="}},
		"mine.star:4: the variable LOCKLAB_NOT_SET is not set":                  {edits: []string{"errors =", "env('LOCKLAB_NOT_SET'); errors ="}},
		"mine.star:4: read takes the name of a file in this one's folder":       {edits: []string{"errors =", "read('../x'); errors ="}},
		"mine.star:22: a command failed in Redis":                               {edits: []string{"    work()", "    redis.call('NO-SUCH')"}},
		"got import, want primary expression; Starlark has no import":           {edits: []string{"    work()", "import os"}},
		"mine.star:4: nothing uses error; did you mean errors?":                 {edits: []string{"errors =", "error ="}},
		"mine.star:32: nothing uses stocks; did you mean stock?":                {edits: []string{"def stock", "def stocks"}},
		`a row whose state is "cancelled"`:                                      {edits: []string{"member AS buyer", "'cancelled' AS state, member AS buyer"}},
		"a row without quantity, which could stand for one unit or for 2":       {[]string{", units AS quantity", ""}, "quantity = 2"},
		"a row with qty and no quantity":                                        {edits: []string{"units AS quantity", "5 AS qty"}},
		`mine.star:22: the key "seen" would outlive the trial`:                  {edits: []string{"    work()", "    redis.call('incr', 'seen')"}},
		`mine.star:24: ERROR: null value in column "member"`:                    {edits: []string{"member int", "member int NOT NULL", "order.buyer, order.item", "None, order.item"}},
		"in the line: CREATE TABEL b ()":                                        {edits: []string{"    work()", `    db.exec("SELECT 1;\nCREATE TABEL b ()")`}},
		"is a loop endless?":                                                    {edits: []string{"    work()", "    while True: pass"}},
		"buy() has not returned after 1s":                                       {[]string{"    work()", "    while True: sleep(5)"}, "timeout = '1s'"},
		"mine.star: it has taken more than 2 GB":                                {edits: []string{"    work()", "    hoard = ['x' * 50000000 + str(i) for i in range(200)]"}},
		"kill_instance: mine: never calls work()":                               {[]string{"    work()", "    pass"}, "instances = 2; kill_instance = true"},
		"basket: mine: never reads order.items":                                 {nil, "items = 3; basket = 2"},
		`is for the database "oracle", and locklab te`:                          {edits: []string{"errors =", "database = 'oracle'\nerrors ="}},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			run, err := tryFile(t, edited(t, example(t, "sql"), c.edits...), c.settings)
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %s", err, want)
			}
			if run != nil && len(run.Results) > 0 && run.Results[0].Measured() {
				t.Errorf("%s: came only after a trial", want)
			}
		})
	}
}

func TestASetupThatLeavesTheWrongStockIsNamed(t *testing.T) {
	t.Parallel()
	r := runFile(t, edited(t, example(t, "sql"), "item, sale.stock", "item, 30"), "").Results[0]
	if r.Verdict != audit.Violated || !strings.Contains(texts(r)[0], "stock() gave 30 for item 0, and not 20, before the sale began") {
		t.Errorf("%s: %s", describe(r), texts(r))
	}
}

func TestValuesFromTheEnvironmentAreNeverStored(t *testing.T) {
	secret := "s3cr3t-" + strings.Repeat("long", 30)
	t.Setenv("SHOP_KEY", secret)
	leaky := edited(t, example(t, "sql"), " FOR UPDATE\"", `"`, "    work()", `    key = env("SHOP_KEY")
    print(key)
    db.value("SELECT $1, '%s'" % key, key)
    redis.call("SET", redis.key(key), key)
    work()`) + "def check():\n    return [env('SHOP_KEY')]\n"
	t.Setenv("SETUP_KEY", "s3cr3t-of-setup") // which no instance asks for
	leaky = edited(t, leaky, "def setup(sale):", `def setup(sale):
    db.exec("CREATE TABLE config AS SELECT '%s' AS key" % env(name = "SETUP_KEY"))`, "    print(key)", "    print(key)\n    db.value('SELECT key FROM config')")
	run := runFile(t, leaky, `work = "50ms"; stock = 4; requests = 9`)
	_, failure := tryFile(t, edited(t, leaky, "SELECT $1,", "SELECT $1::int,"), "")
	stored, err := json.Marshal(run)
	for _, text := range []string{string(stored), fmt.Sprint(cmp.Or(err, failure))} {
		if strings.Contains(text, "s3cr3t") || !strings.Contains(text, "$SHOP_KEY") {
			t.Errorf("got %s", text)
		}
	}
}

func TestARacedFileIsExploredFirst(t *testing.T) {
	t.Parallel()
	run := runFile(t, example(t, "sql"), `must_survive = ["contention"]`)
	if said := fmt.Sprint(report.New(run).Whole().Warnings); len(run.Results[0].Hazards) == 0 || !strings.Contains(said, "schedules") {
		t.Errorf("found %v, and said %s", run.Results[0].Hazards, said)
	}
}

func TestAWitnessFindsTheStockAmongARowsColumns(t *testing.T) {
	t.Parallel()
	wide := edited(t, example(t, "sql"), `db.exec("BEGIN")`, "pass", // without which FOR UPDATE holds nothing
		`db.value("SELECT on_hand`, `db.query("SELECT id, 7 AS price, on_hand`, "order.item)\n    if left", "order.item)[0].on_hand\n    if left")
	r := runFile(t, wide, `work = "50ms"; stock = 4; requests = 9`).Results[0]
	if !strings.Contains(texts(r)[0], "both read 4 and both wrote 3. Neither held a lock") {
		t.Errorf("%s: %s", describe(r), texts(r))
	}
}

func TestAConversationNamesTheKeyThatTheFileGot(t *testing.T) {
	t.Parallel()
	keyed := edited(t, example(t, "sql"), `db.exec("BEGIN")`, `db.exec("BEGIN"); db.value("SELECT $1::bigint", order.key)`)
	said := script(runFile(t, keyed, `stock = 1; requests = 1`).Results[0].Conversation.Sale)
	keys := regexp.MustCompile(`(?s)with key (\d+):.*::bigint \$1 = (\d+)`).FindStringSubmatch(said)
	if keys == nil || keys[1] != keys[2] {
		t.Error(said)
	}
}

func TestWrongAndPartialOrdersAreCalledSo(t *testing.T) {
	t.Parallel()
	for want, c := range map[string][3]string{
		"of the ledger are for a buyer, request or item that nobody asked for": {"order.buyer, order.item,", "order.buyer, 0,", "items = 2; stock = 100"},
		"were told sold and have no whole order":                               {"order.item, order.quantity)", "order.item, 1)", "quantity = 2"},
	} {
		if r := runFile(t, edited(t, example(t, "sql"), c[0], c[1]), c[2]).Results[0]; !strings.Contains(fmt.Sprint(texts(r)), want) {
			t.Errorf("%s: %s", describe(r), texts(r))
		}
	}
}

func TestALostReplyTakesASessionsLocksWithIt(t *testing.T) {
	t.Parallel()
	locking := edited(t, example(t, "sql"), `db.exec("BEGIN")`, `db.exec("SELECT pg_advisory_lock(1)"); db.exec("BEGIN")`,
		`db.exec("COMMIT")`, `db.exec("COMMIT"); db.exec("SELECT pg_advisory_unlock(1)")`)
	wantSoldOut(t, runFile(t, locking, "requests = 20; lost_reply_share = 0.3"), 20)
}

func TestASlowStatementStallsItsTrial(t *testing.T) {
	t.Parallel()
	slow := edited(t, example(t, "sql"), "    work()", `    db.exec("SELECT pg_sleep(100)")`)
	if r := runFile(t, slow, "timeout = '1s'").Results[0]; r.Verdict != audit.Stalled {
		t.Error(describe(r))
	}
}

func TestTheBackgroundJobOutlivesItsInstance(t *testing.T) {
	t.Parallel()
	// The kill meets the first buyer. The second waits for that, and then for a round of the job.
	run := runFile(t, `
def setup(sale):
    db.exec("CREATE TABLE sale (buyer int); CREATE TABLE beat (buyers bigint); CREATE TABLE first (pid int)")
    if sale.stock == 1:  # the rehearsal, in which nobody is killed
        db.exec("INSERT INTO first VALUES (0)")
def background():
    db.exec("INSERT INTO beat SELECT count(*) FROM sale")
    sleep(5)
def buy(order):
    if order.request == 0:
        db.exec("INSERT INTO first VALUES (pg_backend_pid())")
        work()
    while not db.value("SELECT count(*) FROM first WHERE pid NOT IN (SELECT pid FROM pg_stat_activity)"):
        sleep(5)
    db.exec("INSERT INTO sale VALUES ($1)", order.buyer)
    while not db.value("SELECT max(buyers) FROM beat"):
        sleep(5)
    return SOLD
def orders():
    return db.query("SELECT buyer FROM sale")`, "instances = 2; workers = 2; stock = 2; requests = 2; kill_instance = true; fault_at = 0")
	if r := run.Results[0]; r.Verdict != audit.Held || r.ShownTrial().Outcomes.Sold != 1 || r.ShownTrial().FaultsFired != 1 {
		t.Error(describe(r))
	}
}
