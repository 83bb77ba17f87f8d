package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"locklab/runner/audit"
	"locklab/runner/history"
	"locklab/runner/spec"
	"locklab/runner/stats"
	"locklab/runner/words"
)

// mostNamed is how many things a sentence lists before it counts the rest.
const mostNamed = 3

// name quotes a strategy's id, since ids such as "none" and "batch" are also plain words.
func name(strategy string) string { return "“" + strategy + "”" }

func names(strategies []string) string {
	quoted := make([]string, len(strategies))
	for i, strategy := range strategies {
		quoted[i] = name(strategy)
	}
	return words.Some(quoted, mostNamed)
}

func (r *Run) resultName(i int) string {
	if point := r.PointLabel(i); point != "" {
		return name(r.Results[i].Strategy) + " at " + point
	}
	return name(r.Results[i].Strategy)
}

// miss is one reason to rule a result out.
type miss struct {
	brief string // "oversold"
	full  string // "oversold by up to 900 coupons in 6 of 6 trials"
}

func (r *Result) misses(s spec.Settings) []miss {
	var misses []miss
	if s.FindLimit && r.Limit.Rate == 0 {
		full := "passed at no rate"
		if len(r.Limit.Steps) > 0 {
			lowest := r.Limit.Steps[0]
			full += fmt.Sprintf(", not even at %s requests/s (%s)", words.Number(lowest.Offered), lowest.Reason)
		}
		return []miss{{"passed at no rate", full}}
	}
	if r.Verdict != audit.Held {
		misses = append(misses, miss{r.briefFailure(), r.failure()})
	}
	// Under find_limit the search has already held the rate to the required p99.
	p99, requiredP99 := r.Summary.ResponseP99MS.Median, stats.MS(s.RequireP99)
	if !s.FindLimit && requiredP99 > 0 && p99 > requiredP99 {
		misses = append(misses, miss{"missed the required p99",
			fmt.Sprintf("had a response p99 of %s, over the required %s", words.MS(p99), words.MS(requiredP99))})
	}
	if sales := r.Summary.DurableSalesPerS.Median; sales < s.RequireSalesPerS {
		misses = append(misses, miss{"missed the required sales/s",
			fmt.Sprintf("made %s sales/s, under the required %s", words.Number(sales), words.Number(s.RequireSalesPerS))})
	}
	return misses
}

func (r *Result) whyRuledOut(s spec.Settings) string {
	var reasons []string
	for _, m := range r.misses(s) {
		reasons = append(reasons, m.full)
	}
	return words.Capital(strings.Join(reasons, "; ")) + "."
}

// deeds words each finding as something that a strategy did: without its count, and with it.
var deeds = map[audit.Finding]struct{ brief, counted, noun string }{
	audit.Oversold:       {"oversold", "oversold by %s", "coupon"},
	audit.Drift:          {"lost count of the stock", "miscounted the stock by %s", "coupon"},
	audit.BrokenPromises: {"broke promises", "told %s yes without an order", "buyer"},
	audit.SilentOrders:   {"made silent orders", "made %s without saying so", "order"},
	audit.Duplicates:     {"made duplicate orders", "made %s", "duplicate order"},
	audit.Unsold:         {"left stock unsold", "left %s unsold", "coupon"},
}

func (r *Result) briefFailure() string {
	if found := r.Summary.Findings.Found(); r.Verdict != audit.Stalled && len(found) > 0 {
		return deeds[found[0]].brief
	}
	return string(r.Verdict)
}

// failure says what went wrong in the shown trial of a result that did not hold, and how often it did not.
func (r *Result) failure() string {
	shown := r.ShownTrial()
	findings := shown.Findings
	var did []string
	if unanswered := shown.Outcomes.Unknown + shown.Outcomes.NotSent; r.Verdict == audit.Stalled {
		did = append(did, "stalled"+when(unanswered > 0, " with "+words.Plural(unanswered, "request")+" unanswered"))
	}
	for _, f := range findings.Found() {
		did = append(did, fmt.Sprintf(deeds[f].counted, words.Plural(findings.Of(f), deeds[f].noun)))
	}
	if len(r.Trials) == 1 {
		return words.List(did)
	}
	return fmt.Sprintf("%s in trial %d (%s)", words.List(did), r.Shown+1, r.VerdictText())
}

// pace is a result's score in words.
func (r *race) pace(i int) string {
	result := r.result(i)
	if r.settings.FindLimit {
		return result.Limit.Text()
	}
	pace := words.Number(r.score(i)) + " sales/s"
	if r.run.Listing(result.Strategy).WriteBehind {
		pace += " until durable"
	}
	return pace
}

