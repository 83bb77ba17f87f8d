package web

import (
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/labstack/echo/v4"

	"locklab/runner/report/export"
)

const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; " +
	"connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

func securityHeaders(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		header := c.Response().Header()
		header.Set("Content-Security-Policy", contentSecurityPolicy)
		// Addresses are secrets. "no-referrer" would also blank the Origin of
		// our own forms, by which they are told from a stranger's.
		header.Set("Referrer-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Cache-Control", "private, no-cache")
		return next(c)
	}
}

// guard refuses writes from other sites and, where there is no token,
// everything that does not come straight from this machine. With a token any
// host name will do: a page that rebinds its name to us gets no cookie.
func (s *server) guard(next echo.HandlerFunc) echo.HandlerFunc {
	origins := http.NewCrossOriginProtection()
	return func(c echo.Context) error {
		r := c.Request()
		switch {
		case s.Token == "" && !namesLoopback(r.Host):
			return refuse(http.StatusForbidden, "This locklab has no token, so it answers only to localhost. To reach it by another name, start it with --token.")
		case s.Token == "" && proxied(r):
			return refuse(http.StatusForbidden, "This request came through a proxy, and this locklab has no token. To put it behind a proxy, start it with --token.")
		case origins.Check(r) != nil:
			return refuse(http.StatusForbidden, "A page of another site may not change anything here. If this was locklab's own page, have the proxy pass on the Host header.")
		}
		return next(c)
	}
}

func namesLoopback(host string) bool {
	name := strings.ToLower((&url.URL{Host: host}).Hostname())
	address, err := netip.ParseAddr(name)
	return name == "localhost" || err == nil && address.IsLoopback()
}

// proxied looks for the traces of a reverse proxy. A bare proxy_pass in nginx
// adds no header, but speaks HTTP/1.0, which no browser does.
func proxied(r *http.Request) bool {
	for name := range r.Header {
		if name == "Forwarded" || name == "Via" || name == "X-Real-Ip" || strings.HasPrefix(name, "X-Forwarded-") {
			return true
		}
	}
	return !r.ProtoAtLeast(1, 1)
}

const maxBody = 1 << 20

func limitBody(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		r, limit := c.Request(), int64(maxBody)
		if strings.HasSuffix(c.Path(), "/import") {
			limit += export.MaxImportBytes // the rest is room for a form around the file
		}
		if r.ContentLength > limit {
			return &http.MaxBytesError{Limit: limit}
		}
		r.Body = http.MaxBytesReader(c.Response().Writer, r.Body, limit)
		return next(c)
	}
}
