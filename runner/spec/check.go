package spec

import (
	"fmt"
	"slices"

	"locklab/runner/words"
)

// conflict is a way in which settings that are each in range do not go together.
type conflict struct {
	keys   []string // the first takes the blame
	reason string
}

func (s Settings) conflicts() []conflict {
	var found []conflict
	refuse := func(keys []string, format string, args ...any) {
		found = append(found, conflict{keys, fmt.Sprintf(format, args...)})
	}
	type keys = []string

	if s.Instances > s.Workers {
		refuse(keys{"instances", "workers"}, "%d instances cannot share %d workers; each needs at least one", s.Instances, s.Workers)
	}
	if s.Instances > s.PoolSize {
		refuse(keys{"instances", "pool_size"}, "%d instances cannot share a pool_size of %d; each needs at least one connection", s.Instances, s.PoolSize)
	}
	switch {
	case s.Freeze > 0 && s.KillInstance && s.Instances < 3:
		refuse(keys{"kill_instance", "freeze", "instances"}, "together with freeze needs instances = 3 or more: one frozen, one killed and one to go on selling")
	case s.Freeze > 0 && s.Instances < 2:
		refuse(keys{"freeze", "instances"}, "needs instances = 2 or more, so that another goes on selling")
	case s.KillInstance && s.Instances < 2:
		refuse(keys{"kill_instance", "instances"}, "needs instances = 2 or more, so that another finishes the sale")
	}
	if s.Basket > s.Items {
		refuse(keys{"basket", "items"}, "a basket of %d different items needs items = %d or more, not %d", s.Basket, s.Basket, s.Items)
	}
	if s.FindLimit && len(s.LatencyMarks()) == 0 {
		refuse(keys{"find_limit", "require_p99", "require_p95"}, "needs require_p99 or require_p95, the response time that a rate has to meet, such as 50ms")
	}
	if s.FindLimit && s.Stages.Given() {
		refuse(keys{"find_limit", "stages"}, "tries steady rates of its own, and takes no stages; set stages to none")
	}
	if sum := s.PayShare + s.LatePayShare + s.CancelShare; s.Hold > 0 && sum > 1+1e-9 {
		refuse(keys{"pay_share", "late_pay_share", "cancel_share", "hold"}, "is %.4g, and with late_pay_share and cancel_share that makes %.4g%% of the holders; lower one of the three", s.PayShare, 100*sum)
	}
	if s.Hold > 0 && s.FindLimit {
		refuse(keys{"find_limit", "hold"}, "searches with stock that does not run out, and takes no holds; set hold to 0")
	}
	if s.StallShare > 0 && s.Stall == 0 {
		refuse(keys{"stall", "stall_share"}, "is 0, so stall_share would slow nobody; give it a length, such as 500ms")
	}
	if s.BackoffCap < s.BackoffBase && s.Backoff != BackoffNone && s.Backoff != BackoffFixed {
		refuse(keys{"backoff_cap", "backoff_base", "backoff"}, "%s is less than backoff_base, %s; raise it or lower the base",
			FormatDuration(s.BackoffCap), FormatDuration(s.BackoffBase))
	}
	if s.Rate > 0 && !s.FindLimit && float64(s.Requests)/s.Rate >= s.Timeout.Seconds() {
		refuse(keys{"rate", "requests", "timeout", "find_limit"}, "at %g a second, %s requests cannot all arrive within the timeout of %s; raise rate or timeout, or lower requests",
			s.Rate, words.Count(s.Requests), FormatDuration(s.Timeout))
	}

	if lines := s.Requests * s.Basket; lines > MaxOrderLines {
		refuse(keys{"basket", "requests"}, "requests × basket is %s; the limit is %s", words.Count(lines), words.Count(MaxOrderLines))
	} else if units := lines * s.Quantity; units > MaxUnits {
		refuse(keys{"quantity", "basket", "requests"}, "requests × basket × quantity is %s units; the limit is %s", words.Count(units), words.Count(MaxUnits))
	}
	if units := s.Stock * s.Items; units > MaxUnits {
		refuse(keys{"stock", "items"}, "stock × items is %s units; the limit is %s", words.Count(units), words.Count(MaxUnits))
	}
	if queries := int(s.BystanderRate * (s.Timeout + s.Stages.Length()).Seconds()); queries > MaxBystanders {
		refuse(keys{"bystander_rate", "timeout", "stages"}, "bystander_rate × timeout, with any stages before it, is %s queries a trial; the limit is %s", words.Count(queries), words.Count(MaxBystanders))
	}
	if reads := s.Reads(); reads > MaxReads && !s.FindLimit {
		refuse(keys{"reads_per_buy", "requests", "stages"}, "requests × reads_per_buy is %s reads a trial; the limit is %s", words.Count(reads), words.Count(MaxReads))
	}
	return append(found, s.hostConflicts()...)
}

