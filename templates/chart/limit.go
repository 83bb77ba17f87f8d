package chart

import (
	"locklab/runner/record"
	"locklab/runner/spec"
	"locklab/runner/stats"
	"locklab/runner/words"
)

// Achieved is the load that each searcher kept up against the load that it was offered.
func Achieved(searchers []Entrant) *Figure {
	f := newFigure("Offered against achieved load", "Each mark is one probe of the search. A strategy keeps up while it stays on the diagonal.", eachSlice)
	offered := f.probes(searchers, axis{name: "Achieved, requests/s", unit: number}, 0, func(s record.LimitStep) (float64, string) {
		return s.Achieved, words.Number(s.Achieved) + " requests/s"
	})
	if offered.empty() {
		return nil
	}
	f.add(guide("keeping up", at(offered.low, offered.low), at(offered.high, offered.high)))
	f.addKey(guideKey("keeping up"))
	return f
}

// LoadedTail is each searcher's tail against the load that it was offered, with a pass mark.
func LoadedTail(searchers []Entrant, required spec.LatencyMark) *Figure {
	tail := "Response " + required.Name()
	f := newFigure(tail+" against offered load", "Timed from when each request was due, so a queue that builds up shows.", eachSlice)
	mark := stats.MS(required.Within)
	offered := f.probes(searchers, axis{name: tail, unit: milliseconds}, mark, func(s record.LimitStep) (float64, string) {
		ms := s.ResponseP99MS
		if required.Percentile == 95 {
			ms = s.ResponseP95MS
		}
		return ms, words.MS(ms)
	})
	if offered.empty() {
		return nil
	}
	name := "required: " + words.Duration(required.Within)
	f.add(guide(name, at(offered.low, mark), at(offered.high, mark)))
	f.addKey(guideKey(name))
	return f
}

// probes draws one figure of every step, on an axis with room for mark, and returns the rates offered.
func (f *Figure) probes(searchers []Entrant, y axis, mark float64, pick func(record.LimitStep) (float64, string)) extent {
	var offered, span extent
	span.cover(mark)
	lines := make([][]datum, len(searchers))
	for i, e := range searchers {
		for _, step := range e.Result.Limit.Steps {
			value, tip := pick(step)
			offered.cover(step.Offered)
			span.cover(value)
			if value <= 0 {
				value = gap
			}
			d := at(step.Offered, value).named(tip)
			if !step.Passed {
				d = d.crossed().named(tip + ", missed: " + step.Reason)
			}
			lines[i] = append(lines[i], d)
			f.say("%s at %s requests/s: %s", e.Name, words.Number(step.Offered), d.Name)
		}
	}
	f.whole(f.lines(len(searchers)), offered.logarithmic("Offered, requests/s (log scale)", number), span.logarithmic(y.name+" (log scale)", y.unit))
	for i, e := range searchers {
		f.add(e.dots(lines[i]))
		f.addKey(e.key())
	}
	f.addKey(crossKey("missed"))
	return offered
}
