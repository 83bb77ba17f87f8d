package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"locklab/runner/audit"
	"locklab/runner/history"
	"locklab/runner/judge"
	"locklab/runner/record"
	"locklab/runner/spec"
	"locklab/runner/stats"
	"locklab/runner/words"
)

// brief words a result's gravest flaw to follow the names of so many strategies: "oversold", "loses coupons when an instance dies".
func (j judgement) brief(i, subjects int) string {
	switch f := j.Flaws[i][0]; f.Kind {
	case judge.FlawVerdict:
		return briefFailure(j.Result(i))
	case judge.FlawNoRate:
		return "passed at no rate"
	case judge.FlawErrors:
		return "left too many requests without a proper answer"
	case judge.FlawReads:
		return "failed too many reads"
	case judge.FlawEvents:
		return "failed too many payments, cancellations or expiries"
	case judge.FlawLatency:
		return "missed the required " + f.Mark.Name()
	case judge.FlawSales:
		return "missed the required sales/s"
	case judge.FlawApart:
		return words.Agree(subjects, "was", "were") + " not tested across hosts, whose clocks are too loose for so short a sale"
	case judge.FlawUnslowed:
		return words.Agree(subjects, "was", "were") + " not tested with the slow commit"
	case judge.FlawRisk:
		return harm(f.Risks[0], subjects) + " " + occasion(f.Risks[0])
	default:
		return words.Agree(subjects, "was", "were") + " not tested against the " + record.FaultWords(f.Fault.Kind)
	}
}

// full words a flaw with its figures: "oversold by 900 coupons in trial 1 (violated in 6 of 6 trials)".
func (j judgement) full(i int, f judge.Flaw) string {
	r, s := j.Result(i), j.Settings[i]
	switch f.Kind {
	case judge.FlawVerdict:
		return failure(r)
	case judge.FlawNoRate:
		if len(r.Limit.Steps) == 0 {
			return "passed at no rate"
		}
		lowest := r.Limit.Steps[0]
		return fmt.Sprintf("passed at no rate, not even at %s requests/s (%s)", words.Number(lowest.Offered), lowest.Reason)
	case judge.FlawErrors:
		share, allowed := apart(words.Percent, r.ErrorShare(), s.MaxErrorShare, 100, "%")
		return fmt.Sprintf("left %s of its requests without a proper answer, over the allowed %s", share, allowed)
	case judge.FlawReads:
		return tooManyFailed("reads", r.Summary.Reads, s)
	case judge.FlawEvents:
		return tooManyFailed("payments, cancellations and expiries", r.Summary.Events, s)
	case judge.FlawLatency:
		return "had " + missedLatency(r, f.Mark)
	case judge.FlawSales:
		made, required := apart(words.Number, r.Summary.DurableSalesPerS.Median, s.RequireSalesPerS, 1, "")
		return fmt.Sprintf("made %s sales/s, under the required %s", made, required)
	case judge.FlawApart:
		trial := r.Trials[slices.IndexFunc(r.Trials, func(t record.Trial) bool { return t.Apart() })]
		return fmt.Sprintf("was not tested across hosts: they may have started %s apart, and a sale was over in %s; "+
			"give it more stock and requests, or bring the store nearer", words.MS(trial.ClockErrorMS), words.MS(cmp.Or(trial.DurableMS, trial.ElapsedMS)))
	case judge.FlawUnslowed:
		return "was not tested with the slow commit: its sales commit where commit_latency does not reach, such as inside a stored procedure"
	case judge.FlawRisk:
		return risksText(f.Risks, 1)
	default:
		return fmt.Sprintf("was not tested against the %s, which never fired%s", record.FaultWords(f.Fault.Kind), missedIn(r, f.Fault))
	}
}

func tooManyFailed(what string, q record.QuerySummary, s spec.Settings) string {
	share, allowed := apart(words.Percent, q.ErrorShare(), s.MaxErrorShare, 100, "%")
	return fmt.Sprintf("failed %s of its %s, over the allowed %s", share, what, allowed)
}

// apart spells a figure and the mark that it missed, with more digits where they would read the same.
func apart(spell func(float64) string, figure, mark, scale float64, unit string) (string, string) {
	if spell(figure) != spell(mark) {
		return spell(figure), spell(mark)
	}
	return fmt.Sprintf("%.7g%s", figure*scale, unit), fmt.Sprintf("%.7g%s", mark*scale, unit)
}

func missedLatency(r *record.Result, m spec.LatencyMark) string {
	if math.IsInf(r.MarkedMS(m), 1) {
		return fmt.Sprintf("no response %s within the required %s, as over %d%% of its requests got no proper answer", m.Name(), words.Duration(m.Within), 100-m.Percentile)
	}
	had, mark := apart(words.MS, r.MarkedMS(m), stats.MS(m.Within), 1, " ms")
	return "a response " + m.Name() + " of " + had + ", over the required " + mark
}

// missedIn is " in 2 of 6 trials", or nothing for a fault that missed them all.
func missedIn(r *record.Result, f judge.FaultCount) string {
	return when(f.Missed < len(r.Trials), fmt.Sprintf(" in %d of %d trials", f.Missed, len(r.Trials)))
}

