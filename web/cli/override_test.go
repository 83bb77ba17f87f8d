package cli

import (
	"strings"
	"testing"

	"locklab/runner/record"
	"locklab/runner/spec"
)

func TestFlagsOverAnExportOfTheFirstRelease(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("old.toml", `title = "none, 100 coupons, 20 requests, by workers"
		strategies = ["none"]
		requests = 20
		workers = 7
		repeats = 1
		[sweep]
		workers = [2, 4]`)
	o := u.try("run", "old.toml", "--strategies", "atomic", "--json")
	wantAll(t, o.stderr, `workers: "7" is not used, as it is set by the sweep`, "Sweeping workers over 2 values: 2 · 4")
	if run := decode[record.Run](t, o.stdout); o.status != exitDone || !strings.HasPrefix(run.Title, "atomic, ") {
		t.Errorf("ran %q: %v", run.Title, o)
	}
}

func TestFlagsOverAPresetEndItsStory(t *testing.T) {
	t.Parallel()
	run := newUser(t).run("--preset", "lost-update", "--stock", "30")
	if !strings.Contains(run.Title, "30 coupons") || run.Story != (spec.Story{}) || len(run.Published) > 0 {
		t.Errorf("ran\n%s", run.TOML())
	}
}
