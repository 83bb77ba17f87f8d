package cli

import (
	"bufio"
	"context"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"locklab/runner/queue"
)

// hangPostgres stops every process of a Postgres that this test started.
func (d *deployment) hangPostgres(dataDir string) (resume func()) {
	text, err := os.ReadFile(filepath.Join(dataDir, "postgres", "postmaster.pid"))
	d.check(err)
	first, _, _ := strings.Cut(string(text), "\n")
	postmaster, err := strconv.Atoi(first)
	d.check(err)
	d.check(syscall.Kill(postmaster, syscall.SIGSTOP)) // first, so that it starts no more
	stopped := append(descendants(d.tasks(), postmaster), task{pid: postmaster})
	signal := func(s syscall.Signal) {
		for _, t := range stopped {
			_ = syscall.Kill(t.pid, s) // it may have ended
		}
	}
	signal(syscall.SIGSTOP)
	resume = func() {
		signal(syscall.SIGCONT)
		stopped = nil
	}
	d.t.Cleanup(resume)
	return resume
}

// watchPage opens a live page's events. The function that it returns reads on to the next line with a text.
func (d *deployment) watchPage(id string) (until func(text string)) {
	ctx, stop := context.WithTimeout(d.t.Context(), 2*time.Minute)
	d.t.Cleanup(stop)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, d.address+"/runs/"+id+"/events", nil)
	d.check(err)
	response, err := http.DefaultClient.Do(request)
	d.check(err)
	d.t.Cleanup(func() { _ = response.Body.Close() })
	lines := bufio.NewReader(response.Body)
	return func(text string) {
		d.t.Helper()
		for line := ""; !strings.Contains(line, text); {
			if line, err = lines.ReadString('\n'); err != nil {
				d.t.Fatalf("the live page never said %q: %v", text, err)
			}
		}
	}
}

func TestAHungStoreEndsThePromiseOfTheTimeLeft(t *testing.T) {
	t.Parallel()
	d := newEmbeddedDeployment(t)
	command, id := d.command(d.servers.StoreURL, endless("atomic", ""))
	d.awaitState(id, inEndlessTrial)
	until := d.watchPage(id)
	until("4 of 6 trials done")

	resume := d.hangPostgres(d.dataDir)
	until("Postgres does not answer")
	command.await("Postgres does not answer")
	resume()
	d.awaitState(id, func(queue.State) bool { return true })
	until("running")
}

func TestAHungPostgresUnderTestEndsThePromiseOfTheTimeLeft(t *testing.T) {
	t.Parallel()
	dataDir := t.TempDir()
	d := newDeployment(t, holdServers(t, t.TempDir()).StoreURL, holdServers(t, dataDir))
	id := d.submit(endless("atomic", ""))
	d.awaitState(id, inEndlessTrial)
	until := d.watchPage(id)
	defer d.hangPostgres(dataDir)()
	until("No progress for")
	d.awaitState(id, func(s queue.State) bool { return s.Progress.StillS > 0 && s.Progress.LeftMS == 0 })
}
