package sell_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"locklab/runner/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// newShop makes the tables by running the package comment, and then more.
func newShop(tb testing.TB, more string) *pgxpool.Pool {
	tb.Helper()
	pool, err := pgxpool.New(context.Background(), testbed.Database(tb))
	must(tb, err)
	tb.Cleanup(pool.Close)
	_, err = pool.Exec(context.Background(), documented(tb, "Tables")+more)
	must(tb, err)
	return pool
}

func TestTheFolderWorksInAnotherModule(t *testing.T) {
	dir := t.TempDir()
	sources, err := filepath.Glob("batch/*.go")
	must(t, err)
	// Our go.mod, under another name, pins the versions that are in the module cache.
	for _, path := range append(sources, "../../go.mod", "../../go.sum") {
		text, err := os.ReadFile(path)
		must(t, err)
		renamed := strings.Replace(string(text), "module locklab\n", "module example.com/shop\n", 1)
		must(t, os.WriteFile(filepath.Join(dir, filepath.Base(path)), []byte(renamed), 0o600))
	}
	database := testbed.Database(t)
	run := func(args ...string) string {
		cmd := exec.Command("go", args...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOPROXY=off", "GOWORK=off", "DATABASE_URL="+database)
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("go %v: %v\n%s", args, err, out)
		}
		return string(out)
	}
	run("vet", "./...")
	if out := run("test", "-tags", "example", "-v"); !strings.Contains(out, "--- PASS: Example") {
		t.Error(out)
	}
	for path := range strings.FieldsSeq(run("list", "-f", `{{join .Imports " "}}`, ".")) {
		if strings.Contains(path, ".") && !strings.HasPrefix(path, "github.com/jackc/pgx/v5") {
			t.Errorf("imports %s", path)
		}
	}
}
