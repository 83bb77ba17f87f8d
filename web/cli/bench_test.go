package cli

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"locklab/runner/embedded"
	"locklab/runner/record"
	"locklab/runner/report"
	"locklab/store/storetest"
)

// BenchmarkCommands times each command from the start of its process to its
// end, on a small and a large store whose embedded servers are up.
func BenchmarkCommands(b *testing.B) {
	for _, size := range []int{10, 10_000} {
		b.Run(fmt.Sprintf("runs=%d", size), func(b *testing.B) {
			u := newEmbeddedUser(b)
			servers, err := embedded.Start(b.Context(), u.dataDir, embedded.Need{Postgres: true, Redis: true})
			if err != nil {
				b.Fatal(err)
			}
			defer servers.Close()
			ids := storetest.Fill(b, servers.StoreURL, size)
			id := ids[0]
			exported := u.must("export", id)

			timed := func(name string, args ...string) {
				b.Run(name, func(b *testing.B) {
					for b.Loop() {
						u.as(b).must(args...)
					}
				})
			}
			timed("strategies", "strategies")
			timed("presets", "presets")
			timed("list", "list")
			timed("search", "list", "spring", "--tag", "team-3", "--sort", "fastest")
			timed("show", "show", id)
			timed("compare-8", append([]string{"compare"}, ids[:report.MaxCompared]...)...)
			timed("trend", "trend", id)
			for _, format := range []string{"json", "csv", "html", "markdown", "toml"} {
				timed("export-"+format, "export", id, "--format", format)
			}
			timed("edit", "edit", id, "--tags", "decided")
			timed("cancel", "cancel", id)
			timed("smallest-run", append([]string{"run"}, quick("--strategies", "atomic")...)...)

			other := record.NewRun(storetest.Experiment()).ID
			u.write("run.json", strings.Replace(exported, id, other, 1))
			b.Run("import-and-delete", func(b *testing.B) {
				for b.Loop() {
					u.as(b).must("import", "run.json")
					u.as(b).must("delete", other, "--yes")
				}
			})
		})
	}
}

// BenchmarkColdStart times the commands that have to start the embedded servers first.
func BenchmarkColdStart(b *testing.B) {
	u := newEmbeddedUser(b)
	u.must("list") // makes the data directory
	b.Run("list", func(b *testing.B) {
		for b.Loop() {
			u.as(b).must("list")
		}
	})
	b.Run("serve-until-healthy", func(b *testing.B) {
		for b.Loop() {
			server, address := u.as(b).serve()
			get(b, address+"/healthz", "")
			b.StopTimer()
			server.stop(syscall.SIGTERM)
			b.StartTimer()
		}
	})
}

// as is the same user in a sub-benchmark.
func (u *user) as(tb testing.TB) *user {
	same := *u
	same.tb = tb
	return &same
}
