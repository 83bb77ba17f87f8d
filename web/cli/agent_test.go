package cli

import (
	"fmt"
	"math"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"locklab/runner/queue"
	"locklab/runner/record"
	"locklab/runner/testbed"
	"locklab/store/storetest"
)

const onThreeHosts = `"hosts": 3, "instances": 3, "stock": 30, "requests": 90, "workers": 6, "pool_size": 6, "warmup": false, "repeats": 1, "timeout": "1h"`

// endlessOnHosts has two brief trials and then one, with the settings, that outlasts any test.
func endlessOnHosts(strategy, settings string) string {
	return fmt.Sprintf(`{%s, "points": [
		{"name": "brief", "strategies": ["atomic", "redis-lua"]},
		{"name": "endless", "strategies": [%q], "stock": 20000, "requests": 20000, "rate": 20%s}]}`, onThreeHosts, strategy, settings)
}

// fleet is a deployment with agents.
type fleet struct {
	*deployment
	agents map[string]*process
}

func newFleet(t *testing.T) *fleet {
	servers := holdServers(t, t.TempDir())
	return &fleet{newDeployment(t, servers.StoreURL, servers), map[string]*process{}}
}

// join starts an agent, whose environment is the dashboard's but for some variables.
func (f *fleet) join(name string, variables ...string) *process {
	own := *f.user
	own.env = append(slices.Clone(f.env), variables...)
	f.agents[name] = own.start("agent", "--name", name)
	f.agents[name].await("is up")
	return f.agents[name]
}

func (f *fleet) listed() []record.Agent {
	return decode[[]record.Agent](f.t, f.ask(http.MethodGet, "/api/agents", ""))
}

func (f *fleet) inStore(from string) int { return storetest.Count(f.t, f.servers.StoreURL, from) }

// awaitIdle waits until no agent has an instance, and the store holds nothing but the agents that are up.
func (f *fleet) awaitIdle(up int) {
	f.t.Helper()
	for _, agent := range f.agents {
		f.awaitNoLoad(agent)
	}
	for table, rows := range map[string]int{"parties": up, "river_queue": up, "river_job": 0, "messages": 0} {
		storetest.Eventually(f.t, fmt.Sprint(rows, " rows in ", table), func() bool { return f.inStore("locklab."+table) == rows })
	}
	storetest.Eventually(f.t, "no schema or key to be left", func() bool { return f.leftovers() == leftovers{locks: up} }) // an agent holds one
}

func (f *fleet) refuses(status int, reason string, args ...string) {
	f.t.Helper()
	o := f.try(append([]string{"run", "--hosts", "3", "--instances", "3", "--repeats", "1"}, args...)...)
	if o.status != status || !strings.Contains(o.stderr, reason) {
		f.t.Errorf("want %q: %v", reason, o)
	}
}

func (f *fleet) expectFailure(id, reason string) {
	f.t.Helper()
	if run := f.expect(id, record.Failed); !strings.Contains(run.Error, reason) || trialsOf(run) != 2 {
		f.t.Errorf("failed with %q and %d trials, want %q and 2", run.Error, trialsOf(run), reason)
	}
}

func TestThreeAgents(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	f.join("one")
	f.join("two", "LOCKLAB_TEST_CLOCK_SKEW=90m")
	// Each step leaves the fleet as the next one needs it.
	for _, step := range []func(*fleet){
		testUnfitAgentsAreRefused, testTheAuditIsExactWithAClockThatIsOff, testAJobRunsOnceAndACancelStopsIt,
		testAgentsStopWithTheirRun, testAKilledAgentFailsTheRun,
	} {
		step(f)
	}
}

func testUnfitAgentsAreRefused(f *fleet) {
	f.refuses(exitBadInput, "needs 3 agents, and only 2 can take part")
	for variable, reason := range map[string]string{
		"LOCKLAB_POSTGRES_URL=" + f.servers.StoreURL:         "the Postgres database under test is not this run's: give the agent the run's with --postgres-url",
		"LOCKLAB_REDIS_URL=" + testbed.Servers(f.t).RedisURL: "--redis-url (on the agent astray)",
	} {
		astray := f.join("astray", variable)
		f.refuses(exitFailed, reason, "--strategies", "redis-lua")
		if o := astray.stop(syscall.SIGTERM); o.status != exitDone {
			f.t.Error(o)
		}
		delete(f.agents, "astray")
	}
	f.join("three")
	f.must("new", "checkout")
	f.refuses(exitBadInput, "without --allow-files", "--strategies", "checkout.star")

	const setVersion = `UPDATE locklab.parties SET agent = agent || jsonb_build_object('version', $1::text) WHERE agent->>'name' = 'two'`
	version := f.listed()[0].Version
	storetest.Exec(f.t, f.servers.StoreURL, setVersion, "v0.0.1")
	f.refuses(exitBadInput, "two is version v0.0.1")
	if page := f.ask(http.MethodGet, "/agents", ""); strings.Count(page, "another version") != 1 || !strings.Contains(page, ">three<") {
		f.t.Errorf("the page of agents: %s", page)
	}
	storetest.Exec(f.t, f.servers.StoreURL, setVersion, version)
	f.awaitIdle(3)
}

