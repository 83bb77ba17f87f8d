package runner_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"locklab/runner"
	"locklab/runner/audit"
	"locklab/runner/history"
	"locklab/runner/load"
	"locklab/runner/record"
	"locklab/runner/spec"
	"locklab/runner/strategy"
	"locklab/runner/target"
	targetredis "locklab/runner/target/redis"
	"locklab/runner/target/space"
	"locklab/runner/testbed"
)

// tellRedis sends a command as the test Redis's administrator.
func tellRedis(t *testing.T, command ...string) {
	t.Helper()
	client := redis(t)
	if err := client.Do(t.Context(), client.B().Arbitrary(command...).Build()).Error(); err != nil {
		t.Fatal(command, err)
	}
}

// redisUser returns the URL of a user with the manual's ACL rule, and then these.
func redisUser(t *testing.T, rules string) string {
	t.Helper()
	tellRedis(t, strings.Fields("ACL SETUSER lab reset on >secret ~locklab:* &locklab:* +@all -@dangerous "+rules)...)
	address, err := url.Parse(testbed.Servers(t).RedisURL)
	if err != nil {
		t.Fatal(err)
	}
	address.User = url.UserPassword("lab", "secret")
	return address.String()
}

func labOn(t *testing.T, postgresURL, redisURL string) *runner.Lab {
	t.Helper()
	lab, err := runner.New(postgresURL, redisURL)
	if err != nil {
		t.Fatal(err)
	}
	return lab
}

func TestNoStrategySearchesRedisOrLeavesAKey(t *testing.T) {
	lab := labOn(t, testbed.Servers(t).PostgresURL, redisUser(t, "-scan -keys -randomkey"))
	// The lease outlasts the test, so a lock that the clean-up misses is still there.
	const sale = `strategies = [%q]; items = 3; stock = 5; requests = 20; instances = 2; lease = "1h"; lock_wait = "100ms";`
	for _, s := range strategy.All() {
		if !s.Layout.Redis || s.Script != nil { // the tests of files look for their keys
			continue
		}
		for _, trouble := range []string{`redis_loss = true`, `kill_instance = true`, `work = "1m"; timeout = "200ms"`} {
			run := record.NewRun(experiment(t, sale+trouble, s.ID))
			if s.WriteBehind { // a dead consumer's orders wait for one lease
				run.Settings.Lease = 100 * time.Millisecond
			}
			if err := lab.Execute(t.Context(), run, notebook{}); err != nil {
				t.Fatalf("%s: %v", trouble, err)
			}
			if trial := run.Results[0].ShownTrial(); trial.FaultsFired == 0 && trial.Outcomes.Unknown == 0 {
				t.Errorf("%s did not happen: %s", trouble, describe(run.Results[0]))
			}
			if left := traces(t); len(left) > 0 {
				t.Fatalf("%s with %s left behind: %v", s.ID, trouble, left)
			}
		}
	}
}

func trafficOf(s spec.Settings) load.Traffic {
	return load.Traffic{Sale: history.Sale{Items: s.Items, Basket: 1}, Requests: s.Requests}
}

// seeded makes a space that the test drops, or abandons by closing its owner.
func seeded(t *testing.T, servers target.Servers, layout target.Layout, s spec.Settings) (*space.Owner, *space.Space) {
	t.Helper()
	owner, err := space.Connect(t.Context(), servers, rand.Text())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { owner.Close(context.Background()) })
	a, err := owner.Create(t.Context(), layout, s)
	if err == nil {
		err = a.PrepareLoss(t.Context(), trafficOf(s))
	}
	if err != nil {
		t.Fatal(err)
	}
	return owner, a
}

