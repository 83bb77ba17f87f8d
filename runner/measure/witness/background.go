package witness

import (
	"fmt"

	"locklab/runner/history"
	"locklab/runner/words"
)

// staleSave finds a number that a strategy file's background wrote after it had read one, and a sale that committed in between.
func (c *search) staleSave() (evidence, bool) {
	var read *history.Op
	for i := range c.background.ops {
		op := &c.background.ops[i]
		if op.Value != history.NoValue && (op.Kind == history.OpRead || op.Kind == history.OpLockRead) {
			read = op
		}
		if op.Kind != history.OpWrite || read == nil || read.Kind != history.OpRead {
			continue
		}
		for _, t := range c.traces {
			commit := t.first(history.OpCommit)
			if commit == nil || commit.Start < read.End || commit.Start > op.End || c.orders(t.request) == 0 {
				continue
			}
			return evidence{
				proof: fmt.Sprintf("background() read %s %s and wrote %s %s. Request %d bought in between.",
					words.Count(read.Value), at(read.End), words.Count(op.Value), at(op.End), t.request),
				requests: []int32{t.request}, background: true, key: []*history.Op{read, op, commit},
			}, true
		}
	}
	return evidence{}, false
}
