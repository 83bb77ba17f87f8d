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
	t.Parallel()
	site, _ := newSteppedSite(t)
	b := site.seed(`{"title": "B", "notes": "Black Friday", "tags": ["a&b", "Été"], "strategies": ["atomic"]}`, createdAt("2026-03-01 10:00:00"))
	site.seed(`{"title": "쿠폰", "strategies": ["none"]}`, createdAt("2026-03-02 23:30:00"))
	a := site.seed(`{"title": "A", "tags": ["éTÉ"], "strategies": ["none", "pessimistic"]}`, createdAt("2026-03-04 00:00:00"))
	for query, want := range map[string]string{
		"":                                      "A 쿠폰 B",
		"q=&strategy=&from=":                    "A 쿠폰 B",
		"q=+friday+BLACK":                       "B",
		"q=" + url.QueryEscape("쿠폰"):            "쿠폰",
		"q=%25":                                 "",
		"verdict=Held":                          "A B",
		"strategy=none&verdict=held":            "",
		"strategy=none&verdict=violated":        "A 쿠폰",
		"strategy=pessimistic&verdict=violated": "",
		"tag=%C3%A9t%C3%A9":                     "A B",
		"q=Row+lock":                            "A",
		"q=" + b.ID[:4]:                         "B",
		"q=https://lab.example/runs/" + b.ID + "?point=1": "B",
		"q=/compare?runs=" + a.ID + "," + b.ID:            "A B",
		"tag=a%26b":                                       "B",
		"status=failed":                                   "",
		"from=2026-03-02&to=2026-03-03":                   "쿠폰",
		"to=2026-03-02":                                   "쿠폰 B",
		"to=2026-03-02&zone=Asia/Seoul":                   "B",
		"sort=oldest&per_page=2&page=2":                   "A",
		"sort=title&q=o":                                  "A B 쿠폰",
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

	site.get("/runs?tag=%C3%A9t%C3%A9").want(http.StatusOK, `<option value="Été" selected>`).lacks(`<option value="é`)

	const bad = "?verdict=safe&from=03/02&page=x&sort=best&zone=Mars"
	if got := badKeys(site.get("/api/runs" + bad)); !slices.Equal(got, []string{"from", "page", "sort", "verdict", "zone"}) {
		t.Errorf("named %v", got)
	}
	site.get("/runs"+bad).want(http.StatusUnprocessableEntity, "Left out of the search", "3 runs")
}

func TestAnEmptyListSaysWhy(t *testing.T) {
	t.Parallel()
	site, _ := newSteppedSite(t)
	site.get("/runs").want(http.StatusOK, "No runs yet")
	site.get("/runs?q=x").want(http.StatusOK, "No run matches")
	site.get("/api/runs").want(http.StatusOK, `"runs":[]`)
}

func TestEditingAndDeleting(t *testing.T) {
	t.Parallel()
	site, _ := newSteppedSite(t)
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
	for range 2 {       // as a double click does without JavaScript
		site.post(remove, "").want(http.StatusSeeOther)
	}
	site.get("/runs/"+run.ID).want(http.StatusNotFound, "may have been deleted")
}

func TestARowNamesTheStrategiesThatBroke(t *testing.T) {
	t.Parallel()
	site, _ := newSteppedSite(t)
	site.seed(`{"title": "A", "strategies": ["none", "pessimistic"], "requests": 200, "sweep": {"workers": [1, 2]}}`)
	verdicts := regexp.MustCompile(`(?s)class="run-verdicts">.*?</div>`).FindString(site.get("/runs").Body)
	if text := strings.Fields(regexp.MustCompile(`^[^>]*>|<[^>]*>`).ReplaceAllString(verdicts, " ")); strings.Join(text, " ") != "2 held 2 violated “none”" {
		t.Errorf("the row says %q", text)
	}
}

func TestAnEndDateBeforeTheStartIsExplained(t *testing.T) {
	t.Parallel()
	site, _ := newSteppedSite(t)
	for _, list := range []string{"/runs", "/api/runs"} {
		site.get(list+"?from=2026-03-05&to=2026-03-04").want(http.StatusUnprocessableEntity, "2026-03-04, is before the start date, 2026-03-05")
		site.get(list + "?from=2026-03-05&to=2026-03-05").want(http.StatusOK)
	}
}

func testDeletingFromAFilteredHistory(t *testing.T, b *browser) {
	site, _ := newSteppedSite(t)
	var ids []string
	for range 5 {
		ids = append(ids, site.seed(`{"tags": ["sale"], "strategies": ["atomic"], "repeats": 1}`).ID)
	}
	says := func(text string) { b.until(query("#compare output") + `?.textContent.includes("` + text + `")`) }
	b.open(site.signInURL("/runs?sort=oldest&tag=sale"))
	for _, id := range ids {
		b.click(`[value="` + id + `"]`)
	}
	b.follow(`[href^="/runs/` + ids[0] + `/delete"]`)
	b.follow("main .danger")
	says("was deleted. 4 of")
	b.follow(`[href^="/runs/` + ids[1] + `/edit"]`)
	b.follow("main .primary")
	b.until(`location.search === "?sort=oldest&tag=sale"`)

	// The last run of the last page leads to the page before.
	b.open(site.URL + "/runs?sort=oldest&per_page=3&page=2")
	b.follow(`[href*="/delete"]`)
	b.follow("main .danger")
	b.until(`location.search === "?page=1&per_page=3&sort=oldest"`)
	says("3 of")

	// Somebody else deletes one while the page is open.
	site.send(http.MethodDelete, "/api/runs/"+ids[3], "").want(http.StatusNoContent)
	b.click(`#compare [type="submit"]`)
	says("was deleted. 2 of")
	b.follow(`#compare [type="submit"]`)
	b.until(`location.search === "?runs=` + ids[1] + "," + ids[2] + `" && document.querySelector("figure")`)
}
