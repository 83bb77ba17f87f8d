package app

import (
	"context"
	"time"

	"locklab/runner/arena"
	"locklab/runner/fault"
	"locklab/runner/history"
	"locklab/runner/load"
)

// Work is the point between a read and its write: the application does its
// own work here, and it is where faults hurt most, so here is where they strike.
func (p *Purchase) Work() { p.WorkFor(p) }

// WorkFor is Work for one of the purchases of a batch.
func (t *Task) WorkFor(*Purchase) {
	if t.app.faults.Interrupts() {
		t.strike()
	}
	if work := t.app.Settings.Work; work > 0 {
		t.await(forWork)
		load.Sleep(work)
		t.lap(history.PhaseWork, step(history.OpWork))
	}
}

func (t *Task) strike() {
	a := t.app
	// The kill comes first, so that the other faults meet a survivor and are not undone by it.
	if t.due(history.FaultKill, 0) {
		a.dying.Store(true)
		t.lap(history.PhaseWork, step(history.OpKill))
		a.host.Die()
	}
	if t.due(history.FaultRedisLoss, 0) {
		if err := arena.Rewind(uncounted(context.Background()), a.Redis, a.arena, a.design.Layout, a.Settings); err != nil {
			a.host.Fail(err)
		}
		t.lap(history.PhaseWork, step(history.OpRedisLoss))
	}
	if t.due(history.FaultFreeze, a.Settings.Freeze) {
		t.await(forThaw)
		a.host.Freeze()
		t.lap(history.PhaseWork, step(history.OpFreeze))
	}
	if t.due(history.FaultStall, a.Settings.Stall) {
		t.await(forStall)
		load.Sleep(a.Settings.Stall)
		t.lap(history.PhaseWork, step(history.OpStall))
	}
}

// Reply follows a commit or a script that sold something, and may lose its reply.
func (t *Task) Reply() error {
	if !t.due(history.FaultLostReply, 0) {
		return nil
	}
	t.note(step(history.OpReplyLost), t.mark)
	return fault.ErrReplyLost
}

// due reports whether a fault strikes this task now, and records it if so.
func (t *Task) due(kind history.FaultKind, lasts time.Duration) bool {
	if t.request == history.Nobody || t.app.dying.Load() || !t.app.faults.Due(kind) {
		return false
	}
	t.markNotable()
	t.app.journal.noteFault(history.Fault{
		Kind: kind, At: t.app.clock.Now(), For: lasts, Request: t.request, Instance: uint8(t.app.Instance),
	})
	return true
}

func (t *Task) markNotable() {
	t.mu.Lock()
	t.notable = true
	t.mu.Unlock()
}