func testTheAuditIsExactWithAClockThatIsOff(f *fleet) {
	storetest.Exec(f.t, f.servers.StoreURL, `
		CREATE TABLE locklab.passed (body bytea);
		CREATE FUNCTION locklab.note() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN
			INSERT INTO locklab.passed VALUES (coalesce((to_jsonb(NEW)->>'body')::bytea, convert_to(NEW::text, 'UTF8'))); RETURN NULL; END$$;
		CREATE TRIGGER note AFTER INSERT ON locklab.messages FOR EACH ROW EXECUTE FUNCTION locklab.note();
		CREATE TRIGGER note AFTER INSERT ON locklab.river_job FOR EACH ROW EXECUTE FUNCTION locklab.note();
		CREATE TRIGGER note AFTER INSERT ON locklab.parties FOR EACH ROW EXECUTE FUNCTION locklab.note()`)
	f.write("three.json", `{`+onThreeHosts+`, "points": [
		{"name": "sound", "strategies": ["pessimistic", "redis-lua"]},
		{"name": "holds", "strategies": ["atomic"], "hold": "50ms", "pay_share": 0.3, "late_pay_share": 0.3, "reads_per_buy": 1},
		{"name": "no lock across hosts", "strategies": ["mutex"], "stock": 1, "requests": 3, "work": "500ms"},
		{"name": "a kill on one host", "strategies": ["pessimistic"], "hosts": 1, "kill_instance": true}]}`)
	run := f.run("three.json")
	var got []string
	for _, r := range run.Results {
		t := r.Trials[0]
		got = append(got, fmt.Sprint(t.Verdict, " ", t.Outcomes.Total(), " ", len(r.Detail.Faults)))
	}
	if want := []string{"held 90 0", "held 90 0", "held 90 0", "violated 3 0", "held 90 1"}; !slices.Equal(got, want) {
		f.t.Errorf("verdicts, requests and faults are %q, want %q", got, want)
	}
	// All three read the last unit only if they started together.
	if sold := run.Results[3].Trials[0].Outcomes.Sold; sold != 3 || run.Results[0].Trials[0].Outcomes.Sold != 30 {
		f.t.Errorf("%d hosts sold the last unit, and the row lock sold %+v", sold, run.Results[0].Trials[0].Outcomes)
	}
	for i, name := range []string{"one", "three", "two"} {
		host, offMS := run.Environment.Hosts[i], map[string]float64{"two": 90 * 60_000}[name]
		if host.Name != name || host.ClockErrorMS <= 0 || math.Abs(host.ClockOffMS-offMS) > host.ClockErrorMS+1 || host.CPUCores[0] <= 0 {
			f.t.Errorf("%s is recorded as %+v", name, host)
		}
	}
	if shown := strings.Join(strings.Fields(f.must("show", "last", "--full")), " "); !strings.Contains(shown, "Host 3 clock off by 90 min, corrected") {
		f.t.Error(shown)
	}

	holding := func(text string) int {
		return f.inStore(fmt.Sprintf("locklab.passed WHERE position('%s'::bytea IN body) > 0", text))
	}
	redis, err := url.Parse(f.servers.RedisURL)
	f.check(err)
	if sockets := filepath.Dir(filepath.Dir(redis.Path)); holding("pessimistic") == 0 || holding(sockets) > 0 || !strings.Contains(f.servers.PostgresURL, sockets) {
		f.t.Errorf("of what passed through the store, %d rows name a strategy and %d name %s", holding("pessimistic"), holding(sockets), sockets)
	}
	f.awaitIdle(3)
}

