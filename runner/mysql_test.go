package runner_test

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"locklab/runner"
	"locklab/runner/audit"
	"locklab/runner/record"
	"locklab/runner/report"
	"locklab/runner/spec"
	"locklab/runner/strategy"
	"locklab/runner/target"
	"locklab/runner/target/space"
	"locklab/runner/testbed"
)

// onMySQL is a lab whose Postgres does not exist.
func onMySQL(t *testing.T, address string) *runner.Lab {
	t.Helper()
	return labOn(t, "host="+t.TempDir(), testbed.Servers(t).RedisURL).WithMySQL("", func(context.Context) (string, error) { return address, nil })
}

func tellMySQL(t *testing.T, sql string) {
	t.Helper()
	if _, err := testbed.MySQLAdmin(t).Exec(sql); err != nil {
		t.Fatal(err)
	}
}

// mysqlUser returns the URL of a new user, after some SQL in which $user stands for it.
func mysqlUser(t *testing.T, name, sql string) string {
	t.Helper()
	account := name + "@localhost"
	tellMySQL(t, "CREATE USER "+account+" IDENTIFIED BY 's3cret'; "+strings.ReplaceAll(sql, "$user", account))
	admin := testbed.MySQLAdmin(t)
	t.Cleanup(func() { _, _ = admin.Exec("DROP USER " + account) })
	address, err := url.Parse(testbed.MySQL(t))
	if err != nil {
		t.Fatal(err)
	}
	address.User = url.UserPassword(name, "s3cret")
	return address.String()
}

func mysqlDatabases(t *testing.T) (names string) {
	t.Helper()
	if err := testbed.MySQLAdmin(t).QueryRow(`SELECT coalesce(group_concat(schema_name ORDER BY schema_name), '')
		FROM information_schema.schemata WHERE schema_name LIKE 'locklab\_%'`).Scan(&names); err != nil {
		t.Fatal(err)
	}
	return names
}

func TestARunOnMySQLNeedsOneGrantAndSaysNothingOfPostgres(t *testing.T) {
	lab := onMySQL(t, mysqlUser(t, "plain", "GRANT ALL ON `locklab\\_%`.* TO $user"))
	run := record.NewRun(experiment(t, `database = "mysql"; strategies = ["pessimistic", "share-lock-upgrade", "advisory-session"]
		stock = 4; requests = 4; workers = 4; pool_size = 4; work = "30ms"; lock_wait = "500ms"; mysql_latency = "2ms"`))
	if err := lab.Execute(t.Context(), run, notebook{}); err != nil {
		t.Fatal(err)
	}
	run.Status = record.Done
	if r := run.Results[0]; r.Verdict != audit.Held || r.Summary.MySQLDelayMS < 1 || r.Summary.PostgresDelayMS != 0 || run.Validate() != nil {
		t.Errorf("%s, %v", describe(r), run.Validate())
	}
	for _, want := range []string{"UPDATE items SET stock = ? WHERE id = ? ?1 = 3, ?2 = 0 -> 1 row", "INSERT INTO orders (`key`,"} {
		if said := script(run.Results[0].Conversation.Sale); !regexp.MustCompile(strings.ReplaceAll(regexp.QuoteMeta(want), "3", `\d`)).MatchString(said) {
			t.Errorf("%q is not in:\n%s", want, said)
		}
	}
	said := fmt.Sprint(report.Environment(run.Environment), run.Results)
	for _, want := range []string{"innodb_flush_log_at_trx_commit 1", "without PROCESS ON *.*", "MySQL broke", "as a victim (error 1213)"} {
		if !strings.Contains(said, want) {
			t.Errorf("%q is not in: %s", want, said)
		}
	}
	if left := mysqlDatabases(t); strings.Contains(said, "Postgres") || strings.Contains(said, "s3cret") || left != "" {
		t.Errorf("left %q, and said: %s", left, said)
	}
}

