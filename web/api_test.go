package web

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"locklab/runner/queue"
	"locklab/runner/record"
	"locklab/runner/report/export"
	"locklab/runner/spec"
	"locklab/runner/strategy"
	"locklab/store"
)

func badKeys(r reply) []string {
	r.tb.Helper()
	var keys []string
	for _, p := range decoded[refusal](r.want(http.StatusUnprocessableEntity)).Problems {
		keys = append(keys, p.Key)
	}
	slices.Sort(keys)
	return keys
}

func TestARunThroughTheAPI(t *testing.T) {
	t.Parallel()
	site := newSite(t)
	id := site.run(`{"strategies": ["atomic"], "stock": 5, "requests": "20", "workers": 4, "pool_size": 4, "repeats": 1}`).ID
	run := decoded[record.Run](site.get("/api/runs/" + id).want(http.StatusOK))
	if run.Format != 1 || run.Status != record.Done || run.Results[0].Verdict != "held" || run.Results[0].Trials[0].UnitsSold != 5 {
		t.Errorf("the run is %s, with %+v", run.Status, run.Results[0].Trials)
	}
	site.post("/api/runs/"+id+"/cancel", "").want(http.StatusOK, `"status":"done"`)
	site.send(http.MethodDelete, "/api/runs/"+id, "").want(http.StatusNoContent)
	for _, gone := range []string{id, "%00", "x"} {
		for _, call := range []string{"GET ", "GET /progress", "DELETE ", "PATCH ", "POST /cancel"} {
			method, rest, _ := strings.Cut(call, " ")
			site.send(method, "/api/runs/"+gone+rest, "{}").want(http.StatusNotFound, `"error":"There is no such run`)
		}
	}
}

func TestTheAPINamesEachBadKey(t *testing.T) {
	t.Parallel()
	site, _ := newSteppedSite(t)
	for body, want := range map[string][]string{
		`{"stock": -1, "lease": 5, "wokers": 3, "strategies": ["atomc"]}`: {"lease", "stock", "strategies", "wokers"},
		`{"preset": "coupon-rash"}`:                                       {"preset"},
		`{"stock": `:                                                      {"experiment"},
	} {
		if got := badKeys(site.post("/api/runs", body)); !slices.Equal(got, want) {
			t.Errorf("%s: named %v, want %v", body, got, want)
		}
	}
	site.post("/api/runs", strings.Repeat(" ", maxBody+1)).want(http.StatusRequestEntityTooLarge, "1.0 MiB")
	if site.runCount() != 0 {
		t.Error("a refused experiment was queued")
	}
}

func TestKeysWinOverAPreset(t *testing.T) {
	t.Parallel()
	site, _ := newSteppedSite(t)
	if run := site.stored(site.start(`{"preset": "lost-update", "requests": 11}`)); run.Settings.Stock != 25 || run.Settings.Requests != 11 {
		t.Errorf("ran with %v", run.Settings.Changed())
	}
	for list, n := range map[string]int{"/api/presets": len(spec.Presets()), "/api/strategies": len(strategy.Catalog.IDs())} {
		entries := decoded[[]receipt](site.get(list).want(http.StatusOK))
		if len(entries) != n || slices.ContainsFunc(entries, func(r receipt) bool { return r.ID == "" }) {
			t.Errorf("%s: %v", list, entries)
		}
	}
}

func TestSimultaneousSubmissionsAreQueuedUpToTheLimit(t *testing.T) {
	t.Parallel()
	site, _ := newSteppedSite(t)
	statuses := make([]int, queue.Limit+5)
	var all sync.WaitGroup
	for i := range statuses {
		all.Go(func() { statuses[i] = site.post("/api/runs", "{}").Status })
	}
	all.Wait()
	slices.Sort(statuses)
	want := append(slices.Repeat([]int{http.StatusAccepted}, queue.Limit), slices.Repeat([]int{http.StatusTooManyRequests}, 5)...)
	if !slices.Equal(statuses, want) || site.runCount() != queue.Limit {
		t.Errorf("%d runs are stored after the answers %v", site.runCount(), statuses)
	}
}

func TestAnEditChangesOnlyWhatItNames(t *testing.T) {
	t.Parallel()
	site, _ := newSteppedSite(t)
	id := site.seed(`{"title": "Old", "notes": "Kept", "tags": ["a", "b"], "strategies": ["atomic"]}`).ID
	patch := func(body string) reply { return site.send(http.MethodPatch, "/api/runs/"+id, body) }
	patch(`{"title": " New ", "tags": ["c"]}`).want(http.StatusOK, "New")
	if got := badKeys(patch(`{"title": "Lost", "stock": 5, "tags": 1}`)); !slices.Equal(got, []string{"stock", "tags"}) {
		t.Errorf("named %v", got)
	}
	patch(fmt.Sprintf(`{"title": %q}`, strings.Repeat("x", spec.MaxTitleLength+1))).want(http.StatusUnprocessableEntity, "limit")
	if run := site.stored(id); run.Title != "New" || run.Notes != "Kept" || !slices.Equal(run.Tags, []string{"c"}) {
		t.Errorf("stored %q, %q, %q", run.Title, run.Notes, run.Tags)
	}
}

func TestImportStoresAWholeRunOnceOrNothing(t *testing.T) {
	t.Parallel()
	here, _ := newSteppedSite(t)
	there, _ := newSteppedSite(t)
	run := there.seed(`{"title": "From afar", "strategies": ["none", "atomic"]}`)
	var exported bytes.Buffer
	if err := export.WriteJSON(&exported, run, func(i int) ([]byte, error) { return there.Store.Records(t.Context(), run.ID, i) }); err != nil {
		t.Fatal(err)
	}
	file := exported.String()
	for _, bad := range []string{"", file[:len(file)/2], `{"format": 2}`, "[]"} {
		here.post("/api/runs/import", bad).want(http.StatusUnprocessableEntity)
		here.upload("/runs/import", nil, "run.json", bad).want(http.StatusUnprocessableEntity, `aria-invalid="true"`)
	}
	here.post("/runs/import", "").want(http.StatusBadRequest, "Choose a file")
	if here.runCount() != 0 {
		t.Fatal("a bad file stored something")
	}
	here.post("/api/runs/import", file).want(http.StatusCreated, run.ID)
	here.post("/api/runs/import", file).want(http.StatusOK, run.ID)
	if to := here.upload("/runs/import", nil, "run.json", file).want(http.StatusSeeOther).Header.Get("Location"); to != "/runs/"+run.ID {
		t.Errorf("the upload leads to %q", to)
	}
	if page := "/runs/" + run.ID; here.get(page).Body != there.get(page).Body || decoded[store.Page](here.get("/api/runs")).Total != 1 {
		t.Error("the imported run has another page, or a copy")
	}
}