func TestARedisLossReachesEveryKeyOfTheLargestSale(t *testing.T) {
	s := spec.Defaults()
	s.Items, s.Requests, s.RedisLoss = 100_000, 30_000, true
	layout := strategy.Find("redis-lua").Layout
	layout.Keys.PerItem, layout.Keys.PerBuyer = []string{"lock"}, []string{"buyer"}
	_, a := seeded(t, target.Servers{PostgresURL: testbed.Servers(t).PostgresURL, RedisURL: testbed.Servers(t).RedisURL}, layout, s)
	set := []string{"MSET", a.Name.Key("claims"), "1"}
	for r := range trafficOf(s).Each {
		set = append(set, a.Name.Key(fmt.Sprint("lock:", r.Items[0])), "1", a.Name.Key(fmt.Sprint("buyer:", r.Buyer)), "1")
	}
	tellRedis(t, set...)
	tellRedis(t, "HSET", a.Name.Key("stock"), "99999", "0")

	if err := targetredis.Rewind(t.Context(), redis(t), a.Name, layout); err != nil {
		t.Fatal(err)
	}
	if left, want := traces(t), []string{"locklab:trials", a.Name.Key("stock"), string(a.Name)}; !slices.Equal(left, want) {
		t.Errorf("%d are left, want %v", len(left), want)
	}
	if snapshot, err := a.Snapshot(t.Context(), 0); err != nil || snapshot.Stock[99_999] != int64(s.Stock) {
		t.Errorf("the stock was not put back (%v)", err)
	}
	if err := a.Drop(t.Context()); err != nil || len(traces(t)) > 0 {
		t.Errorf("left %v (%v)", traces(t), err)
	}
}

// eventually waits for a server to notice that a connection has gone.
func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("still waiting until " + what)
		}
	}
}

func TestKeysOfTheDeadGoWithTheNextRunOnThatRedis(t *testing.T) {
	servers := target.Servers{PostgresURL: testbed.Servers(t).PostgresURL, RedisURL: testbed.Servers(t).RedisURL}
	layout := strategy.Find("redis-stream").Layout
	_, live := seeded(t, servers, layout, spec.Defaults())
	alive := traces(t)
	owner, dead := seeded(t, servers, layout, spec.Defaults())
	owner.Close(t.Context())

	// Another database number is another Redis, as far as keys go.
	elsewhere := labOn(t, servers.PostgresURL, servers.RedisURL+"?db=1")
	eventually(t, "the dead schema has gone", func() bool {
		return elsewhere.Tidy(t.Context()) == nil && !slices.Contains(traces(t), string(dead.Name))
	})
	if !slices.Contains(traces(t), dead.Name.Key("stock")) {
		t.Fatal("the keys went before any run could reach them")
	}

	// This one's Postgres has never heard of either space.
	next := labOn(t, testbed.Database(t), servers.RedisURL)
	if err := next.Execute(t.Context(), record.NewRun(experiment(t, `strategies = ["redis-spin"]`)), notebook{}); err != nil {
		t.Fatal(err)
	}
	if left := traces(t); !slices.Equal(left, alive) {
		t.Errorf("left %v, want %v", left, alive)
	}
	if err := live.Drop(t.Context()); err != nil {
		t.Error(err)
	}
}

func TestAnOwnerWhoMayNotSubscribeIsDeadOnlyWhenPostgresSaysSo(t *testing.T) {
	servers := target.Servers{PostgresURL: testbed.Servers(t).PostgresURL, RedisURL: redisUser(t, "-@pubsub")}
	owner, a := seeded(t, servers, strategy.Find("redis-lua").Layout, spec.Defaults())
	lab := newLab(t)
	if r := execute(t, experiment(t, `strategies = ["redis-lua"]`)).Results[0]; r.Verdict != audit.Held || lab.Tidy(t.Context()) != nil {
		t.Fatal(describe(r))
	}
	if !slices.Contains(traces(t), a.Name.Key("stock")) {
		t.Error("a live space lost its keys")
	}
	owner.Close(t.Context())
	eventually(t, "nothing is left", func() bool { return lab.Tidy(t.Context()) == nil && len(traces(t)) == 0 })
}
