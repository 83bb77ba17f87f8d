package witness

import (
	"slices"

	"locklab/runner/history"
)

// trace is the recorded steps of one request, in the order in which they ended.
type trace struct {
	request int32
	ops     []history.Op
}

// first returns the first step of any of the kinds, or nil.
func (t trace) first(kinds ...history.OpKind) *history.Op {
	return t.find(func(op *history.Op) bool { return slices.Contains(kinds, op.Kind) })
}

func (t trace) find(matches func(*history.Op) bool) *history.Op {
	for i := range t.ops {
		if matches(&t.ops[i]) {
			return &t.ops[i]
		}
	}
	return nil
}

func (t trace) count(kinds ...history.OpKind) int {
	n := 0
	for _, op := range t.ops {
		if slices.Contains(kinds, op.Kind) {
			n++
		}
	}
	return n
}

// failedWith returns the first statement that failed with a SQLSTATE, or nil.
func (t trace) failedWith(reason history.Reason) *history.Op {
	return t.find(func(op *history.Op) bool { return op.Kind == history.OpError && op.Reason == reason })
}

// attemptBefore returns the steps of the same attempt that came before op.
func (t trace) attemptBefore(op *history.Op) trace {
	start := 0
	for i := range t.ops {
		if &t.ops[i] == op {
			return trace{t.request, t.ops[start:i]}
		}
		if endsAttempt(t.ops[i].Kind) {
			start = i + 1
		}
	}
	return trace{request: t.request}
}

func endsAttempt(kind history.OpKind) bool {
	return kind == history.OpCommit || kind == history.OpRollback || kind == history.OpResend
}

// sale is one committed change to one item's stock. Steps that it did not take are nil.
type sale struct {
	trace
	item int32

	lock   *history.Op // a lock, or a locking read
	read   *history.Op // the last before the write
	check  *history.Op // a read before the lock
	unlock *history.Op // a release before the commit
	write  *history.Op // a write or a take
	commit *history.Op
}

// sales finds what a request committed.
func (t trace) sales() []sale {
	var sales []sale
	for i := range t.ops {
		commit := &t.ops[i]
		if commit.Kind != history.OpCommit {
			continue
		}
		attempt := t.attemptBefore(commit)
		for j := range attempt.ops {
			if op := &attempt.ops[j]; op.Kind == history.OpWrite || op.Kind == history.OpTake {
				s := sale{trace: t, item: op.Item, write: op, commit: commit}
				s.gather(attempt)
				sales = append(sales, s)
			}
		}
	}
	return sales
}

func (s *sale) gather(attempt trace) {
	for i := range attempt.ops {
		op := &attempt.ops[i]
		if op.Item != s.item {
			continue
		}
		switch op.Kind {
		case history.OpLock:
			s.lock, s.check, s.unlock = op, s.read, nil
		case history.OpLockRead:
			if s.lock == nil {
				s.lock, s.check = op, s.read
			}
			s.read = op
		case history.OpRead:
			s.read = op
		case history.OpUnlock:
			s.unlock = op
		default:
		}
	}
}

// blind reports whether the sale wrote a value computed from one that it read.
func (s sale) blind() bool {
	return s.read != nil && s.write.Kind == history.OpWrite && s.read.Value != history.NoValue && s.write.Value != history.NoValue
}

// overlaps reports whether each of two sales began its read before the other had committed.
func (s sale) overlaps(other sale) bool {
	return s.read.Start < other.commit.End && other.read.Start < s.commit.End
}
