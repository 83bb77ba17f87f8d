package judge

import (
	"slices"

	"locklab/runner/audit"
	"locklab/runner/history"
	"locklab/runner/record"
	"locklab/runner/spec"
)

// Flaw is one reason why a result is not recommended and fails --check.
type Flaw struct {
	Kind  FlawKind
	Risks []Risk           // with FlawRisk
	Fault FaultCount       // with FlawUntested
	Mark  spec.LatencyMark // with FlawLatency
}

// FlawKind is the rule that a result breaks.
type FlawKind int

// The kinds, the gravest first.
const (
	FlawVerdict  FlawKind = iota // it did not hold
	FlawNoRate                   // no rate passed the search for a limit
	FlawErrors                   // over max_error_share
	FlawReads                    // the reads, over max_error_share
	FlawEvents                   // the payments, cancellations and expiries, likewise
	FlawLatency                  // over require_p95 or require_p99
	FlawSales                    // under require_sales_per_s
	FlawRisk                     // known to break under a hazard in must_survive
	FlawApart                    // in most trials its hosts may have sold one after the other
	FlawUnslowed                 // commit_latency missed over a tenth of its sales
	FlawUntested                 // a fault that was asked for missed a trial
)

// flawsOf holds a judged result against the settings at its point.
func flawsOf(r *record.Result, l record.Listing, s spec.Settings) []Flaw {
	var flaws []Flaw
	found := func(kind FlawKind, is bool) {
		if is {
			flaws = append(flaws, Flaw{Kind: kind})
		}
	}
	found(FlawVerdict, r.Verdict.WorseThan(audit.Held) || r.Limit.Violation() != nil)
	if s.FindLimit && r.Limit.Rate == 0 {
		found(FlawNoRate, len(flaws) == 0)
	} else if r.Verdict != audit.Stalled { // whose figures are those of a sale that did not end
		found(FlawErrors, r.ErrorShare() > s.MaxErrorShare)
		found(FlawReads, r.Summary.Reads.ErrorShare() > s.MaxErrorShare)
		found(FlawEvents, r.Summary.Events.ErrorShare() > s.MaxErrorShare)
		for _, mark := range s.LatencyMarks() {
			if !s.FindLimit && r.Misses(mark) { // a search has already held its rate to the mark
				flaws = append(flaws, Flaw{Kind: FlawLatency, Mark: mark})
			}
		}
		found(FlawSales, r.Summary.DurableSalesPerS.Median < s.RequireSalesPerS)
	}
	if risks := slices.DeleteFunc(Risks(l, s), func(r Risk) bool { return !r.among(s.MustSurvive) }); len(risks) > 0 {
		flaws = append(flaws, Flaw{Kind: FlawRisk, Risks: risks})
	}
	found(FlawApart, 2*TrialsApart(r) > len(r.Trials))
	found(FlawUnslowed, slices.ContainsFunc(r.Trials, func(t record.Trial) bool { return 10*t.Unslowed > t.Outcomes.Sold }))
	for _, fault := range faultCounts(r, l, s) {
		if fault.Missed > 0 {
			flaws = append(flaws, Flaw{Kind: FlawUntested, Fault: fault})
		}
	}
	return flaws
}

// TrialsApart counts the trials whose hosts may not have met.
func TrialsApart(r *record.Result) (n int) {
	for i := range r.Trials {
		if r.Trials[i].Apart() {
			n++
		}
	}
	return n
}

// untested reports whether the flaw is the trial's, and says nothing against the strategy.
func (f Flaw) untested() bool { return f.Kind >= FlawApart }

// Risk is one way in which a strategy is known to break.
type Risk struct {
	Hazard spec.Hazard
	Harm   audit.Finding       // empty if the listing does not say
	ByLuck bool                // a race decides
	Events []history.EventKind // of a hold, where it takes those to break it
}

// Risks lists what a strategy is known to break under with these settings.
func Risks(l record.Listing, s spec.Settings) []Risk {
	if l = l.At(s); slices.Contains(l.BreaksUnder, spec.Contention) {
		return []Risk{{Hazard: spec.Contention, Harm: l.Harms[spec.Contention], Events: l.BreakingEvents}}
	}
	var risks []Risk
	for _, h := range spec.Hazards {
		breaks, may := slices.Contains(l.BreaksUnder, h), slices.Contains(l.MayBreakUnder, h)
		switch {
		case h == spec.Stall && s.Watchdog && !l.Own: // a renewed lease outlasts any stall
		case breaks || may:
			risks = append(risks, Risk{Hazard: h, Harm: l.Harms[h], ByLuck: !breaks})
		case h == spec.LostReply && ResendsBuyAgain(s):
			risks = append(risks, Risk{Hazard: h, Harm: audit.Duplicates})
		}
	}
	return risks
}

// ResendsBuyAgain reports whether nothing ties a resent request to its order, which no lock can make up for.
func ResendsBuyAgain(s spec.Settings) bool { return s.Resends > 0 && !s.RequestKey && !s.OnePerBuyer }

// among reports whether the risk is to one of the hazards. Buyers collide under every one of them.
func (r Risk) among(hazards spec.HazardSet) bool {
	return hazards.Has(r.Hazard) || r.Hazard == spec.Contention && hazards != spec.NoHazards
}

// FaultCount is what became of a fault that the settings switched on.
type FaultCount struct {
	Kind    history.FaultKind
	Affects bool // false for a loss in Redis, to a strategy that does not use it
	Fired   int  // in all trials
	Missed  int  // trials that it should have reached and did not
}

func faultCounts(r *record.Result, l record.Listing, s spec.Settings) []FaultCount {
	var counts []FaultCount
	for _, fault := range []struct {
		kind history.FaultKind
		on   bool
	}{
		{history.FaultStall, s.StallShare > 0}, {history.FaultFreeze, s.Freeze > 0}, {history.FaultKill, s.KillInstance},
		{history.FaultLostReply, s.LostReplyShare > 0}, {history.FaultRedisLoss, s.RedisLoss},
	} {
		if !fault.on || !r.Measured() {
			continue
		}
		count := FaultCount{Kind: fault.kind, Affects: fault.kind != history.FaultRedisLoss || l.UsesRedis}
		for i := range r.Trials {
			fired := r.Trials[i].Faults[fault.kind]
			if count.Fired += fired; fired == 0 && count.Affects {
				count.Missed++
			}
		}
		counts = append(counts, count)
	}
	return counts
}

// Faults belong beside a result's verdict, which says nothing of a fault that never reached it.
func Faults(r *record.Run, i int) []FaultCount {
	return faultCounts(&r.Results[i], r.Listing(r.Results[i].Strategy), r.SettingsOf(i))
}

// IdleFault finds a fault that the result's verdict says nothing of: one that missed it, else the only one if that cannot affect it.
func IdleFault(r *record.Run, i int) (FaultCount, bool) {
	faults := Faults(r, i)
	at := slices.IndexFunc(faults, func(f FaultCount) bool { return f.Missed > 0 || !f.Affects && len(faults) == 1 })
	if at < 0 {
		return FaultCount{}, false
	}
	return faults[at], true
}