func TestAMySQLThatWillNotDoIsRefusedWithTheReason(t *testing.T) {
	e := experiment(t, `database = "mysql"; strategies = ["atomic"]; pool_size = 12; instances = 2`)
	limited := mysqlUser(t, "limited", "GRANT ALL ON `locklab\\_%`.* TO $user; ALTER USER $user WITH MAX_USER_CONNECTIONS 15")
	for address, want := range map[string]string{
		mysqlUser(t, "idle", "DO 0"): "ask for: GRANT ALL ON `locklab\\_%`.* TO 'idle'@'localhost'",
		limited:                      "MySQL has room for a pool of 11, not 12: the account's max_user_connections is 15",
		strings.Replace(limited, "s3cret", "s3cret2", 1): "cannot reach MySQL",
	} {
		if err := onMySQL(t, address).Check(t.Context(), e); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("error %v, want %q and no password", err, want)
		}
	}
	problems, _ := errors.AsType[spec.Problems](labOn(t, testbed.Servers(t).PostgresURL, "").Check(t.Context(), e))
	if !strings.Contains(problems.For("database"), "--mysql-url") {
		t.Errorf("without a MySQL: %v", problems)
	}
	_, err := spec.Draft{Strategies: []string{"no-key-update"}, Sweep: spec.Sweep{{Key: "database", Values: []string{"postgres", "mysql"}}}}.Resolve(strategy.Catalog)
	if err == nil || !strings.Contains(err.Error(), "no-key-update: has no form on MySQL") {
		t.Errorf("a strategy without a form: %v", err)
	}
}

func TestTidyDropsOnlyWhatTheDeadLeftInMySQL(t *testing.T) {
	servers := target.Servers{MySQLURL: testbed.MySQL(t)}
	live, err := space.Connect(t.Context(), servers, "live", spec.MySQL)
	if err != nil {
		t.Fatal(err)
	}
	defer live.Close(t.Context())
	theirs, err := live.Create(t.Context(), target.Layout{}, spec.Settings{Database: spec.MySQL, Items: 1})
	if err != nil {
		t.Fatal(err)
	}
	defer tellMySQL(t, "DROP DATABASE locklab_reports; DROP DATABASE "+string(theirs.Name))
	tellMySQL(t, "CREATE DATABASE locklab_reports") // a user's own, with a name much like ours

	named := newLab(t).WithMySQL("theirs", func(context.Context) (string, error) { return servers.MySQLURL, nil })
	for name, tidy := range map[string]func() error{
		"a named server, at any time": func() error { return named.Tidy(t.Context()) },
		"the embedded one, by the next run on it": func() error {
			return newLab(t).Execute(t.Context(), record.NewRun(experiment(t, `database = "mysql"; strategies = ["atomic"]; requests = 1`)), notebook{})
		},
	} {
		tellMySQL(t, "CREATE DATABASE locklab_0123456789abcdef0123_1")
		if err, left := tidy(), mysqlDatabases(t); err != nil || left != string(theirs.Name)+",locklab_reports" {
			t.Errorf("%s: %v, and left %s", name, err, left)
		}
	}
}

func TestARunOnMySQLEndsWhenItIsCutOffOrCancelled(t *testing.T) {
	lab := newLab(t).WithMySQL("theirs", func(context.Context) (string, error) { return testbed.MySQL(t), nil })
	for _, want := range []string{"lost the connection to MySQL", "context canceled"} {
		ctx, cancel := context.WithCancel(t.Context())
		run := record.NewRun(experiment(t, `database = "mysql"; strategies = ["pessimistic"]; stock = 9999; requests = 9999; work = "50ms"`))
		err := lab.Execute(ctx, run, whileSelling(func() {
			if want == "context canceled" {
				cancel()
			} else if err := lab.CutOff(t.Context(), run.ID, run.Databases()); err != nil {
				t.Error(err)
			}
		}))
		if left := mysqlDatabases(t); err == nil || !strings.Contains(err.Error(), want) || left != "" {
			t.Errorf("error %v, want %q; left %q", err, want, left)
		}
		cancel()
	}
}

