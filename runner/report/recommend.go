package report

import (
	"cmp"
	"slices"

	"locklab/runner/audit"
	"locklab/runner/spec"
	"locklab/runner/stats"
)

// Decision is how the race at one point came out.
type Decision string

// The decisions. Only the first three have winners.
const (
	DecisionWinner  Decision = "winner"          // one is clearly ahead of all others that qualify
	DecisionTie     Decision = "tie"             // several are ahead, with no clear difference
	DecisionOnly    Decision = "only"            // just one qualifies
	DecisionTooFew  Decision = "too_few_repeats" // several qualify, and nothing can be claimed
	DecisionNoSales Decision = "nothing_sold"    // those that held sold nothing
	DecisionNone    Decision = "none"            // all were ruled out
	DecisionPending Decision = "pending"         // some strategy has no trial yet
)

// Place is where one result stands at its point.
type Place string

// The places.
const (
	PlaceWon      Place = "won"
	PlaceTied     Place = "tied" // for first
	PlaceSlower   Place = "slower"
	PlaceUnranked Place = "unranked" // it qualifies, but no ranking can be claimed
	PlaceRuledOut Place = "ruled_out"
	PlacePending  Place = "pending"
)

// Recommendation is the answer at one point.
type Recommendation struct {
	Point     string     `json:"point,omitempty"` // its label
	Decision  Decision   `json:"decision"`
	Winners   []string   `json:"winners"`   // strategies, the highest median first
	Sentence  string     `json:"sentence"`  // the conclusion at this point
	Standings []Standing `json:"standings"` // best first

	// Warnings say what each winner is known to break under.
	Warnings []string `json:"warnings,omitempty"`
}

// Standing is one result's place, and why.
type Standing struct {
	Result   int    `json:"result"` // index into Run.Results
	Strategy string `json:"strategy"`
	Place    Place  `json:"place"`
	Rank     int    `json:"rank,omitzero"` // from 1, shared by ties; 0 if it is not ranked
	Reason   string `json:"reason"`        // one or two sentences
}

// limitTie is the share within which two limits tie. Each comes from a single
// search, whose last steps are about this far apart.
const limitTie = 0.1

// Recommend gives the answer at each point of a run, in the order of ByPoint.
func Recommend(run *Run) []Recommendation {
	recommendations := []Recommendation{}
	for _, point := range run.ByPoint() {
		recommendations = append(recommendations, newRace(run, point).recommend())
	}
	return recommendations
}

// race is the results at one point, sorted into those that qualify and those that do not.
type race struct {
	run      *Run
	point    Point
	settings spec.Settings

	// Indices into the run's results. The qualified are in order of speed.
	qualified, ruledOut, pending []int
}

func newRace(run *Run, point Point) *race {
	r := &race{run: run, point: point, settings: run.SettingsOf(point.Results[0])}
	for _, i := range point.Results {
		switch result := r.result(i); {
		case !result.judged(r.settings):
			r.pending = append(r.pending, i)
		case len(result.misses(r.settings)) > 0:
			r.ruledOut = append(r.ruledOut, i)
		default:
			r.qualified = append(r.qualified, i)
		}
	}
	slices.SortStableFunc(r.qualified, func(a, b int) int { return cmp.Compare(r.score(b), r.score(a)) })
	return r
}

func (r *race) result(i int) *Result { return &r.run.Results[i] }

// judged reports whether enough has been measured to rule the result in or out.
func (r *Result) judged(s spec.Settings) bool {
	if s.FindLimit {
		return r.Limit != nil && r.Limit.Found && (r.Measured() || r.Limit.Rate == 0)
	}
	return r.Measured()
}

// score is what a qualified result is ranked by.
func (r *race) score(i int) float64 {
	if r.settings.FindLimit {
		return r.result(i).Limit.Rate
	}
	return r.result(i).Summary.DurableSalesPerS.Median
}

