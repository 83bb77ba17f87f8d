package runner_test

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"locklab/runner/audit"
	"locklab/runner/record"
)

func TestALostListenerFailsTheRun(t *testing.T) {
	client := redis(t)
	// Lines of CLIENT LIST. The instances connect last, so the highest id is theirs.
	for id, listener := range map[string]string{
		"redis-fair": ` sub=1 `, "redis-pubsub": ` sub=1 `, "unlock-before-commit": ` sub=1 `, "rueidislock": ` flags=\w*t`,
		"redis-lua": ` sub=1 `, // it has only the one that keeps other locklabs off its keys
	} {
		cut := whileSelling(func() {
			list, _ := client.Do(t.Context(), client.B().ClientList().Build()).ToString()
			var newest int
			for _, match := range regexp.MustCompile(`\bid=(\d+) .*`+listener).FindAllStringSubmatch(list, -1) {
				n, _ := strconv.Atoi(match[1])
				newest = max(newest, n)
			}
			client.Do(t.Context(), client.B().ClientKill().Id(int64(newest)).Build())
		})
		run := record.NewRun(experiment(t, `strategies = [%q]; stock = 300; requests = 300; work = "30ms"`, id))
		if err := newLab(t).Execute(t.Context(), run, cut); err == nil || !strings.Contains(err.Error(), "lost the connection to Redis") {
			t.Errorf("%s: error %v", id, err)
		}
		if left := traces(t); len(left) > 0 {
			t.Errorf("%s left behind: %v", id, left)
		}
	}
}

func TestTheStreamsWriterSurvivesADroppedConnection(t *testing.T) {
	conn, client := postgres(t), redis(t)
	for server, drop := range map[string]func() bool{
		"Postgres": func() (dropped bool) {
			_ = conn.QueryRow(t.Context(), `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
				WHERE application_name LIKE 'locklab%' AND query LIKE 'INSERT INTO orders%' LIMIT 1`).Scan(&dropped)
			return dropped
		},
		"Redis": func() bool {
			list, _ := client.Do(t.Context(), client.B().ClientList().Build()).ToString()
			reader := regexp.MustCompile(`\bid=(\d+) .* cmd=xreadgroup`).FindStringSubmatch(list)
			return reader != nil && client.Do(t.Context(), client.B().Arbitrary("CLIENT", "KILL", "ID", reader[1]).Build()).Error() == nil
		},
	} {
		run := record.NewRun(experiment(t, `strategies = ["redis-stream"]; stock = 60; rate = 50; arrival = "even"; lease = "200ms"`))
		var dropped bool
		cut := notebook{progress: func(p record.Progress) { dropped = dropped || p.Sold > 0 && p.Answered < p.Requests && drop() }}
		if err := newLab(t).Execute(t.Context(), run, cut); err != nil || !dropped {
			t.Fatalf("%s: dropped %v, error %v", server, dropped, err)
		}
		if r := run.Results[0]; r.Verdict != audit.Held || r.ShownTrial().UnitsSold != 60 {
			t.Errorf("%s: %s", server, describe(r))
		}
	}
}

// recordKeeper keeps the records of the last trial.
type recordKeeper struct {
	notebook
	records []byte
}

func (k *recordKeeper) SaveResult(_ context.Context, _ *record.Run, _ int, records []byte) error {
	k.records = records
	return nil
}

func TestTheQueueLockPassesOverAFrozenInstance(t *testing.T) {
	t.Parallel()
	// If each of the frozen instance's 30 waiters had its lease, the queue would stand until the thaw.
	run := record.NewRun(experiment(t, `strategies = ["redis-fair"]; instances = 2; workers = 60; stock = 500; requests = 120;`+
		`work = "2ms"; freeze = "3s"; fault_at = 0.1; lease = "200ms"; lock_wait = "1m"`))
	keeper := &recordKeeper{}
	if err := newLab(t).Execute(t.Context(), run, keeper); err != nil {
		t.Fatal(err)
	}
	freeze := run.Results[0].Detail.Faults[0]
	var frozen uint8
	var lastAnswer [2]time.Duration
	var thaw time.Duration
	err := run.DecodeRecords(0, keeper.records, func(r *record.Record) error {
		lastAnswer[r.Instance] = max(lastAnswer[r.Instance], r.End)
		if r.ID == freeze.Request {
			frozen, thaw = r.Instance, r.End
		}
		return nil
	})
	if err != nil || lastAnswer[1-frozen] > thaw {
		t.Errorf("the other instance sold until %v, after the thaw at %v (%v)", lastAnswer[1-frozen], thaw, err)
	}
	if sold := run.Results[0].ShownTrial().Outcomes.Sold; sold != 120 {
		t.Errorf("%d were served: %s", sold, describe(run.Results[0]))
	}
}

func TestAWaiterDoesNotActOnAnOldHandOver(t *testing.T) {
	// One buyer stalls with the lock in hand. The other hears, over half a lease late, that its turn had come.
	run := record.NewRun(experiment(t, `strategies = ["redis-fair"]; requests = 2; workers = 2;`+
		`stall_share = 0.5; stall = "2s"; lease = "2s"; watchdog = true; lock_wait = "1m"`))
	ended := make(chan error, 1)
	lab, client := newLab(t), redis(t)
	go func() { ended <- lab.Execute(t.Context(), run, notebook{}) }()

	var prefix, waiter string
	eventually(t, "a buyer waits", func() bool {
		queues, _ := client.Do(t.Context(), client.B().Keys().Pattern("*:queue:0").Build()).AsStrSlice()
		for _, queue := range queues {
			prefix = strings.TrimSuffix(queue, "queue:0")
			waiter, _ = client.Do(t.Context(), client.B().Lindex().Key(queue).Index(1).Build()).ToString()
		}
		return waiter != ""
	})
	handOver := fmt.Sprint(waiter, " ", time.Now().UnixMilli())
	time.Sleep(1100 * time.Millisecond)
	tellRedis(t, "PUBLISH", prefix+"turn:0", handOver)

	if err := <-ended; err != nil {
		t.Fatal(err)
	}
	if r := run.Results[0]; r.Verdict != audit.Held || r.ShownTrial().UnitsSold != 2 {
		t.Error(describe(r))
	}
}
