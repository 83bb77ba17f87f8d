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
func (t *Task) WorkFor(p *Purchase) {
	t.strike(p)
	if work := t.app.Settings.Work; work > 0 {
		t.await(forWork)
		load.Sleep(work)
		t.lap(history.PhaseWork, step(history.OpWork))
	}
}

// strike gives each fault its chance, while p is between its read and its write.
func (t *Task) strike(p *Purchase) {
	a := t.app
	if !a.faults.Interrupts() {
		return
	}
	if !p.begun {
		p.begun = true
		a.faults.Begin()
	}
	// The kill comes first, so that the other faults meet a survivor and are not undone
	// by it. But where no purchase may be left for them, it comes last.
	if a.faults.LastChance() {
		defer t.dieIfDue()
	} else {
		t.dieIfDue()
	}
	if t.due(history.FaultRedisLoss, 0) {
		t.note(step(history.OpRedisLoss), t.mark)
		if err := arena.Rewind(uncounted(context.Background()), a.Redis, a.arena, a.design.Layout); err != nil {
			a.host.Fail(err)
		}
		t.lap(history.PhaseWork, history.Op{})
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

func (t *Task) dieIfDue() {
	if t.due(history.FaultKill, 0) {
		t.app.dying.Store(true)
		t.note(step(history.OpKill), t.mark)
		t.app.host.Die()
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

// due reports whether a fault strikes this task now, and records it if so. The
// fault's time is then the task's mark, which its step must start from too.
func (t *Task) due(kind history.FaultKind, lasts time.Duration) bool {
	if t.request == history.Nobody || t.app.dying.Load() || !t.app.faults.Due(kind) {
		return false
	}
	t.markNotable()
	t.lap(history.PhaseWork, history.Op{})
	t.app.journal.noteFault(history.Fault{
		Kind: kind, At: t.mark, For: lasts, Request: t.request, Instance: uint8(t.app.Instance),
	})
	return true
}

func (t *Task) markNotable() {
	t.mu.Lock()
	t.notable = true
	t.mu.Unlock()
}
