package record

import (
	"crypto/rand"
	"regexp"
	"slices"
	"strings"
	"time"

	"locklab/runner/spec"
	"locklab/runner/words"
)

// NewRun returns a queued run with an id that cannot be guessed.
func NewRun(e spec.Experiment) *Run {
	if e.Title == "" {
		e.Title = DefaultTitle(e)
	}
	if e.Tags == nil {
		e.Tags = []string{}
	}
	return &Run{
		Format:     Format,
		ID:         strings.ToLower(rand.Text()),
		Status:     Queued,
		CreatedAt:  time.Now().UTC().Truncate(time.Microsecond), // as fine as the store keeps it
		Experiment: e,
		Listings:   []Listing{},
		Results:    []Result{},
	}
}

var runID = regexp.MustCompile(`^[a-z2-7]{26,64}$`)

// ValidID reports whether id has the shape of a run's id.
func ValidID(id string) bool { return runID.MatchString(id) }

// DefaultTitle is like "6 strategies, 100 coupons, 1,000 requests, by workers".
func DefaultTitle(e spec.Experiment) string {
	var parts, swept []string
	for _, axis := range e.Sweep {
		swept = append(swept, axis.Key)
	}
	raced := e.Raced()
	switch n := len(raced); {
	case n > 3:
		parts = append(parts, words.Count(n)+" strategies")
	case n > 0:
		parts = append(parts, strings.Join(raced, " vs "))
	}
	switch {
	case e.Kind == spec.Explore:
		parts = append(parts, "every order of events")
	case e.Settings.FindLimit:
		parts = append(parts, "highest rate")
	default:
		parts = appendShared(parts, e, func(s spec.Settings) string { return words.Plural(s.Stock*s.Items, "coupon") })
		parts = appendShared(parts, e, func(s spec.Settings) string { return words.Plural(s.Requests, "request") })
	}
	if len(swept) > 0 {
		parts = append(parts, "by "+words.List(swept))
	}
	if len(e.Points) > 0 {
		parts = append(parts, words.Plural(len(e.Points), "point"))
	}
	return strings.Join(parts, ", ")
}

// appendShared adds a description of the settings, if it is true at every point.
func appendShared(parts []string, e spec.Experiment, describe func(spec.Settings) string) []string {
	cases := e.Cases()
	if len(cases) == 0 || slices.ContainsFunc(cases, func(c spec.Case) bool { return describe(c.Settings) != describe(cases[0].Settings) }) {
		return parts
	}
	return append(parts, describe(cases[0].Settings))
}
