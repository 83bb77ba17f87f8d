package report

import (
	"slices"

	"locklab/runner/audit"
	"locklab/runner/history"
	"locklab/runner/spec"
	"locklab/runner/stats"
)

// flaw is one reason why a result is not recommended and fails --check.
type flaw struct {
	kind  flawKind
	risks []Risk     // with flawRisk
	fault FaultCount // with flawUntested
}

type flawKind int

// The kinds, the gravest first.
const (
	flawVerdict  flawKind = iota // it did not hold
	flawNoRate                   // no rate passed the search for a limit
	flawErrors                   // over max_error_share
	flawP99                      // over require_p99
	flawSales                    // under require_sales_per_s
	flawRisk                     // known to break under a hazard in must_survive
	flawUntested                 // a fault that was asked for missed a trial
)

// flawsOf holds a judged result against the settings at its point.
func flawsOf(r *Result, l Listing, s spec.Settings) []flaw {
	var flaws []flaw
	found := func(kind flawKind, is bool) {
		if is {
			flaws = append(flaws, flaw{kind: kind})
		}
	}
	found(flawVerdict, r.Verdict.WorseThan(audit.Held) || r.Limit.violation() != nil)
	if s.FindLimit && r.Limit.Rate == 0 {
		found(flawNoRate, len(flaws) == 0)
	} else {
		found(flawErrors, r.ErrorShare() > s.MaxErrorShare)
		// Under find_limit the search has already held the rate to the required p99.
		found(flawP99, !s.FindLimit && s.RequireP99 > 0 && r.properP99MS() > stats.MS(s.RequireP99))
		found(flawSales, r.Summary.DurableSalesPerS.Median < s.RequireSalesPerS)
	}
	if risks := slices.DeleteFunc(l.Risks(s), func(r Risk) bool { return !r.among(s.MustSurvive) }); len(risks) > 0 {
		flaws = append(flaws, flaw{kind: flawRisk, risks: risks})
	}
	for _, fault := range r.faultCounts(l, s) {
		if fault.Missed > 0 {
			flaws = append(flaws, flaw{kind: flawUntested, fault: fault})
		}
	}
	return flaws
}

// judged reports whether enough has been measured to rule the result in or out.
func (r *Result) judged(s spec.Settings) bool {
	if s.FindLimit {
		return r.Limit != nil && r.Limit.Found && (r.Measured() || r.Limit.Rate == 0)
	}
	return r.Measured()
}

// Risk is one way in which a strategy is known to break.
type Risk struct {
	Hazard spec.Hazard
	Harm   audit.Finding // empty if the listing does not say
	ByLuck bool          // a race decides
}

// Risks lists what a strategy is known to break under with these settings.
func (l Listing) Risks(s spec.Settings) []Risk {
	if slices.Contains(l.BreaksUnder, spec.Contention) {
		return []Risk{{Hazard: spec.Contention, Harm: l.Harms[spec.Contention]}}
	}
	var risks []Risk
	for _, h := range spec.Hazards {
		breaks, may := slices.Contains(l.BreaksUnder, h), slices.Contains(l.MayBreakUnder, h)
		switch {
		case h == spec.Stall && s.Watchdog: // a renewed lease outlasts any stall
		case breaks || may:
			risks = append(risks, Risk{h, l.Harms[h], !breaks})
		case h == spec.LostReply && resendsBuyAgain(s):
			risks = append(risks, Risk{Hazard: h, Harm: audit.Duplicates})
		}
	}
	return risks
}

// resendsBuyAgain reports whether nothing ties a resent request to its order, which no lock can make up for.
func resendsBuyAgain(s spec.Settings) bool { return s.Resends > 0 && !s.RequestKey && !s.OnePerBuyer }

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

func (r *Result) faultCounts(l Listing, s spec.Settings) []FaultCount {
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
