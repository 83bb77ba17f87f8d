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
	reach      func(r *rig, id string)

	trials  int  // at least so many were saved
	outlive bool // the run is done in spite of it
}

func running(after time.Duration) moment {
	return moment{name: fmt.Sprint(after, " into the run"), experiment: endless("atomic", ""), reach: func(r *rig, id string) {
		r.awaitState(id, func(state queue.State) bool { return state.Status == record.Running })
		time.Sleep(after) // any moment will do; this only varies them
	}}
}

func selling(name, strategy, settings string) moment {
	return moment{name: name, experiment: endless(strategy, settings), trials: 4, reach: func(r *rig, id string) {
		r.awaitState(id, inEndlessTrial)
	}}
}

// stuck has holders that never let go, and others waiting for them.
func stuck(name, strategy string) moment {
	m := selling(name, strategy, `, "work": "1m", "lock_wait": "1h", "lease": "1h"`)
	m.reach = func(r *rig, id string) {
		r.awaitState(id, func(state queue.State) bool { return state.Progress.Result == 2 })
		storetest.AwaitBlocked(r.t, r.servers.PostgresURL, 1)
	}
	return m
}

func frozen() moment {
	m := selling("while an instance is frozen", "redis-pubsub", `, "instances": 2, "freeze": "10m", "fault_at": 0`)
	m.reach = func(r *rig, _ string) {
		eventually(r.t, "a frozen instance", func() bool {
			return slices.ContainsFunc(descendants(r.tasks(), r.server.Pid), func(t task) bool { return t.state == 'T' })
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
	newRig(t, servers.StoreURL, servers).survive([]moment{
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
	newEmbeddedRig(t).survive([]moment{
		running(30 * time.Millisecond),
		selling("selling from Redis", "redis-lua", ""),
		stuck("waiting for the row", "pessimistic"),
		{name: "saving records", write: writeRecords, trials: 1},
		{name: "ending the run", write: writeEnd, trials: 4},
	})
}

// survive kills the server at each moment, with a run under way and one queued behind it.
func (r *rig) survive(moments []moment) {
	earlier := map[string]string{}
	for _, m := range moments {
		r.t.Log("killed", m.name)
		victim, next := r.crashAt(m)
		r.restart()

		status := record.Interrupted
		if m.outlive {
			status = record.Done
		}
		if saved := trialsOf(r.expect(victim, status)); saved < m.trials {
			r.t.Errorf("%d trials are left of the %d that were saved", saved, m.trials)
		}
		r.expect(next, record.Done)
		r.awaitClean()
		earlier[victim], earlier[next] = r.exported(victim), r.exported(next)
	}
	for id, was := range earlier {
		if r.exported(id) != was {
			r.t.Errorf("run %s changed after it had ended", id)
		}
	}
	const surplus = "locklab.records JOIN locklab.results USING (run_id, result) WHERE trial <> shown"
	if n := storetest.Count(r.t, r.servers.StoreURL, surplus); n != 0 {
		r.t.Errorf("the records of %d trials were not pruned", n)
	}
}

func (r *rig) crashAt(m moment) (victim, next string) {
	proceed := r.holdQueue()
	if m.write == "" {
		victim, next = r.submit(m.experiment), r.submit(brief)
		proceed()
		m.reach(r, victim)
	} else {
		victim, next = r.submit(brief), r.submit(brief)
		defer r.holdWrite(m, victim)()
		proceed()
		r.awaitHeldWrite()
	}
	r.end(r.server, syscall.SIGKILL)
	return victim, next
}

// holdQueue stands first in line, as a command would, until proceed is called.
func (r *rig) holdQueue() (proceed func()) {
	runs, err := store.Open(r.t.Context(), r.servers.StoreURL)
	r.check(err)
	session, err := runs.Join(r.t.Context(), "test")
	r.check(err)
	awake, stop := context.WithCancel(r.t.Context())
	var beating sync.WaitGroup
	beating.Go(func() {
		for session.Wait(awake) == nil {
			continue
		}
	})
	run := record.NewRun(storetest.Experiment("atomic"))
	r.check(runs.Enqueue(r.t.Context(), run, queue.Executor{Name: "test", Bound: true}))
	return func() {
		r.check(runs.Delete(r.t.Context(), run.ID))
		stop()
		beating.Wait()
		session.Close()
		r.check(runs.Close())
	}
}

// holdWrite makes a write to the store wait, half done, until release is called.
func (r *rig) holdWrite(m moment, id string) (release func()) {
	event, condition, _ := strings.Cut(strings.ReplaceAll(m.write, "$id", "'"+id+"'"), " ? ")
	timing := "IMMEDIATE"
	if m.atCommit {
		timing = "DEFERRED"
	}
	storetest.Exec(r.t, r.servers.StoreURL, fmt.Sprintf(`
		CREATE OR REPLACE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS
			$$BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NULL; END$$;
		CREATE CONSTRAINT TRIGGER hold_%s AFTER %s DEFERRABLE INITIALLY %s
			FOR EACH ROW WHEN (%s) EXECUTE FUNCTION hold()`, id, event, timing, condition))
	return storetest.Hold(r.t, r.servers.StoreURL, "SELECT pg_advisory_xact_lock(1)")
}

func (r *rig) awaitHeldWrite() {
	eventually(r.t, "the write to be held", func() bool {
		return storetest.Count(r.t, r.servers.StoreURL, "pg_locks WHERE locktype = 'advisory' AND objid = 1 AND NOT granted") > 0
	})
}

func TestCleanUpSparesALiveNeighbour(t *testing.T) {
	t.Parallel()
	servers := holdServers(t, t.TempDir())
	neighbour, r := newRig(t, servers.StoreURL, servers), newRig(t, testbed.Database(t), servers)
	live := neighbour.submit(endless("redis-lua", ""))
	neighbour.awaitState(live, inEndlessTrial)
	before := r.footprint()

	r.awaitState(r.submit(endless("redis-lua", "")), inEndlessTrial)
	r.end(r.server, syscall.SIGKILL)
	if left := r.footprint(); left.schemas <= before.schemas || left.keys <= before.keys {
		t.Fatalf("the killed server left %+v beside %+v: nothing to clean up", left, before)
	}
	r.restart()
	r.expect(r.submit(brief), record.Done)
	eventually(t, "only the neighbour's trial to be left", func() bool { return r.footprint() == before })

	sold := decode[queue.State](t, neighbour.ask(http.MethodGet, "/api/runs/"+live+"/progress", "")).Progress.Sold
	neighbour.awaitState(live, func(state queue.State) bool { return state.Progress.Sold > sold })
	neighbour.ask(http.MethodPost, "/api/runs/"+live+"/cancel", "")
	neighbour.expect(live, record.Cancelled)
	r.awaitClean()
}
