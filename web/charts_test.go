package web

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"locklab/runner/record"
	"locklab/runner/report"
)

// drawnCharts scrolls to every chart on view and gives the titles, failing for one that stays blank.
func (b *browser) drawnCharts() []string {
	b.t.Helper()
	const visible = `[...document.querySelectorAll(".chart")].filter((c) => c.offsetWidth)`
	titles := b.evaluate[[]string](visible + `.map((c) => c.querySelector(".chart-title").textContent)`)
	for i, title := range titles {
		chart := visible + "[" + strconv.Itoa(i) + "]"
		b.until("(" + chart + `.scrollIntoView(), ` + chart + ".dataset.drawn)")
		shapes := `echarts.getInstanceByDom(` + chart + `.querySelector(".chart-plot")).getZr().storage.getDisplayList(true)
			.filter((shape) => ["rect", "ec-polyline", "circle", "path"].includes(shape.type)).length`
		if b.evaluate[int](shapes) == 0 {
			b.t.Errorf("%q has no data drawn", title)
		}
	}
	return titles
}

func (b *browser) wantCharts(want ...string) {
	b.t.Helper()
	titles := b.drawnCharts()
	for _, title := range want {
		if !slices.Contains(titles, title) {
			b.t.Errorf("%q is not among the drawn charts %q", title, titles)
		}
	}
}

// point moves the pointer to a place in the first chart within an element, given in its data's terms, and fires an event there.
func (b *browser) point(event, within, place string) {
	b.t.Helper()
	b.evaluate[bool](`{
		const plot = ` + query(within+" .chart-plot") + `;
		plot.scrollIntoView();
		const [x, y] = echarts.getInstanceByDom(plot).convertToPixel("grid", ` + place + `);
		const box = plot.getBoundingClientRect();
		for (const type of ["mousemove", "mousedown", "mouseup", "click"]) {
			plot.querySelector("canvas").dispatchEvent(new MouseEvent(type, {bubbles: true, clientX: box.x + x, clientY: box.y + y}));
			if (type === "` + event + `") break;
		}
		true
	}`)
}

// saved writes a download to a file and gives that file's address.
func saved(t *testing.T, download reply) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "export.html")
	if err := os.WriteFile(path, []byte(download.want(http.StatusOK).Body), 0o600); err != nil {
		t.Fatal(err)
	}
	return "file://" + path
}

func testARealRunWithFaultsAndBystanders(t *testing.T, b *browser) {
	site := newSite(t)
	// With work between read and write, "none" is sure to lose updates.
	run := site.run(`{"strategies": ["none", "redis-stream"], "stock": 10, "requests": 40, "workers": 8, "work": "20ms",
		"stall_share": 1, "stall": "5ms", "bystander_rate": 500, "repeats": 1, "warmup": false}`)
	b.open(site.signInURL("/runs/" + run.ID))
	if shown := strings.Join(strings.Fields(b.text(".conclusion")), " "); !strings.HasPrefix(shown, report.Conclusion(run)) {
		t.Errorf("the page concludes %q, the report %q", shown, report.Conclusion(run))
	}
	b.wantCharts("none: the requests that prove it", "Bystanders' response time", "Service time by outcome", "Stock over time",
		"Where the service time went", "Attempts over time", "First come, first served?", "Backlog of orders")

	b.point("mousemove", "#stock", "["+strconv.FormatFloat(run.Results[0].Summary.ElapsedMS.Median/2, 'f', 1, 64)+", 5]")
	b.until(`/none: .*redis-stream: |redis-stream: .*none: /.test(` + query("#stock .chart-tooltip") + `?.textContent)`)

	surface := `echarts.getInstanceByDom(` + query("#stock .chart-plot") + `).getOption().tooltip[0].backgroundColor`
	b.show(1366, "light")
	b.until(surface + ` === "rgb(255, 255, 255)"`)
	b.show(390, "dark")
	b.until(surface + ` !== "rgb(255, 255, 255)" && ` + query("#stock canvas") + `.clientWidth < 390`)
}

func testASweep(t *testing.T, b *browser) {
	site := newSite(t)
	run := site.seed(smallSweep)
	site.seed(smallSweep, daysAgo(1))
	b.open(site.signInURL("/runs/" + run.ID))
	b.wantCharts("Sales/s by workers", "Service p99 by workers", "Response p99 by workers", "Retries per sale by workers")

	b.point("mousemove", "main", "[1, 1000]")
	atomic := record.MetricSales.Text(run.Results[3].Summary.DurableSalesPerS)
	b.until(query(".chart-tooltip") + `?.textContent.includes("atomic: ` + atomic + `")`)
	b.click(`.chart-keys [value="none"]`)
	b.until(`echarts.getInstanceByDom(` + query(".chart-plot") + `).getOption().legend[0].selected.none === false`)
	b.checkUsable()

	b.follow(`#points a[href$="point=2"]`)
	b.wantCharts("Service time by outcome", "Retries per request", "Service time by percentile", "Stock over time")
	b.click(`#latency label:has([value="response"])`)
	b.wantCharts("Response time by outcome", "Response time by percentile")

	b.open(site.signInURL("/runs/" + run.ID + "/trend"))
	b.wantCharts("Sales/s over time")
	b.checkUsable()
}

