package web

import (
	"context"
	"testing"
	"time"

	"locklab/runner"
	"locklab/runner/record"
	"locklab/runner/spec"
	"locklab/store/storetest"
)

// steppedLab is a lab whose runs move only when the test says so, which is how a
// test gets to look at a run in the middle.
type steppedLab struct {
	refusal error         // of every experiment
	steps   chan struct{} // each finishes one result
}

func newSteppedSite(t *testing.T) (*site, *steppedLab) {
	t.Helper()
	lab := &steppedLab{steps: make(chan struct{}, 100)}
	return newSiteWith(t, lab), lab
}

func (l *steppedLab) step() { l.steps <- struct{}{} }

func (*steppedLab) Target() string                                        { return "stepped" }
func (*steppedLab) Tidy(context.Context) error                            { return nil }
func (*steppedLab) CutOff(context.Context, string, []spec.Database) error { return nil }
func (l *steppedLab) Check(context.Context, spec.Experiment) error        { return l.refusal }

func (l *steppedLab) Execute(ctx context.Context, run *record.Run, recorder runner.Recorder) error {
	run.Listings = listingsOf(run.Raced())
	for _, c := range run.Cases() {
		run.Results = append(run.Results, record.NewResult(c))
	}
	if err := recorder.Begin(ctx, run); err != nil {
		return err
	}
	for i, c := range run.Cases() {
		recorder.Progress(record.Progress{
			Trials: len(run.Results), TrialsDone: i, LeftMS: 12_000, Result: i, Repeat: 1,
			Requests: 1000, Answered: 450, Stock: 100, Sold: 63,
		})
		select {
		case <-l.steps:
		case <-ctx.Done():
			return ctx.Err()
		}
		storetest.AddTrial(&run.Results[i], c, time.Millisecond)
		if err := recorder.SaveResult(ctx, run, i, nil); err != nil {
			return err
		}
	}
	return nil
}
