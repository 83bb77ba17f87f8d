package web

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"locklab/store/storetest"
)

// signedIn gives the site as a browser sees it after signing in, with its cookie.
func (s *site) signedIn() *site {
	s.tb.Helper()
	cookie, _, _ := strings.Cut(s.asGuest().get("/?token="+teamToken).Header.Get("Set-Cookie"), ";")
	return s.asGuest().with("Cookie", cookie)
}

func TestSigningOutEndsEveryCopyOfTheCookieAndNoOtherSession(t *testing.T) {
	t.Parallel()
	site, _ := newSteppedSite(t)
	mine, colleagues := site.signedIn(), site.signedIn()
	if again := mine.get("/?token=" + teamToken).Header.Get("Set-Cookie"); again != "" {
		t.Errorf("signing in again began a second session, which would outlive signing out: %s", again)
	}
	mine.get("/runs").want(http.StatusOK)
	for range 2 {
		mine.post("/sign-out", "").want(http.StatusSeeOther)
	}
	mine.get("/runs").want(http.StatusUnauthorized)
	mine.get("/api/runs").want(http.StatusUnauthorized)
	colleagues.get("/runs").want(http.StatusOK)

	storetest.FillDisk(t, site.StoreURL, "sign_outs", "true")
	colleagues.post("/sign-out", "").want(http.StatusServiceUnavailable, "a copy of its cookie would still work")
	site.signedIn().get("/runs").want(http.StatusOK)
}

func TestASessionEndsWithItsTimeOrItsToken(t *testing.T) {
	t.Parallel()
	site, _ := newSteppedSite(t)
	name, _, _ := strings.Cut(site.signedIn().header.Get("Cookie"), "=")
	value := func(token string, life time.Duration) string {
		return (&server{Token: token, Store: site.Store}).cookieValue(session{"id", time.Now().Add(life)})
	}
	for cookie, status := range map[string]int{
		value(teamToken, time.Hour):       http.StatusOK,
		value(teamToken, -time.Second):    http.StatusUnauthorized,
		"9" + value(teamToken, time.Hour): http.StatusUnauthorized,
		value("another", time.Hour):       http.StatusUnauthorized,
	} {
		site.asGuest().with("Cookie", name+"="+cookie).get("/runs").want(status)
	}
}

// A proxy may hide the port, and a team may use one token everywhere.
func TestLocklabsOnOneHostHaveCookiesOfTheirOwn(t *testing.T) {
	t.Parallel()
	first, _ := newSteppedSite(t)
	second, _ := newSteppedSite(t)
	first, second = first.with("Host", "lab.example"), second.with("Host", "lab.example")
	firstName, value, _ := strings.Cut(first.signedIn().header.Get("Cookie"), "=")
	secondName, _, _ := strings.Cut(second.signedIn().header.Get("Cookie"), "=")
	if firstName == secondName {
		t.Errorf("both set %q", firstName)
	}
	second.asGuest().with("Cookie", secondName+"="+value).get("/runs").want(http.StatusUnauthorized)
}

func TestAFormIsKeptWhileTheStoreCannotCheckItsSession(t *testing.T) {
	t.Parallel()
	site, _ := newSteppedSite(t)
	browser := site.signedIn()
	if err := site.Store.Close(); err != nil {
		t.Fatal(err)
	}
	browser.get("/runs").want(http.StatusServiceUnavailable, "does not answer")
	browser.postForm("/", url.Values{"notes": {"An hour of work"}}).want(http.StatusServiceUnavailable, "does not answer", "An hour of work")
}

func testSigningInAndOut(t *testing.T, b *browser) {
	site, _ := newSteppedSite(t)
	other, _ := newSteppedSite(t)
	site.seed(`{"title": "Members only", "strategies": ["atomic"]}`)
	b.open(other.signInURL("/runs"))
	b.open(site.URL + "/runs?q=members")
	b.fill("#field-token", "wrong\r")
	b.waitFor(".problem")
	b.checkUsable()
	b.fill("#field-token", teamToken+"\r")
	b.until(`location.search === "?q=members" && document.body.innerText.includes("Members only") && document.cookie === ""`)
	b.follow(".account button")
	b.evaluate[bool]("history.back(), true")
	b.until(`location.pathname === "/runs" && document.querySelector("#field-token")`)
	b.open(other.URL + "/runs")
	b.waitFor(".importer")
}

func testAFormOutlivesItsSession(t *testing.T, b *browser) {
	site, _ := newSteppedSite(t)
	const notes = "First line\n\"Second\" <line> 쿠폰"
	sendWithoutASession := func(button string) {
		b.fill("#field-title", "Typed")
		b.evaluate[string](query("#field-notes") + ".value = `" + notes + "`")
		if _, err := chromedp.Call(b.ctx, network.ClearBrowserCookies, chromedp.Void{}); err != nil {
			t.Fatal(err)
		}
		b.follow(button)
		b.fill("#field-token", "wrong\r")
		b.waitFor(".problem")
		b.fill("#field-token", teamToken)
		b.follow("main .primary")
		b.waitFor(".account button")
		if run := site.stored(b.evaluate[string](`location.pathname.split("/")[2]`)); run.Title != "Typed" || run.Notes != notes {
			t.Errorf("stored %q and %q", run.Title, run.Notes)
		}
	}
	b.open(site.signInURL("/runs/" + site.seed(`{"strategies": ["atomic"]}`).ID + "/edit"))
	sendWithoutASession("main .primary")
	b.open(site.URL + "/?preset=lost-update")
	sendWithoutASession("#start")
	if n := site.runCount(); n != 2 {
		t.Errorf("there are %d runs", n)
	}
}
