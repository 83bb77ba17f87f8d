package cli

import (
	"net/http"
	"strings"
	"syscall"
	"testing"

	"locklab/runner/queue"
	"locklab/runner/record"
	"locklab/store/storetest"
)

func (d *deployment) suspend(p *process) (resume func()) {
	d.t.Helper()
	d.check(p.Signal(syscall.SIGSTOP))
	resume = func() { _ = p.Signal(syscall.SIGCONT) } // it may have ended
	d.t.Cleanup(resume)
	storetest.Eventually(d.t, "the process to stop", func() bool {
		for _, t := range d.tasks() {
			if t.pid == p.Pid {
				return t.state == 'T'
			}
		}
		return false
	})
	return resume
}

// awaitNoLoad waits until the process has no instance left.
func (d *deployment) awaitNoLoad(p *process) {
	d.t.Helper()
	storetest.Eventually(d.t, "the instances to stop", func() bool { return len(descendants(d.tasks(), p.Pid)) == 0 })
}

func TestASuspendedProcessHoldsNobodyUp(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]func(*deployment){
		"a waiting run takes its turn": testAWaitingRunTakesTheTurn,
		"a command goes round a serve": testACommandDoesNotWaitForASuspendedServe,
		"it can be cancelled":          testASuspendedRunCanBeCancelled,
		"its locks are let go":         testASuspendedTransactionIsDroppedAndRunAgain,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			servers := holdServers(t, t.TempDir())
			d := newDeployment(t, servers.StoreURL, servers)
			test(d)
			d.awaitClean()
		})
	}
}

func testAWaitingRunTakesTheTurn(d *deployment) {
	// Only Redis is left to talk to, and the answers soon fill the pipe to the parent.
	soldOut := strings.Replace(endless("redis-lua", ""), `"stock": 20000, "requests": 20000, "rate": 20`, `"requests": 400000, "rate": 2000`, 1)
	running, id := d.command(d.servers.StoreURL, soldOut)
	d.awaitState(id, func(state queue.State) bool { return inEndlessTrial(state) && state.Progress.Answered > 1000 })
	waiting, waitingID := d.command(d.servers.StoreURL, brief)
	resumeWaiting, resume := d.suspend(waiting), d.suspend(running)

	d.expect(d.submit(brief), record.Done)
	d.awaitNoLoad(running)
	if trials := trialsOf(d.expect(id, record.Interrupted)); trials != 4 {
		d.t.Errorf("%d trials are left of the 4 that had finished", trials)
	}
	before := d.exported(id)
	resume()
	if o := running.wait(); o.status != exitFailed || !strings.Contains(o.stderr, "was suspended") {
		d.t.Errorf("on resuming: %v", o)
	}
	if left := d.leftovers(); left.schemas+left.keys > 0 || d.exported(id) != before {
		d.t.Errorf("it changed its run, or left %+v", left)
	}
	if page := d.ask(http.MethodGet, "/runs/"+id, ""); !strings.Contains(page, "was suspended") {
		d.t.Error("its page does not say why it ended")
	}

	resumeWaiting()
	d.expect(waitingID, record.Done)
}

func testACommandDoesNotWaitForASuspendedServe(d *deployment) {
	running, queued := d.submit(endless("atomic", "")), d.submit(brief)
	d.awaitState(running, inEndlessTrial)
	resume := d.suspend(d.server)

	d.run(quick("--strategies", "atomic")...)
	d.awaitNoLoad(d.server)
	resume()
	d.server.await("was suspended")
	d.expect(queued, record.Done)
	d.expect(running, record.Interrupted)
}

func testASuspendedRunCanBeCancelled(d *deployment) {
	for _, cancel := range []func(id string){
		func(id string) { d.ask(http.MethodPost, "/runs/"+id+"/cancel", "") },
		func(id string) {
			defer d.suspend(d.server)() // so that the command has to do it alone
			d.must("cancel", id)
		},
	} {
		running, id := d.command(d.servers.StoreURL, endless("atomic", ""))
		d.awaitState(id, inEndlessTrial)
		resume := d.suspend(running)
		cancel(id)
		d.expect(id, record.Cancelled)
		d.awaitNoLoad(running)
		resume()
		if o := running.wait(); o.status != exitFailed || !strings.Contains(o.stderr, "was cancelled") {
			d.t.Errorf("on resuming: %v", o)
		}
	}
}

// With nobody waiting for its turn, the run loses nothing.
func testASuspendedTransactionIsDroppedAndRunAgain(d *deployment) {
	for _, write := range []string{writeClaim, writeRecords} {
		other := d.run(quick("--strategies", "atomic")...).ID
		proceed := d.holdQueue()
		running, id := d.command(d.servers.StoreURL, brief)
		release := d.holdWrite(moment{write: write}, id)
		proceed()
		d.awaitHeldWrite()
		resume := d.suspend(running)
		release()

		d.must("delete", other, "--yes")
		d.must("edit", id, "--title", "Edited meanwhile")
		if write == writeClaim {
			d.awaitState(id, func(state queue.State) bool { return state.Unattended })
		}
		resume()
		if o := running.wait(); o.status != exitDone {
			d.t.Errorf("suspended in %s: %v", write, o)
		}
		d.expect(id, record.Done)
	}
}
