package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/redis/rueidis"

	"locklab/runner/embedded"
	"locklab/runner/queue"
	"locklab/runner/record"
	"locklab/runner/report/export"
	"locklab/store/storetest"
)

const (
	tinySale = `"stock": 3, "requests": 8, "workers": 2, "pool_size": 3, "warmup": false, "repeats": 2, "timeout": "1h"`

	// brief has four trials.
	brief = `{` + tinySale + `, "strategies": ["redis-pubsub", "advisory-session"]}`
)

// endless has the trials of brief and then one, with the settings, that outlasts any test.
func endless(strategy, settings string) string {
	return fmt.Sprintf(`{%s, "points": [
		{"name": "brief", "strategies": ["redis-pubsub", "advisory-session"]},
		{"name": "endless", "strategies": [%q], "stock": 20000, "requests": 20000, "rate": 20%s}]}`, tinySale, strategy, settings)
}

// rig is a user with a dashboard, on servers that no other test uses.
type rig struct {
	*user
	t       testing.TB
	servers *embedded.Servers
	server  *process
	address string
}

// newEmbeddedRig has servers that come and go with the dashboard.
func newEmbeddedRig(t testing.TB) *rig {
	t.Helper()
	r := &rig{user: newEmbeddedUser(t), t: t}
	r.restart()
	r.servers = holdServers(t, r.dataDir)
	r.check(r.servers.Close()) // only their addresses were wanted
	return r
}

// newRig has a dashboard that was given the URLs of servers that outlive it.
func newRig(t testing.TB, storeURL string, servers *embedded.Servers) *rig {
	t.Helper()
	r := &rig{user: newEmbeddedUser(t), t: t, servers: servers}
	r.setenv("LOCKLAB_STORE_URL", storeURL)
	r.setenv("LOCKLAB_POSTGRES_URL", servers.PostgresURL)
	r.setenv("LOCKLAB_REDIS_URL", servers.RedisURL)
	r.restart()
	return r
}

func holdServers(t testing.TB, dataDir string) *embedded.Servers {
	t.Helper()
	servers, err := embedded.Start(t.Context(), dataDir, embedded.Need{Postgres: true, Redis: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = servers.Close() })
	return servers
}

