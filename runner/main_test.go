package runner_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"locklab/runner"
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
type notebook struct {
	saved    func(run *record.Run, result int)
	records  func(packed []byte)
	progress func(record.Progress)
}

func (notebook) Begin(context.Context, *record.Run) error { return nil }

func (n notebook) SaveResult(_ context.Context, run *record.Run, result int, packed []byte) error {
	if n.records != nil {
		n.records(packed)
	}
	if n.saved != nil {
		n.saved(run, result)
	}
	return nil
}

func (n notebook) Progress(p record.Progress) {
	if n.progress != nil {
		n.progress(p)
	}
}

func newLab(t *testing.T) *runner.Lab {
	t.Helper()
	servers := testbed.Servers(t)
	lab, err := runner.New(servers.PostgresURL, servers.RedisURL)
	if err != nil {
		t.Fatal(err)
	}
	return lab.WithMySQL("", func(context.Context) (string, error) { return testbed.MySQL(t), nil })
}

// quick keeps a test's trials small unless it says otherwise.
var quick = spec.Draft{Values: map[string]string{
	"repeats": "1", "warmup": "false", "stock": "20", "requests": "60", "workers": "9", "pool_size": "12",
}}

// experiment reads settings written as TOML, with semicolons for line ends.
func experiment(t *testing.T, format string, args ...any) spec.Experiment {
	t.Helper()
	draft, err := spec.ParseTOML([]byte(strings.ReplaceAll(fmt.Sprintf(format, args...), ";", "\n")))
	if err != nil {
		t.Fatal(err)
	}
	return resolve(t, draft.Over(quick))
}

func preset(t *testing.T, id string) spec.Experiment {
	t.Helper()
	p, err := spec.FindPreset(id)
	if err != nil {
		t.Fatal(err)
	}
	return resolve(t, p.Draft)
}

func resolve(t *testing.T, draft spec.Draft) spec.Experiment {
	t.Helper()
	e, err := draft.Resolve(strategy.Catalog)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func execute(t *testing.T, e spec.Experiment) *record.Run {
	t.Helper()
	run := record.NewRun(e)
	if err := newLab(t).Execute(t.Context(), run, notebook{}); err != nil {
		t.Fatal(err)
	}
	run.Status = record.Done
	return run
}

func describe(r record.Result) string {
	trial := r.ShownTrial()
	return fmt.Sprintf("%s %s %v: %s, sold %d, left %d, outcomes %v, findings %+v, %d faults",
		r.Strategy, r.PointName, r.Point, r.Verdict, trial.UnitsSold, trial.StockLeft, trial.Outcomes, trial.Findings, trial.FaultsFired)
}
