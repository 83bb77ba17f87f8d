package explore_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"locklab/runner/audit"
	"locklab/runner/judge"
	"locklab/runner/record"
	"locklab/runner/report"
	"locklab/runner/spec"
	"locklab/runner/testbed"
	"locklab/store/storetest"
)

const alone = patient + "must_survive = []"

func TestTwoIndependentRequestsHaveTheBinomialCoefficientOfSchedules(t *testing.T) {
	t.Parallel()
	found := explore(t, file(t, "independent"), alone).Results[0].Hazards[spec.Contention]
	expect(t, found, audit.Held)
	const eightChooseThree = 56 // five steps among three
	for _, sale := range found.Sales[:2] {
		if sale.Schedules != eightChooseThree || sale.Preemptions != 0 {
			t.Errorf("got %+v", sale)
		}
	}
}

func TestTheShortestScheduleOfALostUpdate(t *testing.T) {
	t.Parallel()
	result := explore(t, file(t, "sql", ` FOR UPDATE"`, `"`), patient).Results[0]
	const want = `0: BEGIN
0: SELECT on_hand FROM products WHERE id = 0 on_hand = 1
1: BEGIN
1: SELECT on_hand FROM products WHERE id = 0 on_hand = 1
1: UPDATE products SET on_hand = 0 WHERE id = 0 1 row
1: INSERT INTO lines VALUES (1, 0, 1) 1 row
1: COMMIT
1: Told sold
0: UPDATE products SET on_hand = 0 WHERE id = 0 1 row
0: INSERT INTO lines VALUES (0, 0, 1) 1 row
0: COMMIT
0: Told sold`
	if got := story(result.Counterexample); got != want || result.Verdict != audit.Violated {
		t.Errorf("%s:\n%s", result.Verdict, got)
	}
	// isolationtester, handed every permutation, finds the same.
	if sale := result.Hazards[spec.Contention].Sales[0]; sale.Schedules != 92 || sale.Broken != 80 {
		t.Errorf("got %+v", sale)
	}
	if kill := result.Hazards[spec.Kill]; kill.SameAs != spec.Contention || !kill.Broke() {
		t.Errorf("under a kill: %+v", kill)
	}
}

func TestABugThatNeedsThreeBuyers(t *testing.T) {
	t.Parallel()
	found := explore(t, file(t, "handover"), alone).Results[0].Hazards[spec.Contention]
	expect(t, found, audit.Violated, "2 coupons issued from a stock of 1", "2: Told sold")
	if first := slices.IndexFunc(found.Sales, func(s record.TinySale) bool { return s.Broken > 0 }); first < 0 || found.Sales[first].Requests != 3 {
		t.Errorf("got %+v", found.Sales)
	}
}

