package witness_test

import (
	"slices"
	"testing"
	"time"

	"locklab/runner/audit"
	"locklab/runner/history"
	"locklab/runner/measure/witness"
	"locklab/runner/record"
	rt "locklab/runner/record/recordtest"
)

const ms = time.Millisecond

var bought = rt.Bought()

func did(kind history.OpKind, endMS int) history.Op { return rt.Step(kind, endMS, history.NoValue) }

func noted(kind history.OpKind, endMS int, note string) history.Op {
	op := did(kind, endMS)
	op.Note = note
	op.Reason = map[string]history.Reason{"40P01": history.Deadlocked, "40001": history.Unserializable, "25P02": history.Aborted}[note]
	return op
}

func onItem(item int32, op history.Op) history.Op {
	op.Item = item
	return op
}

func read(endMS int) history.Op   { return rt.Step(history.OpRead, endMS, 7) }
func write(endMS int) history.Op  { return rt.Step(history.OpWrite, endMS, 6) }
func lock(endMS int) history.Op   { return did(history.OpLock, endMS) }
func commit(endMS int) history.Op { return did(history.OpCommit, endMS) }

func steps(ops ...history.Op) []history.Op { return ops }

// traced gives the steps to requests 0, 1 and so on.
func traced(h *history.Trial, requests ...[]history.Op) *history.Trial {
	for id, ops := range requests {
		h.Ops = append(h.Ops, rt.Ops(int32(id), ops...)...)
	}
	return h
}

func sale(stock int, left int64, asks ...rt.Ask) *history.Trial {
	return rt.History(history.Sale{Stock: stock}, []int64{left}, asks...)
}

func twoSalesOneCounted(first, second []history.Op) *history.Trial {
	return traced(sale(7, 6, bought, bought), first, second)
}

func with(h *history.Trial, change func(*history.Trial)) *history.Trial {
	change(h)
	return h
}

func deadlocked(h *history.Trial) {
	h.Tally.Deadlocks = 1
	h.Waits = []history.Wait{
		{At: 100 * ms, Request: 0, Holder: 1, For: "a Postgres lock", Deadlock: true},
		{At: 100 * ms, Request: 1, Holder: 0, For: "a Postgres lock", Deadlock: true},
	}
}

func find(t *testing.T, h *history.Trial, subject record.Subject) record.Witness {
	t.Helper()
	found := witness.Find(h, audit.Check(h))
	i := slices.IndexFunc(found, func(w record.Witness) bool { return w.Subject == subject })
	if i < 0 {
		t.Fatalf("no witness of %s among %+v", subject, found)
	}
	return found[i]
}