func testAJobRunsOnceAndACancelStopsIt(f *fleet) {
	id := f.submit(endlessOnHosts("redis-lua", ""))
	f.awaitState(id, inEndlessTrial)
	storetest.Exec(f.t, f.servers.StoreURL, "UPDATE locklab.river_job SET state = 'available', max_attempts = 2 WHERE state = 'running'")
	storetest.Eventually(f.t, "River to hand the jobs out again, and have them back", func() bool {
		return f.inStore("locklab.river_job WHERE attempt = 2 AND state = 'completed'") == 3
	})
	for name, agent := range f.agents {
		if n := len(descendants(f.tasks(), agent.Pid)); n != 1 {
			f.t.Errorf("%s has %d instances", name, n)
		}
	}
	f.ask(http.MethodPost, "/api/runs/"+id+"/cancel", "")
	f.expect(id, record.Cancelled)
	f.awaitIdle(3)
}

func testAgentsStopWithTheirRun(f *fleet) {
	command, id := f.command(f.servers.StoreURL, endlessOnHosts("redis-lua", ""))
	f.awaitState(id, inEndlessTrial)
	command.stop(os.Kill)
	f.expect(id, record.Interrupted)
	f.expect(f.submit(brief), record.Done) // which clears up after it, as on one machine
	f.awaitIdle(3)
}

func testAKilledAgentFailsTheRun(f *fleet) {
	id := f.submit(endlessOnHosts("redis-pubsub", ""))
	f.awaitState(id, inEndlessTrial)
	f.end(f.agents["three"], syscall.SIGKILL)
	f.expectFailure(id, "the agent three has died")
	f.awaitIdle(2)
}

// Neither can be told to stop, and one of the three holds the row that the others wait for.
func TestAgentsThatAreCutOffOrSuspendedStopTheirLoadAndComeBack(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	var cable sync.RWMutex
	f.join("lost-network", "LOCKLAB_STORE_URL="+through(t, f.servers.StoreURL, &cable))
	f.join("lost-processor")
	f.join("sound")
	id := f.submit(endlessOnHosts("pessimistic", `, "work": "1m", "lock_wait": "1h"`))
	f.awaitState(id, func(state queue.State) bool { return state.Progress.Result == 2 })
	storetest.AwaitBlocked(t, f.servers.PostgresURL, 5)

	resume := f.suspend(f.agents["lost-processor"])
	cable.Lock()
	reconnect := sync.OnceFunc(cable.Unlock)
	defer reconnect()
	f.expectFailure(id, "is suspended, or is cut off from the store")
	for _, agent := range f.agents {
		f.awaitNoLoad(agent)
	}
	if left := f.leftovers(); left.schemas > 0 || len(f.listed()) == 3 {
		t.Errorf("left %+v, and the agents %+v", left, f.listed())
	}

	resume()
	reconnect()
	for _, name := range []string{"lost-network", "lost-processor"} {
		f.agents[name].await(`(?s)is up.*is up`)
	}
	f.awaitIdle(3)
	f.expect(f.submit(`{`+onThreeHosts+`, "strategies": ["atomic"]}`), record.Done)
}

// No connection breaks, and its instance may hold the row that the others wait for.
func TestAnAgentThatIsCutOffFromTheDatabaseFailsTheRun(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	var cable sync.RWMutex
	f.join("far", "LOCKLAB_POSTGRES_URL="+through(t, f.servers.PostgresURL, &cable), "LOCKLAB_REDIS_URL="+f.servers.RedisURL)
	id := f.submit(strings.Replace(endlessOnHosts("pessimistic", ""), `"hosts": 3, "instances": 3`, `"hosts": 1`, 1))
	f.awaitState(id, inEndlessTrial)
	cable.Lock()
	defer cable.Unlock()
	f.expectFailure(id, "is cut off from the Postgres under test")
}

// through gives another address of a Postgres, at which nothing passes and nothing is refused while the cable is locked.
func through(t *testing.T, address string, cable *sync.RWMutex) string {
	parsed, err := url.Parse(address)
	check(t, err)
	socket := filepath.Join(parsed.Query().Get("host"), ".s.PGSQL."+parsed.Query().Get("port"))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	pass := func(to, from net.Conn) {
		defer to.Close()
		for buffer := make([]byte, 32<<10); ; {
			n, err := from.Read(buffer)
			cable.RLock()
			cable.RUnlock() //nolint:staticcheck // it only waits
			if _, failure := to.Write(buffer[:n]); err != nil || failure != nil {
				return
			}
		}
	}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			if server, err := net.Dial("unix", socket); err == nil {
				go pass(server, client)
				go pass(client, server)
			}
		}
	}()
	host, port, _ := net.SplitHostPort(listener.Addr().String())
	return storetest.WithOption(t, storetest.WithOption(t, address, "host", host), "port", port)
}