func TestWhatASimplerSchedulerWouldMiss(t *testing.T) {
	t.Parallel()
	const lock = ` FOR UPDATE"`
	for name, c := range map[string]struct {
		source, settings string
		hazard           spec.Hazard
		shown            string
	}{
		"the same statement five times, which is no retry": {
			file(t, "sql", lock, `"`, `    db.exec("BEGIN")`, "    for _ in range(5):\n        db.value('SELECT 1')\n        sleep(1)\n    db.exec(\"BEGIN\")"),
			"", spec.Contention, "0: SELECT 1 ?column? = 1 5 times",
		},
		"a race inside one statement": {
			file(t, "lastunit", `    guard = `, `    return SOLD if db.exec("INSERT INTO sale SELECT $1 FROM item WHERE qty > (SELECT count(*) FROM sale)", order.buyer) else SOLD_OUT`+"\n    guard = "),
			"", spec.Contention, "Has run, and is about to commit",
		},
		"a remainder that is less than the quantity": {
			file(t, "sql", "left < order.quantity", "left < 1"), "quantity = 2", spec.Contention, "4 coupons issued from a stock of 3",
		},
		"a poller that gives up and goes on without the lock": {
			file(t, "spin", `while not redis.call("SET", LOCK, order.request, "NX", "PX", 3000):`, "for _ in range(20):\n        if redis.call('SET', LOCK, 'x', 'NX'):\n            break"),
			"must_survive = ['stall']", spec.Stall, "Time passes, and the others stand still",
		},
		"a poller that gives up only after hundreds of tries": {
			file(t, "spin", `while not redis.call("SET", LOCK, order.request, "NX", "PX", 3000):`, "for _ in range(300):\n        if redis.call('SET', LOCK, 'x', 'NX'):\n            break"),
			"must_survive = ['stall']", spec.Stall, "298 times",
		},
		"tries without a pause, and then on without the lock": {
			file(t, "sql", lock, `"`, `    left = `, "    for _ in range(6):\n        if db.value('SELECT pg_try_advisory_xact_lock(496)'):\n            break\n    left = "),
			"", spec.Contention, "The others stand still for a moment",
		},
		"a race inside a function, however it is called": {
			file(t, "lastunit", `def buy(order):`, `def buy(order):
    return SOLD if db.value("-- name: Sell :one\nSELECT coalesce(r.ok, false) FROM sell($1) AS r(ok)", order.buyer) else SOLD_OUT`, `def setup(sale):`, `def setup(sale):
    db.exec("""CREATE FUNCTION sell(b int) RETURNS bool LANGUAGE plpgsql AS
        'BEGIN INSERT INTO sale SELECT b FROM item WHERE qty > (SELECT count(*) FROM sale); RETURN found; END'""")`),
			"", spec.Contention, "Has run, and is about to commit",
		},
		"a basket of which only the second item is out": {
			file(t, "keyed", `            db.exec("ROLLBACK")`, `            db.exec("COMMIT")`), "basket = 2; items = 2", spec.Contention, "WHERE id = 1 AND qty > 0 0 rows",
		},
		"a resend that overtakes the request": {
			file(t, "keyed", ", UNIQUE (key, item)", ""), "resends = 1; must_survive = ['lost-reply']", spec.LostReply, "Its answer comes too late",
		},
		"a resend that is told sold out for its own order": {
			file(t, "keyed", `return SOLD if db.value("SELECT 1 FROM sale WHERE key = $1", order.key) else SOLD_OUT`, "return SOLD_OUT"),
			"resends = 1; must_survive = ['lost-reply']", spec.LostReply, "not told sold, yet has an order",
		},
		"a poller that looks who has the lock, and later gives up": {
			file(t, "spin", `while not redis.call("SET", LOCK, order.request, "NX", "PX", 3000):`,
				"for n in range(30):\n        if redis.call('SET', LOCK, 'x', 'NX'):\n            break\n        if n == 15:\n            redis.call('TYPE', LOCK)"),
			"must_survive = ['stall']", spec.Stall, "TYPE lock",
		},
		"a lease on a key that a script makes up": {
			file(t, "spin", `redis.call("SET", LOCK, order.request, "NX", "PX", 3000)`, `redis.eval("return redis.call('SET', KEYS[1] .. ':0', 1, 'NX', 'EX', 3)", [LOCK])`, `"DEL", LOCK`, `"DEL", LOCK + ":0"`),
			"must_survive = ['stall']", spec.Stall, "EVAL \"return redis.call('SET'",
		},
		"an error that only a race causes": {
			file(t, "lastunit", `"" if seen == 1 else `, "", "    return SOLD if sold else SOLD_OUT", "    return [None, SOLD][sold]"),
			"", spec.Contention, "Its code fails: mine.star:7: buy() returned None",
		},
	} {
		t.Run(name, func(t *testing.T) {
			settings := c.settings
			if c.hazard == spec.Contention {
				settings += "; must_survive = []"
			}
			expect(t, explore(t, c.source, patient+settings).Results[0].Hazards[c.hazard], audit.Violated, c.shown)
		})
	}
}

func TestAResendMayBeToldDuplicateForItsBuyersOtherClick(t *testing.T) {
	t.Parallel()
	source := file(t, "guarded", "buyer int)", "buyer int UNIQUE)", "WHERE id > 2", "WHERE false", "    work()\n", `    if not sold and db.value("SELECT 1 FROM sale WHERE buyer = $1", order.buyer):
        return DUPLICATE
`) + `errors = {"23505": DUPLICATE}`
	found := explore(t, source, patient+"resends = 1; one_per_buyer = true; must_survive = ['lost-reply']").Results[0].Hazards
	expect(t, found[spec.LostReply], audit.Held)
}

func TestAUniqueKeyHoldsAgainstAResendThatOvertakes(t *testing.T) {
	t.Parallel()
	found := explore(t, file(t, "keyed"), patient+"resends = 1; must_survive = ['lost-reply']").Results[0].Hazards[spec.LostReply]
	if expect(t, found, audit.Held); !slices.ContainsFunc(found.Sales, func(s record.TinySale) bool { return s.Resent && s.Schedules > 0 }) {
		t.Errorf("got %+v", found.Sales)
	}
}

