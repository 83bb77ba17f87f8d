package web

import (
	"bufio"
	"net/http"
	"net/url"
	"runtime/pprof"
	"slices"
	"strings"
	"testing"

	"locklab/runner/record"
	"locklab/store/storetest"
	"locklab/templates"
)

const twoStrategies = `{"strategies": ["none", "atomic"], "repeats": 1}`

// viewer is an open live page.
type viewer struct {
	tb       testing.TB
	response *http.Response
	lines    *bufio.Reader
}

func (s *site) watch(id string) *viewer {
	s.tb.Helper()
	response := s.request(http.MethodGet, "/runs/"+id+"/events", "")
	s.tb.Cleanup(func() { _ = response.Body.Close() })
	return &viewer{s.tb, response, bufio.NewReader(response.Body)}
}

// until reads to the first line that holds the text, and returns all that it read.
func (v *viewer) until(text string) reply {
	v.tb.Helper()
	var read strings.Builder
	for {
		line, err := v.lines.ReadString('\n')
		if read.WriteString(line); strings.Contains(line, text) {
			return reply{Status: v.response.StatusCode, Body: read.String(), tb: v.tb, request: "events"}
		}
		if err != nil {
			v.tb.Fatalf("the events ended (%v) without %q:\n%s", err, text, &read)
		}
	}
}

func TestEventsFollowARunFromTheQueueToItsEnd(t *testing.T) {
	t.Parallel()
	site, lab := newSteppedSite(t)
	first, second := site.start(twoStrategies), site.start(twoStrategies)
	v := site.watch(second)
	v.until("1 run ahead")

	site.postForm("/runs/"+first+"/cancel", url.Values{}).want(http.StatusSeeOther)
	if status := site.stored(first).Status; status != record.Cancelled {
		t.Errorf("after Cancel the run is %s", status)
	}
	v.until("About 12 s left").want(http.StatusOK, "<strong>37</strong> of 100 left", "450 of 1,000 answered")

	lab.step()
	v.until("violated")
	site.get("/runs/"+second).want(http.StatusOK, "1 of 2 trials done", "violated") // as after a reload

	lab.step()
	v.until("event: ended")
	site.watch(second).until("event: ended")
	site.get("/runs/" + second).want(http.StatusOK).lacks("data-events")
}

func TestEventsEndWhenTheRunIsDeletedOrTheServerStops(t *testing.T) {
	t.Parallel()
	site, _ := newSteppedSite(t)
	staying, deleted := site.watch(site.start(twoStrategies)), site.start(twoStrategies)
	v := site.watch(deleted)
	v.until("ahead")
	site.send(http.MethodDelete, "/api/runs/"+deleted, "").want(http.StatusNoContent)
	v.until("event: ended")

	site.stop()
	if _, err := staying.lines.WriteTo(new(strings.Builder)); err != nil {
		t.Errorf("the stream was cut off, not ended: %v", err)
	}
}

// It counts the goroutines of the whole process, so it cannot be parallel.
func TestManyViewersShareOneFeedAndLeaveNothingBehind(t *testing.T) {
	site, lab := newSteppedSite(t)
	id := site.start(twoStrategies)
	viewers := make([]*viewer, 200)
	for i := range viewers {
		viewers[i] = site.watch(id)
	}
	lab.step()
	for _, v := range viewers {
		v.until("violated")
	}
	if n := goroutinesIn("(*server).produce"); n != 1 {
		t.Errorf("%d goroutines render the run, want 1", n)
	}
	for _, v := range viewers {
		_ = v.response.Body.Close()
	}
	storetest.Eventually(t, "no goroutine serves a viewer", func() bool {
		return goroutinesIn("(*server).")+goroutinesIn("(*poller).poll") == 0
	})
}

func goroutinesIn(function string) int {
	var stacks strings.Builder
	_ = pprof.Lookup("goroutine").WriteTo(&stacks, 2)
	return len(slices.DeleteFunc(strings.Split(stacks.String(), "\n\n"), func(stack string) bool { return !strings.Contains(stack, function) }))
}

func TestTheStockIsDrawnAsItStands(t *testing.T) {
	t.Parallel()
	run := &record.Run{Results: []record.Result{{Strategy: "none"}}}
	for _, c := range []struct{ stock, sold, cells, left, over int }{
		{100, 63, 100, 37, 0}, {7, 2, 7, 5, 0}, {0, 0, 0, 0, 0},
		{1_000_000, 999_999, 100, 1, 0}, {100, 101, 100, 0, 1}, {100, 1000, 100, 0, 100},
	} {
		cells := map[templates.Cell]int{}
		trial := liveTrial(run, record.Progress{Stock: c.stock, Sold: c.sold})
		for _, cell := range trial.Cells {
			cells[cell]++
		}
		if len(trial.Cells) != c.cells || cells[templates.CellLeft] != c.left || cells[templates.CellOversold] != c.over {
			t.Errorf("%+v: drawn as %v", c, cells)
		}
	}
}

func TestTextCannotForgeAnEvent(t *testing.T) {
	t.Parallel()
	got := string(event(t.Context(), "status", templates.NewRunPlan(templates.Plan{Total: "a\r\revent: ended\n\nb"})))
	if strings.Contains(got, "\r") || strings.Contains(got, "\nevent:") || strings.Count(got, "\n\n") != 1 {
		t.Errorf("the event is %q", got)
	}
}
