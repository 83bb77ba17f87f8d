package web

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"

	"locklab/runner"
	"locklab/runner/queue"
	"locklab/runner/record"
	"locklab/runner/spec"
	"locklab/runner/strategy"
	"locklab/runner/testbed"
	"locklab/store"
	"locklab/store/storetest"
)

const teamToken = "a-token-for-the-team"

// site is a whole locklab on loopback, with a store of its own. Its requests carry its token.
type site struct {
	URL      string
	Store    *store.Store
	StoreURL string

	tb     testing.TB
	header http.Header
	queue  *queue.Queue
	stop   func()
}

// newSite races on the real Postgres and Redis.
func newSite(tb testing.TB) *site { return newSiteOffering(tb, "") }

// newSiteOffering also has the strategy files of a folder.
func newSiteOffering(tb testing.TB, dir string) *site {
	tb.Helper()
	servers := testbed.Servers(tb)
	lab, err := runner.New(servers.PostgresURL, servers.RedisURL)
	if err != nil {
		tb.Fatal(err)
	}
	catalog := func() (strategy.Set, error) { return strategy.ReadDir(dir) }
	return newSiteWith(tb, lab.Offering(dir, catalog), func(c *Config) { c.Catalog = catalog })
}

func newSiteWith(tb testing.TB, lab queue.Lab, changes ...func(*Config)) *site {
	tb.Helper()
	s := &site{tb: tb, StoreURL: testbed.Database(tb), header: http.Header{}}
	s.Store = storetest.Open(tb, s.StoreURL)
	s.queue = queue.New(s.Store, lab)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		tb.Fatal(err)
	}
	s.URL = "http://" + listener.Addr().String()
	s.header.Set("Authorization", "Bearer "+teamToken)
	config := Config{Store: s.Store, Queue: s.queue, Token: teamToken, Version: runner.Build, Log: slog.New(slog.NewTextHandler(tb.Output(), nil))}
	for _, change := range changes {
		change(&config)
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	for _, loop := range []func(context.Context) error{s.queue.Work, func(ctx context.Context) error { return Serve(ctx, listener, config) }} {
		running.Go(func() {
			if err := loop(ctx); err != nil {
				tb.Error(err)
			}
		})
	}
	s.stop = func() {
		cancel()
		running.Wait()
	}
	tb.Cleanup(s.stop)
	return s
}

// with gives the site as seen by requests with one header changed, or removed if value is empty.
func (s *site) with(name, value string) *site {
	changed := *s
	changed.header = s.header.Clone()
	if changed.header.Del(name); value != "" {
		changed.header.Set(name, value)
	}
	return &changed
}

// signInURL is the address of a page that also signs a browser in.
func (s *site) signInURL(path string) string {
	if strings.Contains(path, "?") {
		return s.URL + path + "&token=" + teamToken
	}
	return s.URL + path + "?token=" + teamToken
}

func (s *site) asGuest() *site { return s.with("Authorization", "") }

// reply is a whole response.
type reply struct {
	Status int
	Header http.Header
	Body   string

	tb      testing.TB
	request string
}

var client = &http.Client{Timeout: waitLimit, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

func (s *site) request(method, path, body string) *http.Response {
	s.tb.Helper()
	request, err := http.NewRequestWithContext(s.tb.Context(), method, s.URL+path, strings.NewReader(body))
	if err != nil {
		s.tb.Fatal(err)
	}
	request.Header, request.Host = s.header, s.header.Get("Host")
	response, err := client.Do(request)
	if err != nil {
		s.tb.Fatal(err)
	}
	return response
}

func (s *site) send(method, path, body string) reply {
	s.tb.Helper()
	response := s.request(method, path, body)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		s.tb.Fatal(err)
	}
	return reply{response.StatusCode, response.Header, string(text), s.tb, method + " " + path}
}

func (s *site) get(path string) reply {
	s.tb.Helper()
	return s.send(http.MethodGet, path, "")
}

func (s *site) post(path, body string) reply {
	s.tb.Helper()
	return s.send(http.MethodPost, path, body)
}

func (s *site) postForm(path string, form url.Values) reply {
	s.tb.Helper()
	return s.with("Content-Type", "application/x-www-form-urlencoded").post(path, form.Encode())
}

// want fails unless the reply has the status and holds each text.
func (r reply) want(status int, texts ...string) reply {
	r.tb.Helper()
	if r.Status != status {
		r.tb.Fatalf("%s: status %d, want %d\n%.1500s", r.request, r.Status, status, r.main())
	}
	for _, text := range texts {
		if !strings.Contains(r.Body, text) {
			r.tb.Errorf("%s: lacks %q\n%.1500s", r.request, text, r.main())
		}
	}
	return r
}

func (r reply) lacks(texts ...string) {
	r.tb.Helper()
	for _, text := range texts {
		if strings.Contains(r.Body, text) {
			r.tb.Errorf("%s: holds %q", r.request, text)
		}
	}
}

func (r reply) main() string { return r.Body[max(0, strings.Index(r.Body, "<main")):] }

func decoded[T any](r reply) (value T) {
	r.tb.Helper()
	if err := json.Unmarshal([]byte(r.Body), &value); err != nil {
		r.tb.Fatalf("%s: %v\n%.500s", r.request, err, r.Body)
	}
	return value
}

// start queues an experiment, given as the API takes it.
func (s *site) start(experiment string) (id string) {
	s.tb.Helper()
	return decoded[receipt](s.post("/api/runs", experiment).want(http.StatusAccepted)).ID
}

// run carries an experiment out.
func (s *site) run(experiment string) *record.Run {
	s.tb.Helper()
	id := s.start(experiment)
	for state := range s.queue.Watch(s.tb.Context(), id) {
		if state.Status.Ended() && state.Status != record.Done {
			s.tb.Fatalf("the run ended as %s: %s", state.Status, s.stored(id).Error)
		}
	}
	return s.stored(id)
}

// seed stores a finished run of made-up sales, which is quicker than a real one.
func (s *site) seed(experiment string, changes ...func(*record.Run)) *record.Run {
	s.tb.Helper()
	draft, err := spec.ParseJSON([]byte(experiment))
	if err != nil {
		s.tb.Fatal(err)
	}
	resolved, err := draft.Resolve(strategy.Catalog)
	if err != nil {
		s.tb.Fatal(err)
	}
	run, records := storetest.Run(resolved)
	run.Listings = listingsOf(resolved.Raced())
	for _, change := range changes {
		change(run)
	}
	if _, err := s.Store.Import(s.tb.Context(), run, records); err != nil {
		s.tb.Fatal(err)
	}
	return run
}

func (s *site) stored(id string) *record.Run {
	s.tb.Helper()
	run, err := s.Store.Get(s.tb.Context(), id)
	if err != nil {
		s.tb.Fatal(err)
	}
	return run
}

func (s *site) runCount() int {
	s.tb.Helper()
	return storetest.Count(s.tb, s.StoreURL, "locklab.runs")
}
