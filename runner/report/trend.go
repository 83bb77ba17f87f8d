package report

import (
	"fmt"
	"slices"
	"time"

	"locklab/runner/audit"
	"locklab/runner/record"
	"locklab/runner/spec"
	"locklab/runner/stats"
	"locklab/runner/words"
)

// Trend is one metric over time, for runs of the same experiment.
type Trend struct {
	Metric   record.Metric `json:"metric"`
	Sentence string        `json:"sentence"` // the latest run against the one before, over all their points
	Notices  []string      `json:"notices"`  // what differs between the runs: machines, servers, source
	Lines    []TrendLine   `json:"lines"`
}

// TrendLine is one strategy at one point.
type TrendLine struct {
	Strategy string       `json:"strategy"`
	Label    string       `json:"label"`  // as Run.ResultLabel
	Points   []TrendPoint `json:"points"` // the oldest first

	// Runs of one experiment may name and order their points differently, so a line goes by its settings.
	settings spec.Settings
}

// TrendPoint is one run's result.
type TrendPoint struct {
	RunID    string         `json:"run_id"`
	At       time.Time      `json:"at"`
	Estimate stats.Estimate `json:"estimate"`
	Verdict  audit.Verdict  `json:"verdict"`
}

// NewTrend follows a metric through runs of one experiment, given in any order.
func NewTrend(runs []*record.Run, m record.Metric) Trend {
	runs = slices.DeleteFunc(slices.Clone(runs), func(r *record.Run) bool { return len(TrendLines([]*record.Run{r}, m)) == 0 })
	slices.SortStableFunc(runs, func(a, b *record.Run) int { return a.CreatedAt.Compare(b.CreatedAt) })
	trend := Trend{
		Metric: m, Lines: TrendLines(runs, m), Sentence: "A trend needs at least two runs of this experiment.",
		Notices: notices(runs, func(some []int) string {
			switch latest := some[len(some)-1] == len(runs)-1; {
			case latest && len(some) == 1:
				return "the latest run"
			case latest:
				return words.Plural(len(some), "run") + ", the latest among them"
			default:
				return words.Plural(len(some), "earlier run")
			}
		}),
	}
	if n := len(runs); n >= 2 {
		last := runs[n-2:]
		groups := matchResults(last, 0)
		metrics := headlineMetrics(last)
		if m.ID != metrics[0].ID {
			metrics = []record.Metric{m}
		}
		told := changes{last, metrics, comparisonsIn(last, groups, comparedMetrics(last))} // as a comparison of the two counts them
		trend.Sentence = fmt.Sprintf("The latest of %d runs, against the one before: %s", n, told.sentence(groups))
	}
	return trend
}

// TrendLines follows each result through runs of one experiment, given the oldest first.
func TrendLines(runs []*record.Run, m record.Metric) []TrendLine {
	lines := []TrendLine{}
	for _, run := range runs {
		for _, point := range run.ByPoint() {
			s := run.SettingsOf(point.Results[0])
			for _, i := range point.Results {
				result := &run.Results[i]
				if !result.Measured() && !result.Settled(s) {
					continue
				}
				at := slices.IndexFunc(lines, func(l TrendLine) bool { return l.Strategy == result.Strategy && l.settings == s })
				if at < 0 {
					at, lines = len(lines), append(lines, TrendLine{Strategy: result.Strategy, Label: run.ResultLabel(i), settings: s})
				}
				lines[at].Points = append(lines[at].Points, TrendPoint{run.ID, run.CreatedAt, m.Estimate(result), result.Verdict})
			}
		}
	}
	return lines
}

// At reports whether the line belongs to a point of one of the runs.
func (l TrendLine) At(run *record.Run, point record.Point) bool {
	return l.settings == run.SettingsOf(point.Results[0]) &&
		slices.ContainsFunc(point.Results, func(i int) bool { return run.Results[i].Strategy == l.Strategy })
}
