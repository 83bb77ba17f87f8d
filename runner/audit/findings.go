// Package audit matches each buyer's answer against the ledger and the stock.
// Check is a pure function of a trial's history.
package audit

import (
	"slices"
	"strings"
)

// Finding names one rule that a sale can break.
type Finding string

// The findings. All but Unsold are violations.
const (
	Oversold       Finding = "oversold"        // units in the ledger, or held and paid at one time, beyond the stock
	Drift          Finding = "drift"           // units by which the fall in stock differs from the ledger
	BrokenPromises Finding = "broken_promises" // requests told sold, paid or that the buyer has an order, without one; holds that were not honoured
	SilentOrders   Finding = "silent_orders"   // requests told a definite no, with an order; orders that are paid though no payment was taken
	Duplicates     Finding = "duplicates"      // extra orders for one purchase, or beyond a buyer's limit
	ReleasedTwice  Finding = "released_twice"  // holds whose units were given back more than once
	NeverReleased  Finding = "never_released"  // orders that are still held after their expiry or cancellation
	OwnRules       Finding = "own_rules"       // rules of the user's own that a strategy file's check found broken
	Unsold         Finding = "unsold"          // units left over that refused buyers could have had
)

// AllFindings lists the findings, the gravest first.
var AllFindings = []Finding{Oversold, Drift, BrokenPromises, SilentOrders, Duplicates, ReleasedTwice, NeverReleased, OwnRules, Unsold}

// Words is the finding's name as people read it.
func (f Finding) Words() string { return strings.ReplaceAll(string(f), "_", " ") }

// Findings counts each finding.
type Findings struct {
	Oversold       int64 `json:"oversold"`
	Drift          int64 `json:"drift"`
	BrokenPromises int64 `json:"broken_promises"`
	SilentOrders   int64 `json:"silent_orders"`
	Duplicates     int64 `json:"duplicates"`
	Unsold         int64 `json:"unsold"`
	OwnRules       int64 `json:"own_rules,omitzero"`
	ReleasedTwice  int64 `json:"released_twice,omitzero"`
	NeverReleased  int64 `json:"never_released,omitzero"`
}

// Of returns the count of one finding.
func (f Findings) Of(finding Finding) int64 {
	return map[Finding]int64{
		Oversold: f.Oversold, Drift: f.Drift, BrokenPromises: f.BrokenPromises,
		SilentOrders: f.SilentOrders, Duplicates: f.Duplicates, Unsold: f.Unsold, OwnRules: f.OwnRules,
		ReleasedTwice: f.ReleasedTwice, NeverReleased: f.NeverReleased,
	}[finding]
}

// Found lists the findings whose count is not zero, the gravest first.
func (f Findings) Found() []Finding {
	return slices.DeleteFunc(slices.Clone(AllFindings), func(finding Finding) bool { return f.Of(finding) == 0 })
}

// Max takes the higher count of each finding.
func (f Findings) Max(g Findings) Findings {
	return Findings{
		Oversold:       max(f.Oversold, g.Oversold),
		Drift:          max(f.Drift, g.Drift),
		BrokenPromises: max(f.BrokenPromises, g.BrokenPromises),
		SilentOrders:   max(f.SilentOrders, g.SilentOrders),
		Duplicates:     max(f.Duplicates, g.Duplicates),
		Unsold:         max(f.Unsold, g.Unsold),
		OwnRules:       max(f.OwnRules, g.OwnRules),
		ReleasedTwice:  max(f.ReleasedTwice, g.ReleasedTwice),
		NeverReleased:  max(f.NeverReleased, g.NeverReleased),
	}
}

// Verdict is the audit's judgement of a trial, or of a result by its worst trial.
type Verdict string

// The verdicts.
const (
	Held      Verdict = "held"
	Undersold Verdict = "undersold"
	Stalled   Verdict = "stalled"
	Violated  Verdict = "violated"

	// Only an exploration has these.
	Deadlocked Verdict = "deadlocked" // the audit held, and the database had to break a deadlock
	Incomplete Verdict = "incomplete" // nothing broke, and not every schedule was tried
	Untried    Verdict = "untried"
)

// Verdicts lists the verdicts from the best to the worst.
var Verdicts = []Verdict{Untried, Held, Incomplete, Deadlocked, Undersold, Stalled, Violated}

// Verdict judges a trial with these findings. It has stalled if it was cut off, or no request got a definite answer.
func (f Findings) Verdict(stalled bool) Verdict {
	switch {
	case f != Findings{Unsold: f.Unsold}:
		return Violated
	case stalled:
		return Stalled
	case f.Unsold > 0:
		return Undersold
	default:
		return Held
	}
}

// WorseThan reports whether v is the graver verdict. Any verdict is worse than none.
func (v Verdict) WorseThan(other Verdict) bool {
	return slices.Index(Verdicts, v) > slices.Index(Verdicts, other)
}
