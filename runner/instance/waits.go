package instance

import (
	"cmp"
	"slices"
	"time"

	"locklab/runner/history"
	"locklab/runner/probe"
)

func databaseLock(t *history.Trial) string { return "a " + t.Database + " lock" }

// deadlockWaits turns the backends that the database named into the requests that were using them.
func deadlockWaits(t *history.Trial, deadlocks []probe.Deadlock) []history.Wait {
	slices.SortFunc(deadlocks, func(a, b probe.Deadlock) int { return cmp.Compare(a.At, b.At) })
	var waits []history.Wait
	for _, d := range deadlocks {
		var cycle []history.Wait
		for _, edge := range d.Backends {
			cycle = append(cycle, history.Wait{
				At: d.At, Request: userOf(t, edge[0], d.Midway), Holder: userOf(t, edge[1], d.Midway), For: databaseLock(t), Deadlock: true,
			})
		}
		if !slices.ContainsFunc(cycle, func(w history.Wait) bool { return w.Request == history.Nobody || w.Request == w.Holder }) {
			waits = append(waits, cycle...)
		}
	}
	return waits
}

// userOf finds the request that had a backend's connection at a time.
func userOf(t *history.Trial, backend int64, at time.Duration) int32 {
	last := history.Op{Request: history.Nobody}
	for _, op := range t.Ops {
		if op.Kind == history.OpConnect && op.Value == backend && op.End <= at && op.End >= last.End {
			last = op
		}
	}
	if last.Request != history.Nobody {
		if r := t.Requests[last.Request]; r.Timed() && r.End < at {
			return history.Nobody // it had finished: the real user's steps were not kept
		}
	}
	return last.Request
}

// stalledWaits says what each request in flight was waiting for, and who had it.
func stalledWaits(t *history.Trial, inFlight []probe.InFlight, blockers map[int64]int64, at time.Duration) []history.Wait {
	slices.SortFunc(inFlight, func(a, b probe.InFlight) int { return cmp.Compare(a.Request, b.Request) })
	backends, users, holders := map[int32]int64{}, map[int64]history.Op{}, map[int32]int32{}
	for _, op := range t.Ops {
		if _, flying := slices.BinarySearchFunc(inFlight, op.Request, func(f probe.InFlight, id int32) int { return cmp.Compare(f.Request, id) }); !flying {
			continue
		}
		switch op.Kind {
		case history.OpConnect:
			backends[op.Request] = op.Value
			if op.End >= users[op.Value].End {
				users[op.Value] = op
			}
		case history.OpLock:
			holders[op.Item] = op.Request
		case history.OpUnlock, history.OpLockLost:
			if holders[op.Item] == op.Request {
				delete(holders, op.Item)
			}
		}
	}

	waits := make([]history.Wait, len(inFlight))
	for i, f := range inFlight {
		w := history.Wait{At: at, Request: f.Request, Holder: history.Nobody, For: f.For}
		if holder, held := holders[f.Item]; held && holder != f.Request {
			w.Holder = holder
		}
		if blocker, blocked := blockers[backends[f.Request]]; blocked && f.For == t.Database {
			w.For = databaseLock(t)
			if user, known := users[blocker]; known {
				w.Holder = user.Request
			}
		}
		waits[i] = w
	}
	return waits
}
