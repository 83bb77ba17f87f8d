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

// puppet is a lab whose runs move only when the test says so, which is how a
// test gets to look at a run in the middle.
type puppet struct {
	refusal error         // of every experiment
	steps   chan struct{} // each finishes one result
}

func newPuppetSite(t *testing.T) (*site, *puppet) {
	t.Helper()
	lab := &puppet{steps: make(chan struct{}, 100)}
	return newSiteWith(t, lab), lab
}

func (p *puppet) step() { p.steps <- struct{}{} }

func (*puppet) Target() string                                 { return "puppet" }
func (*puppet) Tidy(context.Context) error                     { return nil }
func (*puppet) CutOff(context.Context, string) error           { return nil }
func (p *puppet) Check(context.Context, spec.Experiment) error { return p.refusal }

func (p *puppet) Execute(ctx context.Context, run *record.Run, recorder runner.Recorder) error {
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
		case <-p.steps:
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
