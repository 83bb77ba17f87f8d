package store_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"io"
	"os"
	"sync"
	"testing"

	"locklab/runner/instance"
	"locklab/runner/record"
	"locklab/runner/testbed"
	"locklab/store"
	"locklab/store/storetest"
)

// startAgent has it serve jobs until stop is called, or the test ends.
func startAgent(tb testing.TB, s *store.Store, serve func(instance.Link)) (agents []record.Agent, stop func()) {
	tb.Helper()
	ctx, cancel := context.WithCancel(tb.Context())
	var working sync.WaitGroup
	working.Go(func() {
		defer cancel()
		if err := s.Work(ctx, record.Agent{Version: "test"}, func() {}, func(_ context.Context, l instance.Link) { serve(l) }); err != nil {
			tb.Error(err)
		}
	})
	tb.Cleanup(working.Wait)
	storetest.Eventually(tb, "the agent", func() bool {
		var err error
		agents, err = s.Agents(ctx)
		check(tb, err)
		return len(agents) == 1
	})
	return agents, func() {
		cancel()
		working.Wait()
	}
}

func TestAStoreOfTheFirstFormatCarriesAnAgentsBytesInOrder(t *testing.T) {
	t.Parallel()
	dump, err := os.ReadFile("testdata/format1/store.sql")
	check(t, err)
	url := testbed.Database(t)
	storetest.Exec(t, url, string(dump))
	f := fixture{Store: storetest.Open(t, url), t: t, url: url}
	agents, stop := startAgent(t, f.Store, func(l instance.Link) {
		defer l.Close()
		if _, err := io.Copy(l, l); err != nil {
			t.Error(err)
		}
	})

	dispatcher := f.Dispatcher()
	links, err := dispatcher.Dispatch(t.Context(), append(agents, agents...))
	check(t, err)
	var echoes sync.WaitGroup
	for _, link := range links {
		echoes.Go(func() {
			sent := make([]byte, 3<<20) // more than a row holds, and than one fetch takes
			_, _ = rand.Read(sent)
			go link.Write(sent) //nolint:errcheck // the echo tells
			got := make([]byte, len(sent))
			if _, err := io.ReadFull(link, got); err != nil || !bytes.Equal(got, sent) {
				t.Errorf("the echo differs: %v", err)
			}
			_ = link.Close()
			if rest, err := io.ReadAll(link); err != nil || len(rest) > 0 {
				t.Errorf("%d bytes more, and then %v", len(rest), err)
			}
		})
	}
	echoes.Wait()
	dispatcher.Close()
	storetest.Eventually(t, "the jobs to go", func() bool { return storetest.Count(t, url, "locklab.river_job") == 0 })
	stop()
	for _, table := range []string{"parties", "messages", "river_queue", "river_leader"} {
		if n := storetest.Count(t, url, "locklab."+table); n > 0 {
			t.Errorf("%d rows are left in %s", n, table)
		}
	}
	for _, file := range exportsIn(t, "testdata/format1") {
		f.assertHolds(file)
	}
}

// BenchmarkLink is the most that the store passes from an agent to a run: bytes, and answers to one question after another.
func BenchmarkLink(b *testing.B) {
	for name, size := range map[string]int{"answer": 100, "stream": 256 << 10} {
		b.Run(name, func(b *testing.B) {
			s := storetest.Open(b, testbed.Database(b))
			agents, stop := startAgent(b, s, func(l instance.Link) {
				defer l.Close()
				for message := make([]byte, size); l.Err() == nil; {
					if name == "answer" {
						_, _ = io.ReadFull(l, message) // Err tells
					}
					_, _ = l.Write(message)
				}
			})
			defer stop()
			dispatcher := s.Dispatcher()
			defer dispatcher.Close()
			links, err := dispatcher.Dispatch(b.Context(), agents)
			check(b, err)
			b.SetBytes(int64(size))
			for message := make([]byte, size); b.Loop(); {
				if name == "answer" {
					_, _ = links[0].Write(message) // the answer tells
				}
				_, err := io.ReadFull(links[0], message)
				check(b, err)
			}
		})
	}
}
