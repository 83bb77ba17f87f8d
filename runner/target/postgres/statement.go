package postgres

import (
	"regexp"
	"strconv"

	"locklab/runner/history"
	"locklab/runner/target"
)

// Statement is SQL, and what it means to a sale: that is how a witness can tell the story.
type Statement struct {
	Text  string
	Kind  history.OpKind // or empty, if it is no part of any story
	Phase history.Phase  // to which its time is booked

	// Written is the number of the argument to which it sets the stock, or 0.
	Written int
}

// meanings are tried in order. A group is the number of the argument that is written.
var meanings = []struct {
	pattern *regexp.Regexp
	kind    history.OpKind
	phase   history.Phase
}{
	{regexp.MustCompile(`^BEGIN`), history.OpBegin, history.PhaseQuery},
	{regexp.MustCompile(`^COMMIT`), history.OpCommit, history.PhaseCommit},
	{regexp.MustCompile(`^ROLLBACK`), history.OpRollback, history.PhaseCommit},
	{regexp.MustCompile(`^SELECT pg_advisory(?:_xact)?_lock\(`), history.OpLock, history.PhaseLock},
	{regexp.MustCompile(`^SELECT count\(\*\) FROM orders`), history.OpCheck, history.PhaseQuery},
	{regexp.MustCompile(`(?s)^SELECT .* FOR (?:UPDATE|NO KEY UPDATE|SHARE)|^UPDATE .* RETURNING `), history.OpLockRead, history.PhaseLock},
	{regexp.MustCompile(`^SELECT [\w, ]+ FROM `), history.OpRead, history.PhaseQuery},
	// Unless the row was locked beforehand, a write is where a buyer waits for it.
	{regexp.MustCompile(`^UPDATE \w+ SET \w+ = \$(\d+)`), history.OpWrite, history.PhaseLock},
	{regexp.MustCompile(`(?s)^WITH .*UPDATE \w+ SET \w+ = \$(\d+).*INSERT `), history.OpWrite, history.PhaseCommit},
	{regexp.MustCompile(`(?s)^(?:WITH .*)?(?:UPDATE|DELETE) `), history.OpTake, history.PhaseLock},
	{regexp.MustCompile(`^INSERT `), history.OpOrder, history.PhaseQuery},
}

// Parse reads a statement's meaning from its form.
func Parse(sql string) Statement {
	s := Statement{Text: target.Dedent(sql), Phase: history.PhaseQuery}
	for _, m := range meanings {
		if match := m.pattern.FindStringSubmatch(s.Text); match != nil {
			s.Kind, s.Phase = m.kind, m.phase
			if len(match) > 1 {
				s.Written, _ = strconv.Atoi(match[1]) // the pattern admits only digits
			}
			break
		}
	}
	return s
}

// Control reports whether the statement begins or ends a transaction.
func (s *Statement) Control() bool {
	return s.Kind == history.OpBegin || s.Kind == history.OpCommit || s.Kind == history.OpRollback
}
