package service

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"locklab/runner/record"
	"locklab/runner/spec"
)

// Labels is some of a run's title, notes and tags. A nil field is not given.
type Labels struct {
	Title *string // blank stands for the title that a run has by default
	Notes *string
	Tags  *[]string
}

// Clean returns the given labels as they would be stored. The error is spec.Problems.
func (l Labels) Clean() (spec.Labels, error) {
	return spec.Labels{Title: orZero(l.Title), Notes: orZero(l.Notes), Tags: orZero(l.Tags)}.Clean()
}

func orZero[T any](given *T) T { return *cmp.Or(given, new(T)) }

// LabelKeys names the labels in forms, JSON and messages.
var LabelKeys = []string{"title", "notes", "tags"}

// LabelText gives one of a run's labels as it would be typed.
func LabelText(run *record.Run, key string) string {
	return map[string]string{"title": run.Title, "notes": run.Notes, "tags": strings.Join(run.Tags, ", ")}[key]
}

// Edit is a change to a run's labels.
type Edit struct {
	Labels // those that are not given stay as they are

	// Was is what the editor saw. Where it is given, only the difference from it
	// is applied, so that what others have changed since then is kept.
	Was Labels
}

// Conflicts is the labels that an edit could not change, as somebody else had changed them.
type Conflicts spec.Problems

func (c Conflicts) Error() string { return c.Unwrap().Error() }
func (c Conflicts) Unwrap() error { return spec.Problems(c) }

// Edit changes a run's labels in one transaction. If the error is Conflicts,
// the other labels have been saved, and the run is returned too.
func (r Runs) Edit(ctx context.Context, name string, edit Edit) (*record.Run, error) {
	to, err := edit.Clean()
	if err != nil {
		return nil, err
	}
	id, err := r.findID(ctx, name)
	if err != nil {
		return nil, err
	}
	var conflicts Conflicts
	if err := r.Store.Edit(ctx, id, func(run *record.Run) { conflicts = edit.apply(run, to) }); err != nil {
		return nil, err
	}
	run, err := r.Store.Get(ctx, id)
	if err == nil && conflicts != nil {
		err = conflicts
	}
	return run, err
}

func (e Edit) apply(run *record.Run, to spec.Labels) (conflicts Conflicts) {
	was, _ := e.Was.Clean() // what no run could have had matches nothing
	untitled := record.DefaultTitle(run.Experiment)
	conflict := func(key string) {
		conflicts = append(conflicts, spec.Problem{Key: key, Reason: fmt.Sprintf("not saved, as somebody else has changed it to %q", LabelText(run, key))})
	}
	set := func(key string, stored *string, to, was string, hasWas bool) {
		switch {
		case !hasWas || *stored == was:
			*stored = to
		case to != was && to != *stored:
			conflict(key)
		}
	}
	if e.Title != nil {
		set("title", &run.Title, cmp.Or(to.Title, untitled), cmp.Or(was.Title, untitled), e.Was.Title != nil)
	}
	if e.Notes != nil {
		set("notes", &run.Notes, to.Notes, was.Notes, e.Was.Notes != nil)
	}
	if e.Tags == nil {
		return conflicts
	}
	if e.Was.Tags != nil && !slices.Equal(run.Tags, was.Tags) {
		removed, added := without(was.Tags, to.Tags), without(to.Tags, was.Tags)
		to.Tags = append(without(run.Tags, removed), without(added, run.Tags)...)
	}
	if len(to.Tags) > spec.MaxTags {
		conflict("tags")
	} else {
		run.Tags = to.Tags
	}
	return conflicts
}

// without leaves out the tags that are among the others, in any case.
func without(tags, others []string) []string {
	return slices.DeleteFunc(slices.Clone(tags), func(tag string) bool {
		return slices.ContainsFunc(others, func(other string) bool { return strings.EqualFold(tag, other) })
	})
}
