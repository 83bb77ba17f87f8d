package web

import (
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"locklab/runner/record"
	"locklab/store"
)

func createdAt(moment string) func(*record.Run) {
	return func(run *record.Run) { run.CreatedAt, _ = time.Parse(time.DateTime, moment) }
}

var listedTitle = regexp.MustCompile(`class="run-title"[^>]*>([^<]*)`)

func TestThePageAndTheAPIListTheSameRunsForAnAddress(t *testing.T) {
	site, _ := newPuppetSite(t)
	site.seed(`{"title": "B", "notes": "Black Friday", "tags": ["a&b"], "strategies": ["atomic"]}`, createdAt("2026-03-01 10:00:00"))
	site.seed(`{"title": "쿠폰", "strategies": ["none"]}`, createdAt("2026-03-02 23:30:00"))
	site.seed(`{"title": "A", "strategies": ["none", "batch"]}`, createdAt("2026-03-04 00:00:00"))
	for query, want := range map[string]string{
		"":                              "A 쿠폰 B",
		"q=&strategy=&from=":            "A 쿠폰 B",
		"q=+friday+BLACK":               "B",
		"q=" + url.QueryEscape("쿠폰"):    "쿠폰",
		"q=%25":                         "",
		"strategy=none&verdict=Held":    "A",
		"tag=a%26b":                     "B",
		"status=failed":                 "",
		"from=2026-03-02&to=2026-03-03": "쿠폰",
		"to=2026-03-02":                 "쿠폰 B",
		"to=2026-03-02&zone=Asia/Seoul": "B",
		"sort=oldest&per_page=2&page=2": "A",
		"sort=title&q=o":                "A B 쿠폰",
	} {
		var onPage, inAPI []string
		for _, match := range listedTitle.FindAllStringSubmatch(site.get("/runs?"+query).want(http.StatusOK).Body, -1) {
			onPage = append(onPage, match[1])
		}
		for _, entry := range decoded[store.Page](site.get("/api/runs?" + query).want(http.StatusOK)).Runs {
			inAPI = append(inAPI, entry.Title)
		}
		if strings.Join(onPage, " ") != want || !slices.Equal(onPage, inAPI) {
			t.Errorf("?%s: the page lists %v and the API %v, want %s", query, onPage, inAPI, want)
		}
	}
	site.get("/runs?q=o&tag=&per_page=1&page=2").want(http.StatusOK, "page 2 of 3", "/runs?page=1&amp;per_page=1&amp;q=o", "/runs?page=3&amp;")

	const bad = "?verdict=safe&from=03/02&page=x&sort=best&zone=Mars"
	if got := badKeys(site.get("/api/runs" + bad)); !slices.Equal(got, []string{"from", "page", "sort", "verdict", "zone"}) {
		t.Errorf("named %v", got)
	}
	site.get("/runs"+bad).want(http.StatusUnprocessableEntity, "Left out of the search", "3 runs")
}

func TestAnEmptyListSaysWhy(t *testing.T) {
	site, _ := newPuppetSite(t)
	site.get("/runs").want(http.StatusOK, "No runs yet")
	site.get("/runs?q=x").want(http.StatusOK, "No run matches")
	site.get("/api/runs").want(http.StatusOK, `"runs":[]`)
}

func TestEditingAndDeleting(t *testing.T) {
	site, _ := newPuppetSite(t)
	run := site.seed(`{"title": "Old", "tags": ["a", "b"], "strategies": ["atomic"]}`)
	edit, remove := "/runs/"+run.ID+"/edit", "/runs/"+run.ID+"/delete"

	form := formIn(site.get(edit).want(http.StatusOK)).values
	form.Set("title", "<script>alert(1)</script>")
	form.Set("notes", "bell\a")
	if shown := formIn(site.postForm(edit, form).want(http.StatusUnprocessableEntity)); shown.values.Get("title") != form.Get("title") {
		t.Errorf("a refused edit came back as %v", shown.values)
	}
	form.Set("notes", "Fine")
	site.postForm(edit, form).want(http.StatusSeeOther)
	if got := site.stored(run.ID); got.Title != form.Get("title") || got.Notes != "Fine" || !slices.Equal(got.Tags, run.Tags) {
		t.Errorf("stored %q, %q, %q", got.Title, got.Notes, got.Tags)
	}
	for _, path := range []string{"/runs", edit, remove, "/?from=" + run.ID} {
		site.get(path).want(http.StatusOK, "&lt;script&gt;alert(1)").lacks("<script>alert")
	}

	site.stored(run.ID) // the question deleted nothing
	site.post(remove, "").want(http.StatusSeeOther)
	site.get("/runs/"+run.ID).want(http.StatusNotFound, "may have been deleted")
}
