package explore

import (
	"context"
	"slices"

	"locklab/runner/audit"
	"locklab/runner/probe"
	"locklab/runner/record"
)

// rehearse serves the buyers of each small sale one after the other, to learn what a request sends when it is by itself.
func (l *lane) rehearse(ctx context.Context) error {
	l.rehearsing = true
	defer func() { l.rehearsing = false }()
	all := l.sales(kill)
	if l.relay != nil {
		if err := l.warmUp(ctx, all); err != nil {
			return err
		}
	}
	if l.job.Design.Layout.Own {
		if err := l.repeats(ctx, trial{sale: all[1]}); err != nil {
			return err
		}
	}
	for _, sale := range slices.Backward(all) { // so that the first is left set up
		o, err := l.try(ctx, trial{sale: sale}, replay(nil))
		if err != nil {
			return err
		}
		for _, a := range o.actors {
			for form, sent := range a.sent {
				if sent.times < endless {
					l.alone[form] = max(l.alone[form], sent.times)
				}
			}
		}
		if err := l.learnSupply(ctx, o); err != nil {
			return err
		}
	}
	return nil
}

// warmUp sees a service through a sale and a refusal, and learns whether it writes after it has answered.
func (l *lane) warmUp(ctx context.Context, sales []record.TinySale) error {
	for _, sale := range slices.Delete(slices.Clone(sales), 1, 2) { // the first has all the paths of the second
		if _, err := l.try(ctx, trial{sale: sale}, replay(nil)); err != nil {
			return err
		}
		if l.relay.Claimed() == 0 {
			return untried("no statement came through the relay while a buyer was served; point the service's database URL at " + l.job.Relay)
		}
	}
	l.longestGap = 0
	l.relay.StopLingering()
	return nil
}

// supply is what the background job does for the stock.
type supply int

const (
	suppliesNothing supply = iota
	suppliesOnce           // its first round brings all of it
	suppliesOnAndOn
)

// learnSupply looks at a sale that left stock unsold with the background job last. If less is left with the job ahead of a buyer, it supplies stock.
func (l *lane) learnSupply(ctx context.Context, last outcome) error {
	if !l.background || last.checked == nil || audit.Check(last.history).Findings.Unsold == 0 {
		return nil
	}
	unsold, t, job := audit.Check(last.history).Findings.Unsold, last.trial, moveOf(last.sale.Actors(), probe.Proceed)
	for ahead := -1; ahead < last.sale.Actors(); ahead, t.headStart = ahead+1, mostRequests {
		o, err := l.try(ctx, t, func(p position) move {
			if p.open.has(job) && p.usual.actor() >= ahead {
				return job
			}
			return p.usual
		})
		if err != nil || o.checked == nil {
			return err
		}
		if left := audit.Check(o.history).Findings.Unsold; ahead < 0 && left == 0 {
			l.supply = max(l.supply, suppliesOnce)
			return nil
		} else if left < unsold {
			l.supply = suppliesOnAndOn
		}
	}
	return nil
}

// repeats makes sure that a schedule starts from a clean state, by playing one twice.
func (l *lane) repeats(ctx context.Context, t trial) error {
	for {
		first, err := l.try(ctx, t, replay(nil))
		if err != nil {
			return err
		}
		second, err := l.try(ctx, t, replay(nil))
		same := err == nil && first.verdict == second.verdict && (!l.kept || len(first.way) == len(second.way)) &&
			slices.EqualFunc(first.actors, second.actors, func(a, b *actor) bool { return a.outcome == b.outcome })
		switch {
		case err != nil, same:
			return err
		case !l.kept:
			return untried("the same two requests, one after the other, got other answers the second time, so setup() does not bring back a clean state")
		}
		l.outsideState, l.kept = true, false
	}
}
