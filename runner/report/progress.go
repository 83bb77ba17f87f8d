package report

import (
	"math"

	"locklab/runner/record"
	"locklab/runner/words"
)

// Outlook is what can be said of the time that a running run has left, and why if that is nothing.
// An estimate is no finer than it deserves.
func Outlook(p record.Progress) (headline, reason string) {
	switch seconds := int(math.Ceil(p.LeftMS / 1000)); {
	case p.StoreAway:
		return "Postgres does not answer", "The runs are stored in it, so there is no news of this one until it is back."
	case p.StillS > 0:
		return "No progress for " + roughly(p.StillS), "Requests may be waiting for a lock, or a server may have stopped answering."
	case seconds == 0:
		return "Under way", ""
	default:
		return "About " + roughly(seconds) + " left", ""
	}
}

func roughly(seconds int) string {
	if seconds < 90 {
		return words.Count(seconds) + " s"
	}
	return words.Count((seconds+30)/60) + " min"
}

// TrialsDone is "3 of 42 trials done".
func TrialsDone(p record.Progress) string {
	return words.Count(p.TrialsDone) + " of " + TrialCount(p.Trials, p.Searches) + " done"
}

// TrialCount is "42 trials" or, in an exploration, "42 searches".
func TrialCount(n int, searches bool) string {
	if searches {
		return words.Count(n) + words.Agree(n, " search", " searches")
	}
	return words.Plural(n, "trial")
}
