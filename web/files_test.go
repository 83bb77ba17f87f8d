package web

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"locklab/runner/record"
	"locklab/runner/strategy"
)

// writeCheckout writes the SQL example, with one replacement.
func writeCheckout(t *testing.T, path, old, replacement string) {
	t.Helper()
	example, err := strategy.Example("sql")
	if err == nil {
		err = os.WriteFile(path, []byte(strings.Replace(string(example), old, replacement, 1)), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func testFromTheFormToAFilesWitness(t *testing.T, b *browser) {
	dir := t.TempDir()
	site := newSiteOffering(t, dir)
	writeCheckout(t, filepath.Join(dir, "checkout.star"), ` FOR UPDATE"`, `"`)
	b.open(site.signInURL("/?strategies=atomic"))
	b.click(`[name="strategies"][value="checkout"]`)
	b.fill("#field-stock", "3")
	b.fill("#field-requests", "6")
	b.evaluate[bool](`document.querySelectorAll("details").forEach((fold) => { fold.open = true; }), true`)
	b.fill("#field-work", "50ms")
	b.fill("#field-repeats", "1")
	b.follow("#start")
	b.until(chartsDrawn)
	b.wantCharts("checkout: the requests that prove it")
	if witness := b.text("#findings"); !strings.Contains(witness, "both read 3 and both wrote 2") {
		t.Errorf("the witness reads:\n%s", witness)
	}
	if keyword := b.evaluate[string](query("#source .keyword") + ".textContent"); keyword == "" {
		t.Error("the source is not highlighted")
	}

	b.follow(`form[action$="/explore"] button`)
	b.until(`document.title.includes("every order of events") && !!document.querySelector(".schedule")`)
	if said := b.text(".conclusion"); !strings.Contains(said, "1 of 2 held in every schedule: “atomic”") || !strings.Contains(said, "“checkout” oversells") {
		t.Errorf("the exploration concludes:\n%s", said)
	}
	if second := b.text(".schedule li.lane-2 + li.lane-2"); !strings.Contains(second, "on_hand = 1") {
		t.Errorf("the second buyer's read is %q", second)
	}
	b.checkUsable()
}

func TestAFoldersFilesAreOfferedAsTheyAreNow(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	path, site := filepath.Join(dir, "checkout.star"), newSiteOffering(t, dir)
	const small = `{"strategies": ["checkout"], "stock": 3, "requests": 6, "repeats": 1, "warmup": false, "must_survive": []}`
	site.get("/").want(http.StatusOK, "locklab new checkout").lacks(`value="checkout"`)

	writeCheckout(t, path, "", "")
	first := site.run(small)
	writeCheckout(t, path, "def buy(order):", "def buy(order)")
	site.get("/").want(http.StatusOK, `value="checkout"`)
	site.post("/api/runs", small).want(http.StatusUnprocessableEntity, "checkout.star:16:")
	writeCheckout(t, path, "Our checkout", "Our <b>secret</b> checkout")
	second := site.run(strings.Replace(small, "checkout", "checkout.star", 1))
	if first.Status != record.Done || second.Status != record.Done {
		t.Fatalf("the runs are %s and %s: %s%s", first.Status, second.Status, first.Error, second.Error)
	}
	site.get("/compare?runs="+first.ID+","+second.ID).want(http.StatusOK, "Our &lt;b&gt;secret").lacks("<b>secret")
	site.get("/runs/"+second.ID+"/export/toml").want(http.StatusOK, `strategies = ["checkout.star"]`)

	for _, page := range []string{"/strategies", "/api/strategies"} {
		site.get(page).want(http.StatusOK, "secret")
		site.asGuest().get(page).lacks("secret")
	}
	outside := filepath.Join(t.TempDir(), "other.star")
	writeCheckout(t, outside, "", "")
	for _, name := range []string{outside, path, "./checkout.star"} {
		site.post("/api/runs", strings.Replace(small, "checkout", name, 1)).want(http.StatusUnprocessableEntity, "is not a strategy")
	}
}
