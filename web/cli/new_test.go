package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"locklab/runner/audit"
	"locklab/runner/record"
	"locklab/runner/strategy"
)

func TestNewWritesAnExampleAndNeverOverwrites(t *testing.T) {
	t.Parallel()
	u := newEmbeddedUser(t)
	for name, from := range map[string]string{"checkout": "sql", "Script.star": "lua", "my_shop-2": "http"} {
		file := strings.TrimSuffix(name, ".star") + ".star"
		want, err := strategy.Example(from)
		if said := u.must("new", name, "--from", from); err != nil || u.read(file) != string(want) || !strings.Contains(said, "--strategies "+file) {
			t.Errorf("%s: %v, and it said %s", name, err, said)
		}
	}
	u.write("checkout.star", "my work")
	if o := u.try("new", "checkout"); o.status != exitBadInput || !strings.Contains(o.stderr, "exists already") || u.read("checkout.star") != "my work" {
		t.Error(o)
	}
}

func TestNewRefusesBadNames(t *testing.T) {
	t.Parallel()
	u := newEmbeddedUser(t)
	const misspelt, taken = "name the file with", "is taken"
	for name, want := range map[string]string{
		"": misspelt, "my shop": misspelt, "가게": misspelt, "shop.py": misspelt, "a,b": misspelt, strings.Repeat("a", 65): misspelt,
		"atomic": taken, "Redis_Lua": taken, "all": taken, "nowhere/shop": "no such file or directory",
	} {
		if o := u.try("new", name); o.status != exitBadInput || !strings.Contains(o.stderr, want) {
			t.Errorf("%q: %v", name, o)
		}
	}
	if made, err := os.ReadDir(u.workDir); err != nil || len(made) > 0 {
		t.Errorf("it made %v: %v", made, err)
	}
}

func TestAFileIsFoundFromItsExperimentAndItsCommandRepeatsTheRun(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	if err := os.MkdirAll(filepath.Join(u.workDir, "ci", "files"), 0o700); err != nil {
		t.Fatal(err)
	}
	u.must("new", "ci/files/Checkout")
	u.write("ci/sale.toml", "strategies = ['files/Checkout.star', 'atomic']\nstock = 7\nrequests = 20\nworkers = 4\npool_size = 4\nrepeats = 1\nwarmup = false\nmust_survive = []\n")
	first := u.run("ci/sale.toml")
	if r := first.Results[0]; r.Strategy != "checkout" || r.Verdict != audit.Held || r.ShownTrial().UnitsSold != 7 {
		t.Fatalf("%s was %s", r.Strategy, r.Verdict)
	}
	if o := u.try("run", "ci/sale.toml", "--strategies", "files/Checkout.star"); o.status != exitBadInput || !strings.Contains(o.stderr, "there is no file files/Checkout.star") {
		t.Errorf("a flag's path starts from the current folder: %v", o)
	}

	o := u.shell("cd ci/files\n" + strings.TrimSpace(u.must("export", first.ID, "--format", "command")) + " --json")
	if o.status != exitDone {
		t.Fatal(o)
	}
	again := decode[*record.Run](t, o.stdout)
	if again.ID == first.ID || string(again.TOML()) != string(first.TOML()) || again.Listing("checkout").Source != u.read("ci/files/Checkout.star") {
		t.Errorf("it ran\n%s\nand not\n%s", again.TOML(), first.TOML())
	}
}
