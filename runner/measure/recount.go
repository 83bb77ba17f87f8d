package measure

import (
	"locklab/runner/audit"
	"locklab/runner/record"
	"locklab/runner/spec"
	"locklab/runner/stats"
)

// Recount draws a run's verdicts and summaries afresh from the counts of its trials, so that
// a file which was edited by hand cannot say "held" beside figures that did not. It leaves an honest run as it is.
func Recount(run *record.Run) {
	for i := range run.Results {
		recount(&run.Results[i], run.SettingsOf(i), run.Listing(run.Results[i].Strategy).WriteBehind)
		if run.Kind == spec.Explore {
			run.Results[i].Conclude(len(run.SettingsOf(i).Explored()))
		}
	}
}

func recount(r *record.Result, s spec.Settings, writeBehind bool) {
	for i := range r.Trials {
		recountTrial(&r.Trials[i], s, writeBehind)
	}
	if r.Verdict = ""; r.Measured() {
		summarise(r)
	}
	if l := r.Limit; l != nil {
		for i := range l.Steps {
			l.Steps[i].Passed = l.Steps[i].Passed && l.Steps[i].Verdict == audit.Held
		}
		claimed := l.Rate
		l.Rate = 0
		for _, step := range l.Steps {
			if step.Passed && step.Offered <= claimed {
				l.Rate = max(l.Rate, step.Offered)
			}
		}
	}
}

// recountTrial raises the findings to what the totals prove, and bounds the speed by them. Totals can hide a finding, so it lowers none.
func recountTrial(t *record.Trial, s spec.Settings, writeBehind bool) {
	o, units := t.Outcomes, int64(s.Quantity*s.Basket)
	unanswered := o.Unknown + o.NotSent
	cutOff := t.Verdict == audit.Stalled || o.NotSent > 0 || unanswered == o.Total()
	drift, promised := t.Stock-t.StockLeft-t.UnitsSold, int64(o.Sold)*units

	// Stock may be taken, and a buyer told yes, for an order that a cut-off left on its way to the ledger.
	onTheWay := int64(o.Unknown) * units
	if writeBehind && t.Verdict != audit.Held && t.Verdict != audit.Undersold {
		onTheWay, promised = onTheWay+promised, 0
	}
	if s.Hold > 0 { // a buyer who was told yes may have let it go, and a release may be half done
		onTheWay, promised = onTheWay+int64(t.Events.Lost)*units, 0
	}
	if !cutOff && t.Verdict != audit.Violated {
		onTheWay = 0
	}
	t.Findings = t.Findings.Max(audit.Findings{
		Oversold:       t.UnitsSold - t.Stock,
		Drift:          max(-drift, drift-onTheWay),
		BrokenPromises: (promised - t.UnitsSold) / units,
	})
	if len(t.Findings.Found()) == 0 && t.UnitsSold > int64(o.Sold+o.Unknown)*units {
		t.Findings.SilentOrders = (t.UnitsSold+units-1)/units - int64(o.Sold+o.Unknown)
	}
	t.Verdict = t.Findings.Verdict(cutOff)

	const rounding = 1.02
	if most := stats.Ratio(1000*float64(o.Sold), t.DurableMS); t.DurableMS > 0 && t.DurableSalesPerS > most*rounding {
		t.DurableSalesPerS = stats.Round(most)
	}
}
