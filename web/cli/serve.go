package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sync/errgroup"

	"locklab/runner"
	"locklab/web"
	"locklab/web/service"
)

const defaultListen = "127.0.0.1:8080"

type serveCommand struct {
	Listen string `env:"LOCKLAB_LISTEN" placeholder:"HOST:PORT" help:"The address to serve on. Default: ${listen}."`
}

func (*serveCommand) Help() string {
	return "Opening the address that it prints signs you in. A token that you give it is left out of that address.\n\n" +
		examples("locklab serve", "locklab serve --listen 0.0.0.0:8080")
}

func (c *serveCommand) Run(ctx context.Context, g *globals) error {
	if _, err := g.catalog(); err != nil {
		return err
	}
	// Listening comes first, so that a taken port starts no server.
	listener, err := listen(cmp.Or(c.Listen, defaultListen))
	if err != nil {
		return err
	}
	defer listener.Close()
	bound := listener.Addr().(*net.TCPAddr)
	address := "http://" + bound.String()
	if bound.IP.IsUnspecified() {
		address = "http://127.0.0.1:" + strconv.Itoa(bound.Port)
	}

	err = g.withQueue(ctx, true, g.catalog, func(runs service.Runs) error {
		token, err := g.token()
		if err != nil {
			return err
		}
		signIn := address
		if g.Token == "" { // a given token is known already, and a service's output ends up in a log
			signIn += "/?token=" + url.QueryEscape(token)
		}
		config := web.Config{Store: runs.Store, Queue: runs.Queue, Catalog: g.catalog, Token: token, Log: slog.Default(), Version: runner.Build}
		group, ctx := errgroup.WithContext(ctx)
		group.Go(func() error { g.advertise(ctx, address); return nil })
		group.Go(func() error { return runs.Queue.Work(ctx) })
		group.Go(func() error { return web.Serve(ctx, listener, config) })
		fmt.Printf("locklab is at %s\nCtrl-C stops it.\n", signIn)
		return group.Wait()
	})
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return nil // being told to stop while starting is no failure either
	}
	return err
}

func listen(address string) (net.Listener, error) {
	address = strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(address), "http://"), "/")
	if _, err := strconv.Atoi(address); err == nil {
		address = "127.0.0.1:" + address
	}
	_, port, _ := net.SplitHostPort(address)
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return nil, badInput(fmt.Errorf("--listen: %q is not a host and a port, such as %s", address, defaultListen))
	}
	listener, err := net.Listen("tcp", address)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("%s is in use, perhaps by another locklab; choose another port with --listen", address)
	}
	return listener, err
}
