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
	"locklab/static"
	"locklab/store"
)

// Config is what the dashboard needs.
type Config struct {
	Store *store.Store
	Queue *queue.Queue

	// Token is required to start, change and list runs. Without one, only
	// loopback may be served.
	Token string
	Log   *slog.Logger
}

type server struct {
	Config
}

const shutdownGrace = 2 * time.Second

// Serve answers on the listener until ctx ends.
func Serve(ctx context.Context, listener net.Listener, config Config) error {
	if address, ok := listener.Addr().(*net.TCPAddr); ok && !address.IP.IsLoopback() && config.Token == "" {
		return fmt.Errorf("%s can be reached from other machines, so it needs a token", address)
	}
	if config.Log == nil {
		config.Log = slog.Default()
	}
	s := &server{Config: config}
	httpServer := &http.Server{
		Handler:           s.routes(),
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       5 * time.Minute,
		WriteTimeout:      10 * time.Minute,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(config.Log.Handler(), slog.LevelWarn),
		// Event streams end with ctx; Shutdown would wait for them for ever.
		BaseContext: func(net.Listener) context.Context { return ctx },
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

func (s *server) routes() http.Handler {
	e := echo.New()
	e.HTTPErrorHandler = s.fail
	e.Pre(headAsGet)
	e.Use(middleware.RecoverWithConfig(middleware.RecoverConfig{DisableStackAll: true, LogErrorFunc: withStack}))
	e.Use(securityHeaders, s.guard, limitBody)
	e.Use(middleware.GzipWithConfig(middleware.GzipConfig{Level: 1, MinLength: 1024, Skipper: sentAsIs}))

	e.GET(static.Prefix+"*", echo.WrapHandler(static.Handler()))
	e.GET("/favicon.ico", func(c echo.Context) error { return c.Redirect(http.StatusFound, static.URL("favicon.svg")) })
	e.GET("/sign-in", s.signInPage)
	e.POST("/sign-in", s.signIn)
	e.POST("/sign-out", s.signOut)
	s.resultRoutes(e)
	return e
}

// headAsGet serves link previews and monitors, which ask with HEAD. net/http drops the body.
func headAsGet(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		if c.Request().Method == http.MethodHead && !strings.HasSuffix(c.Request().URL.Path, "/events") {
			get := c.Request().Clone(c.Request().Context())
			get.Method = http.MethodGet
			c.SetRequest(get)
		}
		return next(c)
	}
}

// sentAsIs picks what is compressed already, and event streams, where each
// viewer's compressor would take time from the running trial.
func sentAsIs(c echo.Context) bool {
	return strings.HasPrefix(c.Path(), static.Prefix) || strings.HasSuffix(c.Path(), "/events")
}

func withStack(_ echo.Context, err error, stack []byte) error {
	return fmt.Errorf("%w\n%s", err, stack)
}
