package web

import (
	"bytes"
	"errors"
	"maps"
	"mime/multipart"
	"net/http"
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/html"

	"locklab/runner/record"
	"locklab/runner/spec"
	"locklab/runner/strategy"
)

// shownForm is a page's form as a browser without JavaScript has it.
type shownForm struct {
	values  url.Values
	invalid []string // the controls marked as bad
	folded  []string // the controls out of sight
}

func formIn(r reply) shownForm {
	r.tb.Helper()
	page, err := html.Parse(strings.NewReader(r.Body))
	if err != nil {
		r.tb.Fatal(err)
	}
	form := shownForm{values: url.Values{}}
	for n := range page.Descendants() {
		a := attributesOf(n)
		if !slices.Contains([]string{"input", "select", "textarea"}, n.Data) || n.Type != html.ElementNode {
			continue
		}
		disabled := a.Has("disabled")
		for outer := range n.Ancestors() {
			disabled = disabled || attributesOf(outer).Has("disabled")
		}
		if value, sent := valueOf(n); sent && !disabled {
			form.values.Add(a.Get("name"), value)
		}
		if a.Has("aria-invalid") {
			form.invalid = append(form.invalid, a.Get("name"))
		}
		for outer := range n.Ancestors() {
			if outer.Data == "details" && !attributesOf(outer).Has("open") {
				form.folded = append(form.folded, a.Get("name"))
			}
		}
	}
	return form
}

func attributesOf(n *html.Node) url.Values {
	attributes := url.Values{}
	for _, a := range n.Attr {
		attributes.Set(a.Key, a.Val)
	}
	return attributes
}

func valueOf(control *html.Node) (value string, sent bool) {
	a := attributesOf(control)
	for child := range control.ChildNodes() {
		if child.Type == html.TextNode && control.Data == "textarea" {
			return child.Data, true
		}
		if option := attributesOf(child); option.Has("selected") {
			return option.Get("value"), true
		}
	}
	return a.Get("value"), a.Get("type") != "checkbox" || a.Has("checked")
}

func (s *site) startForm(form url.Values) *record.Run {
	s.tb.Helper()
	return s.stored(strings.TrimPrefix(s.postForm("/", form).want(http.StatusSeeOther).Header.Get("Location"), "/runs/"))
}

func (s *site) upload(path string, form url.Values, name, content string) reply {
	s.tb.Helper()
	var body bytes.Buffer
	parts := multipart.NewWriter(&body)
	for key, values := range form {
		for _, value := range values {
			_ = parts.WriteField(key, value)
		}
	}
	file, _ := parts.CreateFormFile("file", name)
	_, _ = file.Write([]byte(content))
	_ = parts.Close()
	return s.with("Content-Type", parts.FormDataContentType()).post(path, body.String())
}

func TestTheUntouchedFormRunsTheDefaults(t *testing.T) {
	t.Parallel()
	site, _ := newSteppedSite(t)
	form := formIn(site.get("/").want(http.StatusOK, "42 trials", "7 strategies × 6 repeats"))
	for _, f := range spec.Fields() {
		if !form.values.Has(f.Key) || slices.Contains(form.folded, f.Key) != (f.Group != "basics") {
			t.Errorf("%s is missing, or on the wrong side of the fold", f.Key)
		}
	}
	run := site.startForm(form.values)
	if run.Settings != spec.Defaults() || len(run.Strategies) != len(strategy.Catalog.Defaults()) {
		t.Errorf("ran %v with %v", run.Strategies, run.Settings.Changed())
	}
}

func TestEveryPresetSurvivesTheFormAndRunAgain(t *testing.T) {
	t.Parallel()
	site, _ := newSteppedSite(t)
	for _, preset := range spec.Presets() {
		want, err := preset.Draft.Resolve(strategy.Catalog)
		if err != nil {
			t.Fatal(err)
		}
		first := site.startForm(formIn(site.get("/?preset=" + preset.ID).want(http.StatusOK)).values)
		again := site.startForm(formIn(site.get("/?from=" + first.ID).want(http.StatusOK)).values)
		for _, got := range []*record.Run{first, again} {
			if got.Fingerprint() != want.Fingerprint() || got.Title != want.Title || got.Notes != want.Notes ||
				!slices.Equal(got.Tags, want.Tags) || !slices.Equal(got.Published, want.Published) || len(got.Points) != len(want.Points) {
				t.Errorf("%s came out as\n%s", preset.ID, got.TOML())
			}
		}
	}
}