func TestLockWaitOnMySQLIsFinerThanTheServersSecond(t *testing.T) {
	t.Parallel()
	// The server would let all five have their turn.
	for _, r := range execute(t, experiment(t, `database = "mysql"; strategies = ["pessimistic", "advisory"]; requests = 5; workers = 5; work = "200ms"; lock_wait = "300ms"`)).Results {
		if o := r.ShownTrial().Outcomes; r.Verdict != audit.Undersold || o.Sold > 3 || o.Sold+o.TimedOut != 5 || r.ShownTrial().Errors["1205"] == 0 {
			t.Error(describe(r))
		}
	}
	several := edited(t, example(t, "mysql"), `"SELECT on_hand FROM products WHERE id = ? FOR`, `"DO 0; SELECT on_hand FROM products WHERE id = ? FOR`)
	r := runFile(t, several, `database = "mysql"; must_survive = []; requests = 5; workers = 5; work = "200ms"; lock_wait = "300ms"`).Results[0]
	if o := r.ShownTrial().Outcomes; r.Verdict != audit.Undersold || o.Sold > 3 || o.Sold+o.TimedOut != 5 {
		t.Errorf("several statements as one: %s", describe(r))
	}
}

func TestAStalledSaleOnMySQLSaysWhoBlockedWhom(t *testing.T) {
	t.Parallel()
	for _, r := range execute(t, experiment(t, `database = "mysql"; strategies = ["pessimistic", "advisory"]; requests = 3; workers = 3; work = "20s"; lock_wait = "20s"; timeout = "700ms"`)).Results {
		if said := r.Detail.Witnesses[len(r.Detail.Witnesses)-1].Text(); r.Verdict != audit.Stalled || !strings.Contains(said, "held up 2 others") {
			t.Errorf("%s: %s", describe(r), said)
		}
	}
}

// The server keeps only its last deadlock, so this cannot run beside other tests.
func TestADeadlockOnMySQLIsShownWithItsCycleAndItsCause(t *testing.T) {
	for id, want := range map[string]string{
		"mysql-serializable": "a plain read takes a shared lock", "mysql-foreign-key": "Each had inserted its order", "mysql-gap-lock": "Both got the same gap",
	} {
		e := preset(t, id)
		e.Points = e.Points[:1]
		witnesses := execute(t, e).Results[0].Detail.Witnesses
		if said := witnesses[len(witnesses)-1].Text(); !strings.Contains(said, "Requests 0 and 1 waited for each other until MySQL ended") || !strings.Contains(said, want) {
			t.Errorf("%s: %s", id, said)
		}
	}
}

const mysqlFile = `
database = "mysql"
errors = {1062: DUPLICATE, "1213": RETRY}

def setup(sale):
    db.exec("""
        CREATE TABLE products (id int PRIMARY KEY, on_hand int unsigned NOT NULL, note text);  # what's this?
        CREATE TABLE sales (buyer int PRIMARY KEY)""")
    db.exec("INSERT INTO products VALUES ?", [(0, sale.stock, "it's ?"), (1, 0, None)])
    row = db.query("SELECT sum(on_hand) AS n, 1.5 AS half, max(note) AS note, '?' AS mark FROM products WHERE id IN (?) LIMIT ?", [0, 1], 1)[0]
    if (row.n, row.half, row.note, row.mark) != (sale.stock, 1.5, "it's ?", "?"):
        fail(row)

def buy(order):
    db.exec("START TRANSACTION")
    left = db.value("SELECT ` + "`on_hand` FROM `products`" + ` WHERE id = ? LOCK IN SHARE MODE", order.item)
    if left < 1:
        db.exec("ROLLBACK")
        return SOLD_OUT
    work()
    db.exec("UPDATE products SET on_hand = ? WHERE id = ?", left - 1, order.item)
    db.exec("INSERT INTO sales VALUES (?)", order.buyer)
    db.exec("COMMIT")
    return SOLD

def orders():
    return db.query("SELECT buyer FROM sales")

def stock():
    return db.query("SELECT on_hand AS stock FROM products WHERE id = 0")
`

