package service

import (
	"cmp"
	"context"

	"locklab/runner/record"
	"locklab/runner/spec"
)

// Edit is a change to a run's labels. A nil field stays as it is.
type Edit struct {
	Title *string // blank gives the title that a run has by default
	Notes *string
	Tags  *[]string
}

// Check returns the given labels as they would be stored. The error is spec.Problems.
func (e Edit) Check() (spec.Labels, error) {
	return spec.Labels{Title: orZero(e.Title), Notes: orZero(e.Notes), Tags: orZero(e.Tags)}.Clean()
}

func orZero[T any](given *T) T { return *cmp.Or(given, new(T)) }

// Edit changes a run in one transaction, so that edits of different labels do not undo each other.
func (r Runs) Edit(ctx context.Context, name string, edit Edit) (*record.Run, error) {
	labels, err := edit.Check()
	if err != nil {
		return nil, err
	}
	id, err := r.findID(ctx, name)
	if err != nil {
		return nil, err
	}
	err = r.Store.Edit(ctx, id, func(run *record.Run) {
		if edit.Title != nil {
			run.Title = cmp.Or(labels.Title, record.DefaultTitle(run.Experiment))
		}
		if edit.Notes != nil {
			run.Notes = labels.Notes
		}
		if edit.Tags != nil {
			run.Tags = labels.Tags
		}
	})
	if err != nil {
		return nil, err
	}
	return r.Store.Get(ctx, id)
}
