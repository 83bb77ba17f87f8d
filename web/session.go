package web

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"locklab/templates"
	"locklab/web/service"
)

const (
	sessionLife = 30 * 24 * time.Hour
	viewerKey   = "viewer" // in Echo's context, so that a request asks the store once
)

// identify tells who sent the request. While the store cannot say whether a
// cookie was signed out, its sender is a guest, and the error says why.
func (s *server) identify(c echo.Context) (viewer templates.Viewer, err error) {
	if known, ok := c.Get(viewerKey).(templates.Viewer); ok {
		return known, nil
	}
	scheme, token, _ := strings.Cut(c.Request().Header.Get(echo.HeaderAuthorization), " ")
	member := strings.EqualFold(scheme, "Bearer") && s.isToken(token)
	if !member {
		member, err = s.hasSession(c)
	}
	if member {
		viewer = templates.SignedIn
	}
	c.Set(viewerKey, viewer)
	return viewer, err
}

func (s *server) viewer(c echo.Context) templates.Viewer {
	viewer, _ := s.identify(c)
	return viewer
}

// isToken compares digests, so that the time taken shows not even the token's length.
func (s *server) isToken(given string) bool {
	want, got := sha256.Sum256([]byte(s.Token)), sha256.Sum256([]byte(strings.TrimSpace(given)))
	return hmac.Equal(want[:], got[:])
}

// session is what a cookie holds. It is signed with the token, so it outlives a
// restart, holds on every server of a team, and ends when the token changes.
type session struct {
	id      string
	expires time.Time
}

// sign covers the store too, as only the store knows which sessions were signed out.
func (s *server) sign(text string) string {
	mac := hmac.New(sha256.New, []byte(s.Token))
	mac.Write([]byte(s.Store.ID() + "\n" + text))
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

func (s *server) cookieValue(of session) string {
	text := fmt.Sprintf("%d.%s", of.expires.Unix(), of.id)
	return text + "." + s.sign(text)
}

// cookieName differs between locklabs, as browsers share a host's cookies among
// its ports. The port alone would not do: a proxy may hide it.
func (s *server) cookieName(c echo.Context) string {
	return "locklab_session_" + s.sign("port " + (&url.URL{Host: c.Request().Host}).Port())[:8]
}

// sessionIn reads the request's cookie, if it is genuine and has not expired.
func (s *server) sessionIn(c echo.Context) (found session, ok bool) {
	cookie, err := c.Cookie(s.cookieName(c))
	if err != nil {
		return found, false
	}
	stamp, rest, _ := strings.Cut(cookie.Value, ".")
	expiry, _ := strconv.ParseInt(stamp, 10, 64) // anything else has expired
	found.expires = time.Unix(expiry, 0)
	found.id, _, _ = strings.Cut(rest, ".")
	return found, time.Now().Before(found.expires) && hmac.Equal([]byte(cookie.Value), []byte(s.cookieValue(found)))
}

func (s *server) hasSession(c echo.Context) (bool, error) {
	found, ok := s.sessionIn(c)
	if !ok {
		return false, nil
	}
	ctx, cancel := context.WithTimeout(c.Request().Context(), stateTimeout)
	defer cancel()
	signedOut, err := s.Store.SignedOut(ctx, found.id)
	if err != nil {
		return false, service.ErrStoreAway
	}
	return !signedOut, nil
}

// startSession keeps a session that the browser has, or a copy of its cookie would outlive signing out.
func (s *server) startSession(c echo.Context) {
	if has, err := s.hasSession(c); !has && err == nil {
		s.setCookie(c, s.cookieValue(session{rand.Text(), time.Now().Add(sessionLife)}), sessionLife)
	}
	c.Set(viewerKey, templates.SignedIn)
}

func (s *server) endSession(c echo.Context) error {
	s.setCookie(c, "", -time.Second)
	c.Set(viewerKey, templates.Guest)
	if found, ok := s.sessionIn(c); ok {
		return s.Store.SignOut(c.Request().Context(), found.id, found.expires)
	}
	return nil
}

func (s *server) setCookie(c echo.Context, value string, life time.Duration) {
	c.SetCookie(&http.Cookie{ //nolint:gosec // a Secure cookie would never come back over plain HTTP
		Name:     s.cookieName(c),
		Value:    value,
		Path:     "/",
		MaxAge:   int(life.Seconds()),
		HttpOnly: true,
		SameSite: http.SameSiteLaxMode, // Strict would be withheld from a link that is followed from another site
		Secure:   c.Scheme() == "https" || strings.HasPrefix(c.Request().Header.Get(echo.HeaderOrigin), "https:"),
	})
}
