package queue_test

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"locklab/runner"
	"locklab/runner/queue"
	"locklab/runner/record"
	"locklab/runner/spec"
	"locklab/runner/testbed"
	"locklab/store"
	"locklab/store/storetest"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// fixture is a real store, and processes whose runs do what the test tells them.
type fixture struct {
	t       *testing.T
	url     string
	store   *store.Store
	started chan *execution
	busy    atomic.Int32
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	url := testbed.Database(t)
	return &fixture{t: t, url: url, store: storetest.Open(t, url), started: make(chan *execution, queue.Limit)}
}

// process has connections of its own, as another locklab would.
type process struct {
	*queue.Queue
	fixture *fixture
	target  string
	refusal error
	tidied  atomic.Int32
	away    atomic.Bool // the servers under test
}

func (f *fixture) process(target string) *process {
	return f.processOn(storetest.Open(f.t, f.url), target)
}

func (f *fixture) processOn(s queue.Store, target string) *process {
	p := &process{fixture: f, target: target}
	p.Queue = queue.New(s, p)
	return p
}

// work makes the process a server. Calling stop is like Ctrl-C.
func (p *process) work() (stop func()) {
	ctx, cancel := context.WithCancel(p.fixture.t.Context())
	var working sync.WaitGroup
	working.Go(func() {
		if err := p.Work(ctx); err != nil {
			p.fixture.t.Error(err)
		}
	})
	p.fixture.t.Cleanup(working.Wait)
	return func() {
		cancel()
		working.Wait()
	}
}

func (f *fixture) server(target string) *process {
	p := f.process(target)
	p.work()
	return p
}

func experiment() spec.Experiment {
	e := storetest.Experiment("atomic")
	e.Settings.Stock, e.Settings.Requests = 2, 5
	return e
}

func (p *process) submit() string {
	p.fixture.t.Helper()
	run, err := p.Submit(p.fixture.t.Context(), experiment())
	check(p.fixture.t, err)
	return run.ID
}

// command starts a run as the command line does, and returns once it is queued.
func (p *process) command(ctx context.Context) (id string, wait func() (*record.Run, error)) {
	ids := make(chan string, 1)
	var once sync.Once
	var run *record.Run
	var err error
	var running sync.WaitGroup
	running.Go(func() {
		run, err = p.RunNow(ctx, experiment(), func(state queue.State) { once.Do(func() { ids <- state.ID }) })
	})
	p.fixture.t.Cleanup(running.Wait)
	return receive(p.fixture.t, ids), func() (*record.Run, error) {
		running.Wait()
		return run, err
	}
}

func (p *process) Target() string                               { return p.target }
func (p *process) Check(context.Context, spec.Experiment) error { return p.refusal }

func (p *process) CutOff(context.Context, string, []spec.Database) error { return nil }

func (p *process) Tidy(context.Context) error {
	p.tidied.Add(1)
	if p.away.Load() {
		return errors.New("cannot reach Postgres")
	}
	return nil
}

// execution is a run that has saved one trial and waits for the test.
type execution struct {
	by       *process
	ctx      context.Context
	run      *record.Run
	recorder runner.Recorder
	finish   chan error
	cleaning sync.WaitGroup // holds a stopped run back from returning
}

func (p *process) Execute(ctx context.Context, run *record.Run, recorder runner.Recorder) error {
	if p.fixture.busy.Add(1) > 1 {
		p.fixture.t.Error("two runs overlap")
	}
	defer p.fixture.busy.Add(-1)
	e := &execution{by: p, ctx: ctx, run: run, recorder: recorder, finish: make(chan error)}
	run.Results = []record.Result{record.NewResult(run.Cases()[0])}
	if err := errors.Join(recorder.Begin(ctx, run), e.trial()); err != nil {
		return err
	}
	p.fixture.started <- e
	select {
	case err := <-e.finish:
		return err
	case <-ctx.Done():
	}
	e.cleaning.Wait()
	return ctx.Err()
}

func (e *execution) trial() error {
	c := e.run.Cases()[0]
	storetest.AddTrial(&e.run.Results[0], c, time.Millisecond)
	return e.recorder.SaveResult(e.ctx, e.run, 0, []byte("records"))
}

// next returns the next run to start, which must be the one with the id.
func (f *fixture) next(id string) *execution {
	f.t.Helper()
	e := receive(f.t, f.started)
	if e.run.ID != id {
		f.t.Fatalf("run %s started, want %s", e.run.ID, id)
	}
	return e
}

// await returns the stored run once it has the status.
func (f *fixture) await(id string, status record.Status) (run *record.Run) {
	f.t.Helper()
	storetest.Eventually(f.t, "the run is "+string(status), func() bool {
		run, _ = f.store.Get(f.t.Context(), id)
		return run != nil && run.Status == status
	})
	return run
}

// complete lets the next run, which must be the one with the id, end well.
func (f *fixture) complete(id string) *process {
	f.t.Helper()
	e := f.next(id)
	e.finish <- nil
	f.await(id, record.Done)
	return e.by
}

// until reads states up to the wanted one.
func until(t *testing.T, states <-chan queue.State, want queue.State) {
	t.Helper()
	for state := receive(t, states); state != want; state = receive(t, states) {
		if state.ID == "" {
			t.Fatalf("the watch ended before %+v", want)
		}
	}
}

func receive[T any](t *testing.T, values <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-values:
	case <-time.After(time.Minute):
		t.Fatalf("waited in vain for a %T", value)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
