package runner_test

import (
	"fmt"
	"net/url"
	"testing"

	"locklab/runner"
	"locklab/runner/audit"
	"locklab/runner/record"
	"locklab/runner/testbed"
)

func TestLockWaitIsOneDeadlineWhateverIsWaitedFor(t *testing.T) {
	t.Parallel()
	// Twenty holders of 200 ms each make a queue of four seconds, and none holds for as long as lock_wait.
	// However slow the machine, the fourth cannot have the lock before 600 ms have passed.
	const sale = `stock = 20; requests = 20; workers = 20; work = "200ms"; lock_wait = "300ms"; shards = 1`
	for name, more := range map[string]string{
		"one lock":           `pool_size = 22; strategies = ["pessimistic", "atomic", "advisory", "advisory-session", "mutex", "batch", "sharded", "redis-pubsub", "rueidislock"]`,
		"the pool, then one": `pool_size = 2; strategies = ["pessimistic", "atomic", "advisory"]`,
		"two instances":      `pool_size = 22; instances = 2; items = 2; basket = 2; strategies = ["pessimistic", "batch"]`,
	} {
		for _, r := range execute(t, experiment(t, "%s; %s", sale, more)).Results {
			// A slow machine may let one more in, since a request that is late to ask has waited less.
			if o := r.ShownTrial().Outcomes; r.Verdict != audit.Undersold || o.Sold > 3 || o.Sold+o.TimedOut != 20 {
				t.Errorf("%s: %s", name, describe(r))
			}
		}
	}
}

func TestABatchsQueueEndsWhileTheBatchIsStillStuck(t *testing.T) {
	t.Parallel()
	_, requests := served(t, `strategies = ["batch"]; requests = 2; rate = 5; arrival = "even"; stall_share = 0.5; stall = "1500ms"; lock_wait = "100ms"`)
	if stalled, queued := requests[0], requests[1]; queued.Outcome.String() != "timed_out" || queued.End > stalled.End-stalled.Service()/10 {
		t.Errorf("%+v", requests)
	}
}

func TestWhoeverWaitsForNobodyIsNeverTimedOut(t *testing.T) {
	t.Parallel()
	run := execute(t, experiment(t, `strategies = ["all"];`+
		`requests = 2; workers = 1; items = 2; basket = 2; lock_wait = "1ms"; postgres_latency = "3ms"; redis_latency = "3ms"; work = "15ms"; pool_size = 2`))
	for _, r := range run.Results {
		if r.ShownTrial().Outcomes.Sold != 2 {
			t.Error(describe(r))
		}
	}
}

// runIn runs an experiment in a database of its own, after some SQL in which %[1]s is that database's name.
func runIn(t *testing.T, sql string, settings string) *record.Run {
	t.Helper()
	address := testbed.Database(t)
	parsed, err := url.Parse(address)
	if err != nil {
		t.Fatal(err)
	}
	lab, err := runner.New(address, testbed.Servers(t).RedisURL)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := connect(t, address).Exec(t.Context(), fmt.Sprintf(sql, parsed.Path[1:])); err != nil {
		t.Fatal(err)
	}
	run := record.NewRun(experiment(t, "%s", settings))
	if err := lab.Execute(t.Context(), run, notebook{}); err != nil {
		t.Fatal(err)
	}
	return run
}

func TestASlowStatementThatWaitsForNobodyIsNotTimedOut(t *testing.T) {
	t.Parallel()
	// Every ledger that is made in this database takes 50 ms over an order.
	const slowLedger = `-- %s
		CREATE FUNCTION public.dawdle() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_sleep(0.05); RETURN NEW; END $$;
		CREATE FUNCTION public.slow_down() RETURNS event_trigger LANGUAGE plpgsql AS $$
		DECLARE ledger text;
		BEGIN
			FOR ledger IN SELECT object_identity FROM pg_event_trigger_ddl_commands() WHERE object_identity LIKE '%%.orders' LOOP
				EXECUTE 'CREATE TRIGGER dawdle BEFORE INSERT ON ' || ledger || ' FOR EACH ROW EXECUTE FUNCTION public.dawdle()';
			END LOOP;
		END $$;
		CREATE EVENT TRIGGER slow_down ON ddl_command_end WHEN TAG IN ('CREATE TABLE') EXECUTE FUNCTION public.slow_down()`
	run := runIn(t, slowLedger, `strategies = ["pessimistic", "atomic", "batch"]; requests = 2; workers = 1; lock_wait = "1ms"`)
	for _, r := range run.Results {
		if trial := r.ShownTrial(); trial.Outcomes.Sold != 2 || trial.UnitsSold != 2 || trial.ServiceMS.All().P50 < 50 {
			t.Error(describe(r))
		}
	}

	// The insert comes after the work, so its transaction is sent again with the work done. A stall counts each time that is paid for.
	r := runIn(t, slowLedger, `strategies = ["pessimistic"]; requests = 2; workers = 1; lock_wait = "1ms"; stall_share = 1; stall = "1ms"`).Results[0]
	if trial := r.ShownTrial(); trial.Errors["57014"] != 2 || trial.FaultsFired != 2 || trial.UnitsSold != 2 {
		t.Errorf("errors %v: %s", trial.Errors, describe(r))
	}
}

func TestADatabasesOwnDefaultsDoNotReachTheRunsOwnConnections(t *testing.T) {
	t.Parallel()
	// Seeding 300,000 units takes longer than a statement may, and the sale longer than a session may be idle.
	const defaults = `
		ALTER DATABASE %[1]s SET default_transaction_read_only = on;
		ALTER DATABASE %[1]s SET statement_timeout = '50ms';
		ALTER DATABASE %[1]s SET lock_timeout = '1ms';
		ALTER DATABASE %[1]s SET idle_session_timeout = '1s'`
	r := runIn(t, defaults, `strategies = ["skip-locked"]; stock = 300000; requests = 1; work = "1200ms"`).Results[0]
	if r.Verdict != audit.Held || r.ShownTrial().UnitsSold != 1 {
		t.Error(describe(r))
	}
}

func TestADatabasesOwnDefaultsDoNotReachTheSale(t *testing.T) {
	t.Parallel()
	const defaults = `
		ALTER DATABASE %[1]s SET default_transaction_isolation = 'repeatable read';
		ALTER DATABASE %[1]s SET lock_timeout = '20ms';
		ALTER DATABASE %[1]s SET idle_in_transaction_session_timeout = '250ms'`
	for _, sale := range []string{`stock = 60`, `requests = 2; work = "300ms"`} {
		for _, r := range runIn(t, defaults, `strategies = ["atomic", "pessimistic", "sharded"]; `+sale).Results {
			if o := r.ShownTrial().Outcomes; r.Verdict != audit.Held || o.Sold != o.Total() {
				t.Error(describe(r))
			}
		}
	}
}
