package service

import (
	"locklab/runner/record"
	"locklab/runner/spec"
	"locklab/runner/strategy"
)

// Adjustable readies a file or an earlier run for changes. It drops a title that was made from the settings,
// as those are about to change, and lists and drops the values that no point runs with: the first release
// took files that have them, and wrote such files itself.
func Adjustable(draft spec.Draft, catalog strategy.Set) (spec.Draft, spec.Problems) {
	draft, unused := draft.WithoutUnused()
	if e, err := draft.Resolve(catalog); err == nil && draft.Title == record.DefaultTitle(e) {
		draft.Title = ""
	}
	return draft, unused
}
