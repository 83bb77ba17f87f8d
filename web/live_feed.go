package web

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"locklab/runner/queue"
	"locklab/runner/record"
	"locklab/store"
	"locklab/templates"
)

// Live pages share their machine with the trial, so what they cost is bounded
// three ways: a frame is rendered once for all viewers, frames slow down as
// viewers come, and the results are read less often the longer that takes.
const (
	framePause      = 150 * time.Millisecond
	pausePerViewer  = 10 * time.Millisecond
	resultsPause    = 750 * time.Millisecond
	resultsRestRate = 100 // times as long as the last reading took

	heartbeat    = 15 * time.Second // keeps proxies from closing a quiet stream
	writeTimeout = 30 * time.Second
)

// frame is one state of a live page, as server-sent events. It does not change once published.
type frame struct {
	status, results []byte
	ended           bool
	stale           chan struct{} // closed when there is a newer frame
}

// feed is the frames of one run.
type feed struct {
	viewers int
	latest  *frame
	stop    context.CancelFunc
}

// feeds holds a feed for each run that somebody is watching.
type feeds struct {
	mu    sync.Mutex
	byRun map[string]*feed
}

// join adds a viewer. The first starts produce, whose context ends when the last has left.
func (all *feeds) join(id string, produce func(context.Context, *feed)) (f *feed, leave func()) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if f = all.byRun[id]; f == nil {
		ctx, stop := context.WithCancel(context.Background())
		f = &feed{latest: &frame{stale: make(chan struct{})}, stop: stop}
		all.byRun[id] = f
		go produce(ctx, f)
	}
	f.viewers++
	return f, func() {
		all.mu.Lock()
		defer all.mu.Unlock()
		if f.viewers--; f.viewers == 0 {
			f.stop()
			delete(all.byRun, id)
		}
	}
}

func (all *feeds) latest(f *feed) *frame {
	all.mu.Lock()
	defer all.mu.Unlock()
	return f.latest
}

func (all *feeds) publish(f *feed, next frame) (viewers int) {
	all.mu.Lock()
	defer all.mu.Unlock()
	next.stale = make(chan struct{})
	close(f.latest.stale)
	f.latest = &next
	return f.viewers
}

// produce renders a run's frames until it ends, is deleted, or has no viewer.
func (s *server) produce(ctx context.Context, id string, f *feed) {
	defer s.feeds.publish(f, frame{ended: true})
	var (
		states  = s.Queue.Watch(ctx, id)
		state   queue.State
		results liveResults
		overdue <-chan time.Time // set while the results lag behind the state
	)
	for {
		select {
		case next, open := <-states:
			if state = next; !open || state.Status.Ended() {
				return
			}
		case <-overdue:
		}
		results.refresh(ctx, s.runUnlessAway, state)
		if overdue = nil; results.lag(state) {
			overdue = time.After(time.Until(results.restUntil))
		}
		if results.run == nil && !state.Progress.StoreAway {
			continue
		}
		status := event(ctx, "status", templates.LiveProgress(liveStatus(cmp.Or(results.run, new(record.Run)), state)))
		viewers := s.feeds.publish(f, frame{status: status, results: results.event})
		select {
		case <-time.After(framePause + time.Duration(viewers)*pausePerViewer):
		case <-ctx.Done():
		}
	}
}

// runUnlessAway reads a run, however long that takes, but gives up once the store does not answer: the page has to say so.
func (s *server) runUnlessAway(ctx context.Context, id string) (*record.Run, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		for state := range s.Queue.Watch(ctx, id) {
			if state.Progress.StoreAway {
				stop()
			}
		}
	}()
	return s.Store.Get(ctx, id)
}

// liveResults is the stored run as it was last read.
type liveResults struct {
	run        *record.Run
	event      []byte
	trialsDone int // with the extra ones, as a step in the search for a limit changes its result
	restUntil  time.Time
}

func (r *liveResults) lag(state queue.State) bool {
	return r.run == nil || r.trialsDone != state.Progress.TrialsDone+state.Progress.ExtraDone || state.Status == record.Running && len(r.run.Results) == 0
}

// refresh reads the run again if that is due. While the store is away, the last reading stands.
func (r *liveResults) refresh(ctx context.Context, get func(context.Context, string) (*record.Run, error), state queue.State) {
	start := time.Now()
	if !r.lag(state) || start.Before(r.restUntil) {
		return
	}
	r.restUntil = start.Add(resultsPause)
	run, err := get(ctx, state.ID)
	if err != nil {
		return
	}
	r.run, r.trialsDone = run, state.Progress.TrialsDone+state.Progress.ExtraDone
	r.event = event(ctx, "results", templates.LiveResults(run, pointsSoFar(run)))
	if len(run.Results) == 0 {
		r.restUntil = start.Add(framePause) // there was next to nothing to read, and the race is about to start
	} else {
		r.restUntil = r.restUntil.Add(min(time.Since(start)*resultsRestRate, heartbeat))
	}
}

var eventLines = strings.NewReplacer("\r\n", "\ndata: ", "\n", "\ndata: ", "\r", "\ndata: ")

// event renders a server-sent event, or nothing if ctx has ended.
func event(ctx context.Context, name string, content templ.Component) []byte {
	var html strings.Builder
	if content.Render(ctx, &html) != nil {
		return nil
	}
	return []byte("event: " + name + "\ndata: " + eventLines.Replace(html.String()) + "\n\n")
}

// events streams a run's frames. A slow viewer skips to the latest.
func (s *server) events(c echo.Context) error {
	id, ctx := c.Param("id"), c.Request().Context()
	if !record.ValidID(id) {
		return store.NotFound(id)
	}
	f, leave := s.feeds.join(id, func(ctx context.Context, f *feed) { s.produce(ctx, id, f) })
	defer leave()

	c.Response().Header().Set(echo.HeaderContentType, "text/event-stream")
	c.Response().Header().Set("X-Accel-Buffering", "no") // or nginx holds the events back
	stream := http.NewResponseController(c.Response())
	// The server's read timeout would end the request's context.
	if err := stream.SetReadDeadline(time.Time{}); err != nil {
		return err
	}
	for sent := new(frame); ; {
		next := s.feeds.latest(f)
		if gone := send(stream, c.Response(), next.since(sent)) != nil; gone || next.ended {
			return nil
		}
		sent = next
		select {
		case <-sent.stale:
		case <-time.After(heartbeat):
		case <-s.stopping:
			return nil
		case <-ctx.Done():
			return nil
		}
	}
}

// since is what to send to a viewer who has an earlier frame.
func (f *frame) since(earlier *frame) []byte {
	switch {
	case f.ended:
		return []byte("event: ended\ndata:\n\n")
	case f == earlier || f.status == nil:
		return []byte(":\n\n")
	case bytes.Equal(f.results, earlier.results):
		return f.status
	}
	return bytes.Join([][]byte{f.status, f.results}, nil)
}

func send(stream *http.ResponseController, w http.ResponseWriter, events []byte) error {
	if err := stream.SetWriteDeadline(time.Now().Add(writeTimeout)); err != nil {
		return err
	}
	_, err := w.Write(events)
	return errors.Join(err, stream.Flush())
}
