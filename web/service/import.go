package service

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"locklab/runner/record"
	"locklab/runner/report/export"
	"locklab/runner/spec"
)

// Exported is a run that has been read from a file, and is not stored yet.
type Exported struct {
	Run     *record.Run
	records map[int][]byte
}

// ReadExport reads what Export wrote as JSON. Its errors call the file by the name.
func ReadExport(name string, file io.Reader) (Exported, error) {
	run, records, err := export.ReadJSON(file)
	if err != nil && !errors.Is(err, export.ErrTooLarge) {
		err = spec.Problems{{Key: name, Reason: err.Error()}}
	}
	return Exported{run, records}, err
}

// Imported tells what an import did.
type Imported struct {
	Run     *record.Run `json:"-"` // as it is stored now
	Created bool        `json:"-"`

	// Of a run that was stored already:
	Updated   []string      `json:"updated,omitempty"`   // the labels that were taken from the file
	Conflicts spec.Problems `json:"conflicts,omitempty"` // those that differ from the file's, and were kept
}

// Import stores an exported run. One that is stored already gains the file's
// tags, and its title and notes where it has none of its own. With replace it
// gets the file's three labels whatever it had.
func (r Runs) Import(ctx context.Context, file Exported, replace bool) (done Imported, err error) {
	if done.Created, err = r.Store.Import(ctx, file.Run, file.records); err != nil || done.Created {
		done.Run = file.Run
		return done, err
	}
	before, err := r.Store.Get(ctx, file.Run.ID)
	if err != nil {
		return done, err
	}
	// Nothing tells which copy is the newer, so both count as edits of a run without labels.
	edit := Edit{Labels: Labels{&file.Run.Title, &file.Run.Notes, &file.Run.Tags}}
	if !replace {
		edit.Was = Labels{new(string), new(string), new([]string)}
	}
	done.Run, err = r.Edit(ctx, file.Run.ID, edit)
	conflicts, conflicted := errors.AsType[Conflicts](err)
	if err != nil && !conflicted {
		return done, err
	}
	for _, c := range conflicts {
		done.Conflicts = append(done.Conflicts, spec.Problem{Key: c.Key, Reason: fmt.Sprintf("kept as %q; the file has %q", LabelText(done.Run, c.Key), LabelText(file.Run, c.Key))})
	}
	done.Updated = slices.DeleteFunc(slices.Clone(LabelKeys), func(key string) bool { return LabelText(before, key) == LabelText(done.Run, key) })
	return done, nil
}