func TestProofsAndCauses(t *testing.T) {
	const (
		sameValue = "Requests 0 and 1 both read 7 and both wrote 6."
		each      = "Requests 0 and 1 waited for each other until Postgres ended request 0's transaction."
	)
	failed, victim := rt.Told(history.Failed), noted(history.OpError, 100, "40P01")
	for name, c := range map[string]struct {
		h            *history.Trial
		subject      record.Subject
		proof, cause string
	}{
		"no lock": {twoSalesOneCounted(steps(read(1), write(3), commit(4)), steps(read(2), write(5), commit(6))),
			"drift", sameValue, "Neither held a lock, so the later write overwrote the earlier one."},
		"one without the lock": {twoSalesOneCounted(steps(read(1), write(5), commit(6)), steps(rt.Step(history.OpLockRead, 2, 7), write(3), commit(4))),
			"drift", sameValue, "Request 1 took the lock; request 0 took none, and its write went through all the same."},
		"a lock per instance": {with(twoSalesOneCounted(steps(lock(1), read(2), write(3), commit(4)), steps(lock(2), read(3), write(5), commit(6))),
			func(h *history.Trial) { h.Requests[1].Instance = 2 }),
			"drift", sameValue, "Both held the lock at once, on instances 1 and 3: it did not reach from one to the other."},
		"two holders for no recorded reason": {twoSalesOneCounted(steps(lock(1), read(2), write(3), commit(4)), steps(lock(2), read(3), write(5), commit(6))),
			"drift", sameValue, ""},
		"unlock before commit": {twoSalesOneCounted(steps(lock(1), read(2), write(3), did(history.OpUnlock, 4), commit(8)), steps(lock(5), read(6), write(9), commit(10))),
			"drift", sameValue, "Request 0 released the lock before it committed, so request 1 got in and read the old stock."},
		"a stall past the lease": {twoSalesOneCounted(
			steps(lock(1), read(2), did(history.OpStall, 302), write(303), commit(304), did(history.OpLockLost, 305), did(history.OpLeaseEnd, 101)),
			steps(lock(102), read(103), write(104), commit(105))),
			"drift", sameValue, "Request 0's lease ended while it stalled for 300 ms. Request 1 took the lock, so there were two holders, and nothing stopped request 0's write."},
		"a freeze": {twoSalesOneCounted(
			steps(lock(1), read(2), did(history.OpFreeze, 502), write(503), commit(504), did(history.OpLockLost, 505)),
			steps(lock(102), read(103), write(104), commit(105))),
			"drift", sameValue, "Request 0 lost its lock while its instance was frozen for 500 ms. Request 1 took the lock, so there were two holders, and nothing stopped request 0's write."},
		"a rolled-back write proves nothing": {twoSalesOneCounted(steps(read(1), write(3), commit(4)), steps(read(2), write(5), did(history.OpRollback, 6))),
			"drift", "", ""},
		"no steps": {with(sale(7, 6, bought, bought), func(h *history.Trial) { h.Requests[1].Start = 0 }), "drift",
			"Requests 0 and 1 were served at the same time and both have an order; the recorded steps do not show which sales the counter missed.", ""},

		"a check before the lock": {traced(sale(1, -1, bought, bought),
			steps(rt.Step(history.OpRead, 1, 1), lock(2), did(history.OpTake, 3), commit(4)),
			steps(rt.Step(history.OpRead, 1, 1), lock(5), did(history.OpTake, 6), commit(7))),
			"oversold", "Request 1 got an order when the whole stock of 1 had already gone to others.",
			"It checked the stock before it had the lock and saw 1; when it got the lock 4 ms later, that was out of date. The lock itself worked: no two recorded holders overlap."},
		"oversold without steps": {sale(1, -2, bought, bought, bought), "oversold", "Request 2 got an order when 2 coupons had already been issued.", ""},

		"killed after the script": {traced(sale(2, 0, rt.Told(history.Unknown), bought), steps(did(history.OpTake, 1), did(history.OpKill, 2))),
			"drift", "Request 0 took stock at 1.00 ms that reached no order and was never given back.",
			"Its instance was killed after the stock was taken and before the order was written."},
		"Redis forgets an order": {with(sale(2, 2, rt.Told(history.Sold), failed), func(h *history.Trial) {
			h.WriteBehind, h.Faults = true, []history.Fault{{Kind: history.FaultRedisLoss, At: 2 * ms, Request: 1}}
		}), "broken_promises", "Request 0 was told sold at 1.00 ms, and the ledger has no order for it.",
			"Redis fell back to an earlier state at 2.00 ms, when this order had not yet been written to Postgres."},
		"a gate of two steps": {traced(sale(1, 0, bought, rt.Told(history.Sold)),
			steps(rt.Step(history.OpRead, 1, 1), did(history.OpTake, 3)), steps(rt.Step(history.OpRead, 2, 1))),
			"broken_promises", "Request 1 was told sold at 2.00 ms, and the ledger has no order for it.",
			"Checking the stock and taking it were two steps: 2 requests read 1, and each was told yes."},
		"readings that cover everyone": {traced(sale(7, 6, bought, rt.Told(history.Sold)), steps(read(1)), steps(read(2))),
			"broken_promises", "Request 1 was told sold at 2.00 ms, and the ledger has no order for it.", ""},
		"a silent order": {sale(1, 0, rt.Ask{Told: history.TimedOut, Orders: 1}),
			"silent_orders", "Request 0 timed out at 1.00 ms, and the ledger has an order for it.", ""},

		"a resend": {traced(sale(7, 5, rt.Ask{Told: history.Sold, Orders: 2}), steps(commit(1), did(history.OpReplyLost, 1), did(history.OpResend, 1), commit(2))),
			"duplicates", "Request 0 is one purchase and has 2 orders.",
			"Its first try went through but the reply was lost. The buyer asked again, and that was sold as a new purchase."},
		"a double click": {traced(rt.History(history.Sale{Stock: 7, OnePerBuyer: true}, []int64{5}, bought, rt.Ask{Told: history.Sold, Orders: 1, Again: true}),
			steps(rt.Step(history.OpCheck, 1, 0), commit(3)), steps(rt.Step(history.OpCheck, 2, 0), commit(4))),
			"duplicates", "Requests 0 and 1 came from the same buyer, and both have an order.",
			"Both looked for an earlier order and found none, because neither had committed yet."},

		"no retry": {traced(sale(7, 6, bought, rt.Told(history.GaveUp)), steps(read(1), write(3), commit(4)), steps(read(2), did(history.OpConflict, 5))),
			"unsold", "Request 1 gave up at 2.00 ms, after 1 attempt, and what it asked for was never sold.",
			"It had read the stock when request 0 changed it, so its write was refused, and it ran out of attempts."},
		"retries in a failed transaction": {traced(sale(7, 7, failed), steps(read(1), noted(history.OpError, 2, "40001"), noted(history.OpError, 3, "25P02"))),
			"unsold", "Request 0 was told that it failed at 1.00 ms, and what it asked for was never sold.",
			"It lost a race (error 40001) and retried inside the same transaction. That had already failed, so Postgres refused the retries too (25P02)."},
		"a starved pool": {with(traced(sale(7, 7, rt.Told(history.TimedOut)), steps(did(history.OpConnect, 1), lock(2), noted(history.OpTimeout, 202, "a pool connection"))),
			func(h *history.Trial) { h.Tally.PoolTimeouts = 1 }),
			record.PoolTimeouts, "Request 0 waited 200 ms for a connection and got none.",
			"It held the lock on one connection and needed a second for its work, while the pool was empty. Postgres sees no deadlock in that, because the wait is in the application."},

		"opposite orders": {with(traced(rt.History(history.Sale{Stock: 1, Basket: 2}, []int64{0, 0}, rt.Told(history.Failed, 0, 1), rt.Bought(1, 0)),
			steps(lock(1), onItem(1, victim)), steps(onItem(1, lock(1)), lock(99), commit(102))), deadlocked),
			record.Deadlock, each, "They locked in opposite orders: request 0 held item 0 and wanted item 1, and request 1 the reverse."},
		"a lock upgrade": {with(traced(sale(1, 0, failed, bought), steps(lock(1), victim), steps(lock(1), write(101))), deadlocked),
			record.Deadlock, each, "Both held a shared lock on the same row, and neither could write until the other let go."},
		"a deadlock without steps": {with(sale(1, 0, failed, bought), deadlocked), record.Deadlock, "Requests 0 and 1 waited for each other.", ""},
		"a stall": {with(sale(7, 7, rt.Told(history.Unknown), rt.Told(history.Unknown), rt.Told(history.Unknown)), func(h *history.Trial) {
			h.Stalled, h.Waits = true, []history.Wait{
				{Request: 0, Holder: 1, For: "a lock"}, {Request: 1, Holder: 2, For: "a lock"}, {Request: 2, Holder: history.Nobody, For: "its stall to end"}}
		}), record.Stalled, "At the cut-off, 2 requests were waiting for a lock and 1 for its stall to end.",
			"Request 2 held up 2 others while it waited for its stall to end."},
	} {
		t.Run(name, func(t *testing.T) {
			w := find(t, c.h, c.subject)
			if w.Proof != c.proof || w.Cause != c.cause {
				t.Errorf("got  %q\n     %q\nwant %q\n     %q", w.Proof, w.Cause, c.proof, c.cause)
			}
			if (len(w.Lanes) > 0) != (c.proof != "") {
				t.Errorf("the proof %q has %d lanes", w.Proof, len(w.Lanes))
			}
		})
	}
}

