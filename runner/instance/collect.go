package instance

import (
	"cmp"
	"slices"
	"time"

	"locklab/runner/app"
	"locklab/runner/history"
)

// collector puts a trial's history together from what the instances report.
type collector struct {
	trial          history.Trial
	instances      int
	answered, sold int

	cutOff    time.Duration
	inFlight  []app.InFlight
	deadlocks []app.Deadlock
	blockers  map[int64]int64
}

// newCollector draws the same requests as the instances do, so that those they never report are known too.
func newCollector(job Job) *collector {
	traffic := job.Traffic()
	c := &collector{instances: job.Settings.Instances, trial: history.Trial{
		Sale:     traffic.Sale,
		Requests: make([]history.Request, 0, traffic.Requests),
		Baskets:  make([]int32, 0, traffic.Requests*traffic.Sale.Basket),
	}}
	for a := range traffic.Each {
		c.trial.Requests = append(c.trial.Requests, history.Request{Due: a.Due, Buyer: a.Buyer, Instance: uint8(int(a.ID) % c.instances)})
		c.trial.Baskets = append(c.trial.Baskets, a.Items...)
	}
	return c
}

func (c *collector) addRecords(records []byte) {
	for id, r := range history.ReadRecords(records) {
		c.trial.Requests[id] = r
		c.trial.Elapsed = max(c.trial.Elapsed, r.End)
		c.answered++
		if r.Outcome == history.Sold {
			c.sold++
		}
	}
}

func (c *collector) stall(at time.Duration, selling bool) {
	c.trial.Stalled, c.cutOff = true, at
	if selling {
		c.trial.Elapsed = at
	}
}

// addAccount takes an instance's last word. Its requests below the id unsent
// that it never reported may have committed.
func (c *collector) addAccount(instance int, a *app.Account, unsent int) {
	t := &c.trial
	for id := instance; id < min(unsent, len(t.Requests)); id += c.instances {
		if !t.Requests[id].Timed() {
			t.Requests[id].Outcome = history.Unknown
		}
	}
	t.Tally.Add(&a.Tally)
	t.Ops = append(t.Ops, a.Ops...)
	t.Faults = append(t.Faults, a.Faults...)
	t.Writes = append(t.Writes, a.Writes...)
	t.Bystanders = append(t.Bystanders, a.Bystanders...)
	c.inFlight = append(c.inFlight, a.InFlight...)
	c.deadlocks = append(c.deadlocks, a.Deadlocks...)
}

func (c *collector) finish() *history.Trial {
	t := &c.trial
	for _, f := range c.inFlight {
		// Its wait so far counts, or the worst times of a stalled trial would be missing from it.
		r := &t.Requests[f.Request]
		r.Outcome, r.Start, r.End, r.Attempts = history.Unknown, f.Start, max(f.Start, t.Elapsed), f.Attempts
	}
	slices.SortStableFunc(t.Ops, func(a, b history.Op) int { return cmp.Or(cmp.Compare(a.Request, b.Request), cmp.Compare(a.End, b.End)) })
	slices.SortFunc(t.Faults, func(a, b history.Fault) int { return cmp.Compare(a.At, b.At) })
	slices.SortFunc(t.Writes, func(a, b history.Write) int { return cmp.Compare(a.At, b.At) })
	t.Waits = append(deadlockWaits(t, c.deadlocks), stalledWaits(t, c.inFlight, c.blockers, c.cutOff)...)
	return t
}
