package witness

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"locklab/runner/history"
	"locklab/runner/record"
	"locklab/runner/stats"
	"locklab/runner/words"
)

func (c *search) lane(t trace, r history.Request, key []*history.Op) record.Lane {
	lane := record.Lane{Request: int(t.request), Instance: int(r.Instance) + 1, Outcome: r.Outcome}
	start, end := r.Start, r.End
	if !r.Timed() && len(t.ops) > 0 {
		start, end = t.ops[0].Start, t.ops[0].End
	}
	for i := range t.ops {
		op := &t.ops[i]
		start, end = min(start, op.Start), max(end, op.End)
		// Taking a free connection is no part of any story.
		if isKey := slices.Contains(key, op); isKey || op.Kind != history.OpConnect || op.End-op.Start > time.Millisecond {
			lane.Steps = append(lane.Steps, record.Step{Kind: op.Kind, Label: c.label(op), StartMS: stats.MS(op.Start), EndMS: stats.MS(op.End), Statement: op.Statement, Key: isKey})
		}
	}
	lane.StartMS, lane.EndMS = stats.MS(start), stats.MS(end)
	shorten(&lane)
	return lane
}

// shorten drops steps from the middle of a long run of retries, and never a key one.
func shorten(l *record.Lane) {
	const keptAtStart = record.MaxSteps / 3
	for i := keptAtStart; len(l.Steps) > record.MaxSteps; {
		if i < len(l.Steps)-1 && l.Steps[i].Key {
			i++
			continue
		}
		l.Steps = slices.Delete(l.Steps, i, i+1)
		l.Omitted++
		i = min(i, len(l.Steps)-1)
	}
}

var labels = map[history.OpKind]string{
	history.OpConnect: "got a connection", history.OpLock: "took the lock", history.OpRead: "read",
	history.OpLockRead: "locked and read", history.OpWork: "worked", history.OpStall: "stalled",
	history.OpFreeze: "frozen", history.OpKill: "killed", history.OpRedisLoss: "Redis fell back",
	history.OpWrite: "wrote", history.OpTake: "took stock", history.OpOrder: "inserted its order",
	history.OpCommit: "committed", history.OpRollback: "rolled back", history.OpUnlock: "released the lock",
	history.OpLeaseEnd: "lease ended", history.OpLockLost: "found its lock gone", history.OpGiveBack: "gave stock back",
	history.OpConflict: "lost a race", history.OpBackoff: "backed off", history.OpReplyLost: "reply lost",
	history.OpResend: "asked again", history.OpUnchanged: "changed no row",
}

func (c *search) label(op *history.Op) string {
	label := cmp.Or(labels[op.Kind], string(op.Kind))
	switch {
	case op.Kind == history.OpTimeout:
		label = "timed out waiting for " + cmp.Or(op.Note, "its turn")
	case op.Kind == history.OpSent, op.Note != "" && op.Value == history.NoValue && (op.Kind == history.OpRead || op.Kind == history.OpLockRead):
		label = op.Note
	case op.Kind == history.OpError:
		label = "error " + words.SQLState(op.Note)
	case op.Kind == history.OpCheck && op.Value > 0:
		label = "found " + words.Plural(op.Value, "order")
	case op.Kind == history.OpCheck:
		label = "found no order"
	case op.Kind == history.OpConnect || op.Value == history.NoValue:
	case op.Kind == history.OpTake:
		label += ", leaving " + words.Count(op.Value)
	case op.Kind == history.OpRead || op.Kind == history.OpLockRead || op.Kind == history.OpWrite:
		label += " " + words.Count(op.Value)
	}
	if c.h.Sale.Basket > 1 && op.Item != history.Nobody {
		label += fmt.Sprintf(" (item %d)", op.Item)
	}
	return label
}
