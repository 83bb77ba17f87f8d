package templates

import (
	"regexp"
	"slices"

	"locklab/runner/record"
)

// phrase is a stretch of a sentence. One with a colour is the name of a strategy.
type phrase struct{ text, colour string }

var quoted = regexp.MustCompile(`“([^“”]+)”`)

// phrases splits a report's sentence at the strategies that it names in quotes.
func phrases(sentence string, runs []*record.Run) []phrase {
	var all []phrase
	done := 0
	for _, at := range quoted.FindAllStringSubmatchIndex(sentence, -1) {
		id := sentence[at[2]:at[3]]
		raced := func(run *record.Run) bool {
			return slices.ContainsFunc(run.Listings, func(l record.Listing) bool { return l.ID == id })
		}
		if i := slices.IndexFunc(runs, raced); i >= 0 {
			all = append(all, phrase{text: sentence[done:at[0]]}, phrase{sentence[at[0]:at[1]], runs[i].Listing(id).Colour})
			done = at[1]
		}
	}
	return append(all, phrase{text: sentence[done:]})
}
