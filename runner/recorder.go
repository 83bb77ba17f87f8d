// Package runner carries out experiments: it races strategies on real
// servers, trial by trial, and hands what it measured to a Recorder.
package runner

import (
	"context"

	"locklab/runner/record"
)

// Recorder is told of a run as it grows. The run is not changed during a call.
type Recorder interface {
	// Begin is called once the environment, the listings and the empty results are set.
	Begin(ctx context.Context, run *record.Run) error

	// SaveResult is called when run.Results[result] has changed. The records
	// belong to its last trial; they are nil after a step in the search for a limit.
	SaveResult(ctx context.Context, run *record.Run, result int, records []byte) error

	// Progress must not block.
	Progress(record.Progress)
}
