package runner

import (
	"time"

	"locklab/runner/history"
	"locklab/runner/record"
	"locklab/runner/spec"
)

// pace keeps the run's progress and estimates the time left.
type pace struct {
	recorder Recorder
	cases    []spec.Case
	progress record.Progress

	left []int          // trials to come by result, the one under way included
	took []history.Mean // by result; warm-ups are too short to tell
	all  history.Mean   // of what a trial takes beyond its least length

	least []time.Duration // by result
	cold  []bool          // by result: its warm-up is among those left

	turn      turn
	started   time.Time
	soldSoFar int
}

func newPace(cases []spec.Case, recorder Recorder) *pace {
	p := &pace{recorder: recorder, cases: cases, left: make([]int, len(cases)), took: make([]history.Mean, len(cases))}
	for i, c := range cases {
		p.least, p.cold = append(p.least, c.Settings.LeastLength()), append(p.cold, c.Settings.Warmup)
		p.left[i] = c.Settings.Repeats
		if c.Settings.Warmup {
			p.left[i]++
		}
		if c.Settings.FindLimit {
			p.left[i] += usualLimitSteps
		}
	}
	return p
}

// expect corrects the number of trials that a result has still to come.
func (p *pace) expect(result, trials int) { p.left[result] = trials }

func (p *pace) start(t turn) {
	p.turn, p.started = t, time.Now()
	p.progress.Result, p.progress.Repeat, p.progress.Warmup = t.result, t.repeat, t.warmUp
	p.progress.Requests, p.progress.Stock = t.settings.Requests, t.settings.Stock*t.settings.Items
	p.Progress(0, 0)
}

// Progress is told how the trial under way is getting on.
func (p *pace) Progress(answered, sold int) {
	s := p.turn.settings
	p.soldSoFar = sold
	p.progress.Answered, p.progress.Sold = answered, sold*s.Quantity*s.Basket
	p.tell()
}

func (p *pace) done() {
	if took := time.Since(p.started); !p.turn.warmUp {
		p.took[p.turn.result].Add(took)
		p.all.Add(max(0, took-p.least[p.turn.result]))
	}
	p.cold[p.turn.result] = false
	p.left[p.turn.result] = max(0, p.left[p.turn.result]-1)
	if p.turn.repeat > 0 {
		p.progress.TrialsDone++
	} else {
		p.progress.ExtraDone++
	}
	p.started = time.Now()
	p.tell()
}

func (p *pace) tell() {
	usual := func(result int) time.Duration {
		if p.took[result].Count > 0 {
			return p.took[result].Value()
		}
		return p.least[result] + p.all.Value()
	}
	p.progress.Trials = p.progress.TrialsDone
	left := -min(time.Since(p.started), usual(p.turn.result))
	for result, trials := range p.left {
		p.progress.Trials += min(trials, p.cases[result].Settings.Repeats) // those that count come last
		left += time.Duration(trials) * usual(result)
		if p.cold[result] { // a warm-up has no stages and hardly a hold
			left -= p.least[result]
		}
	}
	p.progress.LeftMS = float64(max(0, left).Milliseconds())
	p.recorder.Progress(p.progress)
}