// findingWords tell a finding as something that a strategy did, without and with its count, and as something that it would do.
var findingWords = map[audit.Finding]struct{ did, counted, noun, verb, object string }{
	audit.Oversold:       {"oversold", "oversold by %s", "coupon", "oversell", ""},
	audit.Drift:          {"lost count of the stock", "miscounted the stock by %s", "coupon", "lose", " coupons"},
	audit.BrokenPromises: {"broke promises", "broke its promise to %s", "buyer", "break", " promises"},
	audit.SilentOrders:   {"made silent orders", "made %s without saying so", "order", "make", " silent orders"},
	audit.Duplicates:     {"made duplicate orders", "made %s", "duplicate order", "make", " duplicate orders"},
	audit.ReleasedTwice:  {"released holds twice", "released %s twice", "hold", "release", " holds twice"},
	audit.NeverReleased:  {"kept holds for ever", "kept %s for ever", "hold", "keep", " holds for ever"},
	audit.OwnRules:       {"broke rules of its own", "broke %s of its own", "rule", "break", " rules of its own"},
	audit.Unsold:         {"left stock unsold", "left %s unsold", "coupon", "leave", " stock unsold"},

	// What an exploration finds where the audit has nothing to count.
	record.Deadlocks: {verb: "deadlock"},
	record.Hang:      {verb: "hang"},
	record.NoAnswer:  {verb: "give", object: " no definite answer"},
	record.Mistake:   {verb: "fail", object: " with an error in its code"},
	record.Miscount:  {verb: "miscount", object: " the stock"},
}

// harm is "loses coupons", "lose coupons" or "can lose coupons".
func harm(r judge.Risk, subjects int) string {
	w := findingWords[r.Harm]
	verb := cmp.Or(w.verb, "break")
	if r.ByLuck {
		return "can " + verb + w.object
	}
	return words.Agree(subjects, verb+"s", verb) + w.object
}

// occasion is "when an instance dies", or "when a payment and an expiry meet".
func occasion(r judge.Risk) string {
	nouns := [history.EventKinds]string{history.Pay: "a payment", history.Cancel: "a cancellation", history.Expire: "an expiry"}
	switch events := r.Events; {
	case len(events) == 0:
		return r.Hazard.When()
	case len(events) == 1:
		return "after " + nouns[events[0]]
	case events[0] == events[1]:
		return "when " + nouns[events[0]] + " comes twice"
	default:
		return "when " + nouns[events[0]] + " and " + nouns[events[1]] + " meet"
	}
}

// risksText is "loses coupons when an instance dies or when a reply is lost, and oversells when Redis loses writes".
func risksText(risks []judge.Risk, subjects int) string {
	var parts []string
	for _, g := range groupBy(risks, func(r judge.Risk) string { return harm(r, subjects) }) {
		var whens []string
		for _, r := range g.members {
			whens = append(whens, occasion(r))
		}
		parts = append(parts, g.key+" "+words.Either(whens))
	}
	return strings.Join(parts, ", and ")
}

func briefFailure(r *record.Result) string {
	switch found := r.Summary.Findings.Found(); {
	case r.Verdict != audit.Violated && r.Limit.Violation() != nil:
		return "violated the audit in a probe"
	case r.Verdict != audit.Stalled && len(found) > 0:
		return findingWords[found[0]].did
	case !r.Measured():
		return "passed at no rate"
	default:
		return string(r.Verdict)
	}
}

// failure says what went wrong in the first of a result's worst trials, and how often it did not hold.
func failure(r *record.Result) string {
	probe := r.Limit.Violation()
	if probe != nil && r.Verdict != audit.Violated {
		return briefFailure(r) + " at " + words.Number(probe.Offered) + " requests/s"
	}
	worst := slices.IndexFunc(r.Trials, func(t record.Trial) bool { return t.Verdict == r.Verdict })
	trial := r.Trials[worst]
	var did []string
	if unanswered := trial.Outcomes.Unknown + trial.Outcomes.NotSent; r.Verdict == audit.Stalled {
		did = append(did, "stalled"+when(unanswered > 0, " with "+words.Plural(unanswered, "request")+" unanswered")+
			when(unanswered == 0 && trial.Reads.Lost > 0, " with "+words.Plural(trial.Reads.Lost, "read")+" unfinished"))
	}
	for _, f := range trial.Findings.Found() {
		did = append(did, fmt.Sprintf(findingWords[f].counted, words.Plural(trial.Findings.Of(f), findingWords[f].noun)))
	}
	switch {
	case probe != nil:
		return words.List(did) + " at " + words.Number(probe.Offered) + " requests/s"
	case len(r.Trials) == 1:
		return words.List(did)
	default:
		return fmt.Sprintf("%s in trial %d (%s)", words.List(did), worst+1, VerdictText(r))
	}
}

// risk is "loses coupons when an instance dies" for a result that held and is ruled out for that, or nothing.
func (j judgement) risk(i int) string {
	for _, f := range j.Flaws[i] {
		if f.Kind == judge.FlawRisk && j.Held(i) && j.Run.Kind != spec.Gauntlet {
			return risksText(f.Risks[:1], 1)
		}
	}
	return ""
}

// FirstRisk is "oversells on more than one instance", or nothing for a strategy that is not known to break.
func FirstRisk(l record.Listing, s spec.Settings) string {
	risks := judge.Risks(l, s)
	return risksText(risks[:min(1, len(risks))], 1)
}