func TestABackgroundJobThatAddsNoStockExcusesNoLostSale(t *testing.T) {
	t.Parallel()
	source := file(t, "guarded", "def buy(order):", "def buy(order):\n    return SOLD_OUT") + "\ndef background():\n    db.exec('UPDATE item SET id = id')\n"
	expect(t, explore(t, source, alone).Results[0].Hazards[spec.Contention], audit.Undersold)
}

func TestALeaseThatGoesByTheClockIsUntried(t *testing.T) {
	t.Parallel()
	found := explore(t, file(t, "tablelease"), patient+"max_attempts = 6; must_survive = ['stall', 'kill']").Results[0].Hazards
	expect(t, found[spec.Contention], audit.Held)
	expect(t, found[spec.Stall], audit.Untried, "goes by the clock")
	expect(t, found[spec.Kill], audit.Untried, "goes by the clock")

	flag := file(t, "tablelease", "WHERE ends < now()", "WHERE ends = '-infinity'") // which only stamps the row
	expect(t, explore(t, flag, patient+"max_attempts = 6; must_survive = ['kill']").Results[0].Hazards[spec.Kill], audit.Undersold, "Its process dies")
}

// memory is a recorder that remembers explorations, as the store does.
type memory struct {
	notebook
	known map[string]record.Searches
}

func (m memory) Recall(_ context.Context, key string) (record.Searches, error) {
	return m.known[key], nil
}

func (m memory) Remember(_ context.Context, _, key string, found record.Searches) error {
	m.known[key] = found
	return nil
}

func TestARaceDoesNotRecommendAFileWhoseBugAThousandRequestsMiss(t *testing.T) {
	t.Parallel()
	race := func(source, settings string, m memory) *record.Run {
		// With one worker no two requests meet, which stands for the luck that a real load nearly always has.
		e, catalog := experiment(t, source, "repeats = 1; warmup = false; workers = 1; pool_size = 2;"+settings)
		return execute(t, newLab(t, testbed.Servers(t).PostgresURL, catalog), e, m)
	}
	m := memory{known: map[string]record.Searches{}}
	first := race(file(t, "lastunit"), "", m)
	if r := first.Results[0]; r.Verdict != audit.Held || r.ShownTrial().Outcomes.Total() != 1000 {
		t.Fatalf("the load got %s", r.Verdict)
	}
	if misses := strings.Join(report.Check(first), " "); !strings.Contains(misses, "oversells when buyers collide") || judge.New(first).Races()[0].Winners() != nil {
		t.Errorf("got %q", misses)
	}

	hurried := memory{known: map[string]record.Searches{}}
	if race(file(t, "lastunit"), "requests = 10; timeout = '5s'", hurried); len(hurried.known) > 0 {
		t.Error("a search with less time than a race's was kept")
	}
	timeOf := func(run *record.Run) float64 { return run.Results[0].Hazards[spec.Contention].Sales[0].ElapsedMS }
	if again := race(file(t, "lastunit"), "requests = 10", m); timeOf(again) != timeOf(first) || len(m.known) != 1 {
		t.Error("the same source was explored again")
	}
	fixed := race(file(t, "lastunit", `"" if seen == 1 else `, ""), "requests = 10", m)
	if warnings := report.Recommend(fixed)[0].Warnings; len(m.known) != 2 || len(report.Check(fixed)) > 0 || !strings.Contains(warnings[0], "held in all") {
		t.Errorf("after the fix: %q", warnings)
	}
	if unasked := race(file(t, "lastunit"), "requests = 10; must_survive = []", m); !strings.Contains(report.Recommend(unasked)[0].Warnings[0], "untried") {
		t.Errorf("got %q", report.Recommend(unasked)[0].Warnings)
	}
}

func TestAFilesLeaseRunsOutAtEveryStep(t *testing.T) {
	t.Parallel()
	found := explore(t, file(t, "spin"), patient).Results[0].Hazards
	expect(t, found[spec.Contention], audit.Held)
	expect(t, found[spec.Kill], audit.Held) // the others poll until the dead one's lease ends
	expect(t, found[spec.Stall], audit.Violated, "0: SELECT qty FROM item qty = 1\n-1: Time passes, and the lease runs out\n1: SET lock 1 NX PX 3000 OK")
	expect(t, found[spec.RedisLoss], audit.Violated, "Redis falls back")

	endless := explore(t, file(t, "spin", `, "PX", 3000`, ""), patient+"must_survive = ['kill']").Results[0].Hazards
	expect(t, endless[spec.Kill], audit.Stalled, "0: Its process dies", "never ends", "1: SET lock 1 NX nil 1,1")
}

