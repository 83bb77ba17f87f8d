// Package judge decides what a run's figures mean: who qualifies, who wins, and what is
// compared with what. Its answers are data; package report puts them into words.
package judge

import (
	"cmp"
	"reflect"
	"slices"

	"locklab/runner/audit"
	"locklab/runner/record"
	"locklab/runner/spec"
	"locklab/runner/stats"
)

// Decision is how the race at one point came out.
type Decision string

// The decisions. Only the first three have winners.
const (
	DecisionWinner  Decision = "winner"          // one is ahead of all others that qualify
	DecisionTie     Decision = "tie"             // several are ahead, with no clear difference
	DecisionOnly    Decision = "only"            // just one qualifies
	DecisionTooFew  Decision = "too_few_repeats" // several qualify, and nothing can be claimed
	DecisionNoSales Decision = "nothing_sold"    // those that qualify told no buyer yes
	DecisionNone    Decision = "none"            // none qualifies
	DecisionPending Decision = "pending"         // the race was not finished
)

// Place is where one result stands at its point.
type Place string

// The places.
const (
	PlaceWon      Place = "won"
	PlaceTied     Place = "tied" // for first
	PlaceSlower   Place = "slower"
	PlaceUnranked Place = "unranked" // it qualifies, but no ranking can be claimed
	PlaceUntested Place = "untested" // a fault that was asked for did not reach it, or its hosts may not have met
	PlaceRuledOut Place = "ruled_out"
	PlacePending  Place = "pending"
)

// Judgement is each result of a run held against its pass marks.
type Judgement struct {
	Run      *record.Run
	Points   []record.Point
	Settings []spec.Settings // by result, as is flaws
	Flaws    [][]Flaw

	// Comparisons counts the pairs of results that compete. The more there are, the more one has to stand out.
	Comparisons int
}

// New judges a run.
func New(run *record.Run) *Judgement {
	n := len(run.Results)
	j := &Judgement{Run: run, Points: run.ByPoint(), Settings: make([]spec.Settings, n), Flaws: make([][]Flaw, n)}
	pairs := func(n int) int { return n * (n - 1) / 2 }
	for _, point := range j.Points {
		s := run.SettingsOf(point.Results[0])
		for _, i := range point.Results {
			if j.Settings[i] = s; j.Result(i).Settled(s) {
				j.Flaws[i] = flawsOf(j.Result(i), j.Listing(i), s)
			}
		}
		j.Comparisons += pairs(len(point.Results))
	}
	if j.Comparisons == 0 { // with one strategy at each point, it is the points that compete
		j.Comparisons = pairs(n)
	}
	return j
}

// Result is one of the run's.
func (j *Judgement) Result(i int) *record.Result { return &j.Run.Results[i] }

// Listing describes a result's strategy. That of a file has what its exploration found.
func (j *Judgement) Listing(i int) record.Listing {
	return j.Run.Listing(j.Result(i).Strategy).Explored(j.Result(i).Hazards)
}

// Held reports whether a result's audit found nothing, so that its speed is that of a right answer.
func (j *Judgement) Held(i int) bool {
	return j.Result(i).Verdict == audit.Held && j.Result(i).Limit.Violation() == nil
}

// Races has one for each point.
func (j *Judgement) Races() []*Race {
	races := make([]*Race, len(j.Points))
	for i, point := range j.Points {
		races[i] = j.raceAt(point)
	}
	return races
}

// Race is results that compete, sorted into those that qualify and those that do not.
type Race struct {
	*Judgement
	Point  record.Point
	Metric record.Metric // what they are ranked by

	// Indices into the run's results, the first two in order of speed.
	Qualified, RuledOut, Pending []int

	Decision Decision
	Tiers    [][]int // of the qualified, the winners first; nil if there are no winners
}

