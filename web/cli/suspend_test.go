package cli

import (
	"net/http"
	"strings"
	"syscall"
	"testing"

	"locklab/runner/queue"
	"locklab/runner/record"
)

func (r *rig) suspend(p *process) (resume func()) {
	r.t.Helper()
	r.check(p.Signal(syscall.SIGSTOP))
	resume = func() { _ = p.Signal(syscall.SIGCONT) } // it may have ended
	r.t.Cleanup(resume)
	eventually(r.t, "the process to stop", func() bool {
		for _, t := range r.tasks() {
			if t.pid == p.Pid {
				return t.state == 'T'
			}
		}
		return false
	})
	return resume
}

// awaitNoLoad waits until the process has no instance left.
func (r *rig) awaitNoLoad(p *process) {
	r.t.Helper()
	eventually(r.t, "the instances to stop", func() bool { return len(descendants(r.tasks(), p.Pid)) == 0 })
}

func TestASuspendedProcessHoldsNobodyUp(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]func(*rig){
		"a waiting run takes its turn": testAWaitingRunTakesTheTurn,
		"a command goes round a serve": testACommandGoesRoundASuspendedServe,
		"it can be cancelled":          testASuspendedRunCanBeCancelled,
		"its locks are let go":         testASuspendedTransactionIsDroppedAndRunAgain,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			servers := holdServers(t, t.TempDir())
			r := newRig(t, servers.StoreURL, servers)
			test(r)
			r.awaitClean()
		})
	}
}

func testAWaitingRunTakesTheTurn(r *rig) {
	// Only Redis is left to talk to, and the answers soon fill the pipe to the parent.
	soldOut := strings.Replace(endless("redis-lua", ""), `"stock": 20000, "requests": 20000, "rate": 20`, `"requests": 400000, "rate": 2000`, 1)
	running, id := r.command(r.servers.StoreURL, soldOut)
	r.awaitState(id, func(state queue.State) bool { return inEndlessTrial(state) && state.Progress.Answered > 1000 })
	waiting, waitingID := r.command(r.servers.StoreURL, brief)
	resumeWaiting, resume := r.suspend(waiting), r.suspend(running)

	r.expect(r.submit(brief), record.Done)
	r.awaitNoLoad(running)
	if trials := trialsOf(r.expect(id, record.Interrupted)); trials != 4 {
		r.t.Errorf("%d trials are left of the 4 that had finished", trials)
	}
	before := r.exported(id)
	resume()
	if o := running.wait(); o.status != exitFailed || !strings.Contains(o.stderr, "was suspended") {
		r.t.Errorf("on resuming: %v", o)
	}
	if left := r.footprint(); left.schemas+left.keys > 0 || r.exported(id) != before {
		r.t.Errorf("it changed its run, or left %+v", left)
	}
	if page := r.ask(http.MethodGet, "/runs/"+id, ""); !strings.Contains(page, "was suspended") {
		r.t.Error("its page does not say why it ended")
	}

	resumeWaiting()
	r.expect(waitingID, record.Done)
}

func testACommandGoesRoundASuspendedServe(r *rig) {
	running, queued := r.submit(endless("atomic", "")), r.submit(brief)
	r.awaitState(running, inEndlessTrial)
	resume := r.suspend(r.server)

	r.run(quick("--strategies", "atomic")...)
	r.awaitNoLoad(r.server)
	resume()
	r.server.await("was suspended")
	r.expect(queued, record.Done)
	r.expect(running, record.Interrupted)
}

func testASuspendedRunCanBeCancelled(r *rig) {
	for _, cancel := range []func(id string){
		func(id string) { r.ask(http.MethodPost, "/runs/"+id+"/cancel", "") },
		func(id string) {
			defer r.suspend(r.server)() // so that the command has to do it alone
			r.must("cancel", id)
		},
	} {
		running, id := r.command(r.servers.StoreURL, endless("atomic", ""))
		r.awaitState(id, inEndlessTrial)
		resume := r.suspend(running)
		cancel(id)
		r.expect(id, record.Cancelled)
		r.awaitNoLoad(running)
		resume()
		if o := running.wait(); o.status != exitFailed || !strings.Contains(o.stderr, "was cancelled") {
			r.t.Errorf("on resuming: %v", o)
		}
	}
}

// With nobody waiting for its turn, the run loses nothing.
func testASuspendedTransactionIsDroppedAndRunAgain(r *rig) {
	for _, write := range []string{writeClaim, writeRecords} {
		other := r.run(quick("--strategies", "atomic")...).ID
		proceed := r.holdQueue()
		running, id := r.command(r.servers.StoreURL, brief)
		release := r.holdWrite(moment{write: write}, id)
		proceed()
		r.awaitHeldWrite()
		resume := r.suspend(running)
		release()

		r.must("delete", other, "--yes")
		r.must("edit", id, "--title", "Edited meanwhile")
		if write == writeClaim {
			r.awaitState(id, func(state queue.State) bool { return state.Unattended })
		}
		resume()
		if o := running.wait(); o.status != exitDone {
			r.t.Errorf("suspended in %s: %v", write, o)
		}
		r.expect(id, record.Done)
	}
}