func TestABuyerWhoAsksAgainIsMisledWithoutAKey(t *testing.T) {
	t.Parallel()
	found := explore(t, file(t, "guarded"), patient+"resends = 1").Results[0].Hazards
	expect(t, found[spec.Contention], audit.Held)
	expect(t, found[spec.Kill], audit.Violated, "Its process dies", "asks again", "not told sold, yet has an order")
	expect(t, found[spec.LostReply], audit.Violated, "its reply is lost", "not told sold, yet has an order")
}

func TestEachScheduleStartsClean(t *testing.T) {
	t.Parallel()
	const lastLine = `    db.exec("INSERT INTO item VALUES (0, $1)", sale.stock)`
	for name, source := range map[string]string{
		"a trigger": file(t, "guarded", lastLine, lastLine+`
    db.exec("""CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''no''; END';
        CREATE TRIGGER keep BEFORE DELETE ON sale FOR EACH ROW EXECUTE FUNCTION refuse()""")`),
		"keys that are made by adding to a name": file(t, "guarded", "    work()", `    if redis.call("INCR", redis.key("n") + ":a") > 3 or redis.eval("return redis.call('INCR', KEYS[1] .. ':b')", [redis.key("n")]) > 3:
        fail("the count of an earlier schedule")`),
		"a lock that is left on a session": file(t, "guarded", "    work()", `    work()
    if order.request == 0 and not db.value("SELECT pg_try_advisory_lock(8128)"):
        fail("the lock of an earlier schedule")`),
	} {
		t.Run(name, func(t *testing.T) {
			expect(t, explore(t, source, alone).Results[0].Hazards[spec.Contention], audit.Held)
		})
	}
}

func TestWhatCannotBeExploredSaysSoAndFailsTheCheck(t *testing.T) {
	t.Parallel()
	for want, run := range map[string]*record.Run{
		"a batcher sends its steps":    explore(t, "", "strategies = ['batch']"),
		"only locklab explore --relay": explore(t, file(t, "http"), ""),
		"stock() gave 100 for item 0":  explore(t, file(t, "guarded", "sale.stock)", "100)"), ""),
		"waits inside Redis":           explore(t, file(t, "spin", `redis.call("DEL", LOCK)`, `redis.call("BLPOP", redis.key("q"), 0)`), ""),
	} {
		if misses := report.Check(run); run.Results[0].Verdict != audit.Untried || len(misses) != 1 || !strings.Contains(misses[0], want) {
			t.Errorf("got %s and %q, want %q", run.Results[0].Verdict, misses, want)
		}
	}
}

func TestASearchThatIsCutShortSaysSoAndFailsTheCheck(t *testing.T) {
	t.Parallel()
	run := explore(t, file(t, "independent", "abcd", "abcdefghijklmnopqrstuvwxyz"), "timeout = '300ms'; must_survive = []")
	if r := run.Results[0]; r.Verdict != audit.Incomplete || r.Hazards[spec.Contention].Complete {
		t.Errorf("got %s", r.Verdict)
	}
	if misses := report.Check(run); len(misses) != 1 || !strings.Contains(misses[0], "was cut short: it ran out of its 300ms") || strings.Contains(report.Conclusion(run), "in all") {
		t.Errorf("got %q and %q", misses, report.Conclusion(run))
	}
}

func TestACancelledExplorationKeepsItsSearchesAndLeavesNothing(t *testing.T) {
	t.Parallel()
	url := testbed.Database(t)
	e, catalog := experiment(t, "", patient+"strategies = ['atomic', 'nowait']")
	ctx, cancel := context.WithCancel(t.Context())
	run := record.NewRun(e.Exploration())
	if err := newLab(t, url, catalog).Execute(ctx, run, notebook{func(*record.Run) { cancel() }}); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	run.Status = record.Cancelled
	if said := report.Conclusion(run); !run.Results[0].Hazards[spec.Contention].Proven() || run.Results[0].Verdict != audit.Incomplete || !strings.Contains(said, "of 14 searches") {
		t.Errorf("got %s: %s", run.Results[0].Verdict, said)
	}
	if n := storetest.Count(t, url, `pg_namespace WHERE nspname LIKE 'locklab\_%'`); n > 0 {
		t.Errorf("%d schemas are left", n)
	}
}