func (r *rig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

const rigToken = "the-rig's-token"

func (r *rig) restart() { r.server, r.address = r.serve("--token", rigToken) }

// fetch returns the body of a good answer.
func fetch(method, address, body string) (string, error) {
	request, err := http.NewRequest(method, address, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	request.Header.Set("Authorization", "Bearer "+rigToken)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= http.StatusBadRequest {
		err = fmt.Errorf("%s %s: %s: %s", method, address, response.Status, answer)
	}
	return string(answer), err
}

func (r *rig) ask(method, path, body string) string {
	r.t.Helper()
	answer, err := fetch(method, r.address+path, body)
	r.check(err)
	return answer
}

func (r *rig) submit(experiment string) (id string) {
	r.t.Helper()
	return decode[struct{ ID string }](r.t, r.ask(http.MethodPost, "/api/runs", experiment)).ID
}

// awaitState rides out a store that is away.
func (r *rig) awaitState(id string, reached func(queue.State) bool) {
	r.t.Helper()
	var state queue.State
	eventually(r.t, "run "+id+" to get on", func() bool {
		answer, err := fetch(http.MethodGet, r.address+"/api/runs/"+id+"/progress", "")
		return err == nil && json.Unmarshal([]byte(answer), &state) == nil && (reached(state) || state.Status.Ended())
	})
	if !reached(state) {
		r.t.Fatalf("the run ended too soon: %s: %s", state.Status, r.whole(id).Error)
	}
}

func inEndlessTrial(state queue.State) bool {
	return state.Progress.Result == 2 && state.Progress.Answered > 0
}

// expect waits for a run's end, which must have the status, and returns it whole.
func (r *rig) expect(id string, status record.Status) *record.Run {
	r.t.Helper()
	r.awaitState(id, func(state queue.State) bool { return state.Status.Ended() })
	run := r.whole(id)
	if run.Status != status {
		r.t.Fatalf("the run is %s (%s), want %s", run.Status, run.Error, status)
	}
	if status == record.Done && trialsOf(run) != run.Trials() {
		r.t.Errorf("a finished run has %d of its %d trials", trialsOf(run), run.Trials())
	}
	return run
}

// whole reads a run as strictly as an import does, which decodes every record.
func (r *rig) whole(id string) *record.Run {
	r.t.Helper()
	run, records, err := export.ReadJSON(strings.NewReader(r.exported(id)))
	r.check(err)
	for i, result := range run.Results {
		if result.Measured() && (records[i] == nil || result.Verdict != "held") {
			r.t.Errorf("%s is %s, with %d bytes of records", run.ResultLabel(i), result.Verdict, len(records[i]))
		}
	}
	return run
}

func (r *rig) exported(id string) string {
	r.t.Helper()
	return r.ask(http.MethodGet, "/runs/"+id+"/export/json", "")
}

func trialsOf(run *record.Run) (trials int) {
	for _, result := range run.Results {
		trials += len(result.Trials)
	}
	return trials
}

func (r *rig) redis() rueidis.Client {
	r.t.Helper()
	client, err := rueidis.NewClient(rueidis.MustParseURL(r.servers.RedisURL))
	r.check(err)
	return client
}

// footprint counts what trials have on the servers.
type footprint struct{ schemas, keys, locks int }

func (r *rig) footprint() footprint {
	r.t.Helper()
	client := r.redis()
	defer client.Close()
	keys, err := client.Do(r.t.Context(), client.B().Dbsize().Build()).AsInt64()
	r.check(err)
	return footprint{
		schemas: storetest.Count(r.t, r.servers.PostgresURL, `pg_namespace WHERE nspname LIKE 'locklab\_%'`),
		locks:   storetest.Count(r.t, r.servers.PostgresURL, "pg_locks WHERE locktype = 'advisory'"),
		keys:    int(keys),
	}
}

func (r *rig) awaitClean() {
	r.t.Helper()
	eventually(r.t, "no schema, key or lock to be left", func() bool { return r.footprint() == footprint{} })
}

// task is a line of ps.
type task struct {
	pid, parent int
	state       byte
}

// tasks lists the machine's live processes.
func (r *rig) tasks() (tasks []task) {
	r.t.Helper()
	listing, err := exec.Command("ps", "-A", "-o", "pid=,ppid=,stat=").Output()
	r.check(err)
	for line := range strings.Lines(string(listing)) {
		fields := strings.Fields(line)
		pid, _ := strconv.Atoi(fields[0])
		parent, _ := strconv.Atoi(fields[1])
		if state := fields[2][0]; state != 'Z' {
			tasks = append(tasks, task{pid, parent, state})
		}
	}
	return tasks
}

func descendants(tasks []task, pid int) (found []task) {
	for _, t := range tasks {
		if t.parent == pid {
			found = append(append(found, t), descendants(tasks, t.pid)...)
		}
	}
	return found
}

// end signals a process, and waits until all that it started have gone too.
func (r *rig) end(p *process, signal syscall.Signal) outcome {
	r.t.Helper()
	if signal == syscall.SIGKILL {
		r.check(p.Signal(syscall.SIGSTOP)) // so that it starts no child unseen
	}
	family := descendants(r.tasks(), p.Pid)
	ended := p.stop(signal)
	eventually(r.t, fmt.Sprint("the processes ", family, " to go"), func() bool {
		return !slices.ContainsFunc(r.tasks(), func(live task) bool {
			return slices.ContainsFunc(family, func(t task) bool { return t.pid == live.pid })
		})
	})
	return ended
}
