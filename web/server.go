// Package web serves the dashboard: pages, the JSON API and live events.
package web

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/labstack/echo/v4/middleware"

	"locklab/runner/queue"
	"locklab/runner/record"
	"locklab/static"
	"locklab/store"
	"locklab/web/service"
)

// Config is what the dashboard needs.
type Config struct {
	Store *store.Store
	Queue *queue.Queue

	// Catalog is nil if there are only the built-in strategies.
	Catalog service.Catalog

	// Token is required to start, change and list runs.
	Token string
	Log   *slog.Logger

	// Version gives the one that an agent must have.
	Version func() string
}

type server struct {
	Config
	feeds    feeds
	stopping <-chan struct{} // ends the event streams, for which Shutdown would wait for ever
}

// runs gives the stored runs as the request's sender may use them.
func (s *server) runs(c echo.Context) service.Runs {
	return service.Runs{Store: s.Store, Queue: s.Queue, Member: s.viewer(c).Member()}
}

// runIn loads the run that the address names.
func (s *server) runIn(c echo.Context) (*record.Run, error) {
	return s.runs(c).Get(c.Request().Context(), c.Param("id"))
}

const shutdownGrace = 2 * time.Second

// Serve answers on the listener until ctx ends.
func Serve(ctx context.Context, listener net.Listener, config Config) error {
	config.Token = strings.TrimSpace(config.Token)
	if config.Token == "" {
		return errors.New("the dashboard needs a token")
	}
	if config.Log == nil {
		config.Log = slog.Default()
	}
	s := &server{Config: config, feeds: feeds{byRun: map[string]*feed{}}, stopping: ctx.Done()}
	httpServer := &http.Server{
		Handler:           headAsGet(s.routes()),
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       5 * time.Minute,
		WriteTimeout:      10 * time.Minute,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(config.Log.Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() { failed <- httpServer.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	if err := httpServer.Shutdown(grace); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return httpServer.Close()
}

func (s *server) routes() *echo.Echo {
	e := echo.New()
	e.HTTPErrorHandler = s.fail
	e.Use(middleware.RecoverWithConfig(middleware.RecoverConfig{DisableStackAll: true, LogErrorFunc: withStack}))
	e.Use(securityHeaders, sameOriginWrites, limitBody, s.signInByAddress)
	e.Use(middleware.GzipWithConfig(middleware.GzipConfig{Level: 1, MinLength: 1024, Skipper: sentAsIs}))

	e.GET(static.Prefix+"*", echo.WrapHandler(static.Handler()))
	e.GET("/favicon.ico", func(c echo.Context) error { return c.Redirect(http.StatusFound, static.URL("favicon.svg")) })
	e.GET("/sign-in", s.signInPage)
	e.POST("/sign-in", s.signIn)
	e.POST("/sign-out", s.signOut)
	e.GET("/healthz", s.health)
	s.pageRoutes(e)
	s.resultRoutes(e)
	s.apiRoutes(e)
	return e
}

// A route without membersOnly tells only of the program, or of a run whose id the caller holds.
func (s *server) pageRoutes(e *echo.Echo) {
	e.GET("/strategies", s.strategiesPage)
	e.GET("/incidents", s.incidentsPage)
	e.GET("/runs/:id/events", s.events)

	e.GET("/", s.newRunPage, s.membersOnly)
	e.POST("/", s.submitForm, s.membersOnly)
	e.POST("/plan", s.plan, s.membersOnly)
	e.POST("/presets/:id/run", s.runPreset, s.membersOnly)
	e.GET("/runs", s.historyPage, s.membersOnly)
	e.GET("/agents", s.agentsPage, s.membersOnly)
	e.POST("/runs/import", s.importUpload, s.membersOnly)
	e.POST("/runs/:id/cancel", s.cancelRun, s.membersOnly)
	e.GET("/runs/:id/edit", s.editPage, s.membersOnly)
	e.POST("/runs/:id/edit", s.submitEdit, s.membersOnly)
	e.GET("/runs/:id/delete", s.deletePage, s.membersOnly)
	e.POST("/runs/:id/delete", s.submitDelete, s.membersOnly)
}

func (s *server) storeAnswers(c echo.Context) bool {
	ctx, cancel := context.WithTimeout(c.Request().Context(), stateTimeout)
	defer cancel()
	return s.Store.Ping(ctx) == nil
}

func (s *server) health(c echo.Context) error {
	if !s.storeAnswers(c) {
		return c.String(http.StatusServiceUnavailable, "the store does not answer\n")
	}
	return c.String(http.StatusOK, "ok\n")
}

// headAsGet serves link previews and monitors, which ask with HEAD. net/http drops the body.
func headAsGet(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodHead && !strings.HasSuffix(r.URL.Path, "/events") {
			r = r.Clone(r.Context())
			r.Method = http.MethodGet
		}
		next.ServeHTTP(w, r)
	})
}

// sentAsIs picks what is compressed already, and event streams, where each
// viewer's compressor would take time from the running trial.
func sentAsIs(c echo.Context) bool {
	return strings.HasPrefix(c.Path(), static.Prefix) || strings.HasSuffix(c.Path(), "/events")
}

func withStack(_ echo.Context, err error, stack []byte) error {
	return fmt.Errorf("%w\n%s", err, stack)
}
