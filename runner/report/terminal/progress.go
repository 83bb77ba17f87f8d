package terminal

import (
	"fmt"
	"io"

	"github.com/schollz/progressbar/v3"

	"locklab/runner/record"
	"locklab/runner/report"
	"locklab/runner/spec"
	"locklab/runner/words"
)

const (
	barSteps   = 1000
	barColumns = 10
)

// Progress tells of a run while it waits and runs. Only a terminal gets the
// bar; a log gets just the place in the queue, and a line when the store stops answering.
type Progress struct {
	out      io.Writer
	columns  int
	cases    []spec.Case
	position int
	away     bool
	bar      *progressbar.ProgressBar
}

// NewProgress returns one that has shown nothing yet.
func NewProgress(w io.Writer, e spec.Experiment) *Progress {
	return &Progress{out: w, columns: terminalColumns(w), cases: e.Cases()}
}

// Show takes the run's latest state; position is the number of runs ahead of it.
func (p *Progress) Show(status record.Status, position int, at record.Progress) {
	if status == record.Queued && position > 0 && position != p.position {
		p.position = position
		_, _ = fmt.Fprintf(p.out, "Waiting in the queue, behind %s.\n", words.Plural(position, "run"))
	}
	if at.StoreAway && !p.away && (p.columns == 0 || p.bar == nil) {
		headline, reason := report.Outlook(at)
		_, _ = fmt.Fprintf(p.out, "%s. %s\n", headline, reason)
	}
	p.away = at.StoreAway
	if status != record.Running || p.columns == 0 || at.Trials == 0 {
		return
	}
	if p.bar == nil {
		p.bar = progressbar.NewOptions(barSteps,
			progressbar.OptionSetWriter(p.out), progressbar.OptionSetWidth(barColumns),
			progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(false),
			progressbar.OptionShowDescriptionAtLineEnd(), progressbar.OptionUseANSICodes(true))
	}
	done := float64(at.TrialsDone)
	if at.Repeat > 0 && at.Answered < at.Requests {
		done += float64(at.Answered) / float64(at.Requests)
	}
	p.bar.Describe(truncate(p.describe(at), p.columns-barColumns-12))
	_ = p.bar.Set(min(barSteps-1, int(barSteps*done/float64(at.Trials)))) // a full bar would draw no more
}

func (p *Progress) describe(at record.Progress) string {
	headline, _ := report.Outlook(at)
	text := headline + "; " + report.TrialsDone(at)
	if at.Result < len(p.cases) {
		text += "; " + p.cases[at.Result].Strategy
	}
	if at.Hazard != "" {
		text += ", " + words.Plural(at.Schedules, "schedule")
	} else if at.Warmup {
		text += " (warm-up)"
	}
	return text
}

// Clear takes the bar off the screen.
func (p *Progress) Clear() {
	if p.bar != nil {
		_ = p.bar.Clear()
	}
}
