package report

import (
	"path"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"locklab/runner/record"
	"locklab/runner/words"
)

// The library bounds its own search, and then calls what lies between replaced. These bound what it reads and what a page gets.
const (
	maxDiffedBytes = 1 << 20
	maxDiffBytes   = 64 << 10
)

// SourceOf is a strategy's code as it ran.
func SourceOf(l record.Listing) Code {
	if path.Ext(l.File) == ".star" {
		return Code{Starlark, l.File, l.Source}
	}
	return Code{Go, l.File, l.Source}
}

// SourceDiff is one way in which a strategy's source differs between the runs of a comparison.
type SourceDiff struct {
	Strategy string `json:"strategy"`
	File     string `json:"file"`
	Against  int    `json:"against"` // the baseline or, if that lacks the strategy, the first run that has it
	Runs     []int  `json:"runs"`    // those that have this other source
	Diff     string `json:"diff"`    // unified
	Note     string `json:"note,omitempty"`

	own bool // a user's file
}

// sourceDiffs puts users' files before built-in strategies.
func sourceDiffs(runs []*record.Run, baseline int) []SourceDiff {
	own, builtIn := []SourceDiff{}, []SourceDiff{}
	for _, id := range changedSources(runs) {
		var having []int
		for i, run := range runs {
			if slices.ContainsFunc(run.Listings, func(l record.Listing) bool { return l.ID == id }) {
				having = append(having, i)
			}
		}
		against := having[max(0, slices.Index(having, baseline))]
		before := runs[against].Listing(id)
		for _, version := range groupBy(having, func(i int) string { return runs[i].Listing(id).Source }) {
			if version.key == before.Source {
				continue
			}
			after := runs[version.members[0]].Listing(id)
			d := SourceDiff{Strategy: id, File: after.File, Against: against, Runs: version.members, own: SourceOf(after).Language == Starlark}
			d.Diff, d.Note = unifiedDiff(runLabel(against)+"/"+before.File, runLabel(d.Runs[0])+"/"+after.File, before.Source, after.Source)
			if d.own {
				own = append(own, d)
			} else {
				builtIn = append(builtIn, d)
			}
		}
	}
	return append(own, builtIn...)
}

// unifiedDiff comes with a note where it is not the whole of the difference.
func unifiedDiff(beforeName, afterName, before, after string) (diff, note string) {
	const whole = " Each run's page has its source in full."
	if max(len(before), len(after)) > maxDiffedBytes {
		return "", "The source is over 1 MiB, and is not compared line by line." + whole
	}
	lines := func(source string) string {
		return strings.ReplaceAll(strings.TrimPrefix(source, "\ufeff"), "\r\n", "\n")
	}
	before, after = lines(before), lines(after)
	diff, err := udiff.ToUnified(beforeName, afterName, before, udiff.Lines(before, after), udiff.DefaultContextLines) // Unified would exit on an error
	switch {
	case err != nil:
		return "", "The sources could not be compared line by line." + whole
	case diff == "":
		return "", "Only the line ends or a byte order mark differ."
	case len(diff) > maxDiffBytes:
		end := 1 + strings.LastIndexByte(diff[:maxDiffBytes], '\n')
		return diff[:end], "The diff goes on for " + words.Plural(strings.Count(diff[end:], "\n"), "more line") + "." + whole
	default:
		return diff, ""
	}
}

func changedSources(runs []*record.Run) (strategies []string) {
	sources := map[string]string{}
	for _, run := range runs {
		for _, l := range run.Listings {
			if source, seen := sources[l.ID]; seen && source != l.Source && !slices.Contains(strategies, l.ID) {
				strategies = append(strategies, l.ID)
			}
			sources[l.ID] = l.Source
		}
	}
	return strategies
}
