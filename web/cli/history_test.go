package cli

import (
	"encoding/csv"
	"slices"
	"strings"
	"testing"

	"locklab/runner/record"
	"locklab/runner/report"
	"locklab/store"
)

func TestExportThenImportGivesAnEqualRun(t *testing.T) {
	t.Parallel()
	here, there := newUser(t), newEmbeddedUser(t)
	id := here.run(quick("--strategies", "none,redis-lua", "--work", "1ms", "--sweep", "seed=1,2", "--sweep", "items=1,2", "--title", "쿠폰")...).ID
	exported := here.must("export", id, "--format", "json")
	there.serve() // keeps the servers up between commands
	there.write("run.json", exported)
	for _, script := range []string{"locklab import run.json", "locklab import - < run.json"} {
		if o := there.shell(script); o.status != exitDone || o.stdout != id+"\n" {
			t.Errorf("%s: %v", script, o)
		}
	}
	if entries := decode[[]store.Entry](t, there.must("list", "--json")); len(entries) != 1 {
		t.Errorf("importing twice left %d runs", len(entries))
	}
	for _, format := range []string{"json", "csv", "html", "markdown", "MD", "toml", "command"} {
		if original := here.must("export", id, "--format", format); original == "" || there.must("export", id, "--format", format) != original {
			t.Errorf("the %s export differs after the import", format)
		}
	}
	if rows, err := csv.NewReader(strings.NewReader(there.must("export", id, "--format", "csv"))).ReadAll(); err != nil || len(rows) != 1+8*40 {
		t.Errorf("the CSV has %d rows, %v; want a heading and one for each request of each result", len(rows), err)
	}

	there.write("newer.json", strings.Replace(strings.Replace(exported, `"format":1`, `"format":2`, 1), `"format": 1`, `"format": 2`, 1))
	if o := there.try("import", "newer.json"); o.status != exitBadInput || !strings.Contains(o.stderr, "newer") {
		t.Errorf("a newer format: %v", o)
	}
}

func TestHistory(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	if out := u.must("list", "--json"); strings.TrimSpace(out) != "[]" {
		t.Errorf("an empty store lists %s", out)
	}
	a := u.run(quick("--strategies", "atomic", "--title", "Spring", "--notes", "kept")...).ID
	b := u.run(quick("--strategies", "atomic", "--title", "Autumn")...).ID
	c := u.run(quick("--strategies", "atomic,pessimistic", "--work", "1ms", "--title", "Winter")...).ID

	u.must("edit", strings.ToUpper(a[:8]), "--title", "봄 Spring", "--tags", "decided, q1")
	if run := decode[record.Run](t, u.must("show", "last~2", "--json")); run.Title != "봄 Spring" || run.Notes != "kept" || len(run.Tags) != 2 {
		t.Errorf("after the edit: %+v", run.Experiment)
	}
	listed := func(args string) (ids []string) {
		for _, e := range decode[[]store.Entry](t, u.must(strings.Fields("list --json "+args)...)) {
			ids = append(ids, e.ID)
		}
		return ids
	}
	for args, want := range map[string][]string{
		"": {c, b, a}, "봄": {a}, "--search winter": {c}, "--tag q1": {a}, "--strategy pessimistic": {c}, "--verdict violated": nil,
		"--sort oldest --per-page 2": {a, b}, "--per-page 2 --page 2": {a}, "--page 2": nil, "--to 2001-01-01": nil,
	} {
		if got := listed(args); !slices.Equal(got, want) {
			t.Errorf("list %s gives %v, want %v", args, got, want)
		}
	}
	wantAll(t, u.must("list"), a, "done held 봄 Spring [decided, q1]")

	if out := u.must("compare", a, c); strings.Contains(out, "lock_wait") {
		t.Errorf("a setting that does not differ is shown:\n%s", out)
	}
	wantAll(t, u.must("compare", a, c, "--baseline", c, "--all"), "Winter (baseline)", "Work 0 1ms", "Lock wait 5s 5s")
	if got := decode[report.Comparison](t, u.must("compare", a, b, "--baseline", c, "--json")); len(got.Runs) != 3 || got.Baseline != 2 {
		t.Errorf("a baseline that is not among the runs: %+v", got.Runs)
	}
	if out := u.must("trend", a); !strings.Contains(out, a) || !strings.Contains(out, b) || strings.Contains(out, c) {
		t.Errorf("the trend must have just the runs of the same experiment:\n%s", out)
	}

	missing := strings.Repeat("a", 26)
	for script, status := range map[string]int{
		"locklab delete last": exitFailed, "echo n | locklab delete last": exitFailed, "locklab delete --yes last " + missing: exitBadInput,
		"locklab export " + missing: exitBadInput, "locklab show last~3": exitBadInput, "locklab cancel last": exitDone,
	} {
		if o := u.shell(script); o.status != status || len(listed("--status done")) != 3 {
			t.Errorf("%s must exit with %d and change nothing: %v", script, status, o)
		}
	}
	if o := u.shell("echo y | locklab delete last; locklab delete --yes " + a); o.status != exitDone || !slices.Equal(listed(""), []string{b}) {
		t.Errorf("deleting: %v", o)
	}
}
