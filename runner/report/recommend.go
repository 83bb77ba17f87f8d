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
	DecisionNoSales Decision = "nothing_sold"    // those that qualify told no buyer yes
	DecisionNone    Decision = "none"            // none qualifies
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
	PlaceUntested Place = "untested" // a fault that was asked for did not reach it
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

// Recommend gives the answer at each point of a run, in the order of ByPoint.
func Recommend(run *Run) []Recommendation {
	recommendations := []Recommendation{}
	for _, r := range judge(run).races() {
		recommendations = append(recommendations, r.recommend())
	}
	return recommendations
}

// judgement is each result of a run held against its pass marks.
type judgement struct {
	run      *Run
	points   []Point
	settings []spec.Settings // by result, as is flaws
	flaws    [][]flaw

	// comparisons counts the pairs of results that compete. The more there are, the more one has to stand out.
	comparisons int
}

func judge(run *Run) *judgement {
	n := len(run.Results)
	j := &judgement{run: run, points: run.ByPoint(), settings: make([]spec.Settings, n), flaws: make([][]flaw, n)}
	pairs := func(n int) int { return n * (n - 1) / 2 }
	for _, point := range j.points {
		s := run.SettingsOf(point.Results[0])
		for _, i := range point.Results {
			if j.settings[i] = s; j.result(i).judged(s) {
				j.flaws[i] = flawsOf(j.result(i), j.listing(i), s)
			}
		}
		j.comparisons += pairs(len(point.Results))
	}
	if j.comparisons == 0 { // with one strategy at each point, it is the points that compete
		j.comparisons = pairs(n)
	}
	return j
}

func (j *judgement) result(i int) *Result  { return &j.run.Results[i] }
func (j *judgement) listing(i int) Listing { return j.run.Listing(j.result(i).Strategy) }

// held reports whether a result's audit found nothing, so that its speed is that of a right answer.
func (j *judgement) held(i int) bool {
	return j.result(i).Verdict == audit.Held && j.result(i).Limit.violation() == nil
}

func (j *judgement) strategies(results []int) []string {
	ids := make([]string, len(results))
	for n, i := range results {
		ids[n] = j.result(i).Strategy
	}
	return ids
}

func (j *judgement) races() []*race {
	races := make([]*race, len(j.points))
	for i, point := range j.points {
		races[i] = j.race(point)
	}
	return races
}

// race is results that compete, sorted into those that qualify and those that do not.
type race struct {
	*judgement
	point  Point
	metric Metric // what they are ranked by

	// Indices into the run's results, the first two in order of speed.
	qualified, ruledOut, pending []int
}

func (j *judgement) race(point Point) *race {
	r := &race{judgement: j, point: point, metric: leadMetric(j.settings[point.Results[0]])}
	for _, i := range point.Results {
		switch {
		case !j.result(i).judged(j.settings[i]):
			r.pending = append(r.pending, i)
		case len(j.flaws[i]) > 0:
			r.ruledOut = append(r.ruledOut, i)
		default:
			r.qualified = append(r.qualified, i)
		}
	}
	for _, results := range [][]int{r.qualified, r.ruledOut} {
		slices.SortStableFunc(results, func(a, b int) int { return cmp.Compare(r.score(b), r.score(a)) })
	}
	return r
}

func (r *race) byLimit() bool { return r.metric.ID == MetricLimit.ID }

// score is what a result is ranked by.
func (r *race) score(i int) float64 {
	if r.byLimit() {
		return MetricLimit.Estimate(r.result(i)).Median
	}
	return r.result(i).Summary.DurableSalesPerS.Median
}

// behind reports whether a result is clearly slower than the leader.
func (r *race) behind(leader, i int) bool {
	return r.metric.change(r.comparisons, r.result(leader), r.result(i)).Direction == stats.Lower
}

func (r *race) tooFewRepeats() bool {
	return !r.byLimit() &&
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

// alsoRans lists those that are ruled out and have a speed to speak of, the fastest first: the ones that held, if any did.
func (r *race) alsoRans() []int {
	timed := slices.DeleteFunc(slices.Clone(r.ruledOut), func(i int) bool { return r.score(i) == 0 })
	if slices.ContainsFunc(timed, r.held) {
		return slices.DeleteFunc(timed, func(i int) bool { return !r.held(i) })
	}
	return timed
}

// tempting finds the fastest result that held, is clearly faster than the winner, and is ruled out all the same.
func (r *race) tempting(winner int) (result int, found bool) {
	for _, i := range r.alsoRans() {
		if r.held(i) && r.flaws[i][0].kind != flawUntested && r.behind(i, winner) {
			return i, true
		}
	}
	return 0, false
}

// Standbys are strategies that survive every hazard, to name when none that was raced qualifies.
var Standbys = []string{"atomic", "batch", "skip-locked", "pessimistic"}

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
				stand(i, PlaceWon, rank, r.heldAt(i)+".")
			}
		}
	}
	if tiers == nil {
		for _, i := range r.qualified {
			stand(i, PlaceUnranked, 0, r.heldAt(i)+".")
		}
	} else {
		rec.Winners = r.strategies(tiers[0])
	}
	rec.Warnings = r.warnings(r.recommended(decision, tiers))
	for _, i := range r.gravestLast() {
		place := PlaceRuledOut
		if r.flaws[i][0].kind == flawUntested {
			place = PlaceUntested
		}
		stand(i, place, 0, r.whyRuledOut(i))
	}
	for _, i := range r.pending {
		stand(i, PlacePending, 0, "Not measured.")
	}
	return rec
}

// gravestLast orders those that are ruled out by how badly, and then by speed.
func (r *race) gravestLast() []int {
	return slices.SortedStableFunc(slices.Values(r.ruledOut), func(a, b int) int { return r.graver(b, a) })
}

// graver sorts results that are ruled out, the worst first.
func (j *judgement) graver(a, b int) int {
	verdict := func(i int) int { return slices.Index(audit.Verdicts, j.result(i).Verdict) }
	return cmp.Or(cmp.Compare(j.flaws[a][0].kind, j.flaws[b][0].kind), cmp.Compare(verdict(b), verdict(a)))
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
