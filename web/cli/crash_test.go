package cli

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"locklab/runner/queue"
	"locklab/runner/record"
	"locklab/runner/testbed"
	"locklab/store"
	"locklab/store/storetest"
)

// moment is when the server is killed: at a write to the store, or in a state of the run.
type moment struct {
	name string

	// write is a trigger's event and, after a question mark, its condition.
	// The statement is held there, or else its commit.
	write    string
	atCommit bool

	experiment string
	reach      func(d *deployment, id string)

	trials  int  // at least so many were saved
	outlive bool // the run is done in spite of it
}

func running(after time.Duration) moment {
	return moment{name: fmt.Sprint(after, " into the run"), experiment: endless("atomic", ""), reach: func(d *deployment, id string) {
		d.awaitState(id, func(state queue.State) bool { return state.Status == record.Running })
		time.Sleep(after) // any moment will do; this only varies them
	}}
}

func selling(name, strategy, settings string) moment {
	return moment{name: name, experiment: endless(strategy, settings), trials: 4, reach: func(d *deployment, id string) {
		d.awaitState(id, inEndlessTrial)
	}}
}

// stuck has holders that never let go, and others waiting for them.
func stuck(name, strategy string) moment {
	m := selling(name, strategy, `, "work": "1m", "lock_wait": "1h", "lease": "1h"`)
	m.reach = func(d *deployment, id string) {
		d.awaitState(id, func(state queue.State) bool { return state.Progress.Result == 2 })
		storetest.AwaitBlocked(d.t, d.servers.PostgresURL, 1)
	}
	return m
}

func frozen() moment {
	m := selling("while an instance is frozen", "redis-pubsub", `, "instances": 2, "freeze": "10m", "fault_at": 0`)
	m.reach = func(d *deployment, _ string) {
		storetest.Eventually(d.t, "a frozen instance", func() bool {
			return slices.ContainsFunc(descendants(d.tasks(), d.server.Pid), func(t task) bool { return t.state == 'T' })
		})
	}
	return m
}

const (
	writeClaim   = "UPDATE ON locklab.queue ? NEW.run_id = $id"
	writeBegin   = "INSERT ON locklab.results ? NEW.run_id = $id AND NEW.result = 1"
	writeTrial   = "UPDATE ON locklab.results ? NEW.run_id = $id"
	writeRecords = "INSERT ON locklab.records ? NEW.run_id = $id AND NEW.result = 1"
	writeEnd     = "UPDATE ON locklab.runs ? NEW.id = $id AND NEW.status = 'done'"
)

func TestKillNineOnLastingServers(t *testing.T) {
	t.Parallel()
	servers := holdServers(t, t.TempDir())
	newDeployment(t, servers.StoreURL, servers).survive([]moment{
		running(0), running(15 * time.Millisecond), running(60 * time.Millisecond), running(150 * time.Millisecond),
		selling("selling from Redis on three instances", "redis-stream", `, "instances": 3, "workers": 3`),
		stuck("holding a session's advisory lock", "advisory-session"),
		stuck("waiting for the row", "pessimistic"),
		frozen(),
		{name: "claiming the run", write: writeClaim, outlive: true},
		{name: "saving the empty results", write: writeBegin},
		{name: "between a trial and its records", write: writeTrial},
		{name: "saving records", write: writeRecords, trials: 1},
		{name: "committing a trial", write: writeRecords, atCommit: true, trials: 2},
		{name: "ending the run", write: writeEnd, trials: 4},
		{name: "committing the end", write: writeEnd, atCommit: true, outlive: true},
	})
}

func TestKillNineWithEmbeddedServers(t *testing.T) {
	t.Parallel()
	newEmbeddedDeployment(t).survive([]moment{
		running(30 * time.Millisecond),
		selling("selling from Redis", "redis-lua", ""),
		stuck("waiting for the row", "pessimistic"),
		{name: "saving records", write: writeRecords, trials: 1},
		{name: "ending the run", write: writeEnd, trials: 4},
	})
}