func TestPointsCanBeDroppedAndAMadeUpTitleFollowsTheSettings(t *testing.T) {
	t.Parallel()
	site, _ := newSteppedSite(t)
	old := site.seed(`{"strategies": ["atomic"], "repeats": 1, "points": [{"name": "few", "workers": 2}, {"name": "many", "workers": 40}]}`)
	form := formIn(site.get("/?from="+old.ID).want(http.StatusOK, "workers = 40")).values
	form["points"] = form["points"][1:]
	form.Set("stock", "7")
	if run := site.startForm(form); len(run.Points) != 1 || run.Points[0].Name != "many" || !strings.Contains(run.Title, "7 coupons") {
		t.Errorf("ran %q at %v", run.Title, run.Points)
	}
}

func TestHazardsAreTickedOnTheForm(t *testing.T) {
	t.Parallel()
	site, _ := newSteppedSite(t)
	for want, ticked := range map[spec.HazardSet][]string{"none": {""}, "stall,kill": {"", "kill", "stall"}} {
		form := formIn(site.get("/")).values
		form["must_survive"] = ticked
		run := site.startForm(form)
		again := site.startForm(formIn(site.get("/?from=" + run.ID)).values)
		if run.Settings.MustSurvive != want || again.Settings.MustSurvive != want {
			t.Errorf("ran with %s and again with %s, want %s", run.Settings.MustSurvive, again.Settings.MustSurvive, want)
		}
	}
}

func TestTheFormReadsWhatPeopleType(t *testing.T) {
	t.Parallel()
	site, _ := newSteppedSite(t)
	form := formIn(site.get("/")).values
	maps.Copy(form, url.Values{
		"requests": {" 2,000 "}, "work": {"2 MS"}, "stock": {""}, "title": {" 선착순 쿠폰 "}, "tags": {"a, b,"}, "notes": {"one\r\ntwo"},
		"sweep_key_1": {"workers"}, "sweep_values_1": {"5, 50"}, "sweep_key_2": {"backoff"}, "sweep_values_2": {"None,Full-Jitter, fixed"},
	})
	site.postForm("/plan", form).want(http.StatusOK, "252 trials", "7 strategies × 6 points × 6 repeats")
	form.Set("action", "count")
	site.postForm("/", form).want(http.StatusOK, "252 trials")
	if site.runCount() != 0 {
		t.Fatal("counting started a run")
	}
	form.Del("action")
	run := site.startForm(form)
	if changed := run.Settings.Changed().String(); changed != "requests = 2000, work = 2ms" || run.Title != "선착순 쿠폰" ||
		run.Notes != "one\ntwo" || !slices.Equal(run.Tags, []string{"a", "b"}) || run.Trials() != 252 {
		t.Errorf("ran\n%s", run.TOML())
	}
}

func TestABadFormKeepsEverythingAndMarksEveryBadField(t *testing.T) {
	t.Parallel()
	site, _ := newSteppedSite(t)
	typed := formIn(site.get("/")).values
	maps.Copy(typed, url.Values{
		"stock": {`"><b>lots`}, "lease": {"5"}, "backoff": {"sometimes"}, "requests": {" 2,000"}, "watchdog": {"true"},
		"title": {strings.Repeat("긴", 201)}, "notes": {"</textarea>"}, "tags": {"x ,y"},
		"sweep_key_1": {"requests"}, "sweep_values_1": {"1,000"}, "sweep_key_2": {"workers"}, "sweep_values_2": {"2, 3"},
	})
	typed.Del("strategies")
	page := site.postForm("/", typed).want(http.StatusUnprocessableEntity, "pick at least one", "ambiguous", "5ms")
	page.lacks("<b>lots")
	shown := formIn(page)
	typed.Del("workers") // the sweep sets it
	if !reflect.DeepEqual(shown.values, typed) {
		t.Errorf("typed %v\nshown %v", typed, shown.values)
	}
	if want := []string{"stock", "backoff", "sweep_values_1", "lease", "title"}; !slices.Equal(shown.invalid, want) {
		t.Errorf("marked %v, want %v", shown.invalid, want)
	}
	if slices.ContainsFunc(shown.invalid, func(name string) bool { return slices.Contains(shown.folded, name) }) || site.runCount() != 0 {
		t.Errorf("a bad field is among the folded %v, or a run started", shown.folded)
	}
}