func (j *Judgement) raceAt(point record.Point) *Race {
	r := &Race{Judgement: j, Point: point, Metric: record.LeadMetric(j.Settings[point.Results[0]])}
	for _, i := range point.Results {
		switch {
		case !j.Result(i).Settled(j.Settings[i]):
			r.Pending = append(r.Pending, i)
		case len(j.Flaws[i]) > 0:
			r.RuledOut = append(r.RuledOut, i)
		default:
			r.Qualified = append(r.Qualified, i)
		}
	}
	for _, results := range [][]int{r.Qualified, r.RuledOut} {
		slices.SortStableFunc(results, func(a, b int) int { return cmp.Compare(r.Score(b), r.Score(a)) })
	}
	r.Decision, r.Tiers = r.decide()
	return r
}

// ByLimit reports whether the results are ranked by their limits.
func (r *Race) ByLimit() bool { return r.Metric.ID == record.MetricLimit.ID }

// Score is what a result is ranked by.
func (r *Race) Score(i int) float64 {
	if r.ByLimit() {
		return record.MetricLimit.Estimate(r.Result(i)).Median
	}
	return r.Result(i).Summary.DurableSalesPerS.Median
}

// Behind reports whether a result is slower than the leader: clearly, or by half and in every trial.
// A few noisy repeats in a large lineup confirm no lead at all, and a tie would recommend the slow one.
func (r *Race) Behind(leader, i int) bool {
	ahead, values := r.Metric.Values(r.Result(leader)), r.Metric.Values(r.Result(i))
	return r.ClearlyBehind(leader, i) ||
		min(len(ahead), len(values)) >= stats.MinToCompare && slices.Min(ahead) > slices.Max(values) && r.Score(leader) >= Doubling*r.Score(i)
}

// ClearlyBehind reports whether the repeats confirm that a result is slower than the leader.
func (r *Race) ClearlyBehind(leader, i int) bool {
	return Change(r.Metric, r.Comparisons, r.Result(leader), r.Result(i)).Direction == stats.Lower
}

func (r *Race) tooFewRepeats() bool {
	return !r.ByLimit() &&
		slices.ContainsFunc(r.Qualified, func(i int) bool { return len(r.Result(i).Trials) < stats.MinToCompare })
}

