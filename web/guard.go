package web

import (
	"net/http"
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
		// our own forms, by which they are told from another site's.
		header.Set("Referrer-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Cache-Control", "private, no-cache")
		return next(c)
	}
}

// sameOriginWrites refuses writes from other sites. Any host name will do: a
// page that rebinds its name to us gets no cookie.
func sameOriginWrites(next echo.HandlerFunc) echo.HandlerFunc {
	origins := http.NewCrossOriginProtection()
	return func(c echo.Context) error {
		if origins.Check(c.Request()) != nil {
			return refuse(http.StatusForbidden, "A page of another site may not change anything here. If this was locklab's own page, have the proxy pass on the Host header.")
		}
		return next(c)
	}
}

const maxBody = 1 << 20

func isUpload(r *http.Request) bool {
	return strings.HasPrefix(r.Header.Get(echo.HeaderContentType), echo.MIMEMultipartForm)
}

// limitBody lets any upload be as large as an export. Only an import keeps all of one.
func limitBody(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		r, limit := c.Request(), int64(maxBody)
		if strings.HasSuffix(c.Path(), "/import") || isUpload(r) && !forAPI(c) {
			limit += export.MaxImportBytes // the rest is room for a form around the file
		}
		if r.ContentLength > limit {
			return &http.MaxBytesError{Limit: limit}
		}
		r.Body = http.MaxBytesReader(c.Response().Writer, r.Body, limit)
		return next(c)
	}
}
