package web

import (
	"context"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"

	"locklab/runner/spec"
	"locklab/store/storetest"
)

// slowLab checks no experiment until the test lets it, which keeps a form's answer on its way.
type slowLab struct {
	steppedLab
	asked   atomic.Int32
	proceed chan struct{}
}

func (l *slowLab) Check(ctx context.Context, _ spec.Experiment) error {
	l.asked.Add(1)
	select {
	case <-l.proceed:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func testADoubleClickSendsAFormOnce(t *testing.T, b *browser) {
	site, _ := newSteppedSite(t)
	for i, page := range []string{"/incidents", "/"} {
		b.open(site.signInURL(page))
		if sent := b.evaluate[int](`{
			let sent = 0;
			addEventListener("submit", (event) => { if (!event.defaultPrevented) sent++; });
			const button = document.querySelector("#start, form[action^='/presets/'] button");
			button.click();
			button.click();
			sent
		}`); sent != 1 {
			t.Errorf("%s sent its form %d times", page, sent)
		}
		b.waitFor("#live")
		if n := site.runCount(); n != i+1 {
			t.Errorf("after %s there are %d runs", page, n)
		}
	}
}

func testRunWorksAfterAStoppedPageLoad(t *testing.T, b *browser) {
	lab := &slowLab{proceed: make(chan struct{})}
	site := newSiteWith(t, lab)
	b.open(site.signInURL("/"))
	b.evaluate[bool](query("#start") + ".click(), true")
	storetest.Eventually(t, "the form has arrived", func() bool { return lab.asked.Load() == 1 })
	b.do(chromedp.Stop())
	close(lab.proceed)
	b.follow("#start")
	b.waitFor("#live")
}

func testAnExportOnTheFormPointsToImport(t *testing.T, b *browser) {
	site, _ := newSteppedSite(t)
	export := site.get("/runs/" + site.seed(`{"strategies": ["atomic"], "repeats": 1}`).ID + "/export/json").Body
	padding := strings.Repeat(" ", 8*maxBody)
	for _, file := range []struct{ name, content, want string }{
		{"export.json", export, "Import a run"},
		{"large.txt", export + padding, "Import a run"},
		{"large.toml", "stock = 5" + padding, "larger than the limit of 256 KiB"},
	} {
		path := filepath.Join(t.TempDir(), file.name)
		if err := os.WriteFile(path, []byte(file.content), 0o600); err != nil {
			t.Fatal(err)
		}
		b.open(site.signInURL("/"))
		b.fill("#field-stock", "55")
		b.do(chromedp.SetUploadFiles(chromedp.CSS("#field-file"), []string{path}))
		b.waitFor("#problems")
		if problems := b.text("#problems"); !strings.Contains(problems, file.want) || b.value("#field-stock") != "55" {
			t.Errorf("%s: the form says %q, with a stock of %s", file.name, problems, b.value("#field-stock"))
		}
	}
	site.post("/api/runs", export).want(http.StatusUnprocessableEntity, "locklab import")
	site.start(`{"notes": "Not an export, \"format\": 1"}`)
}

func TestTheFieldsOfAnUploadAreBounded(t *testing.T) {
	t.Parallel()
	site, _ := newSteppedSite(t)
	site.upload("/", url.Values{"notes": {strings.Repeat("x", maxBody)}}, "sale.toml", "stock = 5").want(http.StatusRequestEntityTooLarge)
	site.with("Content-Type", "multipart/form-data; boundary=x").post("/", "--x\r\n\r\ncut short").want(http.StatusBadRequest, "damaged")
}