func testTheWinnerMapAndTheGauntlet(t *testing.T, b *browser) {
	site := newSite(t)
	b.open(site.signInURL("/runs/" + site.seed(`{"strategies": ["unlock-before-commit", "retry-in-transaction"], "requests": 100, "must_survive": [],
		"sweep": {"workers": [50, 5, 10, 20, 30, 40], "work": ["0", "1ms"]}}`).ID))
	b.wantCharts("Sales/s by workers, at work = 0", "Sales/s by workers, at work = 1ms")
	b.checkUsable()
	b.show(390, "light")
	if hidden := b.evaluate[[]string](`[...document.querySelectorAll(".map .word")]
		.filter((w) => w.getClientRects().length > 1 || w.getBoundingClientRect().right > Math.min(390, w.closest("td").getBoundingClientRect().right))
		.map((w) => w.textContent)`); len(hidden) > 0 {
		t.Errorf("on a phone these are broken or out of their tile: %q", hidden)
	}
	b.follow(".map tbody td:last-child a")
	b.until(query("h1") + `.textContent.includes("workers = 50, work = 0")`)

	b.open(site.signInURL("/runs/" + site.seed(smallGauntlet).ID))
	b.checkUsable()
	b.follow(".matrix td a")
	if evidence := b.text(":target"); !strings.Contains(evidence, "200 coupons issued") {
		t.Errorf("the cell led to %q", evidence)
	}
}

func testAComparison(t *testing.T, b *browser) {
	site := newSite(t)
	query := "?runs=" + site.seed(`{"strategies": ["atomic"]}`).ID + "," + site.seed(`{"strategies": ["atomic"], "workers": 5}`).ID
	b.open(site.signInURL("/compare" + query))
	b.wantCharts("Service time", "Retries per request")
	b.follow(".rebase")
	if conclusion := b.text(".conclusion"); !strings.HasPrefix(conclusion, "Against run B") {
		t.Errorf("after choosing B as the baseline it says %q", conclusion)
	}
	file := saved(t, site.get("/compare/export/html"+query))
	site.stop()
	b.open(file)
	b.wantCharts("Service time", "Retries per request")
}

func testAnExportedPageWorksOfflineAndKeepsTextAsText(t *testing.T, b *browser) {
	const hostile = `</script><img src=x onerror=alert(1)> __f__alert(2)__f__ {dot|x} <!--`
	site := newSite(t)
	quoted := strconv.Quote(hostile)
	run := site.seed(`{"title": ` + quoted + `, "notes": ` + quoted + `, "requests": 200, "strategies": ["none", "atomic"],
		"kind": "incident", "points": [{"role": "broken", "name": ` + quoted + `}, {"role": "fixed", "name": "fixed"}]}`)
	incident, sweep := saved(t, site.get("/runs/"+run.ID+"/export/html")), saved(t, site.get("/runs/"+site.seed(smallSweep).ID+"/export/html"))
	site.stop()

	b.open(incident)
	b.wantCharts("none: the requests that prove it", "Service time by outcome", "Service time by percentile", "Stock over time")
	if title := b.text("h1"); title != hostile || b.evaluate[int]("document.images.length") > 0 {
		t.Errorf("the title reads %q", title)
	}
	image := b.evaluate[[]string](`new Promise((done) => {
		HTMLAnchorElement.prototype.click = function () { done([this.download, this.href.slice(0, 22)]); };
		document.querySelector("#latency .chart-save").click();
	})`)
	if want := []string{"locklab-service-time-by-outcome.png", "data:image/png;base64,"}; !slices.Equal(image, want) {
		t.Errorf("saving gave %q, want %q", image, want)
	}

	b.open(sweep)
	if titles := b.drawnCharts(); slices.Contains(titles, "Stock over time") {
		t.Errorf("the points are open from the start: %q", titles)
	}
	b.click(`#points a[href="#point-2"]`)
	b.wantCharts("Sales/s by workers", "Stock over time")
	if n := b.evaluate[int](`performance.getEntriesByType("resource").length`); n > 0 {
		t.Errorf("the file loaded %d others", n)
	}
}

func testATrendIsInTheReadersTimeZone(t *testing.T, b *browser) {
	site, _ := newSteppedSite(t)
	site.seed(smallRace, createdAt("2026-03-01 10:00:00"))
	run := site.seed(smallRace, createdAt("2026-03-02 23:30:00"))
	_, err := chromedp.Call(b.ctx, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: "Asia/Seoul"})
	check(t, err)
	b.open(site.signInURL("/runs/" + run.ID + "/trend"))
	b.wantCharts("Sales/s over time")
	drawn := b.evaluate[[]string](`echarts.getInstanceByDom(` + query(".chart-plot") + `).getZr().storage.getDisplayList(true).map((shape) => shape.style.text ?? "")`)
	if inTable := b.evaluate[string](query("tbody time") + ".textContent"); !strings.Contains(inTable, "8:30") || !slices.Contains(drawn, inTable) {
		t.Errorf("the table says %q, and the chart %q", inTable, drawn)
	}
}
