package report

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"locklab/runner/audit"
	"locklab/runner/record"
	"locklab/runner/spec"
	"locklab/runner/stats"
	"locklab/runner/words"
)

// Where a result stops being trusted.
const (
	noisySpread  = 0.5  // the width of the sales/s interval, over its median
	lateMS       = 1    // the generator's mean lateness ...
	lateShare    = 0.05 // ... if that is also this much of the median response
	starvedShare = 0.75 // of the cores that the instances may use
	delayError   = 0.3  // of the added latency that was asked for
)

// doubt is one reason not to trust a result. It returns how bad it is and a
// sentence with %s for the name of the result, or nothing.
type doubt func(run *record.Run, i int) (severity float64, text string)

// Caveats says why the figures of some of a run's results should not be trusted, if there is a reason.
func Caveats(run *record.Run, results []int) []string {
	results = slices.DeleteFunc(slices.Clone(results), func(i int) bool { return !run.Results[i].Measured() })
	if len(results) == 0 {
		return untriedHolds(run)
	}
	caveats := slices.Concat(untriedHolds(run), durabilityCaveats(run.Environment), idleSettings(run))
	if run.Kind.AsksWhatBreaks() {
		return caveats
	}
	fewest := math.MaxInt
	for _, i := range results {
		if run.Results[i].Limit.Violation() == nil { // which ends the search before its repeats
			fewest = min(fewest, len(run.Results[i].Trials))
		}
	}
	if fewest < stats.MinForInterval {
		caveats = append(caveats, fmt.Sprintf("Too few repeats for a 95%% interval: that takes %d, and there %s %d.",
			stats.MinForInterval, words.Agree(fewest, "was only", "were only"), fewest))
	}
	for _, d := range []doubt{queuedPayments, loneHost, coarseWait, noisy, late, starved, starvedHost, looseClocks, inexactDelay, shakyLimit, shakyMark} {
		if text := d.worst(run, results); text != "" {
			caveats = append(caveats, text)
		}
	}
	return caveats
}

// untriedHolds says what a run leaves untried of the files that take holds.
func untriedHolds(run *record.Run) (caveats []string) {
	some := func(is func(spec.Settings) bool) bool { return slices.ContainsFunc(run.PointSettings(), is) }
	var unset []string
	for key, set := range map[string]func(spec.Settings) bool{
		"late_pay_share": func(s spec.Settings) bool { return s.LatePayShare > 0 },
		"cancel_share":   func(s spec.Settings) bool { return s.CancelShare > 0 },
		"repeat_share":   func(s spec.Settings) bool { return s.RepeatShare > 0 },
	} {
		if !some(set) {
			unset = append(unset, key)
		}
	}
	slices.Sort(unset)
	for _, l := range run.Listings {
		explored := slices.ContainsFunc(run.Results, func(r record.Result) bool { return r.Strategy == l.ID && len(r.Hazards) > 0 })
		switch {
		case !l.Own || !l.Holds:
		case !some(func(s spec.Settings) bool { return s.Hold > 0 }):
			caveats = append(caveats, "The payments, cancellations and expiries of "+name(l.ID)+" were not tried: that takes a hold, such as 200ms.")
		case !explored && run.Kind != spec.Explore && unset != nil:
			caveats = append(caveats, "Not every race after the purchase was tried on "+name(l.ID)+": set "+words.List(unset)+", or explore it with the hold.")
		}
	}
	return caveats
}

// idleSettings names those that are set for a database which the run does not test.
func idleSettings(run *record.Run) (caveats []string) {
	for _, c := range []struct {
		of     spec.Database
		set    func(spec.Settings) bool
		caveat string
	}{
		{spec.Postgres, func(s spec.Settings) bool { return s.PostgresLatency > 0 && s.MySQLLatency == 0 }, "postgres_latency does not apply on MySQL; mysql_latency does."},
		{spec.Postgres, func(s spec.Settings) bool { return s.DeadlockTimeout != spec.Defaults().DeadlockTimeout }, "deadlock_timeout does not apply on MySQL, which looks for a deadlock at once."},
		{spec.MySQL, func(s spec.Settings) bool { return s.MySQLLatency > 0 && s.PostgresLatency == 0 }, "mysql_latency does not apply on Postgres; postgres_latency does."},
	} {
		if slices.ContainsFunc(run.PointSettings(), func(s spec.Settings) bool { return s.Database != c.of && c.set(s) }) {
			caveats = append(caveats, c.caveat)
		}
	}
	return caveats
}

// coarseWait is for a send that may commit by itself, whose wait only MySQL's own timeout can end.
func coarseWait(run *record.Run, i int) (float64, string) {
	s, longest := run.SettingsOf(i), run.Results[i].Summary.ServiceP99MS.Median
	if s.Database != spec.MySQL || s.LockWait >= time.Second || longest < 1.5*stats.MS(s.LockWait+s.CommitLatency+s.Work) || s.StallShare > 0 {
		return 0, ""
	}
	return longest, "MySQL ends some waits only on a whole second, so %s may have waited beyond lock_wait: its service p99 was " + words.MS(longest) + "."
}

