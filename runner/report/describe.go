package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"locklab/runner/audit"
	"locklab/runner/history"
	"locklab/runner/stats"
	"locklab/runner/words"
)

// VerdictText is "held in 6 trials" or "violated in 2 of 6 trials". Trials
// that held are evidence and not proof, so nothing is ever called safe.
func (r *Result) VerdictText() string {
	switch {
	case r.Limit.violation() != nil:
		return "violated in a probe"
	case !r.Measured() && r.Limit != nil && r.Limit.Found && r.Limit.Rate == 0:
		return r.Limit.Text()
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
func (r *Result) SoldText() string {
	if !r.Measured() {
		return words.None
	}
	shown := r.ShownTrial()
	return words.Count(shown.UnitsSold) + " of " + words.Count(shown.Stock)
}

// trouble lists what went wrong in all trials without being a finding.
func (r *Result) trouble() []string {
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
func (r *Result) ErrorsText() string {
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
func (r *Result) Notes() []string {
	s := &r.Summary
	var notes []string
	note := func(opening string, items []string) {
		if len(items) > 0 {
			notes = append(notes, opening+words.List(items)+".")
		}
	}
	over := "In " + words.Plural(len(r.Trials), "trial") + ": "
	happened := r.trouble()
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
	if s.DurableSalesPerS.Median < s.SalesPerS.Median {
		notes = append(notes, fmt.Sprintf("Buyers were answered at %s sales/s; the last order was durable after %s, which makes %s sales/s.",
			words.Number(s.SalesPerS.Median), words.MS(s.DurableMS.Median), words.Number(s.DurableSalesPerS.Median)))
	}
	note("Latency really added to a round trip: ", s.delays())
	return notes
}

func (s *Summary) delays() []string {
	var delays []string
	if s.PostgresDelayMS > 0 {
		delays = append(delays, words.MS(s.PostgresDelayMS)+" to Postgres")
	}
	if s.RedisDelayMS > 0 {
		delays = append(delays, words.MS(s.RedisDelayMS)+" to Redis")
	}
	return delays
}

// Note is "fired 12 times", "not exercised" or "not affected".
func (f FaultCount) Note() string {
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

// Text is "lost reply: not exercised".
func (f FaultCount) Text() string { return FaultWords(f.Kind) + ": " + f.Note() }

// Tested reports whether the fault met the strategy in every trial.
func (f FaultCount) Tested() bool { return f.Affects && f.Missed == 0 }

// Faults belong beside a result's verdict, which says nothing of a fault that never reached it.
func (r *Run) Faults(i int) []FaultCount {
	return r.Results[i].faultCounts(r.Listing(r.Results[i].Strategy), r.SettingsOf(i))
}

// idleFault finds a fault that the result's verdict says nothing of: one that missed it, else the only one if that cannot affect it.
func (r *Run) idleFault(i int) (FaultCount, bool) {
	faults := r.Faults(i)
	at := slices.IndexFunc(faults, func(f FaultCount) bool { return f.Missed > 0 || !f.Affects && len(faults) == 1 })
	if at < 0 {
		return FaultCount{}, false
	}
	return faults[at], true
}

// Table is a table as text.
type Table struct {
	Columns []string
	Rows    [][]string
}

// TextColumns is how many of a results table's columns hold words; figures follow.
const TextColumns = 2

// Table summarises some of a run's results, a row each.
func (r *Run) Table(results []int) Table {
	limits := slices.ContainsFunc(results, func(i int) bool { return r.Results[i].Limit != nil })
	t := Table{Columns: []string{"Strategy", "Verdict", "Sold", "Time", "Sales/s", "Service p50", "Service p99", "Response p99", "Retries"}}
	if slices.ContainsFunc(results, func(i int) bool { return r.Results[i].Summary.DurableSalesPerS.HasInterval() }) {
		t.Columns[4] = "Sales/s (95% interval)"
	}
	if limits {
		t.Columns = append(t.Columns, "Limit")
	}
	for _, i := range results {
		result := &r.Results[i]
		s := &result.Summary
		verdict := []string{result.VerdictText()}
		if errors := result.ErrorsText(); errors != "" {
			verdict = append(verdict, errors)
		}
		for _, fault := range r.Faults(i) {
			if !fault.Tested() {
				verdict = append(verdict, fault.Text())
			}
		}
		row := []string{
			result.Strategy, strings.Join(verdict, "; "), result.SoldText(), MetricElapsed.Median(s.ElapsedMS),
			MetricSales.Text(s.DurableSalesPerS), MetricServiceP50.Median(s.ServiceP50MS), MetricServiceP99.Median(s.ServiceP99MS),
			MetricResponseP99.Median(s.ResponseP99MS), CountText(s.Retries),
		}
		if limits {
			row = append(row, result.Limit.Text())
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

// CountText spells the median of a count, such as retries, as a whole number.
func CountText(e stats.Estimate) string {
	if e.N == 0 {
		return words.None
	}
	return words.Count(int64(e.Median + 0.5))
}
