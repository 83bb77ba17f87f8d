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
	for _, o := range []struct {
		n    int
		text string
	}{
		{s.Outcomes.GaveUp, "gave up"}, {s.Outcomes.TimedOut, "timed out"}, {s.Outcomes.Failed, "failed"},
		{s.Outcomes.Unknown, "got no answer"}, {s.Outcomes.NotSent, "never got a worker"},
	} {
		if o.n > 0 {
			happened = append(happened, words.Plural(o.n, "request")+" that "+o.text)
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

// FaultNote says what became of a fault that the settings switched on.
type FaultNote struct {
	Fault string // "lost reply"
	Note  string // "fired 12 times", "not exercised" or "not affected"
	Fired bool
}

// Text is "lost reply: not exercised".
func (n FaultNote) Text() string { return n.Fault + ": " + n.Note }

// FaultNotes belong beside a result's verdict, which says nothing of a fault that never reached it.
func (r *Run) FaultNotes(i int) []FaultNote {
	result := &r.Results[i]
	if !result.Measured() {
		return nil
	}
	s := r.SettingsOf(i)
	var notes []FaultNote
	for _, fault := range []struct {
		kind history.FaultKind
		on   bool
	}{
		{history.FaultStall, s.StallShare > 0}, {history.FaultFreeze, s.Freeze > 0}, {history.FaultKill, s.KillInstance},
		{history.FaultLostReply, s.LostReplyShare > 0}, {history.FaultRedisLoss, s.RedisLoss},
	} {
		note := FaultNote{Fault: FaultWords(fault.kind), Note: "not exercised"}
		switch fired := result.Summary.Faults[fault.kind]; {
		case !fault.on:
			continue
		case fault.kind == history.FaultRedisLoss && !r.Listing(result.Strategy).UsesRedis:
			note.Note = "not affected"
		case fired > 0:
			note.Note, note.Fired = "fired "+words.Agree(fired, "once", words.Count(fired)+" times"), true
		}
		notes = append(notes, note)
	}
	return notes
}

// faultsMissed reports whether faults were switched on, and none of them reached the result.
func (r *Run) faultsMissed(i int) bool {
	notes := r.FaultNotes(i)
	return len(notes) > 0 && !slices.ContainsFunc(notes, func(n FaultNote) bool { return n.Fired })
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
		for _, note := range r.FaultNotes(i) {
			if !note.Fired {
				verdict = append(verdict, note.Text())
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