// behind reports whether a result is clearly slower than the leader.
func (r *race) behind(leader, i int) bool {
	if r.settings.FindLimit {
		// A search that hit its ceiling gives only a lower bound.
		return !r.result(i).Limit.Capped && r.score(leader) > r.score(i)*(1+limitTie)
	}
	return MetricSales.change(r.result(leader), r.result(i)).Direction == stats.Lower
}

func (r *race) tooFewRepeats() bool {
	return !r.settings.FindLimit &&
		slices.ContainsFunc(r.qualified, func(i int) bool { return len(r.result(i).Trials) < stats.MinToCompare })
}

// tiers groups the qualified: each tier is its fastest member and all that are not clearly behind it.
func (r *race) tiers() [][]int {
	var tiers [][]int
	for rest := r.qualified; len(rest) > 0; {
		tier, slower := []int{rest[0]}, []int(nil)
		for _, i := range rest[1:] {
			if r.behind(rest[0], i) {
				slower = append(slower, i)
			} else {
				tier = append(tier, i)
			}
		}
		if len(tiers) > 0 {
			// Among the losers, a noisy one must not pass a steady one with a higher median.
			end := slices.Index(rest, tier[len(tier)-1]) + 1
			tier, slower = rest[:end], rest[end:]
		}
		tiers, rest = append(tiers, tier), slower
	}
	return tiers
}

func (r *race) decide() (Decision, [][]int) {
	switch {
	case len(r.pending) == len(r.point.Results), len(r.pending) > 0 && !r.run.Status.Ended():
		return DecisionPending, nil
	case len(r.qualified) == 0:
		return DecisionNone, nil
	case r.score(r.qualified[0]) == 0:
		return DecisionNoSales, nil
	case len(r.qualified) == 1:
		return DecisionOnly, r.tiers()
	case r.tooFewRepeats():
		return DecisionTooFew, nil
	}
	tiers := r.tiers()
	if len(tiers[0]) > 1 {
		return DecisionTie, tiers
	}
	return DecisionWinner, tiers
}

func (r *race) recommend() Recommendation {
	decision, tiers := r.decide()
	rec := Recommendation{Point: r.point.Label, Decision: decision, Winners: []string{}, Sentence: r.sentence(decision, tiers)}
	stand := func(i int, place Place, rank int, reason string) {
		rec.Standings = append(rec.Standings, Standing{i, r.result(i).Strategy, place, rank, reason})
	}
	for t, tier := range tiers {
		rank := len(rec.Standings) + 1
		for _, i := range tier {
			switch {
			case t > 0:
				stand(i, PlaceSlower, rank, r.whySlower(tiers[0][0], i))
			case len(tier) > 1:
				stand(i, PlaceTied, rank, r.whyTied(tier, i))
			default:
				stand(i, PlaceWon, rank, r.heldAt(i))
			}
		}
	}
	if tiers == nil {
		for _, i := range r.qualified {
			stand(i, PlaceUnranked, 0, r.heldAt(i))
		}
	} else {
		rec.Winners = r.strategies(tiers[0])
		rec.Warnings = r.run.Warnings(rec.Winners)
	}
	for _, i := range r.ruledOut {
		stand(i, PlaceRuledOut, 0, r.result(i).whyRuledOut(r.settings))
	}
	for _, i := range r.pending {
		stand(i, PlacePending, 0, "Not measured.")
	}
	return rec
}

func (r *race) strategies(results []int) []string {
	ids := make([]string, len(results))
	for n, i := range results {
		ids[n] = r.result(i).Strategy
	}
	return ids
}

// Verdict is the worst verdict of any result, or empty before the first trial.
func (r *Run) Verdict() audit.Verdict {
	var worst audit.Verdict
	for i := range r.Results {
		if verdict := r.Results[i].Verdict; verdict.WorseThan(worst) {
			worst = verdict
		}
	}
	return worst
}
