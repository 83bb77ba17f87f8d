package service

import (
	"errors"
	"fmt"

	"locklab/runner/queue"
	"locklab/runner/report/export"
	"locklab/runner/spec"
	"locklab/store"
)

// Kind sorts errors. Each interface maps it to a status of its own.
type Kind int

// The kinds. The message of any but Failed may be shown to whoever asked.
const (
	Failed      Kind = iota
	BadRequest       // the request makes no sense as a whole
	Invalid          // some of its values are wrong; the error is spec.Problems
	Conflict         // somebody else changed a label first; the error is Conflicts
	NotFound         // no such run or format
	TooLarge         // a file is over its limit
	QueueFull        // too many runs wait
	Unavailable      // a server does not answer, or the store is too new
)

// ErrStoreAway means that the store gave no answer in time.
var ErrStoreAway = errorf(Unavailable, "the Postgres that keeps the runs does not answer; try again in a moment")

type kindError struct {
	error
	kind Kind
}

func (e kindError) Unwrap() error { return e.error }

func errorf(kind Kind, format string, args ...any) error {
	return kindError{fmt.Errorf(format, args...), kind}
}

// KindOf tells what kind an error is.
func KindOf(err error) Kind {
	switch known, ok := errors.AsType[kindError](err); {
	case ok:
		return known.kind
	case errors.As(err, new(Conflicts)):
		return Conflict
	case errors.As(err, new(spec.Problems)):
		return Invalid
	case errors.Is(err, store.ErrNotFound):
		return NotFound
	case errors.Is(err, export.ErrTooLarge):
		return TooLarge
	case errors.Is(err, queue.ErrFull):
		return QueueFull
	case errors.Is(err, queue.ErrNewerStore):
		return Unavailable
	}
	return Failed
}