// tiers groups the qualified: each tier is its fastest member and all that are not behind it.
func (r *Race) tiers() [][]int {
	var tiers [][]int
	for rest := r.Qualified; len(rest) > 0; {
		tier, slower := []int{rest[0]}, []int(nil)
		for _, i := range rest[1:] {
			if r.Behind(rest[0], i) {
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

func (r *Race) decide() (Decision, [][]int) {
	switch {
	case len(r.Pending) > 0 && (len(r.Qualified) == 0 || !r.Run.Status.Ended()),
		len(r.Points) > 1 && r.CutShort(): // half measured, it would pass for a change of winner
		return DecisionPending, nil
	case len(r.Qualified) == 0:
		return DecisionNone, nil
	case r.Score(r.Qualified[0]) == 0:
		return DecisionNoSales, nil
	case len(r.Qualified) == 1:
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

// AlsoRans lists those that are ruled out and have a speed to speak of, the fastest first: the ones that held, if any did.
func (r *Race) AlsoRans() []int {
	timed := slices.DeleteFunc(slices.Clone(r.RuledOut), func(i int) bool { return r.Score(i) == 0 })
	if slices.ContainsFunc(timed, r.Held) {
		return slices.DeleteFunc(timed, func(i int) bool { return !r.Held(i) })
	}
	return timed
}

// Tempting finds the fastest result that held, is clearly faster than the winner, and is ruled out all the same.
func (r *Race) Tempting(winner int) (result int, found bool) {
	for _, i := range r.AlsoRans() {
		if r.Held(i) && !slices.ContainsFunc(r.Flaws[i], Flaw.untested) && r.Behind(i, winner) {
			return i, true
		}
	}
	return 0, false
}

// AllUnsafe reports whether each result that is ruled out broke or is known to, so that a safer strategy would help.
func (r *Race) AllUnsafe() bool {
	unsafe := func(f Flaw) bool { return f.Kind == FlawVerdict || f.Kind == FlawRisk }
	return !slices.ContainsFunc(r.RuledOut, func(i int) bool {
		return !slices.ContainsFunc(r.Flaws[i], unsafe) || r.Result(i).ShownTrial().LoneHost > 0 // it may be that host's doing
	})
}

// Standbys are strategies that survive every hazard with these settings, to name when none that was raced qualifies.
func Standbys(s spec.Settings) []string {
	if s.Database == spec.Postgres && s.Level() != spec.ReadCommitted { // where a buyer who has waited for the row gets an error
		return []string{"batch", "serializable"}
	}
	return []string{"atomic", "batch", "skip-locked", "pessimistic"}
}

// Standing is one result's place at its point.
type Standing struct {
	Result int   `json:"result"` // index into Run.Results
	Place  Place `json:"place"`
	Rank   int   `json:"rank,omitzero"` // from 1, shared by ties; 0 if it is not ranked
}

// Standings places every result, the best first.
func (r *Race) Standings() []Standing {
	var standings []Standing
	for t, tier := range r.Tiers {
		place, rank := PlaceSlower, len(standings)+1
		if t == 0 && len(tier) > 1 {
			place = PlaceTied
		} else if t == 0 {
			place = PlaceWon
		}
		for _, i := range tier {
			standings = append(standings, Standing{i, place, rank})
		}
	}
	for _, i := range r.Qualified[len(standings):] {
		standings = append(standings, Standing{Result: i, Place: PlaceUnranked})
	}
	for _, i := range slices.SortedStableFunc(slices.Values(r.RuledOut), func(a, b int) int { return r.Graver(b, a) }) {
		place := PlaceRuledOut
		if r.Flaws[i][0].untested() {
			place = PlaceUntested
		}
		standings = append(standings, Standing{Result: i, Place: place})
	}
	for _, i := range r.Pending {
		standings = append(standings, Standing{Result: i, Place: PlacePending})
	}
	return standings
}

// Winners lists the strategies of the first tier, if there is one.
func (r *Race) Winners() []string {
	if r.Tiers == nil {
		return nil
	}
	return r.Run.StrategiesOf(r.Tiers[0])
}

// Recommended is the winners or, where none can be named, all that qualify.
func (r *Race) Recommended() []int {
	switch {
	case r.Decision == DecisionPending:
		return nil
	case r.Tiers == nil:
		return r.Qualified
	default:
		return r.Tiers[0]
	}
}

// Graver sorts results that are ruled out, the worst first.
func (j *Judgement) Graver(a, b int) int {
	verdict := func(i int) int { return slices.Index(audit.Verdicts, j.Result(i).Verdict) }
	return cmp.Or(cmp.Compare(j.Flaws[a][0].Kind, j.Flaws[b][0].Kind), cmp.Compare(verdict(b), verdict(a)))
}

// CutShort reports whether the run was stopped before the point had all its trials.
func (r *Race) CutShort() bool {
	return r.Run.Status != record.Done && slices.ContainsFunc(r.Point.Results, func(i int) bool {
		result := r.Result(i)
		return len(result.Trials) < r.Settings[i].Repeats && (result.Limit == nil || !result.Limit.Found || result.Limit.Rate > 0)
	})
}

// Merged lets the results of several points compete, as far as they are ranked by the same figure.
func (j *Judgement) Merged(races []*Race) *Race {
	var all record.Point
	for _, r := range races {
		if r.Metric.ID == races[0].Metric.ID {
			all.Results = append(all.Results, r.Point.Results...)
		}
	}
	return j.raceAt(all)
}

// RiskyThroughout reports whether a result's first risk rules its strategy out wherever that was judged.
func (j *Judgement) RiskyThroughout(result int) bool {
	risk := j.Flaws[result][0].Risks[0]
	for i, flaws := range j.Flaws {
		if j.Result(i).Strategy == j.Result(result).Strategy && j.Result(i).Settled(j.Settings[i]) &&
			!slices.ContainsFunc(flaws, func(f Flaw) bool {
				return slices.ContainsFunc(f.Risks, func(r Risk) bool { return reflect.DeepEqual(r, risk) })
			}) {
			return false
		}
	}
	return true
}
