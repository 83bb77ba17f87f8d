package web

import (
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"locklab/runner/record"
	"locklab/runner/spec"
)

func TestAValueBesideASweepOfIt(t *testing.T) {
	t.Parallel()
	site, _ := newSteppedSite(t)
	const experiment, reason = `{"workers": 7, "sweep": {"workers": "5,1e2"}}`, "is not used, as it is set by the sweep"
	site.post("/api/runs", experiment).want(http.StatusUnprocessableEntity, reason)
	site.post("/api/runs", `{"sweep": {"workers": "5,1e2"}}`).want(http.StatusAccepted, `"sweep":{"workers":[5,100]}`)

	form := formIn(site.get("/")).values
	maps.Copy(form, url.Values{"workers": {"7"}, "sweep_key_1": {"workers"}, "sweep_values_1": {"5, 100"}})
	if shown := formIn(site.postForm("/", form).want(http.StatusUnprocessableEntity, reason)); !slices.Equal(shown.invalid, []string{"workers"}) || shown.values.Get("workers") != "7" {
		t.Errorf("the form came back as %+v", shown)
	}

	loaded := site.upload("/", url.Values{"action": {"load"}}, "old.json", experiment).want(http.StatusOK, reason, "Read as 2 values: 5 · 100")
	site.startForm(formIn(loaded).values)
}

func TestAnAdjustedPresetLosesItsWordsHoweverItIsStarted(t *testing.T) {
	t.Parallel()
	site, _ := newSteppedSite(t)
	withStock := func(page reply) *record.Run {
		form := formIn(page).values
		form.Set("stock", "7")
		return site.startForm(form)
	}
	original := site.stored(site.start(`{"preset": "coupon-rush", "repeats": 1}`))
	if original.Title != "Coupon rush" || original.Text == "" || len(original.Published) != 3 {
		t.Errorf("with fewer repeats:\n%s", original.TOML())
	}
	for way, run := range map[string]*record.Run{
		"the API":   site.stored(site.start(`{"preset": "coupon-rush", "stock": 7}`)),
		"the form":  withStock(site.get("/?preset=coupon-rush")),
		"Run again": withStock(site.get("/?from=" + original.ID)),
	} {
		if !strings.Contains(run.Title, "7 coupons") || run.Story != (spec.Story{}) || len(run.Published) > 0 {
			t.Errorf("from %s:\n%s", way, run.TOML())
		}
	}
	own := withStock(site.upload("/", url.Values{"action": {"load"}}, "own.toml", string(original.TOML())))
	if own.Title != original.Title || own.Story != original.Story || len(own.Published) != 3 {
		t.Errorf("from a file:\n%s", own.TOML())
	}
}

func testTheFormShowsWhatOverridesAControl(t *testing.T, b *browser) {
	site, _ := newSteppedSite(t)
	b.open(site.signInURL("/?preset=retry-storm"))
	b.until(query("#field-backoff") + `.disabled && /Set by the sweep\s+none, fixed/.test(` + query("#about-backoff") + `.innerText)`)
	b.checkUsable()

	// The sweep moves to another setting, which gives Backoff back.
	b.fill("#field-workers", "7")
	b.choose("#field-sweep_key_1", "workers")
	b.fill("#field-sweep_values_1", "200, 1,500")
	b.until(query("#plan") + `.innerText.includes("ambiguous")`)
	b.fill("#field-sweep_values_1", "200, 1e3")
	b.until(query("#about-sweep_values_1") + `.innerText === "Read as 2 values: 200 · 1000" && ` + query("#field-workers") + `.disabled`)
	b.until(query("#story") + `.innerText.includes("You have changed") && !` + query("#field-backoff") + `.disabled`)
	b.choose("#field-backoff", "fixed")
	b.follow("#start")
	if run := b.shownRun(site); run.Settings.Backoff != spec.BackoffFixed || len(run.Cases()) != 2 || run.Text != "" {
		t.Errorf("ran\n%s", run.TOML())
	}

	b.open(site.URL + "/?preset=lost-update")
	b.until(`/named points\s+none, pessimistic/.test(` + query("#about-strategies") + `.innerText) && !` + query(".families") + `.offsetHeight`)
	b.click(`[name="points"]`)
	b.click(`[name="points"]:checked`)
	b.until(query("#plan") + `.innerText.includes("2 strategies")`)
	b.click(`[name="strategies"][value="none"]`)
	b.follow("#start")
	if run := b.shownRun(site); !strings.HasPrefix(run.Title, "pessimistic, ") || len(run.Cases()) != 1 {
		t.Errorf("ran\n%s", run.TOML())
	}
}

func testAMarkIsOnTheControlAtFaultUntilItIsCorrected(t *testing.T, b *browser) {
	site := newSite(t)
	marked := func(names string) {
		t.Helper()
		b.until(`[...document.querySelectorAll("[aria-invalid]")].map((c) => c.name).join() === "` + names + `"`)
	}
	b.open(site.signInURL("/"))
	b.fill("#field-stock", "many")
	b.fill("#field-requests", "few")
	b.follow("#start")
	marked("stock,requests")
	b.fill("#field-stock", "5")
	marked("requests")
	b.fill("#field-requests", "20")
	b.until(`!document.querySelector("#problems, .problem, [aria-invalid]")`)

	b.click(".fold summary")
	b.choose("#field-sweep_key_1", "pool_size")
	b.fill("#field-sweep_values_1", "5, 10000")
	b.until(query("#field-pool_size") + ".disabled")
	b.follow("#start")
	marked("sweep_values_1")
	b.fill("#field-stock", "6")
	b.click(`[name="strategies"]:checked`)
	b.until(query("#plan") + `.innerText.includes("6 strategies")`)
	if reason := b.text("#about-sweep_values_1"); !strings.Contains(reason, "Postgres has room for") {
		t.Errorf("after changes elsewhere the sweep reads %q", reason)
	}
	b.fill("#field-sweep_values_1", "5, 10")
	marked("")
}

// choose picks an option of a menu.
func (b *browser) choose(selector, value string) {
	b.t.Helper()
	b.evaluate[bool](query(selector) + `.value = "` + value + `", ` + query(selector) + `.dispatchEvent(new Event("input", {bubbles: true}))`)
}

func (b *browser) shownRun(site *site) *record.Run {
	b.t.Helper()
	b.waitFor("#live")
	return site.stored(strings.TrimPrefix(b.evaluate[string]("location.pathname"), "/runs/"))
}
