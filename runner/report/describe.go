package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"locklab/runner/audit"
	"locklab/runner/history"
	"locklab/runner/judge"
	"locklab/runner/record"
	"locklab/runner/words"
)

// VerdictText is "held in 6 trials" or "violated in 2 of 6 trials". Trials
// that held are evidence and not proof, so nothing is ever called safe.
func VerdictText(r *record.Result) string {
	switch {
	case r.Limit.Violation() != nil:
		return "violated in a probe"
	case !r.Measured() && r.Limit != nil && r.Limit.Found && r.Limit.Rate == 0:
		return LimitText(r.Limit)
	case !r.Measured():
		return "not measured"
	case r.Verdict == audit.Held || len(r.Trials) == 1:
		return string(r.Verdict) + " in " + words.Plural(len(r.Trials), "trial")
	}
	n := 0
	for i := range r.Trials {
		if r.Trials[i].Verdict == r.Verdict {
			n++
		}
	}
	return fmt.Sprintf("%s in %d of %d trials", r.Verdict, n, len(r.Trials))
}

// SoldText sets the shown trial's ledger against its stock: "1,000 of 100".
func SoldText(r *record.Result) string {
	if !r.Measured() {
		return words.None
	}
	shown := r.ShownTrial()
	return words.Count(shown.UnitsSold) + " of " + words.Count(shown.Stock)
}

// trouble lists what went wrong in all trials without being a finding.
func trouble(r *record.Result) []string {
	var trouble []string
	if n := r.Summary.Deadlocks; n > 0 {
		trouble = append(trouble, words.Plural(n, "deadlock"))
	}
	if n := r.Summary.PoolTimeouts; n > 0 {
		trouble = append(trouble, words.Plural(n, "pool timeout"))
	}
	return trouble
}

// improper lists the outcomes that are no proper answer.
var improper = []struct {
	outcome history.Outcome
	did     string
}{
	{history.GaveUp, "gave up"}, {history.TimedOut, "timed out"}, {history.Failed, "failed"},
	{history.Unknown, "got no answer"}, {history.NotSent, "never got a worker"},
}

// ErrorsText is "97% timed out, 1.2% got no answer", over all trials, or nothing if every request had a proper answer.
func ErrorsText(r *record.Result) string {
	var texts []string
	for _, o := range improper {
		if n := r.Summary.Outcomes.Of(o.outcome); n > 0 {
			texts = append(texts, words.Percent(float64(n)/float64(r.Summary.Outcomes.Total()))+" "+o.did)
		}
	}
	return strings.Join(texts, ", ")
}

// Notes says what else happened over all of a result's trials: deadlocks, pool
// timeouts, requests without a proper answer, failed statements and added latency.
func Notes(r *record.Result) []string {
	s := &r.Summary
	var notes []string
	note := func(opening string, items []string) {
		if len(items) > 0 {
			notes = append(notes, opening+words.List(items)+".")
		}
	}
	over := "In " + words.Plural(len(r.Trials), "trial") + ": "
	happened := trouble(r)
	for _, o := range improper {
		if n := s.Outcomes.Of(o.outcome); n > 0 {
			happened = append(happened, words.Plural(n, "request")+" that "+o.did)
		}
	}
	note(over, happened)

	var errs []string
	for _, code := range slices.Sorted(maps.Keys(s.Errors)) {
		errs = append(errs, words.Count(s.Errors[code])+" × "+words.SQLState(code))
	}
	note("Failed statements: ", errs)

	if s.BystanderQueries > 0 {
		notes = append(notes, fmt.Sprintf("Unrelated queries on the same pool had a p99 of %s; %s of %s timed out.",
			words.MS(s.BystanderP99MS.Median), words.Count(s.BystanderTimeouts), words.Count(s.BystanderQueries)))
	}
	if s.Remembered > 0 {
		notes = append(notes, fmt.Sprintf("The sold-out cache gave %s of %s refusals.", words.Count(s.Remembered), words.Count(s.Outcomes.SoldOut)))
	}
	if s.DurableSalesPerS.Median < s.SalesPerS.Median {
		notes = append(notes, fmt.Sprintf("Buyers were answered at %s sales/s; the last order was durable after %s, which makes %s sales/s.",
			words.Number(s.SalesPerS.Median), words.MS(s.DurableMS.Median), words.Number(s.DurableSalesPerS.Median)))
	}
	note("Latency really added to a round trip: ", delays(s))
	if s.CommitDelayMS > 0 {
		note("Latency really added to a commit: ", []string{words.MS(s.CommitDelayMS)})
	}
	return notes
}

func delays(s *record.Summary) []string {
	var delays []string
	if s.PostgresDelayMS > 0 {
		delays = append(delays, words.MS(s.PostgresDelayMS)+" to Postgres")
	}
	if s.MySQLDelayMS > 0 {
		delays = append(delays, words.MS(s.MySQLDelayMS)+" to MySQL")
	}
	if s.RedisDelayMS > 0 {
		delays = append(delays, words.MS(s.RedisDelayMS)+" to Redis")
	}
	return delays
}

// faultNote is "fired 12 times", "not exercised" or "not affected".
func faultNote(f judge.FaultCount) string {
	switch {
	case !f.Affects:
		return "not affected"
	case f.Fired == 0:
		return "not exercised"
	case f.Missed > 0:
		return "not exercised in " + words.Plural(f.Missed, "trial")
	default:
		return "fired " + words.Agree(f.Fired, "once", words.Count(f.Fired)+" times")
	}
}

// FaultText is "lost reply: not exercised".
func FaultText(f judge.FaultCount) string { return record.FaultWords(f.Kind) + ": " + faultNote(f) }

// LimitText is "1,200 requests/s", or says why there is no such figure.
func LimitText(l *record.Limit) string {
	switch {
	case l == nil:
		return words.None
	case l.Violation() != nil:
		return "violated at " + words.Number(l.Violation().Offered) + " requests/s"
	case !l.Found:
		return "not found yet"
	case l.Rate == 0:
		return "no rate passed"
	case l.Capped:
		return "at least " + words.Number(l.Rate) + " requests/s"
	default:
		return words.Number(l.Rate) + " requests/s"
	}
}
