package web

import (
	"net/http"
	"strings"
	"testing"
)

func TestStagesOnTheFormWithoutItsScript(t *testing.T) {
	t.Parallel()
	site, _ := newSteppedSite(t)
	form := formIn(site.get("/")).values
	form.Set("stages", "1s@2,500, 9s@280")
	form.Set("requests", "77")
	site.postForm("/", form).want(http.StatusUnprocessableEntity, "the stages decide it, and bring 5,020")
	form.Set("requests", "1000") // as the form had it
	run := site.startForm(form)
	again := formIn(site.get("/?from=" + run.ID)).values
	again.Set("stages", "1s@30")
	if other := site.startForm(again); run.Settings.Requests != 5020 || other.Settings.Requests != 30 || !strings.Contains(other.Title, "30 requests") {
		t.Errorf("ran\n%s\nand then\n%s", run.TOML(), other.TOML())
	}
}

func testStagesArePreviewedAndCharted(t *testing.T, b *browser) {
	site := newSite(t)
	b.open(site.signInURL("/?strategies=atomic"))
	if b.evaluate[bool](query("#field-stages") + ".checkVisibility()") {
		t.Error("the stages are not folded away")
	}
	b.fill("#field-requests", "77")
	b.evaluate[bool](`[...document.querySelectorAll(".fold")].every((fold) => fold.open = true)`)
	shapes := `[...document.querySelectorAll(".stages polygon")].map((p) => p.getAttribute("points")).join(" | ")`
	b.fill("#field-stages", "100ms@400")
	b.until(shapes + ` === "0,100 0,0 100,0 100,100" && ` + query("#field-requests") + `.disabled`)
	b.fill("#field-stages", "100ms@400, 300 ms @ 0–200")
	b.until(shapes + ` === "0,100 0,0 25,0 25,100 | 25,100 25,100 100,50 100,100" && ` + query(".stages") + `.innerText.includes("70 requests in 400 ms")`)
	b.fill("#field-reads_per_buy", "2")
	b.fill("#field-repeats", "1")
	b.follow("#start")
	b.waitFor("#spike")
	b.wantCharts("Offered and achieved load", "Response p99 over time", "Requests waiting", "Reads' response time")
}