func TestAFileForMySQL(t *testing.T) {
	t.Parallel()
	const sale = `database = "mysql"; must_survive = []; stock = 20; requests = 8; workers = 4; work = "20ms"; double_click_share = 1; one_per_buyer = true; max_attempts = 1000`
	r := runFile(t, mysqlFile, sale).Results[0]
	if trial := r.ShownTrial(); r.Verdict != audit.Held || trial.Outcomes != (record.Outcomes{Sold: 4, Duplicate: 4}) || trial.Errors["1213"] == 0 {
		t.Errorf("errors %v: %s", trial.Errors, describe(r))
	}
	r = runFile(t, edited(t, example(t, "mysql"), ` FOR UPDATE"`, `"`), sale).Results[0]
	if r.Verdict != audit.Violated || !regexp.MustCompile(`both read \d+`).MatchString(r.Detail.Witnesses[0].Text()) {
		t.Errorf("%s: %v", describe(r), r.Detail.Witnesses)
	}
	for _, c := range []struct{ from, to, settings, want string }{
		{"", "", "", "is written for MySQL; set database to mysql"},
		{"INTO sales", "INTO sails", sale, "mine.star:22: Error 1146"},
		{"VALUES (?)", "VALUES (?, ?)", sale, "mine.star:22: expected 2 arguments, got 1"},
		{"CREATE TABLE sales", "CREATE TABLE shop.sales", sale, "mine.star:6: Error 1142"},
	} {
		if _, err := tryFile(t, edited(t, mysqlFile, c.from, c.to), c.settings); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("error %v, want %q", err, c.want)
		}
	}
}

func TestEachKindOfFaultReachesASaleOnMySQL(t *testing.T) {
	t.Parallel()
	run := execute(t, experiment(t, `database = "mysql"; strategies = ["pessimistic", "advisory", "skip-locked"]; instances = 3; stock = 12; requests = 24; work = "2ms"
		kill_instance = true; freeze = "100ms"; stall_share = 0.1; stall = "20ms"; lost_reply_share = 0.2; resends = 2; max_attempts = 1000`))
	for _, r := range run.Results {
		if r.Verdict != audit.Held || len(r.ShownTrial().Faults) != 4 {
			t.Errorf("faults %v: %s", r.ShownTrial().Faults, describe(r))
		}
	}
}

func TestACommitsLatencyHoldsItsLocksAndOverlapsWithOthers(t *testing.T) {
	t.Parallel()
	const sale = `stock = 4; requests = 4; workers = 4; commit_latency = "150ms"; must_survive = []; %s; [sweep]; database = ["postgres", "mysql"]`
	// These commit by a COMMIT, and by a statement of their own.
	run := execute(t, experiment(t, sale, `strategies = ["pessimistic", "atomic", "redis-lua"]`))
	alone := edited(t, example(t, "sql"), "lines (", "sales (", "INTO lines", "INTO sales", "FROM lines", "FROM sales", `    db.exec("BEGIN")`+"\n", "",
		`left = db.value("SELECT on_hand FROM products WHERE id = $1 FOR UPDATE", order.item)`, `left = db.exec("UPDATE products SET on_hand = on_hand - 1 WHERE on_hand > 0")`,
		`db.exec("UPDATE products SET on_hand = $1 WHERE id = $2", left - order.quantity, order.item)`, "")
	for _, r := range append(run.Results, runFile(t, alone, fmt.Sprintf(sale, "")).Results...) {
		trial := r.ShownTrial()
		inTurn := trial.DurableMS > 4*149
		if r.Verdict != audit.Held || trial.UnitsSold != 4 || r.Summary.CommitDelayMS < 149 || inTurn == (r.Strategy == "redis-lua") {
			t.Errorf("%v ms a commit, and %v ms in all: %s", r.Summary.CommitDelayMS, trial.DurableMS, describe(r))
		}
	}
	for _, r := range runFile(t, alone, strings.Replace(fmt.Sprintf(sale, ""), "stock = 4", "stock = 0", 1)).Results {
		if r.Summary.CommitDelayMS != 0 {
			t.Errorf("what wrote nothing was slowed: %s", describe(r))
		}
	}
}

