package cli

import (
	"strings"
	"testing"

	"locklab/runner/audit"
	"locklab/runner/record"
	"locklab/runner/spec"
)

func TestAnExplorationIsAGateAndAStoredRun(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	o := u.try("explore", "--strategies", "atomic,check-then-lock", "--must-survive", "kill", "--sweep", "rate=5,50", "--check", "--junit", "out.xml", "--json")
	run := decode[*record.Run](t, o.stdout)
	if o.status != exitCheckMissed || run.Kind != spec.Explore || len(run.Results) != 2 || !strings.Contains(o.stderr, "“check-then-lock” oversells when buyers collide") {
		t.Fatal(o)
	}
	if held, broke := run.Results[0], run.Results[1]; held.Verdict != audit.Held || len(held.Hazards) != 2 || broke.Verdict != audit.Violated || len(broke.Counterexample) == 0 {
		t.Errorf("got %+v", run.Results)
	}
	if u.junit(2, 1, 0); !strings.Contains(u.read("out.xml"), "SELECT stock FROM items WHERE id = 0") {
		t.Error("the report has no counterexample")
	}
	for format, want := range map[string]string{
		"csv": "atomic,,kill,held,8,true", "markdown": "| Request 1 | COMMIT", "html": `class="schedule of-2"`, "toml": `kind = "explore"`,
		"command": "locklab explore --strategies atomic,check-then-lock --must-survive kill",
	} {
		if got := u.must("export", run.ID, "--format", format); !strings.Contains(got, want) {
			t.Errorf("the %s export lacks %q:\n%.2000s", format, want, got)
		}
	}
	shown := u.must("show", run.ID)
	u.write("run.json", u.must("export", run.ID, "--format", "json"))
	u.must("delete", "--yes", run.ID)
	if u.must("import", "run.json"); u.must("show", run.ID) != shown || !strings.Contains(u.must("list", "--verdict", "violated"), "check-then-lock") {
		t.Error("it has changed on its way through an export")
	}
}

func TestARelayThatCannotWorkIsRefusedBeforeAnyServerStarts(t *testing.T) {
	t.Parallel()
	u := newEmbeddedUser(t)
	u.must("new", "service", "--from", "http")
	for want, args := range map[string][]string{
		"none of the strategies calls a service": {"--strategies", "atomic", "--relay", "6543"},
		"as --postgres-url":                      {"--strategies", "service.star", "--relay", "6543"},
		"as --mysql-url":                         {"--strategies", "service.star", "--relay", "6543", "--database", "mysql"},
		"on loopback":                            {"--strategies", "service.star", "--relay", "0.0.0.0:6543", "--postgres-url", "postgres://shop@127.0.0.1:1/shop"},
	} {
		if o := u.try(append([]string{"explore"}, args...)...); o.status != exitBadInput || !strings.Contains(o.stderr, want) {
			t.Errorf("want %q: %v", want, o)
		}
	}
}
