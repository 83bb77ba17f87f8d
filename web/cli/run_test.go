package cli

import (
	"net/http"
	"os"
	"reflect"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"locklab/runner/audit"
	"locklab/runner/record"
	"locklab/store"
	"locklab/store/storetest"
)

// quick is the arguments of a sale that is over in a moment.
func quick(more ...string) []string {
	return append([]string{"--stock", "10", "--requests", "40", "--workers", "8", "--pool-size", "8", "--repeats", "1", "--warmup=false"}, more...)
}

// endlessFile is a run whose first point ends at once, and whose second outlasts any test.
const endlessFile = `strategies = ["pessimistic"]
workers = 2
pool_size = 2
repeats = 1
warmup = false
timeout = "1h"
[[points]]
name = "short"
requests = 4
[[points]]
name = "endless"
rate = 1
`

// startEndless returns once the run has stored its first trial.
func (u *user) startEndless(flags ...string) *process {
	u.tb.Helper()
	u.write("endless.toml", endlessFile)
	p := u.start(append([]string{"run", "endless.toml", "--json"}, flags...)...)
	storetest.Eventually(u.tb, "the first trial", func() bool {
		entries := decode[[]store.Entry](u.tb, u.must("list", "--json", "--status", "running"))
		return len(entries) == 1 && entries[0].Verdict != ""
	})
	return p
}

func wantAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	text = strings.Join(strings.Fields(text), " ")
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func TestRunJSONHasThePublicShape(t *testing.T) {
	t.Parallel()
	out := newUser(t).must(append([]string{"run", "--json"}, quick("--strategies", "pessimistic,redis-lua", "--sweep", "work=0,1 ms")...)...)
	var root any = decode[map[string]any](t, out)
	at := func(path string) any {
		value := root
		for key := range strings.SplitSeq(path, ".") {
			if list, isList := value.([]any); isList {
				value = list[len(list)-1]
			}
			object, _ := value.(map[string]any)
			value = object[key]
		}
		return value
	}
	for path, want := range map[string]any{
		"format": 1.0, "status": "done", "settings.stock": 10.0, "settings.lease": "3s",
		"results.strategy": "redis-lua", "results.point.work": "1ms", "results.verdict": "held", "results.trials.verdict": "held",
		"results.trials.outcomes.sold": 10.0, "results.trials.outcomes.sold_out": 30.0,
		"results.trials.units_sold": 10.0, "results.trials.stock_left": 0.0, "results.trials.retries": 0.0,
		"results.trials.deadlocks": 0.0, "results.trials.pool_timeouts": 0.0, "results.trials.faults_fired": 0.0,
		"results.trials.findings.oversold": 0.0, "results.trials.findings.drift": 0.0,
	} {
		if got := at(path); got != want {
			t.Errorf("%s = %v, want %v", path, got, want)
		}
	}
	for _, figure := range []string{"elapsed_ms", "sales_per_s", "requests_per_s", "service_ms.all.p50", "service_ms.sold.p99", "response_ms.all.max"} {
		if n, _ := at("results.trials." + figure).(float64); n <= 0 {
			t.Errorf("%s = %v, want a measurement", figure, n)
		}
	}
	if at("id") == nil || at("title") == nil || at("environment") == nil {
		t.Error("id, title or environment is missing")
	}
}

func TestAViolationIsAResultUnlessChecked(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	// The stall holds every reader until all have read, which forces the lost update.
	o := u.try(append([]string{"run"}, quick("--strategies", "none,atomic", "--stall-share", "100%", "--stall", "20ms", "--title", "쿠폰 세일")...)...)
	if o.status != exitDone || o.stderr != "" || strings.ContainsAny(o.stdout, "\x1b\r") {
		t.Errorf("off a terminal there must be no bar, colour or complaint: %v", o)
	}
	wantAll(t, o.stdout, "쿠폰 세일", "none violated in 1 trial", "atomic held in 1 trial", "10 of 10", "Oversold:", "Request", "locklab serve")

	if o := u.try("show", "last", "--check", "--json"); o.status != exitCheckMissed || decode[*record.Run](t, o.stdout).Verdict() != audit.Violated {
		t.Errorf("--check on a violation: %v", o)
	}
	for mark, want := range map[string]int{"1h": exitDone, "1ns": exitCheckMissed} {
		if o := u.try(append([]string{"run", "--check"}, quick("--strategies", "atomic", "--require-p99", mark)...)...); o.status != want {
			t.Errorf("--require-p99 %s: %v\nwant exit status %d", mark, o, want)
		}
	}
}

