package store_test

import (
	"encoding/json"
	"testing"

	"locklab/runner/record"
	"locklab/runner/spec"
	"locklab/runner/testbed"
	"locklab/store"
	"locklab/store/storetest"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// fixture is a store with a way in behind its back.
type fixture struct {
	*store.Store
	t   *testing.T
	url string
}

func newFixture(t *testing.T) fixture {
	t.Helper()
	t.Parallel()
	url := testbed.Database(t)
	return fixture{Store: storetest.Open(t, url), t: t, url: url}
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func small(strategies ...string) spec.Experiment {
	experiment := storetest.Experiment(strategies...)
	experiment.Settings.Stock, experiment.Settings.Requests, experiment.Settings.Repeats = 5, 20, 3
	return experiment
}

// add imports a small finished run, after the change if there is one.
func (f fixture) add(change func(*record.Run), strategies ...string) *record.Run {
	f.t.Helper()
	run, records := storetest.Run(small(strategies...))
	if change != nil {
		change(run)
	}
	created, err := f.Import(f.t.Context(), run, records)
	if !created || err != nil {
		f.t.Fatalf("import: created = %v, %v", created, err)
	}
	return run
}

func (f fixture) get(id string) *record.Run {
	f.t.Helper()
	run, err := f.Get(f.t.Context(), id)
	check(f.t, err)
	return run
}

func (f fixture) records(id string, result int) []byte {
	f.t.Helper()
	records, err := f.Records(f.t.Context(), id, result)
	check(f.t, err)
	return records
}

func assertSame(t *testing.T, got, want *record.Run) {
	t.Helper()
	a, err := json.Marshal(got)
	check(t, err)
	b, err := json.Marshal(want)
	check(t, err)
	if string(a) != string(b) {
		t.Errorf("got  %.2000s\nwant %.2000s", a, b)
	}
}

func relabel(title, notes string, tags ...string) func(*record.Run) {
	return func(run *record.Run) { run.Title, run.Notes, run.Tags = title, notes, tags }
}
