package chart

import (
	"slices"

	"locklab/runner/history"
	"locklab/runner/record"
	"locklab/runner/report"
	"locklab/runner/stats"
	"locklab/runner/words"
)

// Clock is one of the two ways to time a request.
type Clock struct {
	ID, Name, Meaning string

	queueing     bool
	p50, p99     record.Metric
	distribution func(*record.Result) record.Distribution
}

// Clocks lists the service clock, then the response clock.
var Clocks = []Clock{
	{
		"service", "Service time", "from a worker's pick-up to the answer", false,
		record.MetricServiceP50, record.MetricServiceP99,
		func(r *record.Result) record.Distribution { return r.Distributions.Service },
	},
	{
		"response", "Response time", "from when the request was due, so with its wait for a worker", true,
		record.MetricResponseP50, record.MetricResponseP99,
		func(r *record.Result) record.Distribution { return r.Distributions.Response },
	},
}

func (c Clock) percentiles(r *record.Result) string {
	text := "p50 " + c.p50.Median(c.p50.Estimate(r)) + ", p99 " + c.p99.Median(c.p99.Estimate(r))
	if errors := report.ErrorsText(r); errors != "" {
		text += "; " + errors
	}
	return text
}

const panelHeight = 128

// Latency is a histogram per entrant, split by outcome, on one log axis.
//
// Sales stand above the line and other answers hang below it, each half on its
// own scale: stacked, nine refusals to a sale would leave the sales a sliver.
func Latency(entrants []Entrant, clock Clock) *Figure {
	var span extent
	for _, e := range entrants {
		span.coverBins(clock.distribution(e.Result).All())
	}
	if span.empty() {
		return nil
	}
	f := newFigure(clock.Name+" by outcome", "How many requests took how long, "+clock.Meaning+", in all trials. Sales stand above the line and the rest hang below; each half is scaled to its tallest bar.", eachItem)
	f.Layout.Height = panelHeight
	x := span.logarithmic(clock.Name+" (log scale)", milliseconds)
	for _, e := range entrants {
		byOutcome := clock.distribution(e.Result).ByOutcome
		up, down := peaks(byOutcome)
		above, below := halves(byOutcome)
		f.panel(e.Name, clock.percentiles(e.Result), x, mirrored("requests", above, below))
		var others stats.Histogram
		for _, outcome := range record.AllOutcomes {
			h := byOutcome[outcome]
			if h.Total() == 0 {
				continue
			}
			data := stacked(h, others, float64(up))
			if outcome != history.Sold {
				data, others = stacked(h, others, -float64(down)), others.Plus(h)
			}
			kind, colour := outcomeLook(outcome, e.Colour)
			f.add(boxes(kind, record.OutcomeWords(outcome), colour, data))
			if outcome != history.Sold {
				f.addKey(fillKey(kind, record.OutcomeWords(outcome), colour))
			}
			f.say("%s: %s %s, %s.", e.Name, words.Count(h.Total()), record.OutcomeWords(outcome), binRange(h))
		}
	}
	if len(f.Keys) == 1 {
		f.Keys = nil // the axis names it
	}
	return f
}

// halves names what stands above the line and what hangs below it, with their counts.
func halves(byOutcome map[history.Outcome]stats.Histogram) (above, below string) {
	others := 0
	for outcome, h := range byOutcome {
		n := h.Total()
		switch label := words.Count(n) + "\n" + record.OutcomeWords(outcome); {
		case n == 0:
		case outcome == history.Sold:
			above = label
		case others == 0:
			below, others = label, n
		default:
			others += n
			below = words.Count(others) + "\nothers"
		}
	}
	return above, below
}

// peaks gives the count in the fullest bin of the sales, and of the other answers together.
func peaks(byOutcome map[history.Outcome]stats.Histogram) (sold, others int) {
	var rest stats.Histogram
	for outcome, h := range byOutcome {
		if outcome != history.Sold {
			rest = rest.Plus(h)
		}
	}
	peak := func(h stats.Histogram) int { return slices.Max(append([]int{0}, h.Counts...)) }
	return peak(byOutcome[history.Sold]), peak(rest)
}

// outcomeLook keeps solid colour for sales, and hatches the answers that mean trouble.
func outcomeLook(outcome history.Outcome, strategyColour string) (shape, string) {
	switch outcome {
	case history.Sold:
		return boxShape, strategyColour
	case history.SoldOut:
		return boxShape, quietColour
	default:
		return hatchedShape, "var(--chart-" + outcome.String() + ")"
	}
}

// stacked sets the bins of h on top of those below, with unit requests to one step of the axis.
func stacked(h, below stats.Histogram, unit float64) []datum {
	var data []datum
	for bin := h.First; bin < h.End(); bin++ {
		if count, base := h.At(bin), below.At(bin); count > 0 {
			data = append(data, at(stats.BinEdgeMS(bin), stats.BinEdgeMS(bin+1), float64(base)/unit, float64(base+count)/unit, float64(count)))
		}
	}
	return data
}

func (e *extent) coverBins(h stats.Histogram) {
	if h.Total() > 0 {
		// Just inside the edges, which at a power of ten would otherwise claim another decade.
		e.cover(stats.BinEdgeMS(h.First)*1.01, stats.BinEdgeMS(h.End())*0.99)
	}
}

func binRange(h stats.Histogram) string {
	return "between " + words.MS(stats.BinEdgeMS(h.First)) + " and " + words.MS(stats.BinEdgeMS(h.End()))
}

// Percentiles is each entrant's latency against the share of requests that were quicker.
func Percentiles(entrants []Entrant, clock Clock) *Figure {
	var tail, span extent
	curves := make([][]datum, len(entrants))
	for i, e := range entrants {
		requests := float64(e.Result.ShownTrial().Outcomes.Total())
		curve := clock.distribution(e.Result).CurveMS
		for j, p := range record.CurvePercentiles[:min(len(curve), len(record.CurvePercentiles))] {
			// Past one in all of a trial's requests, a percentile only repeats the slowest.
			if oneIn := 100 / (100 - p); oneIn <= requests*1.001 && curve[j] > 0 {
				curves[i] = append(curves[i], at(oneIn, curve[j]))
				tail.cover(oneIn * 0.999)
				span.cover(curve[j])
			}
		}
	}
	if span.empty() {
		return nil
	}
	f := newFigure(clock.Name+" by percentile", "At p99, 99 requests in 100 were over within that time. All outcomes together, errors too; the median over the trials. Lower is better.", eachSlice)
	f.whole(f.lines(len(entrants)), tail.logarithmic("Percentile of requests", percentile), span.logarithmic(clock.Name+" (log scale)", milliseconds))
	for i, e := range entrants {
		e.Name = e.withErrors()
		f.add(e.line(curves[i]))
		f.addKey(e.key())
		f.say("%s: %s.", e.Name, clock.percentiles(e.Result))
	}
	return f
}
