package runner_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/redis/rueidis"

	"locklab/runner"
	"locklab/runner/audit"
	"locklab/runner/history"
	"locklab/runner/record"
	"locklab/runner/spec"
	"locklab/runner/testbed"
)

func postgres(t *testing.T) *pgx.Conn {
	t.Helper()
	return connect(t, testbed.Servers(t).SuperuserURL)
}

func connect(t *testing.T, address string) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(context.Background(), address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

func redis(t *testing.T) rueidis.Client {
	t.Helper()
	option, err := rueidis.ParseURL(testbed.RedisAdmin(t))
	if err != nil {
		t.Fatal(err)
	}
	client, err := rueidis.NewClient(option)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client
}

// leavesNothing looks for traces once the test and its parallel subtests have ended.
func leavesNothing(t *testing.T) {
	t.Cleanup(func() {
		if left := traces(t); len(left) > 0 {
			t.Errorf("left behind: %v", left)
		}
	})
}

// traces lists locklab's schemas and all keys. It sees those of every test, so one that calls it cannot be parallel.
func traces(t *testing.T) []string {
	t.Helper()
	ctx := context.Background() // the test's own has ended by the time it cleans up
	rows, _ := postgres(t).Query(ctx, `SELECT nspname FROM pg_namespace WHERE nspname LIKE 'locklab%'`)
	schemas, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil {
		t.Fatal(err)
	}
	client := redis(t)
	keys, err := client.Do(ctx, client.B().Keys().Pattern("*").Build()).AsStrSlice()
	if err != nil {
		t.Fatal(err)
	}
	return slices.Sorted(slices.Values(append(schemas, keys...)))
}

func TestRepeatsRotateTheStrategiesAfterAnUncountedWarmUp(t *testing.T) {
	run := record.NewRun(experiment(t, `strategies = ["atomic", "batch", "redis-lua"]; repeats = 3; warmup = true`))
	var order []int
	var last record.Progress
	err := newLab(t).Execute(t.Context(), run, notebook{
		saved:    func(_ *record.Run, result int) { order = append(order, result) },
		progress: func(p record.Progress) { last = p },
	})
	if err != nil {
		t.Fatal(err)
	}
	if want := []int{0, 1, 2, 1, 2, 0, 2, 0, 1}; !slices.Equal(order, want) {
		t.Errorf("order %v, want %v", order, want)
	}
	if last.Trials != run.Trials() || last.TrialsDone != 9 || last.ExtraDone != 3 || last.LeftMS != 0 {
		t.Errorf("last progress %+v", last)
	}
	if env := run.Environment; env.Postgres.Fsync != "on" || env.Postgres.CommitMS <= 0 || env.Redis.RoundTripMS <= 0 {
		t.Errorf("environment %+v", env)
	}
	if left := traces(t); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

// whileSelling calls f once, in the middle of the run's first trial that reports a sale.
func whileSelling(f func()) notebook {
	once := sync.OnceFunc(f)
	return notebook{progress: func(p record.Progress) {
		if p.Sold > 0 && p.Answered < p.Requests {
			once()
		}
	}}
}

func TestCancellingLeavesNothingBehind(t *testing.T) {
	for _, id := range []string{"pessimistic", "redis-stream"} {
		ctx, cancel := context.WithCancel(t.Context())
		run := record.NewRun(experiment(t, `strategies = [%q]; stock = 9999; requests = 9999; work = "50ms"; instances = 2`, id))
		if err := newLab(t).Execute(ctx, run, whileSelling(cancel)); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: error %v", id, err)
		}
		if left := traces(t); len(left) > 0 {
			t.Errorf("%s left behind: %v", id, left)
		}
	}
}

func TestTidyDropsOnlyWhatTheDeadLeft(t *testing.T) {
	conn, client := connect(t, testbed.Servers(t).PostgresURL), redis(t)
	const theirs = "locklab_reports" // a user's own schema, with a name much like ours
	if _, err := conn.Exec(t.Context(), `CREATE SCHEMA locklab_0123456789ab_1_r; CREATE SCHEMA `+theirs); err != nil {
		t.Fatal(err)
	}
	if err := client.Do(t.Context(), client.B().Mset().KeyValue().
		KeyValue("locklab:{0123456789ab_1_r}:stock", "dead").KeyValue("locklab:theirs", "1").Build()).Error(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_, _ = conn.Exec(context.Background(), `DROP SCHEMA `+theirs)
		client.Do(context.Background(), client.B().Del().Key("locklab:theirs").Build())
	})

	run := record.NewRun(experiment(t, `strategies = ["redis-lua"]; stock = 60; workers = 1; work = "10ms"`))
	tidied := errors.New("no chance to tidy")
	if err := newLab(t).Execute(t.Context(), run, whileSelling(func() { tidied = newLab(t).Tidy(t.Context()) })); err != nil || tidied != nil {
		t.Fatal(err, tidied)
	}
	if r := run.Results[0]; r.Verdict != audit.Held || r.ShownTrial().UnitsSold != 60 {
		t.Errorf("the live trial suffered: %s", describe(r))
	}
	if left, want := traces(t), []string{"locklab:theirs", theirs}; !slices.Equal(left, want) {
		t.Errorf("left %v, want %v", left, want)
	}
}

