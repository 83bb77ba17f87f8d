package web

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/a-h/templ"
	"github.com/dustin/go-humanize"
	"github.com/labstack/echo/v4"

	"locklab/runner/spec"
	"locklab/runner/words"
	"locklab/templates"
	"locklab/web/service"
)

// render answers with a page. It is built in full first, so that a failure
// gives an error page and not half of this one.
func (s *server) render(c echo.Context, status int, page templates.Page, body templ.Component) error {
	page.Viewer = s.viewer(c)
	page.Address = returnAddress(c)
	// After signing out, Back must not show what the browser kept. A form is the
	// exception, as browsers forget what was typed into a page that they may not keep.
	if page.Viewer.Member() && !page.Form {
		c.Response().Header().Set(echo.HeaderCacheControl, "no-store")
	}
	var html bytes.Buffer
	if err := templates.Layout(page, body).Render(c.Request().Context(), &html); err != nil {
		return err
	}
	return c.HTMLBlob(status, html.Bytes())
}

// refusal is an error as the client is told it.
type refusal struct {
	status   int
	Message  string        `json:"error"`
	Problems spec.Problems `json:"problems,omitempty"`
}

// asProblems lets a form show any refusal.
func (r refusal) asProblems() spec.Problems {
	if r.Problems != nil {
		return r.Problems
	}
	return spec.Problems{{Reason: r.Message}}
}

var statusOf = map[service.Kind]int{
	service.BadRequest:  http.StatusBadRequest,
	service.Invalid:     http.StatusUnprocessableEntity,
	service.Conflict:    http.StatusConflict,
	service.NotFound:    http.StatusNotFound,
	service.TooLarge:    http.StatusRequestEntityTooLarge,
	service.QueueFull:   http.StatusTooManyRequests,
	service.Unavailable: http.StatusServiceUnavailable,
}

// refuse is an error whose message is meant for the user.
func refuse(status int, format string, args ...any) error {
	return echo.NewHTTPError(status, fmt.Sprintf(format, args...))
}

// explain decides what the client learns of an error. What it does not know
// may quote an address or a query, and goes only to the log.
func explain(err error) refusal {
	var (
		tooLarge *http.MaxBytesError
		known    *echo.HTTPError
		problems spec.Problems
	)
	switch kind := service.KindOf(err); {
	case errors.As(err, &problems):
		return refusal{statusOf[kind], problems.Error(), problems}
	case kind != service.Failed:
		return refusal{status: statusOf[kind], Message: words.Capital(err.Error()) + "."}
	case errors.As(err, &tooLarge):
		return refusal{status: http.StatusRequestEntityTooLarge, Message: "That is more than the limit of " + humanize.IBytes(uint64(max(tooLarge.Limit, 0))) + "."}
	case errors.Is(err, echo.ErrNotFound):
		return refusal{status: http.StatusNotFound, Message: "There is nothing at this address."}
	case errors.As(err, &known):
		return refusal{status: known.Code, Message: fmt.Sprint(known.Message)}
	}
	return refusal{status: http.StatusInternalServerError, Message: "locklab could not do that. Its log says why."}
}

// explainAndLog logs what the client is not told.
func (s *server) explainAndLog(c echo.Context, err error) refusal {
	r := explain(err)
	if r.status == http.StatusInternalServerError {
		// The route and not the address, as a run's id is the key to it.
		s.Log.Error("request failed", "method", c.Request().Method, "route", c.Path(), "error", err)
		if !s.storeAnswers(c) {
			return explain(service.ErrStoreAway)
		}
	}
	return r
}

// fail is the one place where an error becomes a page or JSON.
func (s *server) fail(err error, c echo.Context) {
	if c.Request().Context().Err() != nil {
		panic(http.ErrAbortHandler) // the client has gone; returning would answer 200
	}
	r := s.explainAndLog(c, err)
	if c.Response().Committed {
		panic(http.ErrAbortHandler) // break the connection, or half a download would pass for a whole one
	}
	c.Response().Header().Del(echo.HeaderContentDisposition)
	c.Response().Header().Del(echo.HeaderContentType)
	if err := s.sendRefusal(c, r); err != nil {
		s.Log.Debug("could not send an error", "error", err)
	}
}

func forAPI(c echo.Context) bool { return strings.HasPrefix(c.Request().URL.Path, "/api/") }

func (s *server) sendRefusal(c echo.Context, r refusal) error {
	if forAPI(c) {
		return c.JSON(r.status, r)
	}
	heading := http.StatusText(r.status)
	return s.render(c, r.status, templates.Page{Title: heading}, templates.Failure(strconv.Itoa(r.status), heading, r.Message, s.viewer(c)))
}
