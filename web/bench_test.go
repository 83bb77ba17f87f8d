package web

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"locklab/store/storetest"
)

// BenchmarkRequests times every page, API call and export over loopback HTTP,
// compressed as for a browser, on a small and on a large store.
func BenchmarkRequests(b *testing.B) {
	for _, size := range []int{10, 10_000} {
		b.Run(fmt.Sprintf("%d runs", size), func(b *testing.B) {
			site := newSiteWith(b, &steppedLab{})
			ids := storetest.Fill(b, site.StoreURL, size)
			for _, call := range slices.Concat(reads(site, ids), writes(site, ids[0])) {
				b.Run(call.name, call.measure)
			}
		})
	}
}

type timedCall struct {
	name string
	do   func() reply
	undo func(reply) // not timed
}

func (call timedCall) measure(b *testing.B) {
	var (
		took []time.Duration
		last reply
	)
	for b.Loop() {
		start := time.Now()
		last = call.do()
		took = append(took, time.Since(start))
		if last.Status >= http.StatusBadRequest {
			b.Fatalf("%s: status %d", last.request, last.Status)
		}
		if call.undo != nil {
			call.undo(last)
		}
	}
	slices.Sort(took)
	b.ReportMetric(0, "ns/op") // hides it: the mean includes the undoing
	b.ReportMetric(took[len(took)/2].Seconds()*1000, "p50-ms")
	b.ReportMetric(took[len(took)*95/100].Seconds()*1000, "p95-ms")
	b.ReportMetric(float64(len(last.Body))/1000, "kB")
}

func reads(site *site, ids []string) []timedCall {
	run, eight := "/runs/"+ids[0], "?runs="+strings.Join(ids[:8], ",")
	paths := [][2]string{
		{"form", "/"}, {"run again", "/?from=" + ids[0]}, {"strategies", "/strategies"}, {"incidents", "/incidents"},
		{"history", "/runs"}, {"history last page", "/runs?page=9999"}, {"history by title", "/runs?sort=title"},
		{"search", "/runs?q=spring+campaign+7"}, {"filter", "/runs?strategy=atomic&verdict=held&tag=team-3&from=2020-01-01"},
		{"result", run}, {"result of 21", "/runs/" + site.seed(`{"strategies": ["all"]}`).ID},
		{"sweep", "/runs/" + site.seed(`{"sweep": {"workers": [2, 5, 20, 50]}}`).ID},
		{"live", "/runs/" + site.start("{}")}, {"edit", run + "/edit"}, {"delete", run + "/delete"},
		{"compare 8", "/compare" + eight}, {"trend", run + "/trend"}, {"healthz", "/healthz"},
		{"api list", "/api/runs"}, {"api run", "/api" + run}, {"api progress", "/api" + run + "/progress"},
		{"api compare 8", "/api/compare" + eight}, {"api trend", "/api" + run + "/trend"},
		{"api strategies", "/api/strategies"}, {"api presets", "/api/presets"}, {"api settings", "/api/settings"},
		{"export comparison", "/compare/export/html" + eight},
	}
	for _, format := range []string{"html", "markdown", "toml", "json", "csv"} {
		paths = append(paths, [2]string{"export " + format, run + "/export/" + format})
	}
	var calls []timedCall
	for _, p := range paths {
		calls = append(calls, timedCall{name: p[0], do: func() reply { return site.get(p[1]) }})
	}
	return calls
}

func writes(site *site, id string) []timedCall {
	remove := func(id string) reply { return site.send(http.MethodDelete, "/api/runs/"+id, "") }
	removeAdded := func(r reply) { remove(decoded[receipt](r).ID) }
	spareID := strings.Repeat("a", len(id))
	file := strings.ReplaceAll(site.get("/runs/"+id+"/export/json").Body, id, spareID)
	importSpare := func() reply { return site.post("/api/runs/import", file) }
	waiting := site.start("{}")
	importSpare()
	return []timedCall{
		{name: "count trials", do: func() reply { return site.postForm("/plan", url.Values{"strategies": {"all"}}) }},
		{name: "api edit", do: func() reply { return site.send(http.MethodPatch, "/api/runs/"+id, `{"notes": "Edited"}`) }},
		{"api start", func() reply { return site.post("/api/runs", "{}") }, removeAdded},
		{"api cancel", func() reply { return site.post("/api/runs/"+waiting+"/cancel", "") }, func(reply) {
			remove(waiting)
			waiting = site.start("{}")
		}},
		{"api delete", func() reply { return remove(spareID) }, func(reply) { importSpare() }},
		{"api import", importSpare, removeAdded},
	}
}
