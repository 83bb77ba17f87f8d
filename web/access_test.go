package web

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
)

// A new route fails this test until it takes the token or is listed here.
var openToGuests = []string{
	"GET /static/*", "GET /favicon.ico", "GET /healthz", "GET /sign-in", "POST /sign-in", "POST /sign-out",
	"GET /strategies", "GET /incidents", "GET /api/strategies", "GET /api/presets", "GET /api/settings",
	"GET /runs/:id", "GET /runs/:id/events", "GET /api/runs/:id", "GET /api/runs/:id/progress",
	"GET /runs/:id/export/:format", "GET /compare", "GET /compare/export/html", "GET /compare/export/json", "GET /api/compare",
}

func TestEveryOtherRouteTakesTheToken(t *testing.T) {
	t.Parallel()
	site, _ := newSteppedSite(t)
	run := site.seed(`{"title": "Ours", "strategies": ["atomic"]}`)
	for _, route := range new(server).routes().Routes() {
		if slices.Contains(openToGuests, route.Method+" "+route.Path) {
			continue
		}
		path := strings.ReplaceAll(route.Path, ":id", run.ID)
		for _, authorization := range []string{"", "Bearer ", "Bearer wrong", "Basic " + teamToken} {
			site.with("Authorization", authorization).send(route.Method, path, "{}").
				want(http.StatusUnauthorized, "locklab token").lacks("Ours")
		}
	}
	if site.runCount() != 1 {
		t.Error("a guest added or deleted a run")
	}
}

func TestALinkShowsItsRunAndNothingElse(t *testing.T) {
	t.Parallel()
	site, _ := newSteppedSite(t)
	const experiment = `{"title": %q, "tags": [%q], "strategies": ["atomic"]}`
	secret := site.seed(fmt.Sprintf(experiment, "Secret plan", "secret-tag"))
	shared, other := site.seed(fmt.Sprintf(experiment, "Shared", "open")), site.seed(fmt.Sprintf(experiment, "Shared too", "open"))
	ahead := site.start(fmt.Sprintf(experiment, "Secret plan", "secret-tag"))
	waiting := site.start(fmt.Sprintf(experiment, "Shared", "open"))
	hidden := []string{secret.ID, ahead, "Secret plan", "secret-tag", teamToken, "/edit", "/delete", "/cancel"}

	guest := site.asGuest()
	for _, path := range []string{
		"/runs/" + shared.ID, "/api/runs/" + shared.ID, "/compare?runs=" + shared.ID + "," + other.ID,
		"/runs/" + shared.ID + "/export/html", "/runs/" + shared.ID + "/export/markdown", "/runs/" + waiting, "/api/runs/" + waiting,
	} {
		guest.get(path).want(http.StatusOK, "Shared").lacks(hidden...)
	}
	guest.get("/api/runs/"+waiting+"/progress").want(http.StatusOK, `"position":1`).lacks(hidden...)
	guest.watch(waiting).until("1 run ahead").lacks(hidden...)
	guest.get("/runs/" + secret.ID[:len(secret.ID)-1]).want(http.StatusNotFound).lacks("Secret plan")
}

func TestServeRefusesABlankToken(t *testing.T) {
	t.Parallel()
	for _, token := range []string{"", " \n"} {
		if err := Serve(t.Context(), nil, Config{Token: token}); err == nil || !strings.Contains(err.Error(), "token") {
			t.Errorf("with the token %q Serve gave %v, want a refusal", token, err)
		}
	}
}