func TestFindingsInPlainWords(t *testing.T) {
	h := sale(100, 77, slices.Repeat([]rt.Ask{bought}, 1000)...)
	if got, want := find(t, h, "oversold").Finding, "1,000 coupons issued from a stock of 100; the counter still reads 77."; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if got, want := find(t, sale(1, 1, rt.Told(history.Sold)), "broken_promises").Finding, "1 buyer was told sold and has no order."; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestOneProofIsDrawnOnce(t *testing.T) {
	h := rt.Oversold()
	oversold, drift := find(t, h, "oversold"), find(t, h, "drift")
	if drift.SameAs != "oversold" || drift.Proof != "" || len(drift.Lanes) != 0 {
		t.Errorf("drift repeats the proof: %+v", drift)
	}
	want := "Request 1 (instance 1; told sold, 1 order): read 10 at 2.00 ms, wrote 9 at 4.00 ms, committed at 6.00 ms."
	if got := oversold.Lanes[1].Text(); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestALongRequestKeepsItsKeySteps(t *testing.T) {
	var ops []history.Op
	for i := range 100 {
		ops = append(ops, did(history.OpBackoff, i))
	}
	ops[50] = did(history.OpConflict, 50)
	lane := find(t, traced(sale(1, 1, rt.Told(history.GaveUp)), ops), "unsold").Lanes[0]
	kept := slices.ContainsFunc(lane.Steps, func(s record.Step) bool { return s.Key && s.Kind == history.OpConflict })
	if len(lane.Steps) != record.MaxSteps || lane.Omitted != 100-record.MaxSteps || !kept {
		t.Errorf("got %+v", lane)
	}
}
