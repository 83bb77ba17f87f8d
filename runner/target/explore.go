package target

import (
	"context"

	"locklab/runner/history"
	"locklab/runner/spec"
)

// Scratch is an explorer's own connection to a trial's tables, which it puts back for each of thousands of schedules.
type Scratch interface {
	// Session is what the buyers' connections should have beyond their layout's settings.
	Session(ctx context.Context) []Setting

	// Renew replaces the tables with those that a trial starts with.
	Renew(ctx context.Context, s spec.Settings) error

	// Keep notes the rows as they are now, and reports whether Restore can bring them back unnoticed.
	Keep(ctx context.Context) (bool, error)
	Restore(ctx context.Context) error

	// Read fills in the stock and the ledger of a built-in layout. Nothing may be under way.
	Read(ctx context.Context, snapshot *history.Snapshot) error

	// Blockers lists, for each of some connections that waits for a lock right now, those that are in its way.
	Blockers(ctx context.Context, backends []int64) (map[int64][]int64, error)
	// Cancel ends a connection's statement.
	Cancel(ctx context.Context, backend int64) error

	// NamesOthers reports whether some code seems to use tables outside the trial's own.
	NamesOthers(ctx context.Context, source string) (bool, error)
}

// Someone stands for a connection in the way that the database does not name.
const Someone int64 = -1
