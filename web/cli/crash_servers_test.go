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

// killPostgres and killRedis end servers that this test started; their manager starts them again.
func (d *deployment) killPostgres(dataDir string) {
	text, err := os.ReadFile(filepath.Join(dataDir, "postgres", "postmaster.pid"))
	d.check(err)
	d.killServer(string(text), `^(\d+)`)
}

func (d *deployment) killRedis() {
	client := d.redis()
	defer client.Close()
	text, err := client.Do(d.t.Context(), client.B().Info().Section("server").Build()).ToString()
	d.check(err)
	d.killServer(text, `process_id:(\d+)`)
}

func (d *deployment) killServer(text, pattern string) {
	pid, err := strconv.Atoi(regexp.MustCompile(pattern).FindStringSubmatch(text)[1])
	d.check(err)
	d.check(syscall.Kill(pid, syscall.SIGKILL))
}

// failsMidRun causes trouble in a trial, which must fail the run with the reason, and not the next.
func (d *deployment) failsMidRun(strategy, reason string, trouble func()) {
	d.t.Helper()
	id, next := d.submit(endless(strategy, "")), d.submit(brief)
	d.awaitState(id, inEndlessTrial)
	trouble()
	run := d.expect(id, record.Failed)
	d.t.Log(run.Error)
	if !regexp.MustCompile(reason).MatchString(run.Error) || trialsOf(run) != 4 {
		d.t.Errorf("failed with %q and %d trials, want %q and 4", run.Error, trialsOf(run), reason)
	}
	d.expect(next, record.Done)
	d.awaitClean()
}

func TestEmbeddedServersDieMidRun(t *testing.T) {
	t.Parallel()
	d := newEmbeddedDeployment(t)
	d.failsMidRun("redis-lua", "Redis", d.killRedis)
	d.failsMidRun("atomic", "Postgres|postmaster", func() { d.killPostgres(d.dataDir) })
}

func TestPostgresUnderTestDiesMidRun(t *testing.T) {
	t.Parallel()
	dataDir := t.TempDir()
	d := newDeployment(t, testbed.Database(t), holdServers(t, dataDir))
	d.failsMidRun("pessimistic", "Postgres|postmaster", func() { d.killPostgres(dataDir) })
}

func TestFullDiskFailsTheRunAndTheNextWorks(t *testing.T) {
	t.Parallel()
	url := testbed.Database(t)
	d := newDeployment(t, url, testbed.Servers(t))
	// There is room for a run's few rows, and none for a second result's records.
	free := storetest.FillDisk(t, url, "records", "NEW.result = 1")
	run := d.expect(d.submit(brief), record.Failed)
	if !strings.Contains(run.Error, "No space left on device") || trialsOf(run) != 1 {
		t.Errorf("failed with %q and %d trials", run.Error, trialsOf(run))
	}
	free()
	d.expect(d.submit(brief), record.Done)
}

func TestCtrlCOnTheServerInterruptsItsRun(t *testing.T) {
	t.Parallel()
	d := newEmbeddedDeployment(t)
	id, next := d.submit(endless("redis-lua", "")), d.submit(brief)
	d.awaitState(id, inEndlessTrial)
	if ended := d.end(d.server, syscall.SIGINT); ended.status != 0 || ended.stderr != "" {
		t.Error(ended)
	}
	// Seen without opening the store, so this is what the server itself left.
	servers := holdServers(t, d.dataDir)
	if n := storetest.Count(t, servers.StoreURL, "locklab.runs WHERE status = 'interrupted'"); n != 1 || d.leftovers() != (leftovers{}) {
		t.Errorf("%d interrupted runs, and %+v left", n, d.leftovers())
	}
	d.restart()
	if run := d.expect(id, record.Interrupted); trialsOf(run) != 4 {
		t.Errorf("%d trials, want 4", trialsOf(run))
	}
	d.expect(next, record.Done)
}

// command starts a run from the command line and returns once it is in the store.
func (d *deployment) command(url, experiment string) (*process, string) {
	const latest = "SELECT id FROM locklab.runs ORDER BY created_at DESC LIMIT 1"
	before := storetest.Count(d.t, url, "locklab.runs")
	file := fmt.Sprint(before, ".json")
	d.write(file, experiment)
	p := d.start("run", file)
	storetest.Eventually(d.t, "the command's run", func() bool { return storetest.Count(d.t, url, "locklab.runs") > before })
	return p, storetest.Value[string](d.t, url, latest)
}

func TestStoppedCommands(t *testing.T) {
	t.Parallel()
	servers := holdServers(t, t.TempDir())
	d := newDeployment(t, servers.StoreURL, servers)
	for signal, status := range map[syscall.Signal]record.Status{syscall.SIGINT: record.Cancelled, syscall.SIGKILL: record.Interrupted} {
		selling, first := d.command(servers.StoreURL, endless("redis-lua", ""))
		d.awaitState(first, inEndlessTrial)
		waiting, second := d.command(servers.StoreURL, brief)
		third := d.submit(brief)
		d.awaitState(third, func(state queue.State) bool { return state.Position == 2 })

		d.end(waiting, signal)
		d.expect(second, status)
		if ended := d.end(selling, signal); signal == syscall.SIGINT && ended.status != exitFailed {
			t.Error(ended)
		}
		if run := d.expect(first, status); trialsOf(run) != 4 {
			t.Errorf("%d trials, want 4", trialsOf(run))
		}
		d.expect(third, record.Done)
		d.awaitClean()
	}
}

func TestListAloneFindsTheBrokenOffRun(t *testing.T) {
	t.Parallel()
	url := testbed.Database(t)
	d := newDeployment(t, url, testbed.Servers(t))
	d.awaitState(d.submit(endless("atomic", "")), inEndlessTrial)
	d.end(d.server, syscall.SIGKILL)
	storetest.Eventually(t, "list to say interrupted", func() bool { return strings.Contains(d.must("list"), "interrupted") })
}