func (r *race) heldAt(i int) string {
	return words.Capital(r.result(i).VerdictText()) + ", at " + r.pace(i) + "."
}

func (r *race) whyTied(tier []int, i int) string {
	other := tier[0]
	if other == i {
		other = tier[1]
	}
	return r.heldAt(i) + " No clear difference from " + name(r.result(other).Strategy) + "."
}

func (r *race) whySlower(winner, i int) string {
	slower := fmt.Sprintf("Held, but at %s, where %s was %s.",
		r.pace(i), name(r.result(winner).Strategy), faster(stats.Ratio(r.score(winner), r.score(i))))
	return words.Sentences(slower, r.result(i).bottleneck())
}

// faster words a ratio above 1. A ratio of 0 stands for one over nothing.
func faster(ratio float64) string {
	switch {
	case ratio == 0:
		return "faster"
	case ratio < 1.95:
		return words.Percent(ratio-1) + " faster"
	default:
		return words.Times(ratio) + " as fast"
	}
}

var phaseWords = map[string]string{
	history.PhasePool.String():    "waiting for a connection",
	history.PhaseLock.String():    "waiting for locks",
	history.PhaseQuery.String():   "running statements",
	history.PhaseWork.String():    "on the application's work",
	history.PhaseCommit.String():  "committing",
	history.PhaseBackoff.String(): "sleeping between attempts",
}

// bottleneck names the largest part of the service time, and the retries if they matter.
func (r *Result) bottleneck() string {
	service := slices.DeleteFunc(slices.Clone(r.Summary.TimeSpentMS), func(p Part) bool { return phaseWords[p.Name] == "" })
	var total float64
	for _, part := range service {
		total += part.Value
	}
	var did []string
	if total > 0 {
		largest := slices.MaxFunc(service, func(a, b Part) int { return cmp.Compare(a.Value, b.Value) })
		did = append(did, fmt.Sprintf("spent %s of its service time %s", words.Percent(largest.Value/total), phaseWords[largest.Name]))
	}
	if retries := r.Summary.RetriesPerSale.Median; retries > 1 {
		did = append(did, "retried "+words.Number(retries)+" times per sale")
	}
	if len(did) == 0 {
		return ""
	}
	return "It " + words.List(did) + "."
}

// Warnings groups strategies by what they are known to break under.
func (r *Run) Warnings(winners []string) []string {
	// An incident's fix can be a setting that cures the very weakness that the listing declares.
	if r.IsIncident() {
		return nil
	}
	var warnings []string
	for _, group := range groupBy(winners, func(id string) string { return weaknesses(r.Listing(id)) }) {
		is := words.Agree(len(group.members), " is ", " are ")
		warnings = append(warnings, names(group.members)+is+group.key+".")
	}
	return warnings
}

func weaknesses(l Listing) string {
	list := func(hazards []spec.Hazard) string {
		var texts []string
		for _, h := range hazards {
			texts = append(texts, h.Words())
		}
		return words.List(texts)
	}
	breaks, may := list(l.BreaksUnder), list(l.MayBreakUnder)
	switch {
	case breaks != "" && may != "":
		return "known to break under " + breaks + ", and at times under " + may
	case breaks != "":
		return "known to break under " + breaks
	case may != "":
		return "known to break at times under " + may
	default:
		return "not known to break under any of the gauntlet's hazards"
	}
}

type group[T any] struct {
	key     string
	members []T
}

// groupBy keeps the order in which the keys first appear.
func groupBy[T any](items []T, keyOf func(T) string) []group[T] {
	var groups []group[T]
	for _, item := range items {
		key := keyOf(item)
		i := slices.IndexFunc(groups, func(g group[T]) bool { return g.key == key })
		if i < 0 {
			i, groups = len(groups), append(groups, group[T]{key: key})
		}
		groups[i].members = append(groups[i].members, item)
	}
	return groups
}

// Check lists what keeps a run from passing as a gate: each result that did
// not hold, missed a pass mark or was never measured.
func Check(run *Run) []string {
	var misses []string
	for i := range run.Results {
		result, settings := &run.Results[i], run.SettingsOf(i)
		if !result.judged(settings) {
			misses = append(misses, run.resultName(i)+" was not measured.")
			continue
		}
		for _, m := range result.misses(settings) {
			misses = append(misses, run.resultName(i)+" "+m.full+".")
		}
	}
	if len(misses) == 0 && run.Status != Done {
		return []string{"The run " + run.progressText() + "."}
	}
	return misses
}
