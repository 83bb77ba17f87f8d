// Package service holds each thing that can be done with runs, once. Pages, the
// API and commands parse their input, call it and render what it returns.
//
// Input is judged by functions that need no store, so that a command can refuse
// it before any server starts.
package service

import (
	"context"
	"regexp"
	"strconv"
	"strings"

	"locklab/runner/queue"
	"locklab/runner/record"
	"locklab/runner/words"
	"locklab/store"
)

// Runs is the stored runs, as one caller may use them.
type Runs struct {
	Store *store.Store
	Queue *queue.Queue // needed only to start, watch and cancel

	// Member lets the caller name a run by "last" or the start of its id. Anyone
	// else must give the whole id, which is the key to the run.
	Member bool
}

var (
	runName = regexp.MustCompile(`^(?:.*/runs/)?([a-z2-7]{4,64}|last~\d{1,6})(?:[/?#].*)?$`)
	lastRun = regexp.MustCompile(`^last(?:~(\d+))?$`)
)

// ParseName takes a run's id, the start of it, its link, "last" or "last~N", and gives its plain form.
func ParseName(typed string) (string, error) {
	match := runName.FindStringSubmatch(strings.ToLower(strings.TrimSpace(typed)))
	if match == nil {
		return "", store.NotFound(typed)
	}
	return match[1], nil
}

// findID gives the id that a name stands for. A whole id is not looked up.
func (r Runs) findID(ctx context.Context, typed string) (string, error) {
	name, err := ParseName(typed)
	if err != nil || record.ValidID(name) {
		return name, err
	}
	if !r.Member {
		return "", store.NotFound(name)
	}
	if last := lastRun.FindStringSubmatch(name); last != nil {
		back, _ := strconv.Atoi(last[1])
		page, err := r.Store.List(ctx, store.Query{Page: back + 1, PerPage: 1})
		if err != nil {
			return "", err
		}
		if len(page.Runs) == 0 {
			return "", errorf(NotFound, "there is no such run as %q: the store holds %s", name, words.Plural(page.Total, "run"))
		}
		return page.Runs[0].ID, nil
	}
	switch ids, err := r.Store.IDsStartingWith(ctx, name); {
	case err != nil:
		return "", err
	case len(ids) == 0:
		return "", store.NotFound(name)
	case len(ids) > 1:
		return "", errorf(BadRequest, "%d runs have an id that starts with %s; give more of it", len(ids), name)
	default:
		return ids[0], nil
	}
}

// Get returns a run as it stands.
func (r Runs) Get(ctx context.Context, name string) (*record.Run, error) {
	id, err := r.findID(ctx, name)
	if err != nil {
		return nil, err
	}
	return r.Store.Get(ctx, id)
}

// Delete removes a run, and stops it if it is running.
func (r Runs) Delete(ctx context.Context, name string) error {
	id, err := r.findID(ctx, name)
	if err != nil {
		return err
	}
	return r.Store.Delete(ctx, id)
}
