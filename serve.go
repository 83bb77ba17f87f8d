package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sync/errgroup"

	"locklab/runner/queue"
	"locklab/store"
	"locklab/web"
)

const defaultListen = "127.0.0.1:8080"

type serveCommand struct {
	Listen string `env:"LOCKLAB_LISTEN" placeholder:"HOST:PORT" help:"The address to serve on. Any but loopback takes a token. Default: ${listen}."`
}

func (*serveCommand) Help() string {
	return examples("locklab serve", "locklab serve --listen 0.0.0.0:8080 --token \"$TOKEN\"")
}

func (c *serveCommand) Run(ctx context.Context, at *places) error {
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

	err = at.withQueue(ctx, true, func(runs *store.Store, line *queue.Queue) error {
		config := web.Config{Store: runs, Queue: line, Token: at.Token, Log: slog.Default()}
		if config.Token == "" && !bound.IP.IsLoopback() {
			config.Token = rand.Text()
			fmt.Printf("Other machines can reach %s, so it asks for a token (--token sets a lasting one).\nToken: %s\n", bound, config.Token)
		}
		group, ctx := errgroup.WithContext(ctx)
		group.Go(func() error { at.advertise(ctx, address); return nil })
		group.Go(func() error { return line.Work(ctx) })
		group.Go(func() error { return web.Serve(ctx, listener, config) })
		fmt.Printf("locklab is at %s\nCtrl-C stops it.\n", address)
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