// fits reports whether the experiment is small enough to be gone through case by case.
func (r *resolver) fits(e Experiment) bool {
	n := e.caseCount()
	if n > MaxCases {
		key := keySweep
		if len(e.Points) > 0 {
			key = keyPoints
		}
		r.problems.add(key, "strategies × points makes %s results; a run holds at most %s", words.Count(n), words.Count(MaxCases))
	}
	return n <= MaxCases
}

// crossCheck holds the settings at every point against each other and against
// the strategies. A conflict is told once, for the first point that has it.
func (r *resolver) crossCheck(e Experiment) {
	var told Problems
	var objections objections
	trials, records := 0, 0
	for _, p := range e.allPoints() {
		s := e.Settings.apply(p.Overrides)
		var here Problems
		for _, c := range s.conflicts() {
			if !told.has(c.keys[0]) && !slices.ContainsFunc(c.keys, func(key string) bool { return r.refused[key] }) {
				here.add(c.keys[0], "%s%s", c.reason, p.blame(c.keys))
			}
		}
		told = append(told, here...)
		for _, id := range e.strategiesAt(p) {
			objections.add(id, r.catalog.Objections(id, s))
			trials += s.Repeats
			records += s.Requests
		}
	}
	r.problems = append(r.problems, told...)
	r.idleShares(e.PointSettings())
	for _, o := range objections {
		who := words.List(o.strategies)
		if o.strategies[0] == "none" { // which after a setting's name would read as its value
			who = words.Agree(len(o.strategies), "the strategy ", "the strategies ") + who
		}
		r.problems.add(o.Key, "%s: %s", who, o.Reason)
	}
	if trials > MaxTrials {
		r.problems.add("repeats", "the run would take %s trials; the limit is %s", words.Count(trials), words.Count(MaxTrials))
	}
	if records > MaxStoredRecords {
		r.problems.add("requests", "the run would store %s per-request records over all its results; the limit is %s", words.Count(records), words.Count(MaxStoredRecords))
	}
}

// idleShares refuses to say what holders do in a run that has none.
func (r *resolver) idleShares(points []Settings) {
	if r.refused["hold"] || slices.ContainsFunc(points, func(s Settings) bool { return s.Hold > 0 }) {
		return
	}
	for _, f := range fields {
		if f.Group == "holds" && slices.ContainsFunc(points, func(s Settings) bool { return f.Get(s) != f.Default }) {
			r.problems.add(f.Key, "does nothing while hold is 0; give hold a length, such as 200ms, or leave this out")
		}
	}
}

// blame names the point, if it has a hand in a conflict between these keys.
func (p Point) blame(keys []string) string {
	switch {
	case !slices.ContainsFunc(keys, func(key string) bool { return p.Overrides[key] != "" }):
		return ""
	case p.Name != "":
		return " (at the point " + quote(p.Name) + ")"
	default:
		return " (where the sweep has " + p.Overrides.String() + ")"
	}
}

// objection is one complaint, with all the strategies that make it.
type objection struct {
	Problem
	strategies []string
}

type objections []objection

func (all *objections) add(strategy string, problems []Problem) {
	for _, problem := range problems {
		i := slices.IndexFunc(*all, func(o objection) bool { return o.Problem == problem })
		if i < 0 {
			i = len(*all)
			*all = append(*all, objection{Problem: problem})
		}
		(*all)[i].strategies = appendNew((*all)[i].strategies, strategy)
	}
}

// Validate holds an experiment that was not made by Resolve, such as that of
// an imported run, to the same rules. It accepts strategies that this release
// does not have. The error is Problems.
func (e Experiment) Validate() error {
	if e.caseCount() > MaxCases {
		return refusal(keyExperiment, "has more than %s results", words.Count(MaxCases))
	}
	ids := e.Raced()
	for _, p := range e.Published {
		ids = append(ids, p.Strategy)
	}
	if _, err := e.Draft().Resolve(ownCatalog(append(ids, e.Strategies...))); err != nil {
		return err
	}
	_, err := defaults.With(e.Settings.Changed()) // the draft leaves out those that are overridden
	return err
}

// ownCatalog knows just the strategies that an experiment names.
type ownCatalog []string

func (c ownCatalog) IDs() []string                       { return c }
func (c ownCatalog) Serious() []string                   { return c }
func (c ownCatalog) Defaults() []string                  { return c }
func (ownCatalog) KnownAs(string) string                 { return "" }
func (ownCatalog) Objections(string, Settings) []Problem { return nil }