// survive kills the server at each moment, with a run under way and one queued behind it.
func (d *deployment) survive(moments []moment) {
	earlier := map[string]string{}
	for _, m := range moments {
		d.t.Log("killed", m.name)
		killed, next := d.crashAt(m)
		d.restart()

		status := record.Interrupted
		if m.outlive {
			status = record.Done
		}
		if saved := trialsOf(d.expect(killed, status)); saved < m.trials {
			d.t.Errorf("%d trials are left of the %d that were saved", saved, m.trials)
		}
		d.expect(next, record.Done)
		d.awaitClean()
		earlier[killed], earlier[next] = d.exported(killed), d.exported(next)
	}
	for id, was := range earlier {
		if d.exported(id) != was {
			d.t.Errorf("run %s changed after it had ended", id)
		}
	}
	const surplus = "locklab.records JOIN locklab.results USING (run_id, result) WHERE trial <> shown"
	if n := storetest.Count(d.t, d.servers.StoreURL, surplus); n != 0 {
		d.t.Errorf("the records of %d trials were not pruned", n)
	}
}

func (d *deployment) crashAt(m moment) (killed, next string) {
	proceed := d.holdQueue()
	if m.write == "" {
		killed, next = d.submit(m.experiment), d.submit(brief)
		proceed()
		m.reach(d, killed)
	} else {
		killed, next = d.submit(brief), d.submit(brief)
		defer d.holdWrite(m, killed)()
		proceed()
		d.awaitHeldWrite()
	}
	d.end(d.server, syscall.SIGKILL)
	return killed, next
}

// holdQueue takes the first place in the queue, as a command would, until proceed is called.
func (d *deployment) holdQueue() (proceed func()) {
	runs, err := store.Open(d.t.Context(), d.servers.StoreURL)
	d.check(err)
	session, err := runs.Join(d.t.Context(), "test")
	d.check(err)
	awake, stop := context.WithCancel(d.t.Context())
	var beating sync.WaitGroup
	beating.Go(func() {
		for session.Wait(awake) == nil {
			continue
		}
	})
	run := record.NewRun(storetest.Experiment("atomic"))
	d.check(runs.Enqueue(d.t.Context(), run, queue.Executor{Name: "test", Bound: true}))
	return func() {
		d.check(runs.Delete(d.t.Context(), run.ID))
		stop()
		beating.Wait()
		session.Close()
		d.check(runs.Close())
	}
}

// holdWrite makes a write to the store wait, half done, until release is called.
func (d *deployment) holdWrite(m moment, id string) (release func()) {
	event, condition, _ := strings.Cut(strings.ReplaceAll(m.write, "$id", "'"+id+"'"), " ? ")
	timing := "IMMEDIATE"
	if m.atCommit {
		timing = "DEFERRED"
	}
	storetest.Exec(d.t, d.servers.StoreURL, fmt.Sprintf(`
		CREATE OR REPLACE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS
			$$BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NULL; END$$;
		CREATE CONSTRAINT TRIGGER hold_%s AFTER %s DEFERRABLE INITIALLY %s
			FOR EACH ROW WHEN (%s) EXECUTE FUNCTION hold()`, id, event, timing, condition))
	return storetest.Hold(d.t, d.servers.StoreURL, "SELECT pg_advisory_xact_lock(1)")
}

func (d *deployment) awaitHeldWrite() {
	storetest.Eventually(d.t, "the write to be held", func() bool {
		return storetest.Count(d.t, d.servers.StoreURL, "pg_locks WHERE locktype = 'advisory' AND objid = 1 AND NOT granted") > 0
	})
}

func TestCleanUpLeavesAnotherLocklabsTrialAlone(t *testing.T) {
	t.Parallel()
	servers := holdServers(t, t.TempDir())
	neighbour, d := newDeployment(t, servers.StoreURL, servers), newDeployment(t, testbed.Database(t), servers)
	live := neighbour.submit(endless("redis-lua", ""))
	neighbour.awaitState(live, inEndlessTrial)
	before := d.leftovers()

	d.awaitState(d.submit(endless("redis-lua", "")), inEndlessTrial)
	d.end(d.server, syscall.SIGKILL)
	if left := d.leftovers(); left.schemas <= before.schemas || left.keys <= before.keys {
		t.Fatalf("the killed server left %+v beside %+v: nothing to clean up", left, before)
	}
	d.restart()
	d.expect(d.submit(brief), record.Done)
	storetest.Eventually(t, "only the neighbour's trial to be left", func() bool { return d.leftovers() == before })

	sold := decode[queue.State](t, neighbour.ask(http.MethodGet, "/api/runs/"+live+"/progress", "")).Progress.Sold
	neighbour.awaitState(live, func(state queue.State) bool { return state.Progress.Sold > sold })
	neighbour.ask(http.MethodPost, "/api/runs/"+live+"/cancel", "")
	neighbour.expect(live, record.Cancelled)
	d.awaitClean()
}
