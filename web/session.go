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
	scheme, token, _ := strings.Cut(c.Request().Header.Get(echo.HeaderAuthorization), " ")
	if strings.EqualFold(scheme, "Bearer") && s.isToken(token) {
		return templates.SignedIn
	}
	if cookie, err := c.Cookie(cookieName(c)); err == nil && s.isSession(cookie.Value, time.Now()) {
		return templates.SignedIn
	}
	return templates.Guest
}

// membersOnly is the middleware of every route that starts, changes or lists runs.
func (s *server) membersOnly(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		if !s.viewer(c).Member() {
			c.Response().Header().Set(echo.HeaderWWWAuthenticate, `Bearer realm="locklab"`)
			return refuse(http.StatusUnauthorized, "This takes the token, in the header Authorization: Bearer TOKEN. "+
				"The command `locklab token` prints it where locklab serve runs, unless serve was given one with --token or LOCKLAB_TOKEN.")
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

// cookieName holds the port, as browsers share a host's cookies among its ports
// and two locklabs on one machine would sign each other out.
func cookieName(c echo.Context) string {
	if port := (&url.URL{Host: c.Request().Host}).Port(); port != "" {
		return sessionCookie + "_" + port
	}
	return sessionCookie
}

func setSession(c echo.Context, value string, life time.Duration) {
	c.SetCookie(&http.Cookie{ //nolint:gosec // a Secure cookie would never come back over plain HTTP
		Name:     cookieName(c),
		Value:    value,
		Path:     "/",
		MaxAge:   int(life.Seconds()),
		HttpOnly: true,
		SameSite: http.SameSiteLaxMode, // Strict would be withheld from a link that is followed from another site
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
	if c.QueryParams().Has("refused") {
		return s.askForToken(c, http.StatusUnauthorized, next, "The token in that address is not this locklab's.")
	}
	return s.askForToken(c, http.StatusOK, next, "")
}

// signInByAddress takes a token out of a page's address. Right or wrong, the
// answer is a redirect, so no page is shown under an address that holds one.
func (s *server) signInByAddress(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		address := *c.Request().URL
		query := address.Query()
		if c.Request().Method != http.MethodGet || forAPI(c) || !query.Has("token") {
			return next(c)
		}
		token := query.Get("token")
		query.Del("token")
		address.RawQuery = query.Encode()
		page := localAddress(address.RequestURI())
		c.Response().Header().Set(echo.HeaderCacheControl, "no-store")
		if !s.isToken(token) {
			return c.Redirect(http.StatusSeeOther, "/sign-in?refused&next="+url.QueryEscape(page))
		}
		return s.startSession(c, page)
	}
}

func (s *server) signIn(c echo.Context) error {
	next := localAddress(c.FormValue("next"))
	if !s.isToken(c.Request().PostFormValue("token")) {
		return s.askForToken(c, http.StatusUnauthorized, next, "That is not this locklab's token.")
	}
	return s.startSession(c, next)
}

func (s *server) startSession(c echo.Context, next string) error {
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
