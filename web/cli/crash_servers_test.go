package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"locklab/runner/queue"
	"locklab/runner/record"
	"locklab/runner/testbed"
	"locklab/store/storetest"
)

// killPostgres and killRedis end servers that this test started; their keeper starts them again.
func (r *rig) killPostgres(dataDir string) {
	text, err := os.ReadFile(filepath.Join(dataDir, "postgres", "postmaster.pid"))
	r.check(err)
	r.killServer(string(text), `^(\d+)`)
}

func (r *rig) killRedis() {
	client := r.redis()
	defer client.Close()
	text, err := client.Do(r.t.Context(), client.B().Info().Section("server").Build()).ToString()
	r.check(err)
	r.killServer(text, `process_id:(\d+)`)
}

func (r *rig) killServer(text, pattern string) {
	pid, err := strconv.Atoi(regexp.MustCompile(pattern).FindStringSubmatch(text)[1])
	r.check(err)
	r.check(syscall.Kill(pid, syscall.SIGKILL))
}

// failsMidRun has trouble strike in a trial, which must fail the run with the reason, and not the next.
func (r *rig) failsMidRun(strategy, reason string, trouble func()) {
	r.t.Helper()
	id, next := r.submit(endless(strategy, "")), r.submit(brief)
	r.awaitState(id, inEndlessTrial)
	trouble()
	run := r.expect(id, record.Failed)
	r.t.Log(run.Error)
	if !regexp.MustCompile(reason).MatchString(run.Error) || trialsOf(run) != 4 {
		r.t.Errorf("failed with %q and %d trials, want %q and 4", run.Error, trialsOf(run), reason)
	}
	r.expect(next, record.Done)
	r.awaitClean()
}

func TestEmbeddedServersDieMidRun(t *testing.T) {
	t.Parallel()
	r := newEmbeddedRig(t)
	r.failsMidRun("redis-lua", "Redis", r.killRedis)
	r.failsMidRun("atomic", "Postgres|postmaster", func() { r.killPostgres(r.dataDir) })
}

func TestPostgresUnderTestDiesMidRun(t *testing.T) {
	t.Parallel()
	dataDir := t.TempDir()
	r := newRig(t, testbed.Database(t), holdServers(t, dataDir))
	r.failsMidRun("pessimistic", "Postgres|postmaster", func() { r.killPostgres(dataDir) })
}

func TestFullDiskFailsTheRunAndTheNextWorks(t *testing.T) {
	t.Parallel()
	url := testbed.Database(t)
	r := newRig(t, url, testbed.Servers(t))
	// There is room for a run's few rows, and none for a second result's records.
	free := storetest.FillDisk(t, url, "records", "NEW.result = 1")
	run := r.expect(r.submit(brief), record.Failed)
	if !strings.Contains(run.Error, "No space left on device") || trialsOf(run) != 1 {
		t.Errorf("failed with %q and %d trials", run.Error, trialsOf(run))
	}
	free()
	r.expect(r.submit(brief), record.Done)
}

func TestCtrlCOnTheServerInterruptsItsRun(t *testing.T) {
	t.Parallel()
	r := newEmbeddedRig(t)
	id, next := r.submit(endless("redis-lua", "")), r.submit(brief)
	r.awaitState(id, inEndlessTrial)
	if ended := r.end(r.server, syscall.SIGINT); ended.status != 0 || ended.stderr != "" {
		t.Error(ended)
	}
	// Seen without opening the store, so this is what the server itself left.
	servers := holdServers(t, r.dataDir)
	if n := storetest.Count(t, servers.StoreURL, "locklab.runs WHERE status = 'interrupted'"); n != 1 || r.footprint() != (footprint{}) {
		t.Errorf("%d interrupted runs, and %+v left", n, r.footprint())
	}
	r.restart()
	if run := r.expect(id, record.Interrupted); trialsOf(run) != 4 {
		t.Errorf("%d trials, want 4", trialsOf(run))
	}
	r.expect(next, record.Done)
}

// command starts a run from the command line and returns once it is in the store.
func (r *rig) command(url, experiment string) (*process, string) {
	const latest = "SELECT id FROM locklab.runs ORDER BY created_at DESC LIMIT 1"
	before := storetest.Count(r.t, url, "locklab.runs")
	file := fmt.Sprint(before, ".json")
	r.write(file, experiment)
	p := r.start("run", file)
	eventually(r.t, "the command's run", func() bool { return storetest.Count(r.t, url, "locklab.runs") > before })
	return p, storetest.Value[string](r.t, url, latest)
}

func TestStoppedCommands(t *testing.T) {
	t.Parallel()
	servers := holdServers(t, t.TempDir())
	r := newRig(t, servers.StoreURL, servers)
	for signal, status := range map[syscall.Signal]record.Status{syscall.SIGINT: record.Cancelled, syscall.SIGKILL: record.Interrupted} {
		selling, first := r.command(servers.StoreURL, endless("redis-lua", ""))
		r.awaitState(first, inEndlessTrial)
		waiting, second := r.command(servers.StoreURL, brief)
		third := r.submit(brief)
		r.awaitState(third, func(state queue.State) bool { return state.Position == 2 })

		r.end(waiting, signal)
		r.expect(second, status)
		if ended := r.end(selling, signal); signal == syscall.SIGINT && ended.status != exitFailed {
			t.Error(ended)
		}
		if run := r.expect(first, status); trialsOf(run) != 4 {
			t.Errorf("%d trials, want 4", trialsOf(run))
		}
		r.expect(third, record.Done)
		r.awaitClean()
	}
}

func TestListAloneFindsTheBrokenOffRun(t *testing.T) {
	t.Parallel()
	url := testbed.Database(t)
	r := newRig(t, url, testbed.Servers(t))
	r.awaitState(r.submit(endless("atomic", "")), inEndlessTrial)
	r.end(r.server, syscall.SIGKILL)
	eventually(t, "list to say interrupted", func() bool { return strings.Contains(r.must("list"), "interrupted") })
}
