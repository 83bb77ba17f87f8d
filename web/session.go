package web

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"locklab/templates"
)

const (
	sessionCookie = "locklab_session"
	sessionLife   = 30 * 24 * time.Hour
)

// viewer tells who sent the request.
func (s *server) viewer(c echo.Context) templates.Viewer {
	if s.Token == "" {
		return templates.Owner
	}
	scheme, token, _ := strings.Cut(c.Request().Header.Get(echo.HeaderAuthorization), " ")
	if strings.EqualFold(scheme, "Bearer") && s.isToken(token) {
		return templates.SignedIn
	}
	if cookie, err := c.Cookie(sessionCookie); err == nil && s.isSession(cookie.Value, time.Now()) {
		return templates.SignedIn
	}
	return templates.Guest
}

// membersOnly is the middleware of every route that starts, changes or lists runs.
func (s *server) membersOnly(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		if !s.viewer(c).Member() {
			c.Response().Header().Set(echo.HeaderWWWAuthenticate, `Bearer realm="locklab"`)
			return refuse(http.StatusUnauthorized, "This takes the token. Send it in the header Authorization: Bearer TOKEN.")
		}
		return next(c)
	}
}

// isToken compares digests, so that the time taken shows not even the token's length.
func (s *server) isToken(given string) bool {
	want, got := sha256.Sum256([]byte(s.Token)), sha256.Sum256([]byte(strings.TrimSpace(given)))
	return hmac.Equal(want[:], got[:])
}

// session is its own expiry, signed with the token: it outlives a restart,
// holds on every server of a team, and ends when the token changes.
func (s *server) session(expiry int64) string {
	stamp := strconv.FormatInt(expiry, 10)
	mac := hmac.New(sha256.New, []byte(s.Token))
	mac.Write([]byte(sessionCookie + stamp))
	return stamp + "." + base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

func (s *server) isSession(value string, now time.Time) bool {
	stamp, _, _ := strings.Cut(value, ".")
	expiry, err := strconv.ParseInt(stamp, 10, 64)
	return err == nil && now.Unix() < expiry && hmac.Equal([]byte(value), []byte(s.session(expiry)))
}

func setSession(c echo.Context, value string, life time.Duration) {
	c.SetCookie(&http.Cookie{ //nolint:gosec // a Secure cookie would never come back over plain HTTP
		Name:     sessionCookie,
		Value:    value,
		Path:     "/",
		MaxAge:   int(life.Seconds()),
		HttpOnly: true,
		SameSite: http.SameSiteLaxMode, // a link followed from chat arrives signed in
		Secure:   c.Scheme() == "https" || strings.HasPrefix(c.Request().Header.Get(echo.HeaderOrigin), "https:"),
	})
}

func (s *server) askForToken(c echo.Context, status int, next, problem string) error {
	return s.render(c, status, templates.Page{Title: "Sign in"}, templates.SignIn(next, problem))
}

func (s *server) signInPage(c echo.Context) error {
	next := localAddress(c.QueryParam("next"))
	if s.viewer(c).Member() {
		return c.Redirect(http.StatusSeeOther, next)
	}
	return s.askForToken(c, http.StatusOK, next, "")
}

func (s *server) signIn(c echo.Context) error {
	next := localAddress(c.FormValue("next"))
	if !s.isToken(c.Request().PostFormValue("token")) {
		return s.askForToken(c, http.StatusUnauthorized, next, "That is not this locklab's token.")
	}
	setSession(c, s.session(time.Now().Add(sessionLife).Unix()), sessionLife)
	return c.Redirect(http.StatusSeeOther, next)
}

func (s *server) signOut(c echo.Context) error {
	setSession(c, "", -time.Second)
	return c.Redirect(http.StatusSeeOther, "/sign-in")
}

// returnAddress is where signing in from this request's page should lead.
func returnAddress(c echo.Context) string {
	if c.Request().Method != http.MethodGet || c.Path() == "/sign-in" {
		return localAddress(c.QueryParam("next"))
	}
	return c.Request().URL.RequestURI()
}

// localAddress is the address if it stays on this site, else the front page.
// Browsers read a backslash as a slash.
func localAddress(address string) string {
	_, err := url.Parse(address)
	if err != nil || !strings.HasPrefix(address, "/") || strings.HasPrefix(address, "//") || strings.Contains(address, `\`) {
		return "/"
	}
	return address
}
