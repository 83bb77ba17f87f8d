package report

import (
	"slices"

	"locklab/runner/record"
	"locklab/runner/words"
)

// holds is what became of them. It stands for the stock's section in a sale that has some.
func (r Report) holds(results []int) Section {
	t := Table{Name: "Holds", Columns: append(columns(Words, "Strategy"),
		columns(Figures, "Holds", "Paid", "Cancelled", "Expired", "Events", "Event p99")...)}
	results = slices.DeleteFunc(slices.Clone(results), func(i int) bool { return r.Settings[i].Hold == 0 })
	for _, i := range results {
		trial := r.Result(i).ShownTrial()
		h, events := trial.Holds, trial.Events
		count := func(n, some int, are string, tone Tone) Cell {
			return Cell{Text: words.Count(n)}.with(Cell{Text: when(some > 0, words.Count(some)+" "+are), Tone: tone})
		}
		t.Rows = append(t.Rows, Row{Cells: []Cell{
			r.strategyCell(i, results),
			count(h.Total(), h.Kept, "still held at the end", Bad).with(Cell{Text: when(h.Resold > 0 && trial.Findings.Oversold == 0, words.Count(h.Resold)+" resold")}),
			{Text: words.Count(h.Paid)}, {Text: words.Count(h.Cancelled)},
			count(h.Expired, h.TooLate, "paid too late", "").with(Cell{Text: when(h.Queued > 0, words.Count(h.Queued)+" paid in time"), Tone: Bad}),
			count(events.Queries, events.Failed, "failed", Bad), {Text: orNone(events.Queries > 0, words.MS(events.ResponseMS.P99))},
		}})
	}
	note := Paragraph{Quiet: true, Text: "In the charted trial of each, by the ledger. An event is a payment, a cancellation or an expiry, timed from when it was due. " +
		"Sales/s leaves out the sales of released stock, since the hold sets their pace."}
	return Section{ID: "holds", Heading: t.Name, Blocks: blocksIf(len(results) > 0, t, note, Charts{Kind: HoldsChart, Results: results})}
}

// queuedPayments is for buyers who did nothing wrong, and lost their holds to a backlog of events.
func queuedPayments(run *record.Run, i int) (float64, string) {
	n := run.Results[i].ShownTrial().Holds.Queued
	if n == 0 {
		return 0, ""
	}
	return float64(n), "With %s, " + words.Plural(n, "buyer") + " paid in good time and still lost the hold: the payment was waiting when it ran out."
}

func orNone(has bool, text string) string {
	if !has {
		return words.None
	}
	return text
}
