package measure

import (
	"time"

	"locklab/runner/history"
	"locklab/runner/record"
	"locklab/runner/stats"
)

// How many steps the time charts have.
const (
	levelSteps   = 120 // of the stock and the backlog
	attemptSteps = 80
)

// course follows a trial over time.
func course(h *history.Trial, p *pass) record.Detail {
	d := record.Detail{Stock: stockOverTime(h, p), Faults: faultMarks(h.Faults), Ranks: sampleRanks(h, p.outcomes.Sold)}
	d.Attempts, d.Retries = attemptsOverTime(h)
	if h.WriteBehind {
		d.Backlog = backlogOverTime(h, p)
	}
	return d
}

// level is a quantity that changes over a span of time.
type level struct {
	step    time.Duration
	changes []int64 // changes[i] is the change after step i-1, up to and at step i
}

func newLevel(start int64, span time.Duration) level {
	step := (span / levelSteps).Truncate(time.Microsecond) + time.Microsecond
	l := level{step: step, changes: make([]int64, (span+step-1)/step+1)}
	l.changes[0] = start
	return l
}

func (l level) change(at time.Duration, by int64) {
	l.changes[min(int((max(0, at)+l.step-1)/l.step), len(l.changes)-1)] += by
}

func (l level) changeAtSales(h *history.Trial, by int64) {
	for _, r := range h.Requests {
		if r.Outcome == history.Sold {
			l.change(r.End, by)
		}
	}
}

func (l level) series() record.Series {
	values := make([]int64, len(l.changes))
	var sum int64
	for i, change := range l.changes {
		sum += change
		values[i] = sum
	}
	return record.Series{StepMS: stats.MS(l.step), Values: values}
}

// stockOverTime ends at the last sale, so a sale of 10 ms in a long trial still gets every step.
func stockOverTime(h *history.Trial, p *pass) record.Series {
	span := p.lastSale
	if p.outcomes.Sold == 0 {
		span = h.Elapsed
	}
	stock := newLevel(int64(h.Sale.Items)*int64(h.Sale.Stock), span)
	stock.changeAtSales(h, -int64(h.Sale.Quantity*h.Sale.Basket))
	return stock.series()
}

func backlogOverTime(h *history.Trial, p *pass) record.Series {
	_, span := durableSales(h, p)
	backlog := newLevel(0, span)
	backlog.changeAtSales(h, 1)
	for _, write := range h.Writes {
		backlog.change(write.At, -int64(write.Purchases))
	}
	s := backlog.series()
	for i, waiting := range s.Values {
		s.Values[i] = max(0, waiting) // an order can be written before its buyer hears of it
	}
	return s
}

func attemptsOverTime(h *history.Trial) (attempts, retries record.Series) {
	// A step is a whole number of the pulse's bins, or the retries would beat against it.
	pulse := &h.Tally.Retried
	step := (h.Elapsed / attemptSteps).Truncate(pulse.Width()) + pulse.Width()
	steps := int(h.Elapsed/step) + 1
	index := func(at time.Duration) int { return min(int(max(0, at)/step), steps-1) }

	attempts = record.Series{StepMS: stats.MS(step), Values: make([]int64, steps)}
	for _, r := range h.Requests {
		if r.Timed() {
			attempts.Values[index(r.Start)]++
		}
	}
	if len(pulse.Counts) == 0 {
		return attempts, record.Series{}
	}
	retries = record.Series{StepMS: attempts.StepMS, Values: make([]int64, steps)}
	for bin, n := range pulse.Counts {
		i := index(time.Duration(bin) * pulse.Width())
		attempts.Values[i] += int64(n)
		retries.Values[i] += int64(n)
	}
	return attempts, retries
}

// faultMarks keeps every freeze, kill and Redis loss, and an even sample of the stalls and lost replies.
func faultMarks(faults []history.Fault) []record.FaultMark {
	const rareKinds = 3
	stride := len(faults)/(record.MaxFaultMarks-rareKinds) + 1
	var marks []record.FaultMark
	for i, f := range faults {
		frequent := f.Kind == history.FaultStall || f.Kind == history.FaultLostReply
		if (!frequent || i%stride == 0) && len(marks) < record.MaxFaultMarks {
			marks = append(marks, record.FaultMark{Kind: f.Kind, AtMS: stats.MS(f.At), ForMS: stats.MS(f.For), Request: int(f.Request)})
		}
	}
	return marks
}
