package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/valyala/fasthttp"

	"locklab/runner/spec"
	"locklab/runner/words"
)

// poster is the file of locklab new --from http, less its key and its count of the stock.
const poster = `
URL = %q

def setup(sale):
    http.delete(URL)

def buy(order):
    return SOLD if http.post(URL, json = {"buyer": order.buyer}).status == 201 else FAILED

def orders():
    return http.get(URL).json()
`

// The peers are spared making a body for each request.
const (
	sameBody  = `{"buyer":12345}`
	wrkScript = `wrk.method, wrk.body, wrk.headers["Content-Type"] = "POST", '` + sameBody + `', "application/json"`
)

// vegetaPath is where make bench installs it. In go.mod, its modules would set our libraries' versions.
const vegetaPath = ".cache/bin/vegeta"

// emptyShop says yes to every post. It only keeps the bodies, which are the orders that the audit is given.
type emptyShop struct {
	url string

	mu          sync.Mutex
	orders      []byte // with a comma before each
	posts       int
	first, last time.Time
}

func (s *emptyShop) serve(c *fasthttp.RequestCtx) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case c.IsPost():
		if s.last = c.Time(); s.posts == 0 {
			s.first = s.last
		}
		s.orders, s.posts = append(append(s.orders, ','), c.PostBody()...), s.posts+1
		c.SetStatusCode(fasthttp.StatusCreated)
	case c.IsDelete():
		s.orders, s.posts = s.orders[:0], 0
	default:
		c.SetBodyString("[" + strings.TrimPrefix(string(s.orders), ",") + "]")
	}
}

// loadedBy is a program as a contender. The shop counts and times its posts, so it need not write or keep a report.
func (s *emptyShop) loadedBy(name string, command func(context.Context) *exec.Cmd) contender {
	return contender{name, func(ctx context.Context) (sample, error) {
		s.mu.Lock()
		s.orders, s.posts = s.orders[:0], 0
		s.mu.Unlock()
		if out, err := command(ctx).CombinedOutput(); err != nil {
			return sample{}, fmt.Errorf("%w\n%s", err, out)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.posts < 2 || string(s.orders) != strings.Repeat(","+sameBody, s.posts) {
			return sample{}, errors.New("its posts did not arrive as they were meant")
		}
		return sample{sales: s.posts, salesPerS: float64(s.posts) / s.last.Sub(s.first).Seconds()}, nil
	}}
}

// service sets a file that calls a service against two load generators, each on as many cores as locklab's instance.
func (b *bench) service(ctx context.Context) error {
	const requests, workers, duration = 60_000, 50, "1s"
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	shop := &emptyShop{url: fmt.Sprintf("http://%s/orders", listener.Addr())}
	defer listener.Close()
	go fasthttp.Serve(listener, shop.serve) //nolint:errcheck // the contenders fail if it does

	body, lua := filepath.Join(b.dir, "body.json"), filepath.Join(b.dir, "post.lua")
	file, err := b.writeFile("post", fmt.Sprintf(poster, shop.url))
	if err := errors.Join(err, os.WriteFile(body, []byte(sameBody), 0o600), os.WriteFile(lua, []byte(wrkScript), 0o600)); err != nil {
		return err
	}
	cores := spec.Defaults().Threads(runtime.GOMAXPROCS(0))
	// vegeta's heap is so small that by default it collects garbage all the time.
	vegeta := shop.loadedBy(fmt.Sprintf("vegeta, -cpus %d, GOGC=1000", cores), func(ctx context.Context) *exec.Cmd {
		cmd := exec.CommandContext(ctx, vegetaPath, fmt.Sprint("-cpus=", cores), "attack", "-rate=0", "-duration="+duration,
			fmt.Sprint("-workers=", workers), fmt.Sprint("-max-workers=", workers), "-http2=false", "-max-body=0",
			"-body="+body, "-header=Content-Type: application/json", "-output="+os.DevNull)
		cmd.Env, cmd.Stdin = append(cmd.Environ(), "GOGC=1000"), strings.NewReader("POST "+shop.url+"\n")
		return cmd
	})
	threads := min(cores, workers)
	wrk := shop.loadedBy(fmt.Sprint("wrk, -t ", threads), func(ctx context.Context) *exec.Cmd {
		return exec.CommandContext(ctx, "wrk", fmt.Sprint("-t", threads), fmt.Sprint("-c", workers), "-d"+duration, "-s"+lua, shop.url)
	})
	all, err := race(ctx, b.rounds, b.locklab(file, requests, fmt.Sprint("workers=", workers)), vegeta, wrk)
	if err != nil {
		return err
	}
	heading(fmt.Sprintf("A file that posts to an empty handler, with %d workers on %s", workers, words.Plural(cores, "core")))
	for _, rival := range all[1:] {
		fmt.Println(posts.against(all[0].name+", audit on", all[0], rival))
	}
	return nil
}
