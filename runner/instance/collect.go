package instance

import (
	"cmp"
	"slices"
	"time"

	"locklab/runner/history"
	"locklab/runner/load"
	"locklab/runner/probe"
	"locklab/runner/record"
)

// Result is what the instances have to tell of a trial.
type Result struct {
	history.Trial // all but its snapshot

	Conversation record.Conversation
	Statements   []string // all that were sent to the database
	Suspended    bool     // its times are those of a suspension, and not of its strategy
}

// collector puts a trial's history together from what the instances report.
type collector struct {
	trial          Result
	answered, sold int // answered counts those who died with their instance too

	cutOff    time.Duration
	inFlight  []probe.InFlight // at the cut-off
	deadlocks []probe.Deadlock
	blockers  map[int64]int64
}

// newCollector draws the same requests as the instances do, so that those they never report are known too.
func newCollector(job Job) *collector {
	traffic := job.Traffic()
	c := &collector{trial: Result{Trial: history.Trial{
		Sale:     traffic.Sale,
		Database: job.Settings.Database.Name(),
		Requests: make([]history.Request, 0, traffic.Requests),
		Baskets:  make([]int32, 0, traffic.Requests*traffic.Sale.Basket),
	}}}
	for a := range traffic.Each {
		c.trial.Requests = append(c.trial.Requests, history.Request{Due: a.Due, Buyer: a.Buyer, Instance: uint8(int(a.ID) % job.Settings.Instances)})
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

func (c *collector) allAnswered() bool { return c.answered == len(c.trial.Requests) }

func (c *collector) stall(at time.Duration) {
	c.trial.Stalled, c.cutOff = true, at
	if !c.allAnswered() {
		c.trial.Elapsed = max(c.trial.Elapsed, at)
	}
}

// abandon ends requests that got no answer, and may have committed. Their wait
// so far counts, or the worst times of the trial would be missing from it.
func (c *collector) abandon(inFlight []probe.InFlight, at time.Duration) {
	for _, f := range inFlight {
		r := &c.trial.Requests[f.Request]
		r.Outcome, r.Start, r.End, r.Attempts = history.Unknown, f.Start, max(f.Start, at), f.Attempts
		c.trial.Elapsed = max(c.trial.Elapsed, at)
		c.answered++
	}
}

// deal shares a dead instance's unsent requests out among the survivors, in turn.
func (c *collector) deal(dead int, survivors []int) []load.Plan {
	plans := make([]load.Plan, len(survivors))
	turn := 0
	for id := range c.trial.Requests {
		if r := &c.trial.Requests[id]; int(r.Instance) == dead && !r.Timed() {
			r.Instance = uint8(survivors[turn])
			plans[turn].Add(load.Arrival{ID: int32(id), Buyer: r.Buyer, Due: r.Due, Items: c.trial.Basket(id)})
			turn = (turn + 1) % len(survivors)
		}
	}
	return plans
}

// addReport takes an instance's last event.
func (c *collector) addReport(a *probe.Report) {
	t := &c.trial
	t.Tally.Add(&a.Tally)
	t.Ops = append(t.Ops, a.Ops...)
	t.Faults = append(t.Faults, a.Faults...)
	t.Writes = append(t.Writes, a.Writes...)
	t.Bystanders = append(t.Bystanders, a.Bystanders...)
	t.Events = append(t.Events, a.Events...)
	t.Conversation.Complete(a.Conversation)
	t.Statements = append(t.Statements, a.Statements...)
	c.deadlocks = append(c.deadlocks, a.Deadlocks...)
}

func (c *collector) finish() *Result {
	t := &c.trial
	c.abandon(c.inFlight, t.Elapsed)
	slices.SortStableFunc(t.Ops, func(a, b history.Op) int { return cmp.Or(cmp.Compare(a.Request, b.Request), cmp.Compare(a.End, b.End)) })
	slices.SortFunc(t.Faults, func(a, b history.Fault) int { return cmp.Compare(a.At, b.At) })
	slices.SortFunc(t.Writes, func(a, b history.Write) int { return cmp.Compare(a.At, b.At) })
	slices.SortFunc(t.Events, func(a, b history.Event) int { return cmp.Compare(a.Start, b.Start) })
	t.Waits = append(deadlockWaits(&t.Trial, c.deadlocks), stalledWaits(&t.Trial, c.inFlight, c.blockers, c.cutOff)...)
	return t
}