func TestFlagsWinOverFileAndPreset(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("sale.toml", "\ufeffStock = \"1,000\"\r\nrequests = 7\r\nwatchdog = true\r\nrequest_key = true\r\n")
	run := u.run("sale.toml", "--preset", "Lost_Update", "--requests", " 9 ", "--watchdog", "false", "--request-key=false", "--one_per_buyer", "--work", "250µs")
	s := run.Settings
	if s.Stock != 1000 || s.Requests != 9 || s.Workers != 32 || s.Watchdog || s.RequestKey || !s.OnePerBuyer || len(run.Results) != 2 {
		t.Errorf("got %+v", run.Experiment)
	}
}

func TestAnExportedExperimentRunsTheSameAgain(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	for _, args := range [][]string{
		quick("--strategies", "atomic", "--sweep", "items=1,2", "--request-key=false", "--title=--it's $HOME", "--notes", "a\nEOF\n`b`", "--tags", "x y,한"),
		{"--preset", "lost-update"},
	} {
		first := u.run(args...)
		for _, script := range []string{
			`eval "$(locklab export ` + first.ID + ` --format command)"`,
			"locklab export " + first.ID + " --format toml | locklab run -",
		} {
			o := u.shell(script)
			again := decode[record.Run](t, u.must("show", "last", "--json"))
			if o.status != 0 || again.ID == first.ID || !reflect.DeepEqual(again.Experiment, first.Experiment) {
				t.Errorf("%s: %v\ngot %+v\nwant %+v", script, o, again.Experiment, first.Experiment)
			}
		}
	}
}

func TestCtrlCKeepsFinishedTrials(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	o := u.startEndless().stop(os.Interrupt)
	run := decode[record.Run](t, o.stdout)
	if o.status != exitFailed || run.Status != record.Cancelled || len(run.Results[0].Trials) != 1 || run.Results[1].Measured() {
		t.Errorf("got %v", o)
	}
	wantAll(t, u.must("show", run.ID), "cancelled after 1 of 2 trials")
}

func TestARunWaitsItsTurnUntilTheOneAheadIsCancelled(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	first := u.startEndless()
	second := u.start(append([]string{"run"}, quick("--strategies", "atomic")...)...)
	second.await("behind 1 run")
	wantAll(t, u.must("cancel", "last~1"), "cancelled")
	if first, second := first.wait(), second.wait(); first.status != exitFailed || second.status != exitDone {
		t.Errorf("the cancelled run: %v\nthe waiting run: %v", first, second)
	}
}

func TestARunThatIsDeletedUnderWayCouldNotBeCarriedOut(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	running := u.startEndless()
	u.must("delete", "last", "--yes")
	if o := running.wait(); o.status != exitFailed {
		t.Errorf("got %v", o)
	}
}

func get(t testing.TB, address, token string) (status int, body string) {
	t.Helper()
	return call(t, address, token, "GET ")
}

func TestRunWhileServeIsUpLinksToItsPage(t *testing.T) {
	t.Parallel()
	u := newEmbeddedUser(t)
	server, address := u.serve()
	out := u.must(append([]string{"run"}, quick("--strategies", "redis-lua", "--title", "Shared servers")...)...)
	link := regexp.MustCompile(regexp.QuoteMeta(address) + `/runs/\w+`).FindString(out)
	if link == "" || strings.Contains(out, u.token()) {
		t.Fatalf("want a link to %s, and no token, in:\n%s", address, out)
	}
	if status, page := get(t, link, ""); status != http.StatusOK || !strings.Contains(page, "Shared servers") {
		t.Errorf("%s answers %d", link, status)
	}
	for _, command := range [][]string{{"trend", link}, {"compare", link, u.run(quick("--strategies", "redis-lua")...).ID, "--baseline", "last"}} {
		page := regexp.MustCompile(`http://\S+`).FindString(u.must(command...))
		if status, _ := get(t, page, u.token()); status != http.StatusOK {
			t.Errorf("%s links to %s, which answers %d", command[0], page, status)
		}
	}
	if o := u.try("serve", "--listen", address); o.status != exitFailed || !strings.Contains(o.stderr, "in use") {
		t.Errorf("a second serve on the port: %v", o)
	}
	if o := server.stop(syscall.SIGTERM); o.status != exitDone || o.stderr != "" {
		t.Errorf("stopping serve: %v", o)
	}
	if out := u.must("show", link); strings.Contains(out, address) || !strings.Contains(out, "Shared servers") {
		t.Errorf("after serve has stopped:\n%s", out)
	}
}
