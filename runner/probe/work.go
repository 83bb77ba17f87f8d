package probe

import (
	"time"

	"locklab/runner/history"
	"locklab/runner/load"
	"locklab/runner/target/redis"
	"locklab/runner/words"
)

// Work is the point between a read and its write: the application does its
// own work here, and it is where faults hurt most, so here is where they strike.
func (r *Request) Work() { r.WorkFor(r) }

// WorkFor is Work for one of the requests of a batch. An attempt pays for its
// work once, even if its transaction has to be sent again.
func (t *Task) WorkFor(r *Request) {
	if t.err != nil || r.worked {
		return
	}
	r.worked = true
	t.strike(r)
	if work := t.Settings.Work; work > 0 {
		if r.Task == t { // once is enough for a batch
			t.Note("Do the application's own work")
		}
		t.await(forWork)
		t.pause(work)
		t.lap(history.PhaseWork, did(history.OpWork, history.Nobody))
	}
}

// strike gives each fault its chance, while r is between its read and its write.
func (t *Task) strike(r *Request) {
	if !t.faults.interrupts() {
		return
	}
	if r.handling { // the other faults are timed by the purchases
		t.stallIfDue()
		return
	}
	if !r.begun {
		r.begun = true
		t.faults.begin()
	}
	// The kill comes first, so that the other faults meet a survivor and are not undone
	// by it. But where no purchase may be left for them, it comes last.
	if t.faults.lastChance() {
		defer t.dieIfDue()
	} else {
		t.dieIfDue()
	}
	if t.due(history.FaultRedisLoss, 0) {
		t.instant(did(history.OpRedisLoss, history.Nobody), t.mark)
		t.Must(redis.Rewind(t.ownTask().ctx, t.RedisClient, t.space, t.design.Layout))
		t.lap(history.PhaseWork, step{})
	}
	if t.due(history.FaultFreeze, t.Settings.Freeze) {
		t.await(forThaw)
		t.host.Freeze()
		t.lap(history.PhaseWork, did(history.OpFreeze, history.Nobody))
	}
	t.stallIfDue()
}

func (t *Task) stallIfDue() {
	if t.due(history.FaultStall, t.Settings.Stall) {
		t.await(forStall)
		load.Sleep(t.Settings.Stall)
		t.lap(history.PhaseWork, did(history.OpStall, history.Nobody))
	}
}

func (t *Task) dieIfDue() {
	if t.due(history.FaultKill, 0) {
		t.dying.Store(true)
		t.instant(did(history.OpKill, history.Nobody), t.mark)
		t.host.Die()
	}
}

// mayLoseReply follows a commit or a script that sold something.
func (t *Task) mayLoseReply() {
	if t.couldLose = true; t.due(history.FaultLostReply, 0) {
		t.instant(did(history.OpReplyLost, history.Nobody), t.mark)
		t.Fail(errReplyLost)
	}
}

var faultNotes = map[history.FaultKind]string{
	history.FaultStall: "this request stalls here", history.FaultFreeze: "the whole instance freezes here",
	history.FaultKill: "the instance is killed here", history.FaultLostReply: "the server has done that, but its reply is lost",
	history.FaultRedisLoss: "Redis loses all that was written since the sale began",
}

// due reports whether a fault strikes this task now, and records it if so. The
// fault's time is then the task's mark, which its step must start from too.
func (t *Task) due(kind history.FaultKind, lasts time.Duration) bool {
	if t.dying.Load() || !t.faults.due(kind) {
		return false
	}
	t.locked(func() { t.notable, t.struck = true, true })
	note := "Injected fault: " + faultNotes[kind]
	if lasts > 0 {
		note += " for " + words.Duration(lasts)
	}
	t.Note(note)
	t.lap(history.PhaseWork, step{})
	t.log.note(func(r *Report) {
		if r.Tally.Faults = counted(r.Tally.Faults, kind); r.Tally.Faults[kind] <= history.MaxFaultMarks {
			r.Faults = append(r.Faults, history.Fault{Kind: kind, At: t.mark, For: lasts, Request: t.request, Instance: uint8(t.Instance)})
		}
	})
	return true
}
