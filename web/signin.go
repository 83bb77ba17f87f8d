package web

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/labstack/echo/v4"

	"locklab/templates"
)

const wrongToken = "That is not this locklab's token."

// membersOnly is the middleware of every route that starts, changes or lists runs.
func (s *server) membersOnly(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		viewer, err := s.identify(c)
		switch {
		case viewer.Member():
			return next(c)
		case c.Request().Method == http.MethodPost && !forAPI(c):
			return s.signInAndSend(c, next, err)
		case err != nil:
			return err
		case forAPI(c):
			c.Response().Header().Set(echo.HeaderWWWAuthenticate, `Bearer realm="locklab"`)
			return refuse(http.StatusUnauthorized, "This takes the token, in the header Authorization: Bearer TOKEN. "+
				"The command `locklab token` prints it where locklab serve runs, unless serve was given one with --token or LOCKLAB_TOKEN.")
		}
		return s.askForToken(c, http.StatusUnauthorized, templates.SignInForm{Next: returnAddress(c)})
	}
}

// signInAndSend handles a form that was sent after its session had ended. The
// sign-in page carries the form's fields, and sends them again with the token.
func (s *server) signInAndSend(c echo.Context, next echo.HandlerFunc, storeErr error) error {
	values, err := formValues(c)
	if err != nil {
		return err
	}
	if s.isToken(values.Get("token")) {
		s.startSession(c)
		return next(c)
	}
	form := templates.SignInForm{Resend: withoutToken(c), Fields: values}
	if values.Has("token") {
		form.Problem = wrongToken
	}
	values.Del("token")
	if storeErr != nil {
		r := explain(storeErr)
		form.Failure = r.Message
		return s.askForToken(c, r.status, form)
	}
	return s.askForToken(c, http.StatusUnauthorized, form)
}

func (s *server) askForToken(c echo.Context, status int, form templates.SignInForm) error {
	return s.render(c, status, templates.Page{Title: "Sign in", Section: "/sign-in"}, templates.SignIn(form))
}

func (s *server) signInPage(c echo.Context) error {
	form := templates.SignInForm{Next: nextAddress(c, "/")}
	if s.viewer(c).Member() {
		return c.Redirect(http.StatusSeeOther, form.Next)
	}
	if c.QueryParams().Has("refused") {
		form.Problem = "The token in that address is not this locklab's."
		return s.askForToken(c, http.StatusUnauthorized, form)
	}
	return s.askForToken(c, http.StatusOK, form)
}

// signInByAddress takes a token out of a page's address. Right or wrong, the
// answer is a redirect, so no page is shown under an address that holds one.
func (s *server) signInByAddress(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		if c.Request().Method != http.MethodGet || forAPI(c) || !c.QueryParams().Has("token") {
			return next(c)
		}
		c.Response().Header().Set(echo.HeaderCacheControl, "no-store")
		if !s.isToken(c.QueryParam("token")) {
			return c.Redirect(http.StatusSeeOther, "/sign-in?refused&next="+url.QueryEscape(withoutToken(c)))
		}
		s.startSession(c)
		return c.Redirect(http.StatusSeeOther, withoutToken(c))
	}
}

func (s *server) signIn(c echo.Context) error {
	values, err := formValues(c)
	if err != nil {
		return err
	}
	next := localAddress(values.Get("next"), "/")
	if !s.isToken(values.Get("token")) {
		return s.askForToken(c, http.StatusUnauthorized, templates.SignInForm{Next: next, Problem: wrongToken})
	}
	s.startSession(c)
	return c.Redirect(http.StatusSeeOther, next)
}

func (s *server) signOut(c echo.Context) error {
	if err := s.endSession(c); err != nil {
		s.Log.Error("could not record a sign-out", "error", err)
		return refuse(http.StatusServiceUnavailable, "This browser is signed out, but the store could not record that, so a copy of its cookie would still work.")
	}
	return c.Redirect(http.StatusSeeOther, "/sign-in")
}

// withoutToken is the request's own address, less any token in it.
func withoutToken(c echo.Context) string {
	address := *c.Request().URL
	query := address.Query()
	query.Del("token")
	address.RawQuery = query.Encode()
	return localAddress(address.RequestURI(), "/")
}

// returnAddress is where signing in from this request's page should lead.
func returnAddress(c echo.Context) string {
	if c.Request().Method != http.MethodGet {
		return nextAddress(c, "/")
	}
	return c.Request().URL.RequestURI()
}

// nextAddress is where the request asks to be led afterwards.
func nextAddress(c echo.Context, otherwise string) string {
	return localAddress(c.QueryParam("next"), otherwise)
}

// localAddress is the address if it stays on this site. Browsers read a backslash as a slash.
func localAddress(address, otherwise string) string {
	_, err := url.Parse(address)
	if err != nil || !strings.HasPrefix(address, "/") || strings.HasPrefix(address, "//") || strings.Contains(address, `\`) {
		return otherwise
	}
	return address
}
