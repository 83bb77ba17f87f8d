package web

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"locklab/runner/record"
)

const chartsDrawn = `(document.querySelector("figure")?.scrollIntoView(), document.querySelector("[_echarts_instance_] :is(canvas, svg)"))`

func testFromTheFormToAComparison(t *testing.T, b *browser) {
	site := newSite(t)
	b.show(1366, "light")
	b.open(site.signInURL("/"))
	if !b.evaluate[bool](query("#start") + ".getBoundingClientRect().bottom <= innerHeight") {
		t.Error("Run is out of sight on a laptop")
	}
	b.click(`[data-pick="none"]`)
	b.click(`[name="strategies"][value="atomic"]`)
	b.click(`[name="strategies"][value="redis-lua"]`)
	b.fill("#field-stock", "10")
	b.fill("#field-requests", "40")
	b.fill("#field-workers", "4")
	b.fill("#field-pool_size", "4")
	b.until(query("#plan") + `.innerText.includes("12 trials")`)
	b.follow("#start")
	b.until(chartsDrawn)
	if page := b.text("main"); !strings.Contains(page, "held in 6 trials") || !strings.Contains(page, "10 of 10") {
		t.Errorf("the result page reads:\n%s", page)
	}

	b.follow(`a[href^="/?from="]`)
	b.fill("#field-workers", "2")
	b.follow("#start")
	b.until(chartsDrawn)

	// One run is ticked on each page of the history.
	b.open(site.URL + "/runs?per_page=1")
	b.click(`[name="runs"]`)
	b.follow(`[rel="next"]`)
	b.click(`[name="runs"]`)
	b.follow(`#compare [type="submit"]`)
	b.until(`location.pathname === "/compare" && /workers/i.test(document.body.innerText)`)
	b.until(chartsDrawn)
}

func testTheLivePageFollowsTheRunAndBecomesItsResult(t *testing.T, b *browser) {
	site, lab := newSteppedSite(t)
	site.start(twoStrategies)
	b.open(site.signInURL("/runs/" + site.start(twoStrategies)))
	b.until(`document.body.innerText.includes("1 run ahead")`)
	for range 3 {
		lab.step()
	}
	const midway = `document.querySelectorAll(".stock .left").length === 37 && document.querySelector("#live-results .tone-bad")`
	b.until(midway)
	b.open(b.evaluate[string]("location.href"))
	b.until(midway)
	b.checkUsable()
	b.follow("#cancel")
	b.until(`!document.querySelector("#live") && /cancelled/i.test(document.body.innerText)`)

	b.open(site.URL + "/runs/" + site.start(twoStrategies))
	b.waitFor(".stock")
	lab.step()
	lab.step()
	b.until(chartsDrawn)
}

func testABadForm(t *testing.T, b *browser) {
	site, _ := newSteppedSite(t)
	b.open(site.signInURL("/?preset=lost-update"))
	b.fill("#field-stock", "many")
	b.fill("#field-requests", "2,000")
	b.until(query("#plan") + `.innerText.includes("1 thing to fix")`)
	b.follow("#start")
	b.until(`document.activeElement.id === "problems"`)
	if problem := b.text("#about-stock"); !strings.Contains(problem, "not a number") || b.value("#field-requests") != "2,000" {
		t.Errorf("stock is marked %q, or requests was lost", problem)
	}
	b.checkUsable()
	b.fill("#field-stock", "5\r") // Enter runs
	b.waitFor("#live")
}

func testThePrintedAddressSignsInFromAnotherSite(t *testing.T, b *browser) {
	site, _ := newSteppedSite(t)
	chat := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!DOCTYPE html><a id="stale" href="%s/?token=stale">old</a> <a id="fresh" href="%s">new</a>`, site.URL, site.signInURL("/"))
	}))
	defer chat.Close()
	elsewhere := strings.Replace(chat.URL, "127.0.0.1", "localhost", 1)

	b.open(elsewhere)
	b.follow("#stale")
	b.until(`document.querySelector(".problem") && !location.href.includes("stale")`)
	for _, link := range []string{"#fresh", "#stale"} { // a stale link signs nobody out
		b.open(elsewhere)
		b.follow(link)
		b.waitFor("#start")
		if address := b.evaluate[string]("location.href"); address != site.URL+"/" {
			t.Errorf("%s leads to %s", link, address)
		}
		if strings.Contains(b.evaluate[string]("document.referrer + document.documentElement.outerHTML"), teamToken) {
			t.Error("the page knows the token")
		}
	}
}

func testTheAccessibilityCheckCanFail(t *testing.T, b *browser) {
	site, _ := newSteppedSite(t)
	b.open(site.URL + "/nowhere")
	b.checkUsable()
	b.evaluate[bool](`document.querySelector("h1").style.color = "#eee", true`)
	if faults := b.evaluate[[]string](seriousFaults); len(faults) != 1 || !strings.HasPrefix(faults[0], "color-contrast") {
		t.Errorf("a pale heading gave %q", faults)
	}
}

func testEveryPageIsUsable(t *testing.T, b *browser) {
	site, _ := newSteppedSite(t)
	b.open(site.signInURL("/runs"))
	b.checkUsable()

	long := strings.Repeat("선착순쿠폰", 20) + strings.Repeat("W", 99)
	run := site.seed(`{"title": "` + long + `", "tags": ["` + strings.Repeat("W", 40) + `"], "strategies": ["none", "atomic"]}`)
	other := site.seed(`{"strategies": ["all"], "repeats": 1, "requests": 200}`, func(run *record.Run) {
		run.Status, run.Error = record.Failed, "Redis went away: "+strings.Repeat("x", 200)
	})
	for _, path := range []string{
		"/?from=" + run.ID, "/runs", "/strategies", "/incidents", "/agents",
		"/runs/" + run.ID, "/runs/" + run.ID + "/edit", "/runs/" + run.ID + "/delete", "/compare?runs=" + run.ID + "," + other.ID,
	} {
		b.open(site.URL + path)
		b.checkUsable()
	}
}

func testLargeTextFitsAPhone(t *testing.T, b *browser) {
	site, _ := newSteppedSite(t)
	id := site.seed(`{"tags": ["staging"], "strategies": ["none", "atomic"], "requests": 200}`).ID
	b.show(360, "light")
	for _, path := range []string{"/", "/runs", "/strategies", "/incidents", "/agents", "/runs/" + id, "/runs/" + id + "/edit", "/runs/" + id + "/delete"} {
		b.open(site.signInURL(path))
		if over := b.evaluate[int](`document.documentElement.style.fontSize = "200%", document.documentElement.scrollWidth - 360`); over > 0 {
			t.Errorf("%s scrolls sideways by %d px", path, over)
		}
	}
}
