// Package report puts what judge decided into words, and composes the one document
// that the page, the terminal and Markdown render.
package report

import (
	"locklab/runner/judge"
	"locklab/runner/record"
	"locklab/runner/spec"
	"locklab/runner/words"
)

// Recommendation is the answer at one point.
type Recommendation struct {
	Point     string         `json:"point,omitempty"` // its label
	Decision  judge.Decision `json:"decision"`
	Winners   []string       `json:"winners"`   // strategies, the highest median first
	Sentence  string         `json:"sentence"`  // the conclusion at this point
	Standings []Standing     `json:"standings"` // best first

	// Warnings say what each winner is known to break under.
	Warnings []string `json:"warnings,omitempty"`
}

// Standing is one result's place, and why.
type Standing struct {
	judge.Standing
	Strategy string `json:"strategy"`
	Reason   string `json:"reason"` // one or two sentences
}

// Recommend gives the answer at each point of a run, in the order of ByPoint.
func Recommend(run *record.Run) []Recommendation {
	recommendations := []Recommendation{}
	if run.Kind == spec.Explore { // which ranks nothing
		return recommendations
	}
	for _, r := range racesOf(judge.New(run)) {
		recommendations = append(recommendations, r.recommend())
	}
	return recommendations
}

// judgement and race add words to judge's.
type (
	judgement struct{ *judge.Judgement }
	race      struct{ *judge.Race }
)

func racesOf(j *judge.Judgement) []race {
	var races []race
	for _, r := range j.Races() {
		races = append(races, race{r})
	}
	return races
}

func (r race) words() judgement { return judgement{r.Judgement} }

func (r race) recommend() Recommendation {
	rec := Recommendation{
		Point: r.Point.Label, Decision: r.Decision, Winners: append([]string{}, r.Winners()...), Sentence: r.sentence().String(), Warnings: r.words().warnings(r.Recommended()),
	}
	for _, s := range r.Standings() {
		rec.Standings = append(rec.Standings, Standing{s, r.Result(s.Result).Strategy, r.reason(s)})
	}
	return rec
}

func (r race) reason(s judge.Standing) string {
	switch s.Place {
	case judge.PlaceSlower:
		return r.whySlower(r.Tiers[0][0], s.Result)
	case judge.PlaceTied:
		return r.whyTied(r.Tiers[0], s.Result)
	case judge.PlaceRuledOut, judge.PlaceUntested:
		return words.Capital(r.whyRuledOut(s.Result)) + "."
	case judge.PlacePending:
		return "Not measured."
	default:
		return words.Capital(r.heldAt(s.Result)) + "."
	}
}
