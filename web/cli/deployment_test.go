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

// deployment is a user with a dashboard, on servers that no other test uses.
type deployment struct {
	*user
	t       testing.TB
	servers *embedded.Servers
	server  *process
	address string
}

// newEmbeddedDeployment has servers that come and go with the dashboard.
func newEmbeddedDeployment(t testing.TB) *deployment {
	t.Helper()
	d := &deployment{user: newEmbeddedUser(t), t: t}
	d.restart()
	d.servers = holdServers(t, d.dataDir)
	d.check(d.servers.Close()) // only their addresses were wanted
	return d
}

// newDeployment has a dashboard that was given the URLs of servers that outlive it.
func newDeployment(t testing.TB, storeURL string, servers *embedded.Servers) *deployment {
	t.Helper()
	d := &deployment{user: newEmbeddedUser(t), t: t, servers: servers}
	d.setenv("LOCKLAB_STORE_URL", storeURL)
	d.setenv("LOCKLAB_POSTGRES_URL", servers.PostgresURL)
	d.setenv("LOCKLAB_REDIS_URL", servers.RedisURL)
	d.restart()
	return d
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

func (d *deployment) check(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}

const testToken = "a-token-for-tests"

func (d *deployment) restart() { d.server, d.address = d.serve("--token", testToken) }

// send follows redirects.
func send(method, address, token, contentType, body string) (status int, answer string, err error) {
	request, err := http.NewRequest(method, address, strings.NewReader(body))
	if err != nil {
		return 0, "", err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Content-Type", contentType)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return response.StatusCode, string(text), err
}

// fetch returns the body of a good answer.
func fetch(method, address, body string) (string, error) {
	status, answer, err := send(method, address, testToken, "application/json", body)
	if err == nil && status >= http.StatusBadRequest {
		err = fmt.Errorf("%s %s: %d: %s", method, address, status, answer)
	}
	return answer, err
}

func (d *deployment) ask(method, path, body string) string {
	d.t.Helper()
	answer, err := fetch(method, d.address+path, body)
	d.check(err)
	return answer
}

func (d *deployment) submit(experiment string) (id string) {
	d.t.Helper()
	return decode[struct{ ID string }](d.t, d.ask(http.MethodPost, "/api/runs", experiment)).ID
}

// awaitState rides out a store that is away.
func (d *deployment) awaitState(id string, reached func(queue.State) bool) {
	d.t.Helper()
	var state queue.State
	storetest.Eventually(d.t, "run "+id+" to get on", func() bool {
		answer, err := fetch(http.MethodGet, d.address+"/api/runs/"+id+"/progress", "")
		return err == nil && json.Unmarshal([]byte(answer), &state) == nil && (reached(state) || state.Status.Ended())
	})
	if !reached(state) {
		d.t.Fatalf("the run ended too soon: %s: %s", state.Status, d.whole(id).Error)
	}
}

func inEndlessTrial(state queue.State) bool {
	return state.Progress.Result == 2 && state.Progress.Answered > 0
}

// expect waits for a run's end, which must have the status, and returns it whole.
func (d *deployment) expect(id string, status record.Status) *record.Run {
	d.t.Helper()
	d.awaitState(id, func(state queue.State) bool { return state.Status.Ended() })
	run := d.whole(id)
	if run.Status != status {
		d.t.Fatalf("the run is %s (%s), want %s", run.Status, run.Error, status)
	}
	if status == record.Done && trialsOf(run) != run.Trials() {
		d.t.Errorf("a finished run has %d of its %d trials", trialsOf(run), run.Trials())
	}
	return run
}

// whole reads a run as strictly as an import does, which decodes every record.
func (d *deployment) whole(id string) *record.Run {
	d.t.Helper()
	run, records, err := export.ReadJSON(strings.NewReader(d.exported(id)))
	d.check(err)
	for i, result := range run.Results {
		if result.Measured() && (records[i] == nil || result.Verdict != "held") {
			d.t.Errorf("%s is %s, with %d bytes of records", run.ResultLabel(i), result.Verdict, len(records[i]))
		}
	}
	return run
}

func (d *deployment) exported(id string) string {
	d.t.Helper()
	return d.ask(http.MethodGet, "/runs/"+id+"/export/json", "")
}

func trialsOf(run *record.Run) (trials int) {
	for _, result := range run.Results {
		trials += len(result.Trials)
	}
	return trials
}

func (d *deployment) redis() rueidis.Client {
	d.t.Helper()
	client, err := rueidis.NewClient(rueidis.MustParseURL(d.servers.RedisURL))
	d.check(err)
	return client
}

// leftovers counts what trials have on the servers.
type leftovers struct{ schemas, keys, locks int }

func (d *deployment) leftovers() leftovers {
	d.t.Helper()
	client := d.redis()
	defer client.Close()
	keys, err := client.Do(d.t.Context(), client.B().Dbsize().Build()).AsInt64()
	d.check(err)
	return leftovers{
		schemas: storetest.Count(d.t, d.servers.PostgresURL, `pg_namespace WHERE nspname LIKE 'locklab\_%'`),
		locks:   storetest.Count(d.t, d.servers.PostgresURL, "pg_locks WHERE locktype = 'advisory'"),
		keys:    int(keys),
	}
}

func (d *deployment) awaitClean() {
	d.t.Helper()
	storetest.Eventually(d.t, "no schema, key or lock to be left", func() bool { return d.leftovers() == leftovers{} })
}

// task is a line of ps.
type task struct {
	pid, parent int
	state       byte
}

// tasks lists the machine's live processes.
func (d *deployment) tasks() (tasks []task) {
	d.t.Helper()
	listing, err := exec.Command("ps", "-A", "-o", "pid=,ppid=,stat=").Output()
	d.check(err)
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
func (d *deployment) end(p *process, signal syscall.Signal) outcome {
	d.t.Helper()
	if signal == syscall.SIGKILL {
		d.check(p.Signal(syscall.SIGSTOP)) // so that it starts no child unseen
	}
	children := descendants(d.tasks(), p.Pid)
	ended := p.stop(signal)
	storetest.Eventually(d.t, fmt.Sprint("the processes ", children, " to go"), func() bool {
		return !slices.ContainsFunc(d.tasks(), func(live task) bool {
			return slices.ContainsFunc(children, func(t task) bool { return t.pid == live.pid })
		})
	})
	return ended
}
