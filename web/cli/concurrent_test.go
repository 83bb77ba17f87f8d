package cli

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"
	"golang.org/x/sync/errgroup"

	"locklab/runner/queue"
	"locklab/runner/record"
	"locklab/runner/stats"
	"locklab/runner/testbed"
	"locklab/store"
	"locklab/store/storetest"
	"locklab/web"
	"locklab/web/service"
)

const single = `{"strategies": ["atomic"], "stock": 1, "requests": 2, "workers": 1, "pool_size": 1, "warmup": false, "repeats": 1}`

// assertTookTurns checks that a store has n runs, all done, one after the other.
func assertTookTurns(t *testing.T, url string, n int) {
	t.Helper()
	runs := storetest.Open(t, url)
	defer runs.Close()
	page, err := runs.List(t.Context(), store.Query{Status: record.Done, PerPage: n})
	if err != nil || page.Total != n {
		t.Fatalf("%d of %d runs are done, %v", page.Total, n, err)
	}
	slices.SortFunc(page.Runs, func(a, b store.Entry) int { return a.StartedAt.Compare(b.StartedAt) })
	for i, run := range page.Runs[1:] {
		if before := page.Runs[i]; run.StartedAt.Before(before.FinishedAt) {
			t.Errorf("run %s started at %v, and %s went on until %v", run.ID, run.StartedAt, before.ID, before.FinishedAt)
		}
	}
}

func TestTwoServersAndACommandShareANewStore(t *testing.T) {
	t.Parallel()
	url := testbed.Database(t)
	u := newUser(t)
	u.setenv("LOCKLAB_STORE_URL", url)
	u.setenv("LOCKLAB_TOKEN", testToken)
	u.write("brief.json", brief)

	// All three find the store empty before any can create it.
	release := storetest.Hold(t, url, "CREATE SCHEMA locklab")
	servers := []*process{u.start("serve", "--listen", "127.0.0.1:0"), u.start("serve", "--listen", "127.0.0.1:0")}
	command := u.start("run", "brief.json")
	storetest.AwaitBlocked(t, url, 3)
	release()

	d := &deployment{user: u, t: t}
	var ids []string
	for i := range 4 {
		d.address = servers[i%2].await(`http://\S+`)
		ids = append(ids, d.submit(brief))
	}
	u.must("run", "brief.json")
	for _, id := range ids {
		d.expect(id, record.Done)
	}
	if ended := command.wait(); ended.status != 0 {
		t.Error(ended)
	}
	assertTookTurns(t, url, 6)
}

// Not parallel, and served from this process, so that every goroutine is its own.
func TestFiftySubmissionsWithTwoHundredLivePages(t *testing.T) {
	url := testbed.Database(t)
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	listener, err := listen("127.0.0.1:0")
	d := &deployment{t: t}
	d.check(err)
	d.address = "http://" + listener.Addr().String()

	ctx, stop := context.WithCancel(t.Context())
	var serving errgroup.Group
	serving.Go(func() error {
		g := globals{StoreURL: url, PostgresURL: url}
		return g.withQueue(ctx, false, g.catalog, func(runs service.Runs) error {
			var working errgroup.Group
			working.Go(func() error { return runs.Queue.Work(ctx) })
			return errors.Join(web.Serve(ctx, listener, web.Config{Store: runs.Store, Queue: runs.Queue, Token: testToken, Log: slog.Default()}), working.Wait())
		})
	})
	defer func() {
		http.DefaultClient.CloseIdleConnections()
		stop()
		d.check(serving.Wait())
	}()

	var clients errgroup.Group
	for range 50 {
		clients.Go(func() error {
			answer, err := fetch(http.MethodPost, d.address+"/api/runs", single)
			if err != nil {
				return err
			}
			id := decode[struct{ ID string }](t, answer).ID
			for range 4 {
				clients.Go(func() error {
					events, err := fetch(http.MethodGet, d.address+"/runs/"+id+"/events", "")
					if err == nil && !strings.Contains(events, "event: ended") {
						t.Errorf("a page was not told that its run had ended: %.300s", events[max(0, len(events)-300):])
					}
					return err
				})
			}
			return nil
		})
	}
	d.check(clients.Wait())
	assertTookTurns(t, url, 50)
}

// BenchmarkTrialBesideManyPages compares a strategy's sales a second with and
// without 200 pages that follow its run and 50 runs submitted meanwhile, over
// six pairs of runs. Those clients share the machine too.
func BenchmarkTrialBesideManyPages(b *testing.B) {
	d := newEmbeddedDeployment(b)
	salesPerS := func(pages, submissions int) float64 {
		id := d.submit(`{"strategies": ["pessimistic"], "stock": 600, "requests": 600}`)
		d.awaitState(id, func(state queue.State) bool { return state.Status == record.Running })
		var clients errgroup.Group
		for range 1 + pages {
			clients.Go(func() error {
				_, err := fetch(http.MethodGet, d.address+"/runs/"+id+"/events", "")
				return err
			})
		}
		for range submissions {
			clients.Go(func() error {
				_, err := fetch(http.MethodPost, d.address+"/api/runs", single)
				return err
			})
		}
		d.check(clients.Wait())
		d.expect(d.submit(single), record.Done) // the queue is empty again
		return d.expect(id, record.Done).Results[0].Summary.SalesPerS.Median
	}
	var alone, crowded []float64
	for b.Loop() {
		for range stats.MinForInterval {
			alone, crowded = append(alone, salesPerS(0, 0)), append(crowded, salesPerS(199, 50))
		}
	}
	change := stats.Compare(alone, crowded)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(change.Ratio, "crowded/alone")
	b.ReportMetric(change.Low, "low")
	b.ReportMetric(change.High, "high")
}
