package report

import (
	"time"

	"locklab/runner/audit"
	"locklab/runner/stats"
)

// Trend is one metric over time, for runs of the same experiment.
type Trend struct {
	Metric   Metric
	Sentence string // the latest run against the one before
	Lines    []TrendLine
}

// TrendLine is one strategy at one point.
type TrendLine struct {
	Strategy string
	Label    string       // as Run.ResultLabel
	Points   []TrendPoint // the oldest first
}

// TrendPoint is one run's result.
type TrendPoint struct {
	RunID    string
	At       time.Time
	Estimate stats.Estimate
	Verdict  audit.Verdict
}