func TestATokenInTheAddressIsTakenOutOfIt(t *testing.T) {
	t.Parallel()
	site, _ := newSteppedSite(t)
	guest := site.asGuest()
	for address, want := range map[string]struct {
		next     string
		signedIn bool
	}{
		"/?token=" + teamToken:                    {"/", true},
		"/runs?token=" + teamToken + "&q=a+b":     {"/runs?q=a+b", true},
		"//elsewhere.example/?token=" + teamToken: {"/", true},
		"/runs?token=" + teamToken + "x":          {"/sign-in?refused&next=%2Fruns", false},
		"/?token=":                                {"/sign-in?refused&next=%2F", false},
	} {
		answer := guest.get(address).want(http.StatusSeeOther)
		answer.lacks(teamToken)
		if next, cookie := answer.Header.Get("Location"), answer.Header.Get("Set-Cookie"); next != want.next || (cookie != "") != want.signedIn {
			t.Errorf("%s leads to %q with the cookie %q, want %+v", address, next, cookie, want)
		}
	}
	guest.get("/sign-in?refused&next=%2Fruns").want(http.StatusUnauthorized, "token in that address", `value="/runs"`)
	guest.get("/api/runs?token=" + teamToken).want(http.StatusUnauthorized).lacks(teamToken)
	guest.post("/runs/import?token="+teamToken, "").want(http.StatusUnauthorized).lacks(teamToken)
}

func TestOtherSitesCannotWrite(t *testing.T) {
	t.Parallel()
	site, _ := newSteppedSite(t)
	for _, foreign := range [][2]string{
		{"Origin", "https://elsewhere.example"}, {"Origin", "null"}, {"Origin", "http://127.0.0.1:1"},
		{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"},
	} {
		site.with(foreign[0], foreign[1]).post("/api/runs", "{}").want(http.StatusForbidden)
	}
	if site.runCount() != 0 {
		t.Error("another site started a run")
	}
	site.with("Origin", site.URL).post("/api/runs", "{}").want(http.StatusAccepted)
}

func TestSigningInBehindAProxy(t *testing.T) {
	t.Parallel()
	site, _ := newSteppedSite(t)
	guest := site.asGuest().with("Host", "lab.example").with("X-Forwarded-Proto", "https")
	guest.get("/runs?q=x").want(http.StatusUnauthorized, `name="next" value="/runs?q=x"`)
	guest.postForm("/sign-in", url.Values{"token": {"a near miss"}}).want(http.StatusUnauthorized, "not this locklab").lacks("a near miss")

	in := guest.postForm("/sign-in", url.Values{"token": {" " + teamToken + "\n"}, "next": {"/runs?q=x"}}).want(http.StatusSeeOther)
	cookie, err := http.ParseSetCookie(in.Header.Get("Set-Cookie"))
	if err != nil || !cookie.HttpOnly || !cookie.Secure || cookie.SameSite != http.SameSiteLaxMode || strings.Contains(cookie.Value, teamToken) {
		t.Fatalf("the cookie is %v, %v", cookie, err)
	}
	if next := in.Header.Get("Location"); next != "/runs?q=x" {
		t.Errorf("led to %q", next)
	}
	guest.with("Cookie", cookie.Name+"="+cookie.Value).get("/runs").want(http.StatusOK, "Sign out").lacks(teamToken)
	guest.with("Authorization", "Bearer "+cookie.Value).get("/api/runs").want(http.StatusUnauthorized)
}

func TestSigningInNeverLeadsOffTheSite(t *testing.T) {
	t.Parallel()
	for _, next := range []string{"", "https://elsewhere.example", "//elsewhere.example", `/\elsewhere.example`, "/\t/elsewhere.example", "javascript:alert(1)"} {
		if got := localAddress(next, "/"); got != "/" {
			t.Errorf("%q leads to %q", next, got)
		}
	}
}

func TestEveryAnswerCarriesTheSecurityHeaders(t *testing.T) {
	t.Parallel()
	site, _ := newSteppedSite(t)
	for _, path := range []string{"/", "/nowhere", "/api/runs", "/static/favicon.svg"} {
		header := site.get(path).Header
		policy := header.Get("Content-Security-Policy")
		if !strings.Contains(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") || header.Get("Referrer-Policy") != "same-origin" {
			t.Errorf("%s: %v", path, header)
		}
	}
}

func TestALostStoreIsReportedWithoutItsAddress(t *testing.T) {
	t.Parallel()
	site, _ := newSteppedSite(t)
	site.asGuest().send(http.MethodHead, "/healthz", "").want(http.StatusOK)
	if err := site.Store.Close(); err != nil {
		t.Fatal(err)
	}
	site.asGuest().get("/healthz").want(http.StatusServiceUnavailable)
	site.get("/runs").want(http.StatusServiceUnavailable, "does not answer").lacks("sql:")
}
