package runner_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"locklab/runner/record"
	"locklab/runner/report"
	"locklab/runner/spec"
	"locklab/runner/target"
	"locklab/runner/target/space"
	"locklab/runner/testbed"
)

func TestAStrategyIsRefusedWhereRedisLacksWhatItNeeds(t *testing.T) {
	all := []string{"atomic", "redis-pubsub", "rueidislock", "redis-fair", "redis-lua", "redis-stream"}
	race := func(ids []string) spec.Experiment {
		return experiment(t, `strategies = ["%s"]`, strings.Join(ids, `", "`))
	}
	for _, c := range []struct {
		rules, need string
		refused     []string
	}{
		{"-client|tracking", "CLIENT TRACKING", []string{"rueidislock"}},
		{"-@pubsub", "pub/sub", []string{"redis-pubsub", "redis-fair"}},
		{"resetchannels", "pub/sub", []string{"redis-pubsub", "redis-fair"}},
		{"-@stream", "streams", []string{"redis-stream"}},
		{"-lpos", "lists", []string{"redis-fair"}},
		{"-@scripting", "scripts", all[1:]},
		{"resetkeys", "scripts and plain keys", all[1:]},
	} {
		lab := labOn(t, testbed.Servers(t).PostgresURL, redisUser(t, c.rules))
		problems, _ := errors.AsType[spec.Problems](lab.Check(t.Context(), race(all)))
		said := problems.For("strategies")
		others := slices.DeleteFunc(slices.Clone(all), func(id string) bool { return slices.Contains(c.refused, id) })
		if !strings.HasSuffix(said, "the others: "+strings.Join(others, ",")) {
			t.Errorf("%s: %q does not offer %v", c.rules, said, others)
		}
		for _, id := range c.refused {
			if !strings.Contains(said, id+" needs "+c.need) {
				t.Errorf("%s: %q does not refuse %s for %s", c.rules, said, id, c.need)
			}
		}
		if err := lab.Execute(t.Context(), record.NewRun(race(others)), notebook{}); err != nil {
			t.Errorf("%s: what was offered fails: %v", c.rules, err)
		}
		if left := traces(t); len(left) > 0 {
			t.Errorf("%s left behind: %v", c.rules, left)
		}
	}
}

func TestTheDefaultsAndTheStreamNeedNoCommandThatRedis6Lacks(t *testing.T) {
	lab := labOn(t, testbed.Servers(t).PostgresURL, redisUser(t, "-spublish -ssubscribe -sunsubscribe -xautoclaim -copy -getdel -getex -lmove"))
	e := experiment(t, `strategies = ["redis-pubsub", "redis-lua", "redis-fair", "redis-stream"]; instances = 2; kill_instance = true; lease = "100ms"`)
	if err := lab.Execute(t.Context(), record.NewRun(e), notebook{}); err != nil {
		t.Error(err)
	}
}

func TestThePoolLeavesRoomForOthers(t *testing.T) {
	conn, address := postgres(t), testbed.Database(t)
	config, err := pgx.ParseConfig(address)
	if err != nil {
		t.Fatal(err)
	}
	// A database's limit stands in for a stock server's 100 less 3. It does not bind a superuser.
	if _, err := conn.Exec(t.Context(), fmt.Sprintf(`CREATE ROLE tenant LOGIN; ALTER DATABASE %[1]s CONNECTION LIMIT 97;
		GRANT CREATE ON DATABASE %[1]s TO tenant`, config.Database)); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = conn.Exec(context.Background(), `DROP OWNED BY tenant; DROP ROLE tenant`) })
	address += "&user=tenant"
	fits := func(queue string, pool int) error {
		return labOn(t, address, "").InQueue(queue).Check(t.Context(), experiment(t, `strategies = ["atomic"]; pool_size = %d`, pool))
	}
	if err := errors.Join(fits("ours", spec.Defaults().PoolSize), fits("ours", 85)); err != nil {
		t.Error(err)
	}
	if err := fits("ours", 86); err == nil || !strings.Contains(err.Error(), "10 left for other users") {
		t.Errorf("a pool that takes the headroom: %v", err)
	}

	running, err := space.Connect(t.Context(), target.Servers{PostgresURL: address, Queue: "ours"}, "running", spec.Postgres)
	if err != nil {
		t.Fatal(err)
	}
	defer running.Close(t.Context())
	if err := running.Databases[spec.Postgres].Claim(t.Context(), 60); err != nil {
		t.Fatal(err)
	}
	if err := fits("ours", 85); err != nil {
		t.Errorf("a run that waits its turn: %v", err)
	}
	eventually(t, "only the other run counts", func() bool {
		return strings.Contains(fmt.Sprint(fits("theirs", 60)), "room for a pool of 23, not 60")
	})
}

func TestTheEnvironmentSaysHowRedisKeepsItsData(t *testing.T) {
	tellRedis(t, "CONFIG", "SET", "save", "3600 1000000", "maxmemory-policy", "allkeys-lru")
	defer tellRedis(t, "CONFIG", "SET", "save", "", "maxmemory-policy", "noeviction")
	for rules, want := range map[string]string{
		"+info +config": "persistence snapshots, eviction policy allkeys-lru",
		"+info":         "persistence at most snapshots, eviction policy allkeys-lru",
		"":              "persistence unknown, eviction policy unknown",
	} {
		run := record.NewRun(experiment(t, `strategies = ["redis-lua"]`))
		if err := labOn(t, testbed.Servers(t).PostgresURL, redisUser(t, rules)).Execute(t.Context(), run, notebook{}); err != nil {
			t.Fatal(err)
		}
		if facts := fmt.Sprint(report.Environment(run.Environment)); !strings.Contains(facts, want) {
			t.Errorf("with %q: %s, want %s", rules, facts, want)
		}
	}
	earlier := record.Environment{Redis: record.Redis{Version: "Redis 7.0.15", Transport: "TCP"}}
	if facts := report.Environment(earlier); !slices.Equal(facts, report.Facts{{Name: "Redis", Value: "Redis 7.0.15, TCP"}}) {
		t.Errorf("a run that never asked says %v", facts)
	}
}