func TestARefusalByTheServersKeepsTheForm(t *testing.T) {
	t.Parallel()
	for status, refusal := range map[int]error{
		http.StatusUnprocessableEntity: spec.Problems{{Key: "pool_size", Reason: "Postgres has room for 40"}},
		http.StatusServiceUnavailable:  errors.New("cannot reach Redis"),
	} {
		site := newSiteWith(t, &steppedLab{refusal: refusal})
		reason := strings.TrimPrefix(refusal.Error(), "pool_size: ")
		site.postForm("/", url.Values{"strategies": {"atomic"}, "stock": {"123"}}).want(status, reason, `value="123"`)
		site.post("/presets/lost-update/run", "").want(status, reason, `value="25"`)
		site.post("/api/runs", "{}").want(status, reason)
	}
}

func TestLoadingAnExperimentFile(t *testing.T) {
	t.Parallel()
	site, _ := newSteppedSite(t)
	load := url.Values{"action": {"load"}, "stock": {"55"}, "strategies": {"mutex"}}

	form := formIn(site.upload("/", load, "sale.toml", "\ufeffstock = 9\r\nstrategies = [\"Atomic\"]\r\n[sweep]\r\nworkers = [2, 4]\r\n").want(http.StatusOK, "sale.toml"))
	if run := site.startForm(form.values); run.Settings.Stock != 9 || run.Trials() != 12 {
		t.Errorf("ran\n%s", run.TOML())
	}

	form = formIn(site.upload("/", load, "sale.JSON", `{"Lease": 5, "stok": 1, "strategies": ["Atomic"]}`).want(http.StatusOK, "did you mean stock?"))
	if !slices.Equal(form.invalid, []string{"lease"}) || form.values.Get("lease") != "5" || form.values.Get("strategies") != "atomic" {
		t.Errorf("a file with mistakes gave %+v", form)
	}

	load.Set("notes", "Mine.")
	searching := site.upload("/", load, "limit.toml", "find_limit = true\nrequire_p99 = '1s'").want(http.StatusOK, "Set by the search")
	if notes := formIn(searching).values.Get("notes"); notes != "Mine." {
		t.Errorf("a file without notes left %q", notes)
	}

	form = formIn(site.upload("/", load, "broken.toml", "stock = = 9").want(http.StatusUnprocessableEntity, "line 1"))
	if form.values.Get("stock") != "55" {
		t.Errorf("an unreadable file cost what was typed: %v", form.values)
	}
}

func TestTheCatalogPagesShowEverythingAndRunIt(t *testing.T) {
	t.Parallel()
	site, _ := newSteppedSite(t)
	page := site.get("/strategies")
	for _, l := range strategy.Listings() {
		page.want(http.StatusOK, `id="`+l.ID+`"`, html.EscapeString(l.Promise))
		link := regexp.MustCompile(`(?s)id="` + l.ID + `".*?href="(/\?[^"]+)">Try it`).FindStringSubmatch(page.Body)[1]
		if run := site.startForm(formIn(site.get(link)).values); !slices.Contains(run.Raced(), l.ID) || l.Pitfall != (run.Kind == spec.Incident) {
			t.Errorf("Try it on %s ran the %s %q", l.ID, run.Kind, run.Title)
		} else {
			site.post("/runs/"+run.ID+"/cancel", "")
		}
	}
	if run := site.startForm(formIn(site.get("/?strategies=batch")).values); !slices.Equal(run.Strategies, []string{"batch"}) {
		t.Errorf("Try it ran %v", run.Strategies)
	}
	page = site.get("/incidents").want(http.StatusOK, "” still oversells on more than one instance.")
	for _, preset := range spec.Presets() {
		if action := "/presets/" + preset.ID + "/run"; preset.Draft.Kind.AsksWhatBreaks() {
			page.want(http.StatusOK, action)
			site.post(action, "").want(http.StatusSeeOther)
		}
	}
	site.get("/").want(http.StatusOK, "?preset=coupon-rush", "?preset=lost-update", "?preset=no-retry").lacks("?preset=lease-expiry")
	site.get("/?preset=coupon-rash").want(http.StatusNotFound, "did you mean coupon-rush?")
}