func TestAStalledTrialSaysWhoWaitedForWhom(t *testing.T) {
	run := execute(t, experiment(t, `strategies = ["pessimistic", "redis-pubsub", "mutex"]; workers = 3; requests = 10;`+
		`stall_share = 1; stall = "1m"; lease = "1m"; timeout = "700ms"`))
	for _, r := range run.Results {
		if o := r.ShownTrial().Outcomes; r.Verdict != audit.Stalled || o.Unknown != 3 || o.NotSent != 7 {
			t.Errorf("%s", describe(r))
		}
		i := slices.IndexFunc(r.Detail.Witnesses, func(w record.Witness) bool { return w.Subject == record.Stalled })
		if i < 0 {
			t.Fatalf("%s has no witness of the stall: %+v", r.Strategy, r.Detail.Witnesses)
		}
		var blocked int
		for _, w := range r.Detail.Witnesses[i].Waits {
			if w.Holder != history.Nobody {
				blocked++
			}
		}
		if blocked != 2 {
			t.Errorf("%s: two waited for a third, but: %+v", r.Strategy, r.Detail.Witnesses[i].Waits)
		}
	}
	if left := traces(t); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestATrialThatStallsWhileAnInstanceIsFrozenStillEnds(t *testing.T) {
	t.Parallel()
	r := execute(t, experiment(t, `strategies = ["pessimistic"]; instances = 2; freeze = "1m"; timeout = "500ms"`)).Results[0]
	if r.Verdict != audit.Stalled {
		t.Error(describe(r))
	}
}

func TestLatencyAndBystandersAreMeasured(t *testing.T) {
	t.Parallel()
	run := execute(t, experiment(t, `strategies = ["redis-spin"]; stock = 5; requests = 5; workers = 1;`+
		`postgres_latency = "2ms"; redis_latency = "500us"; bystander_rate = 200`))
	r := run.Results[0]
	// A sale is five round trips to Postgres and two to Redis. Only lower bounds hold on any
	// machine: each reply may come 0.2 ms early to make up for late ones, but the mean never does.
	trial := r.ShownTrial()
	if trial.ServiceMS.All().P50 < 9.4 || trial.PostgresDelayMS < 2 || trial.RedisDelayMS < 0.5 {
		t.Errorf("%+v", trial)
	}
	if trial.Bystanders.Queries == 0 || trial.Bystanders.ResponseMS.P50 < 1.79 {
		t.Errorf("bystanders %+v", trial.Bystanders)
	}
	if cost := r.Summary.Cost; cost.RoundTrips != 5 || cost.RedisCommands != 2 {
		t.Errorf("cost of a sale %+v", cost)
	}
}

func TestFindLimitStopsBelowWhatTheWorkAllows(t *testing.T) {
	t.Parallel()
	// With 20 ms under the lock, no more than 50 a second can ever be served.
	r := execute(t, experiment(t, `strategies = ["mutex"]; work = "20ms"; find_limit = true; require_p99 = "1s";`+
		`rate = 45; arrival = "even"; timeout = "2s"`)).Results[0]
	if r.Limit == nil || !r.Limit.Found || len(r.Limit.Steps) < 2 || r.Limit.Rate > 55 {
		t.Fatalf("limit %+v", r.Limit)
	}
	if r.Limit.Rate > 0 && r.ShownTrial().Outcomes.Sold != r.Limit.Requests {
		t.Errorf("the stock ran out: %s", describe(r))
	}
}

func TestAPoolThatCannotFitIsRefusedWithTheNumbers(t *testing.T) {
	err := newLab(t).Check(t.Context(), experiment(t, `[sweep]; pool_size = [10, 5000]`))
	problems, _ := errors.AsType[spec.Problems](err)
	if reason := problems.For("pool_size"); !strings.Contains(reason, "not 5,000") || !strings.Contains(reason, "max_connections is 1,100") {
		t.Errorf("error %v", err)
	}
}

func TestBadURLsAreNeverQuoted(t *testing.T) {
	for _, urls := range [][2]string{
		{"postgres://me:hunter2@[::1/db", ""},
		{"postgres://me:12/hunter2@localhost/db", ""},
		{"postgres://localhost/db", "redis://me:hunter2@[::1"},
		{"postgres://localhost/db", "redis://me:12?hunter2@localhost"},
	} {
		if _, err := runner.New(urls[0], urls[1]); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%v: error %v", urls, err)
		}
	}
}

func TestAStallDoesNotHideStockThatWasLostBeforeIt(t *testing.T) {
	t.Parallel()
	// The first script's reply is lost. The second buyer's is not, and that buyer then works past the timeout.
	r := execute(t, experiment(t, `strategies = ["redis-lua"]; workers = 1; lost_reply_share = 0.5; work = "1m"; timeout = "500ms"`)).Results[0]
	if r.Verdict != audit.Violated || r.ShownTrial().Findings.Drift != 1 || r.ShownTrial().StockLeft != 18 {
		t.Error(describe(r))
	}
}

func TestALockLibraryCannotPassOffARedisErrorAsABusyLock(t *testing.T) {
	client := redis(t)
	requireReplicas := func(n string) {
		set := client.B().ConfigSet().ParameterValue().ParameterValue("min-replicas-to-write", n).Build()
		if err := client.Do(context.Background(), set).Error(); err != nil {
			t.Fatal(err)
		}
	}
	for _, id := range []string{"redsync", "rueidislock"} {
		run := record.NewRun(experiment(t, `strategies = [%q]; lock_wait = "100ms"; stock = 9999; requests = 9999; work = "5ms"`, id))
		refuseWrites := whileSelling(func() { requireReplicas("1") }) // there is none
		if err := newLab(t).Execute(t.Context(), run, refuseWrites); err == nil || !strings.Contains(err.Error(), "NOREPLICAS") {
			t.Errorf("%s: error %v", id, err)
		}
		requireReplicas("0")
		eventually(t, "the run's keys have gone", func() bool { return newLab(t).Tidy(t.Context()) == nil && len(traces(t)) == 0 })
	}
}
