package batch_test

import (
	"context"
	"go/parser"
	"go/token"
	"log"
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
	file, err := parser.ParseFile(token.NewFileSet(), "doc.go", nil, parser.ParseComments)
	must(tb, err)
	var tables strings.Builder
	for line := range strings.Lines(file.Doc.Text()) {
		if strings.HasPrefix(line, "\t") {
			tables.WriteString(line)
		}
	}
	pool, err := pgxpool.New(context.Background(), testbed.Database(tb))
	must(tb, err)
	tb.Cleanup(pool.Close)
	_, err = pool.Exec(context.Background(), tables.String()+more)
	must(tb, err)
	return pool
}

// exampleTB stands in for the test that an example does not have. Its database goes with the servers.
type exampleTB struct{ testing.TB }

func (exampleTB) Helper()                           {}
func (exampleTB) Cleanup(func())                    {}
func (exampleTB) Fatal(args ...any)                 { log.Panic(args...) }
func (exampleTB) Fatalf(format string, args ...any) { log.Panicf(format, args...) }

func exampleDatabase() string {
	pool := newShop(exampleTB{}, "")
	defer pool.Close()
	return pool.Config().ConnString()
}

func TestCompilesInAnotherModule(t *testing.T) {
	dir := t.TempDir()
	sources, err := filepath.Glob("*.go")
	must(t, err)
	// Our go.mod, under another name, pins the versions that are in the module cache.
	for _, path := range append(sources, "../../../go.mod", "../../../go.sum") {
		if strings.HasSuffix(path, "_test.go") {
			continue
		}
		text, err := os.ReadFile(path)
		must(t, err)
		renamed := strings.Replace(string(text), "module locklab\n", "module example.com/shop\n", 1)
		must(t, os.WriteFile(filepath.Join(dir, filepath.Base(path)), []byte(renamed), 0o600))
	}
	run := func(args ...string) string {
		cmd := exec.Command("go", args...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOPROXY=off", "GOWORK=off")
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("go %v: %v\n%s", args, err, out)
		}
		return string(out)
	}
	run("build", ".")
	for path := range strings.FieldsSeq(run("list", "-f", `{{join .Imports " "}}`, ".")) {
		if strings.Contains(path, ".") && !strings.HasPrefix(path, "github.com/jackc/pgx/v5") {
			t.Errorf("imports %s", path)
		}
	}
}