func TestASlowCommitOnMySQLChangesNothingButTheTime(t *testing.T) {
	t.Parallel()
	const lock, settings = `    db.exec("BEGIN")`, "database = 'mysql'; commit_latency = '2ms'; stock = 5; requests = 18"
	for name, source := range map[string]string{
		"LOCK TABLES": edited(t, example(t, "mysql"), lock, `    db.exec("LOCK TABLES products WRITE, order_lines WRITE")`,
			" FOR UPDATE\",", "\",", `"ROLLBACK"`, `"UNLOCK TABLES"`, `"COMMIT"`, `"UNLOCK TABLES"`),
		"ROW_COUNT and changed rows": edited(t, example(t, "mysql"), lock, `    if not db.exec("UPDATE products SET on_hand = IF(on_hand > 0, on_hand - 1, on_hand)") or db.value("SELECT ROW_COUNT()") != 1:
        return SOLD_OUT
    db.exec("INSERT INTO order_lines (buyer, product, units) VALUES (?, 0, 1)", order.buyer)
    return SOLD`),
	} {
		run, err := tryFile(t, source, settings)
		if err != nil {
			t.Fatal(name, err)
		}
		if r := run.Results[0]; r.Verdict != audit.Held || r.ShownTrial().UnitsSold != 5 {
			t.Errorf("%s: %s", name, describe(r))
		}
	}
	if _, err := tryFile(t, edited(t, example(t, "mysql"), lock, `    db.exec("XA START 'a'")`), settings); err == nil || !strings.Contains(err.Error(), "in two phases") {
		t.Errorf("got %v", err)
	}
	if _, err := tryFile(t, edited(t, example(t, "mysql"), lock, `    db.exec("DO 0;\nUSE `+"`shop`"+`;")`), settings); err == nil || !strings.Contains(err.Error(), "USE would leave") {
		t.Errorf("got %v", err)
	}
}

func TestASlowCommitReachesAStoredFunctionAndRanksNothingThatItMisses(t *testing.T) {
	t.Parallel()
	stored := func(create, call string) *record.Run {
		return runFile(t, fmt.Sprintf(`
def setup(sale):
    db.exec("CREATE TABLE sale (buyer int)")
    db.exec(%q)
def buy(order):
    db.exec(%q, order.buyer)
    return SOLD
def orders():
    return db.query("SELECT buyer FROM sale")`, create, call), "database = 'mysql'; commit_latency = '2ms'; stock = 4; requests = 4")
	}
	function := stored("CREATE FUNCTION sell(b int) RETURNS int DETERMINISTIC BEGIN INSERT INTO sale VALUES (b); RETURN 1; END", "SELECT sell(?)")
	if misses := report.Check(function); function.Results[0].Summary.CommitDelayMS == 0 || len(misses) > 0 {
		t.Errorf("a function was not slowed: %q", misses)
	}
	procedure := stored("CREATE PROCEDURE sell(b int) INSERT INTO sale VALUES (b)", "CALL sell(?)")
	if misses := strings.Join(report.Check(procedure), " "); !strings.Contains(misses, "not tested with the slow commit") {
		t.Errorf("got %q", misses)
	}
}
