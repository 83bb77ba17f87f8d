package report

import (
	"fmt"
	"slices"
	"time"

	"locklab/runner/audit"
	"locklab/runner/spec"
	"locklab/runner/stats"
)

// Trend is one metric over time, for runs of the same experiment.
type Trend struct {
	Metric   Metric      `json:"metric"`
	Sentence string      `json:"sentence"` // the latest run against the one before
	Lines    []TrendLine `json:"lines"`
}

// TrendLine is one strategy at one point.
type TrendLine struct {
	Strategy string       `json:"strategy"`
	Label    string       `json:"label"`  // as Run.ResultLabel
	Points   []TrendPoint `json:"points"` // the oldest first
}

// TrendPoint is one run's result.
type TrendPoint struct {
	RunID    string         `json:"run_id"`
	At       time.Time      `json:"at"`
	Estimate stats.Estimate `json:"estimate"`
	Verdict  audit.Verdict  `json:"verdict"`
}

// NewTrend follows a metric through runs of one experiment, given in any order.
func NewTrend(runs []*Run, m Metric) Trend {
	runs = slices.DeleteFunc(slices.Clone(runs), func(r *Run) bool { return r.Verdict() == "" })
	slices.SortStableFunc(runs, func(a, b *Run) int { return a.CreatedAt.Compare(b.CreatedAt) })

	trend := Trend{Metric: m, Lines: []TrendLine{}, Sentence: "A trend needs at least two runs of this experiment."}
	lines := map[trendKey]int{}
	for _, run := range runs {
		for i := range run.Results {
			result := &run.Results[i]
			if !result.Measured() {
				continue
			}
			key := trendKey{result.Strategy, run.SettingsOf(i)}
			if _, seen := lines[key]; !seen {
				lines[key] = len(trend.Lines)
				trend.Lines = append(trend.Lines, TrendLine{Strategy: result.Strategy, Label: run.ResultLabel(i)})
			}
			line := &trend.Lines[lines[key]]
			line.Points = append(line.Points, TrendPoint{run.ID, run.CreatedAt, m.Estimate(result), result.Verdict})
		}
	}
	if n := len(runs); n >= 2 {
		last := runs[n-2:]
		changes := describeChanges(last, matchResults(last, 0), m)
		trend.Sentence = fmt.Sprintf("The latest of %d runs, against the one before: %s", n, changes)
	}
	return trend
}

// trendKey goes by settings, since runs of one experiment may name and order their points differently.
type trendKey struct {
	strategy string
	settings spec.Settings
}
