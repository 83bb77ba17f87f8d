package service

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"locklab/runner/record"
	"locklab/runner/report"
	"locklab/runner/spec"
)

// Selection is the runs of a comparison.
type Selection struct {
	Names    []string
	Baseline int // index into Names
}

// Select counts each run once. The baseline is the first run unless it is
// given, and joins the others if it is not among them. With too few or too many
// runs the selection comes with an error.
func Select(names []string, baseline string) (s Selection, err error) {
	if baseline != "" {
		names = append(slices.Clone(names), baseline)
	}
	for _, name := range names {
		if !slices.Contains(s.Names, name) && len(s.Names) <= report.MaxCompared {
			s.Names = append(s.Names, name)
		}
	}
	s.Baseline = max(0, slices.Index(s.Names, baseline))
	if len(s.Names) < 2 || len(s.Names) > report.MaxCompared {
		err = errorf(BadRequest, "a comparison takes from 2 to %d different runs", report.MaxCompared)
	}
	return s, err
}

var errNoFigures = errorf(BadRequest, "an exploration has no figures to compare or to follow over time")

// Compare sets runs against their baseline.
func (r Runs) Compare(ctx context.Context, s Selection) (comparison report.Comparison, runs []*record.Run, err error) {
	ids := make([]string, len(s.Names))
	for i, name := range s.Names {
		if ids[i], err = r.findID(ctx, name); err != nil {
			return comparison, nil, err
		}
	}
	// Two names may stand for one run.
	if s, err = Select(ids, ids[s.Baseline]); err != nil {
		return comparison, nil, err
	}
	if runs, err = r.Store.GetMany(ctx, s.Names); err != nil {
		return comparison, nil, err
	}
	if slices.ContainsFunc(runs, func(run *record.Run) bool { return run.Kind == spec.Explore }) {
		return comparison, nil, errNoFigures
	}
	comparison, err = report.Compare(runs, s.Baseline)
	return comparison, runs, err
}

// TrendQuery says what a trend follows, and over how many runs.
type TrendQuery struct {
	metric record.Metric // zero for the one that the run is ranked by
	last   int
}

// ParseTrend reads the metric and the number of runs. Either may be blank; a trend then takes 20 runs.
func ParseTrend(metric, last string) (q TrendQuery, err error) {
	if q.last, err = strconv.Atoi(cmp.Or(strings.TrimSpace(last), "20")); err != nil || q.last < 1 {
		return q, errorf(BadRequest, "last must be a whole number from 1 up, not %.40q", last)
	}
	if metric = strings.ToLower(strings.TrimSpace(metric)); metric != "" {
		if q.metric, err = record.FindMetric(metric); err != nil {
			return q, kindError{err, BadRequest}
		}
	}
	return q, nil
}

// Series is the latest finished runs of one run's experiment.
type Series struct {
	Run    *record.Run
	Runs   []*record.Run // the oldest first
	Capped bool          // there may be older ones
	Metric record.Metric
}

// Trend loads the runs that a trend is drawn from.
func (r Runs) Trend(ctx context.Context, name string, q TrendQuery) (Series, error) {
	run, err := r.Get(ctx, name)
	if err != nil {
		return Series{}, err
	}
	if run.Kind == spec.Explore {
		return Series{}, errNoFigures
	}
	if q.metric.ID == "" {
		q.metric = run.LeadMetric()
	}
	runs, err := r.Store.Series(ctx, run.Fingerprint(), q.last)
	return Series{run, runs, len(runs) == q.last, q.metric}, err
}
