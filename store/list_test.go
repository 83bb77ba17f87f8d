package store_test

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"locklab/runner/audit"
	"locklab/runner/record"
	"locklab/runner/spec"
	"locklab/store"
	"locklab/store/storetest"
)

func (f fixture) list(q store.Query) (page store.Page, ids []string) {
	f.t.Helper()
	page, err := f.List(f.t.Context(), q)
	check(f.t, err)
	for _, entry := range page.Runs {
		ids = append(ids, entry.ID)
	}
	return page, ids
}

func idsOf(runs ...*record.Run) (ids []string) {
	for _, run := range runs {
		ids = append(ids, run.ID)
	}
	return ids
}

func (f fixture) assertFinds(q store.Query, want ...*record.Run) {
	f.t.Helper()
	if page, got := f.list(q); !slices.Equal(got, idsOf(want...)) || page.Total != len(want) {
		f.t.Errorf("%+v: got %v of %d, want %v", q, got, page.Total, idsOf(want...))
	}
}

func day(n int) time.Time { return time.Date(2026, 3, n, 0, 0, 0, 0, time.UTC) }

func labelled(n int, title, notes string, tags ...string) func(*record.Run) {
	return func(run *record.Run) { run.CreatedAt, run.Title, run.Notes, run.Tags = day(n), title, notes, tags }
}

func TestListFiltersAndSorts(t *testing.T) {
	f := newFixture(t)
	a := f.add(labelled(1, "banana sale", "On staging", "prod", "Q1"), "none", "atomic", "batch")
	b := f.add(labelled(2, "Cherry sale", "", "prod"), "atomic")
	c := f.add(func(run *record.Run) {
		labelled(3, "apple", "")(run)
		run.Status, run.Points = record.Failed, []spec.Point{{Name: "broken"}, {Name: "fixed", Strategies: []string{"mutex"}}}
	}, "none")

	f.assertFinds(store.Query{}, c, b, a)
	f.assertFinds(store.Query{Sort: store.Oldest}, a, b, c)
	f.assertFinds(store.Query{Sort: store.ByTitle}, c, a, b)
	f.assertFinds(store.Query{Sort: store.Fastest}, a, b, c)
	f.assertFinds(store.Query{Search: "  STAGING banana "}, a)
	f.assertFinds(store.Query{Search: "sale batch q1"}, a)
	f.assertFinds(store.Query{Search: "apple sale"})
	f.assertFinds(store.Query{Search: b.ID[:8]}, b)
	f.assertFinds(store.Query{Search: "apple " + b.ID})
	f.assertFinds(store.Query{Strategy: "atomic"}, b, a)
	f.assertFinds(store.Query{Strategy: "mutex"}, c)
	f.assertFinds(store.Query{Verdict: audit.Violated}, c, a)
	f.assertFinds(store.Query{Verdict: audit.Held}, b, a)
	f.assertFinds(store.Query{Status: record.Failed}, c)
	f.assertFinds(store.Query{Tag: "prod", Verdict: audit.Violated}, a)
	f.assertFinds(store.Query{From: day(2), To: day(3)}, b)
	f.assertFinds(store.Query{From: time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC), To: day(2)}, a)
	if _, err := f.List(t.Context(), store.Query{Sort: "id; --"}); err == nil {
		t.Error("an unknown order was accepted")
	}

	page, _ := f.list(store.Query{Tag: "Q1"})
	if e := page.Runs[0]; e.Title != a.Title || e.Verdict != audit.Violated || e.Verdicts[audit.Held] != 2 || e.Fastest != "batch" {
		t.Errorf("entry %+v", e)
	}
	if tags, err := f.Tags(t.Context()); err != nil || !slices.Equal(tags, []string{"prod", "Q1"}) {
		t.Errorf("tags %q, %v", tags, err)
	}
}

func TestPagesCoverEveryRunOnce(t *testing.T) {
	f := newFixture(t)
	want := storetest.Fill(t, f.url, 7)
	slices.Sort(want)
	for _, sort := range store.Sorts {
		var got []string
		for n := range 3 {
			_, ids := f.list(store.Query{Sort: sort, Page: n + 1, PerPage: 3})
			got = append(got, ids...)
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Errorf("by %s: got %v, want %v", sort, got, want)
		}
	}
	if page, ids := f.list(store.Query{Page: 1 << 62, PerPage: 3}); page.Page != 1<<62 || page.Pages != 3 || len(ids) != 0 {
		t.Errorf("past the end: page %d of %d with %d runs", page.Page, page.Pages, len(ids))
	}
}

func TestSearchTakesEveryCharacterLiterally(t *testing.T) {
	f := newFixture(t)
	titles := map[string]string{ // by a search that finds it and no other
		"%": "100% off", "_": "snake_case", `c:\`: `C:\sale`, "?": "why?0", "'": "it's", "\x00": "nul\x00byte", `\u0000`: `text \u0000`,
		"쿠폰": "선착순 쿠폰 발급", "\u1112\u1161\u11ab": "한정", "ÉCLAIR": "éclair", "STRASSE": "Straße",
	}
	runs := map[string]*record.Run{}
	for search, title := range titles {
		runs[search] = f.add(labelled(1, title, ""), "atomic")
	}
	for search, run := range runs {
		f.assertFinds(store.Query{Search: search}, run)
		assertSame(t, f.get(run.ID), run)
	}
}

func TestAnyTextSurvivesAndIsFound(t *testing.T) {
	f := newFixture(t)
	run := f.add(nil, "atomic")
	awkward := rapid.StringOfN(rapid.OneOf(rapid.RuneFrom([]rune("\x00'\"\\?%_{},$ u0NUL\n")), rapid.Rune()), 1, 12, -1)
	for seed := range 150 {
		text := awkward.Example(seed)
		check(t, f.Edit(t.Context(), run.ID, relabel(text, text, text)))
		run.Title, run.Notes, run.Tags = text, text, []string{text}
		assertSame(t, f.get(run.ID), run)
		f.assertFinds(store.Query{Search: text, Tag: text}, run)
	}
}

func TestSeriesIsTheLatestFinishedRunsOfOneExperiment(t *testing.T) {
	f := newFixture(t)
	third, _, second := f.add(labelled(3, "c", ""), "atomic"), f.add(labelled(1, "a", ""), "atomic"), f.add(labelled(2, "b", ""), "atomic")
	f.add(nil, "batch")
	f.add(func(run *record.Run) { run.Status = record.Cancelled }, "atomic")
	series, err := f.Series(t.Context(), third.Fingerprint(), 2)
	if err != nil || !slices.Equal(idsOf(series...), idsOf(second, third)) {
		t.Errorf("got %v, %v", idsOf(series...), err)
	}
	many, err := f.GetMany(t.Context(), idsOf(third, second, third))
	if err != nil || !slices.Equal(idsOf(many...), idsOf(third, second, third)) {
		t.Errorf("got %v, %v", idsOf(many...), err)
	}
}