// worst words the doubt for the result where it is gravest, and names the others that share it.
func (d doubt) worst(run *record.Run, results []int) string {
	var affected []int
	var gravest float64
	var sentence string
	var worst int
	for _, i := range results {
		if severity, text := d(run, i); text != "" {
			affected = append(affected, i)
			if sentence == "" || severity > gravest {
				gravest, sentence, worst = severity, fmt.Sprintf(text, resultName(run, i)), i
			}
		}
	}
	others := slices.DeleteFunc(affected, func(i int) bool { return i == worst })
	switch {
	case len(others) == 0:
		return sentence
	case run.PointLabel(worst) != "":
		return sentence + " The same goes for " + words.Plural(len(others), "other result") + "."
	default:
		return sentence + " The same goes for " + names(run.StrategiesOf(others)) + "."
	}
}

func noisy(run *record.Run, i int) (float64, string) {
	sales := run.Results[i].Summary.DurableSalesPerS
	spread := stats.Ratio(sales.High-sales.Low, sales.Median)
	if run.Results[i].Verdict != audit.Held || spread <= noisySpread {
		return 0, ""
	}
	return spread, "Noisy repeats: %s ranged from " + words.Number(sales.Low) + " to " + words.Number(sales.High) +
		" sales/s. More stock, more repeats or a quieter machine would steady it."
}

func late(run *record.Run, i int) (float64, string) {
	s := &run.Results[i].Summary
	if s.LatenessMS <= max(lateMS, lateShare*s.ResponseP50MS.Median) {
		return 0, ""
	}
	return s.LatenessMS, "The load generator ran late: requests to %s started " + words.MS(s.LatenessMS) +
		" late on average, and their response times include that."
}

func starved(run *record.Run, i int) (float64, string) {
	busy, s := run.Results[i].Summary.CPUCores, run.SettingsOf(i)
	cores := min(run.Environment.Cores, s.Instances*s.Threads(run.Environment.Cores))
	if cores == 0 || s.Hosts > 0 || busy < starvedShare*float64(cores) {
		return 0, ""
	}
	return busy, "The load generator was short of CPU: for %s it kept " + words.Number(busy) + " of its " + words.Plural(cores, "core") +
		" busy, so this machine may have set the pace."
}

func inexactDelay(run *record.Run, i int) (float64, string) {
	settings, s := run.SettingsOf(i), &run.Results[i].Summary
	for _, delay := range []struct {
		each  string
		asked time.Duration
		gotMS float64
	}{
		{"round trip to " + settings.Database.Name(), settings.DatabaseLatency(), s.PostgresDelayMS + s.MySQLDelayMS},
		{"round trip to Redis", settings.RedisLatency, s.RedisDelayMS}, {"commit", settings.CommitLatency, s.CommitDelayMS},
	} {
		if ratio := stats.Ratio(delay.gotMS, stats.MS(delay.asked)); ratio > 1+delayError {
			return ratio, "The added latency overshot: %s got " + words.MS(delay.gotMS) + " on each " +
				delay.each + ", where " + words.Duration(delay.asked) + " was asked for."
		}
	}
	return 0, ""
}

func shakyLimit(run *record.Run, i int) (float64, string) {
	result := &run.Results[i]
	for _, m := range run.SettingsOf(i).LatencyMarks() {
		if result.Limit != nil && result.Limit.Rate > 0 && result.Misses(m) {
			return result.MarkedMS(m), "The limit of %s did not repeat: at that rate it had " + strings.ReplaceAll(missedLatency(result, m), "%", "%%") + ". Leave a margin."
		}
	}
	return 0, ""
}

func shakyMark(run *record.Run, i int) (float64, string) {
	result := &run.Results[i]
	for _, m := range run.SettingsOf(i).LatencyMarks() {
		missed := slices.DeleteFunc(slices.Clone(result.Trials), func(t record.Trial) bool { return t.MarkedMS(m) <= stats.MS(m.Within) })
		if len(missed) > 0 && !result.Misses(m) {
			return float64(len(missed)), fmt.Sprintf("The required %s was met by the median only: %%s missed it in %d of %d trials.", m.Name(), len(missed), len(result.Trials))
		}
	}
	return 0, ""
}

func durabilityCaveats(e record.Environment) (caveats []string) {
	var off []string
	if e.Postgres.Fsync == "off" {
		off = append(off, "fsync")
	}
	if e.Postgres.SynchronousCommit == "off" {
		off = append(off, "synchronous_commit")
	}
	const cheap = ", so commits cost less than they will where orders must survive a crash."
	if len(off) > 0 {
		caveats = append(caveats, "Durability was switched off: Postgres ran with "+words.List(off)+" off"+cheap)
	}
	if flush := e.MySQL.FlushLog; flush == "0" || flush == "2" {
		caveats = append(caveats, "Durability was switched off: MySQL ran with innodb_flush_log_at_trx_commit = "+flush+cheap)
	}
	return caveats
}
