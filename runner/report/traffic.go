package report

import (
	"fmt"
	"slices"

	"locklab/runner/record"
	"locklab/runner/words"
)

// RecoveryText follows "the backlog": "cleared 1.2 s after the spike".
func RecoveryText(r record.Recovery) string {
	return spikeText(r) + when(r.AgainUntilMS > 0, "; a later one lasted until "+words.MS(r.AgainUntilMS)+" into the sale")
}

func spikeText(r record.Recovery) string {
	switch after := words.MS(r.ClearedMS); {
	case r.Backlog == record.NoBacklog && r.AgainUntilMS > 0:
		return "did not build up in the spike"
	case r.Backlog == record.NoBacklog:
		return "did not build up: the answers kept pace"
	case r.Backlog == record.BacklogStayed:
		return "never cleared: the trial was cut off " + after + " after the spike"
	case r.Backlog == record.BacklogOutlasted:
		return "cleared " + after + " after the spike, but only once the arrivals had stopped"
	case r.ClearedMS == 0:
		return "cleared before the spike ended"
	default:
		return "cleared " + after + " after the spike"
	}
}

// recoveryCell stands under "Backlog cleared".
func recoveryCell(r record.Recovery) Cell {
	return spikeCell(r).with(Cell{Text: when(r.AgainUntilMS > 0, "a later one until "+words.MS(r.AgainUntilMS)), Tone: Warn})
}

func spikeCell(r record.Recovery) Cell {
	switch {
	case r.Backlog == record.NoBacklog && r.AgainUntilMS > 0:
		return Cell{Text: "none in the spike"}
	case !r.Known():
		return Cell{Text: words.None}
	case r.Backlog == record.NoBacklog:
		return Cell{Text: "no backlog"}
	case r.Backlog == record.BacklogStayed:
		return Cell{Text: "never", Tone: Bad}
	case r.ClearedMS == 0:
		return Cell{Text: "in the spike"}
	default:
		return Cell{Text: words.MS(r.ClearedMS) + " after"}.with(Cell{Text: when(r.Backlog == record.BacklogOutlasted, "once arrivals stopped"), Tone: Warn})
	}
}

// spike says how each result came through its stages.
func (r Report) spike(results []int) Section {
	t := Table{Name: "The spike", Columns: slices.Concat(columns(Words, "Strategy"), columns(Figures, "Most waiting", "Response p95"), columns(Prose, "Recovery"))}
	results = slices.DeleteFunc(slices.Clone(results), func(i int) bool { return !r.Result(i).Summary.Recovery.Known() })
	var ends []string
	for _, i := range results {
		res := r.Result(i)
		recovery := res.Summary.Recovery
		ends = append(ends, words.MS(recovery.SpikeEndMS))
		t.Rows = append(t.Rows, Row{Cells: append([]Cell{r.strategyCell(i, results)}, Texts(words.Count(recovery.MostWaiting),
			medianText(record.MetricResponseP95, res), "The backlog "+RecoveryText(recovery)+".")...)})
	}
	note := Paragraph{Quiet: true, Text: "Medians over the trials. The spike is the stage with the highest rate, and ends at " + words.Either(distinct(ends)) +
		". There is a backlog while the answers trail the arrivals by over 50 ms, or by twice the quickest sale if that is longer."}
	return Section{ID: "spike", Heading: t.Name, Blocks: blocksIf(len(results) > 0, t, note, Charts{Kind: SpikeCharts, Results: results})}
}

func medianText(m record.Metric, r *record.Result) string { return m.Median(m.Estimate(r)) }

// recovered says how the first of the recommended came through the spike.
func (r race) recovered() string {
	best := r.Recommended()
	if len(best) == 0 || !r.Result(best[0]).Summary.Recovery.Known() {
		return ""
	}
	res := r.Result(best[0])
	if res.Summary.Recovery.Backlog == record.NoBacklog && res.Summary.Recovery.AgainUntilMS == 0 {
		return name(res.Strategy) + " kept up with the spike, with no backlog."
	}
	return "The backlog of " + name(res.Strategy) + " " + RecoveryText(res.Summary.Recovery) + "."
}

// reads is how the reads of the remaining stock fared.
func (r Report) reads(results []int) Section {
	t := Table{Name: "Reads of the stock", Columns: append(columns(Words, "Strategy"),
		columns(Figures, "Reads", "Failed", "Service p50", "Service p99", "Response p50", "Response p99")...)}
	results = slices.DeleteFunc(slices.Clone(results), func(i int) bool { return r.Result(i).Summary.Reads.Planned() == 0 })
	for _, i := range results {
		q := r.Result(i).Summary.Reads
		t.Rows = append(t.Rows, Row{Cells: append([]Cell{
			r.strategyCell(i, results),
			Cell{Text: words.Count(q.Queries)}.with(Cell{Text: when(q.Lost > 0, fmt.Sprintf("%s more lost to a kill or cut-off", words.Count(q.Lost)))}),
			Cell{Text: words.Count(q.Errors()), Tone: Tone(when(q.Errors() > 0, string(Bad)))}.with(Cell{Text: when(q.Timeouts > 0, words.Count(q.Timeouts)+" timed out")}),
		}, Texts(words.MS(q.ServiceP50MS.Median), words.MS(q.ServiceP99MS.Median), words.MS(q.ResponseP50MS.Median), words.MS(q.ResponseP99MS.Median))...)})
	}
	note := Paragraph{Quiet: true, Text: "Counts are over all trials, and times their medians. Service time includes the wait for a connection; response time runs from when the read was due."}
	return Section{ID: "reads", Heading: t.Name, Blocks: blocksIf(len(results) > 0, t, note, Charts{Kind: ReadCharts, Results: results})}
}

// beside names the strategies beside which some queries fared best and worst.
func (r race) beside(what string, pick func(*record.Summary) record.QuerySummary) string {
	p99 := func(i int) float64 { return pick(&r.Result(i).Summary).ResponseP99MS.Median }
	measured := slices.DeleteFunc(slices.Clone(r.Point.Results), func(i int) bool { return p99(i) == 0 })
	if len(measured) < 2 {
		return ""
	}
	best, worst := extremes(measured, p99)
	return fmt.Sprintf("The p99 of %s ranged from %s beside %s to %s beside %s.",
		what, words.MS(p99(best)), name(r.Result(best).Strategy), words.MS(p99(worst)), name(r.Result(worst).Strategy))
}

// traffic is what a conclusion says of all but the sales.
func (r race) traffic() string {
	return words.Sentences(r.recovered(), r.beside("reads", func(s *record.Summary) record.QuerySummary { return s.Reads }),
		r.beside("unrelated queries", (*record.Summary).Bystanders))
}
