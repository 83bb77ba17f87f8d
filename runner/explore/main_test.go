package explore_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"locklab/runner"
	"locklab/runner/audit"
	"locklab/runner/record"
	"locklab/runner/spec"
	"locklab/runner/strategy"
	"locklab/runner/testbed"
)

func TestMain(m *testing.M) {
	runner.ServeIfChild()
	testbed.Main(m)
}

// notebook is a recorder that keeps nothing, and lets a test step in.
type notebook struct{ saved func(*record.Run) }

func (notebook) Begin(context.Context, *record.Run) error { return nil }
func (notebook) Progress(record.Progress)                 {}

func (n notebook) SaveResult(_ context.Context, run *record.Run, _ int, _ []byte) error {
	if n.saved != nil {
		n.saved(run)
	}
	return nil
}

func newLab(t *testing.T, postgresURL string, catalog strategy.Set) *runner.Lab {
	t.Helper()
	lab, err := runner.New(postgresURL, testbed.Servers(t).RedisURL)
	if err != nil {
		t.Fatal(err)
	}
	return lab.WithMySQL("", func(context.Context) (string, error) { return testbed.MySQL(t), nil }).
		Offering("", func() (strategy.Set, error) { return catalog, nil })
}

// experiment reads settings written as TOML, with semicolons for line ends. With a source, its strategy is the file mine.star.
func experiment(t *testing.T, source, settings string) (spec.Experiment, strategy.Set) {
	t.Helper()
	dir := t.TempDir()
	if source != "" {
		settings = "strategies = ['mine.star'];" + settings
		if err := os.WriteFile(filepath.Join(dir, "mine.star"), []byte(source), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	draft, err := spec.ParseTOML([]byte(strings.ReplaceAll(settings, ";", "\n")))
	if err != nil {
		t.Fatal(err)
	}
	catalog, draft, err := strategy.Catalog.Open(draft, dir)
	if err != nil {
		t.Fatal(err)
	}
	e, err := draft.Resolve(catalog)
	if err != nil {
		t.Fatal(err)
	}
	return e, catalog
}

func execute(t *testing.T, lab *runner.Lab, e spec.Experiment, recorder runner.Recorder) *record.Run {
	t.Helper()
	run := record.NewRun(e)
	if err := lab.Execute(t.Context(), run, recorder); err != nil {
		t.Fatal(err)
	}
	run.Status = record.Done
	if err := run.Validate(); err != nil {
		t.Errorf("it could not be imported: %v", err)
	}
	return run
}

// patient keeps a loaded machine from cutting a search short.
const patient = "timeout = '10m';"

func explore(t *testing.T, source, settings string) *record.Run {
	t.Helper()
	e, catalog := experiment(t, source, settings)
	return execute(t, newLab(t, testbed.Servers(t).PostgresURL, catalog), e.Exploration(), notebook{})
}

func file(t *testing.T, name string, replacements ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", name+".star"))
	if os.IsNotExist(err) {
		text, err = strategy.Example(name)
	}
	if err != nil {
		t.Fatal(err)
	}
	source := string(text)
	for pair := range slices.Chunk(replacements, 2) {
		if !strings.Contains(source, pair[0]) {
			t.Fatalf("there is no %q to replace", pair[0])
		}
		source = strings.Replace(source, pair[0], pair[1], 1)
	}
	return source
}

// story is a counterexample with a line for each event, such as "1: COMMIT".
func story(events []record.Event) string {
	var lines []string
	for _, e := range events {
		lines = append(lines, strings.Join(strings.Fields(fmt.Sprintf("%d: %s %s %s", e.Request, e.Statement, e.Reply, e.Note)), " "))
	}
	return strings.Join(lines, "\n")
}

func expect(t *testing.T, s record.Search, verdict audit.Verdict, inStory ...string) {
	t.Helper()
	if s.Verdict != verdict || verdict == audit.Held && !s.Complete || s.Broke() && s.Why != "" {
		t.Errorf("got %s after %d schedules, complete %t (%s), want %s\n%s\n%s", s.Verdict, s.Schedules, s.Complete, s.Why, verdict, s.Damage, story(s.Counterexample))
	}
	for _, want := range inStory {
		if told := s.Why + s.Damage + "\n" + story(s.Counterexample); !strings.Contains(told, want) {
			t.Errorf("there is no %q in\n%s", want, told)
		}
	}
}
