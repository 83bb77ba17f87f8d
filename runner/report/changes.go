package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"locklab/runner/audit"
	"locklab/runner/judge"
	"locklab/runner/record"
	"locklab/runner/spec"
	"locklab/runner/stats"
	"locklab/runner/words"
)

// changes tells how results differ from their counterparts in a baseline run. It accounts for every result.
type changes struct {
	runs        []*record.Run
	metrics     []record.Metric // that the sentence speaks of
	comparisons int
}

// difference is something to say of one result.
type difference struct {
	text string
	size float64
}

// The sizes of what is not a change in a figure, whose size is the logarithm of its ratio.
const (
	sizeNewFailure = 1e9
	sizeVerdict    = 1e8
	sizeStillWrong = 1e7
	sizeErrors     = 1e6
)

// manyErrors is the share of requests without a proper answer from which that comes before any speed, however few the repeats.
var manyErrors = spec.Defaults().MaxErrorShare

func (c changes) sentence(groups []Matchup) string {
	var differences []difference
	var same, tooFew, alone int
	held := " held as before"
	paired := map[resultRef]bool{}
	for _, group := range groups {
		for _, e := range group.Entries {
			paired[resultRef{e.Run, e.Result}] = paired[resultRef{e.Run, e.Result}] || group.contested(c.runs)
		}
	}
	for _, group := range groups {
		base := group.baseline(c.runs)
		for _, e := range group.Entries {
			result := e.result(c.runs)
			switch {
			case !paired[resultRef{e.Run, e.Result}] && result.Verdict != audit.Held:
				differences = append(differences, difference{c.who(e, true) + " " + briefFailure(result) + ", and has no counterpart", sizeStillWrong})
			case !paired[resultRef{e.Run, e.Result}]:
				alone++
			case e.Baseline:
			default:
				d, differs := c.difference(e, base)
				if !differs && result.Strategy != base.Strategy {
					held = " held as the baseline did"
				}
				switch {
				case differs:
					differences = append(differences, d)
				case judge.Change(c.metrics[0], c.comparisons, base, result).Direction == stats.TooFew:
					tooFew++
				default:
					same++
				}
			}
		}
	}

	slices.SortStableFunc(differences, func(a, b difference) int { return cmp.Compare(b.size, a.size) })
	var texts []string
	for _, d := range differences[:min(mostNamed, len(differences))] {
		texts = append(texts, d.text)
	}
	if more := len(differences) - len(texts); more > 0 {
		texts = append(texts, words.Plural(more, "more result")+" changed or did not hold")
	}
	return clauses(append(texts, c.rest(len(differences) > 0, held, same, tooFew, alone)...))
}

// resultRef is a result of one of the compared runs.
type resultRef struct{ run, result int }

// rest counts the results of which there is nothing to say.
func (c changes) rest(afterOthers bool, verdict string, same, tooFew, alone int) (texts []string) {
	var metrics []string
	for _, m := range c.metrics {
		metrics = append(metrics, strings.ToLower(m.Name))
	}
	held := func(n int) string { return words.Plural(n, when(afterOthers, "other ")+"result") + verdict }
	if same > 0 {
		texts = append(texts, held(same)+", with no clear difference in "+words.Either(metrics))
		afterOthers = true
	}
	if tooFew > 0 {
		texts = append(texts, fmt.Sprintf("%s, with too few repeats to compare speed, which takes at least %d", held(tooFew), stats.MinToCompare))
	}
	if alone > 0 {
		texts = append(texts, words.Plural(alone, "result")+" that held "+words.Agree(alone, "has", "have")+" no counterpart to compare with")
	}
	if len(texts) == 0 && !afterOthers {
		return []string{"there are no results to compare"}
	}
	return texts
}

func (c changes) who(e Entry, withRun bool) string {
	return resultName(c.runs[e.Run], e.Result) + when(withRun || len(c.runs) > 2, " in run "+runLabel(e.Run))
}

func (c changes) difference(e Entry, base *record.Result) (d difference, differs bool) {
	result, who := e.result(c.runs), c.who(e, false)
	other := result.Strategy != base.Strategy
	if result.Verdict != audit.Held || base.Verdict != audit.Held {
		now, before := briefFailure(result), briefFailure(base)
		switch {
		case other:
			d.text = fmt.Sprintf("%s %s, where %s %s", who, now, name(base.Strategy), before)
		case now == before:
			return difference{who + " " + now + " again", sizeStillWrong}, true
		default:
			d.text = fmt.Sprintf("%s %s, where it %s before", who, now, before)
		}
		if d.size = sizeVerdict; result.Verdict != audit.Held {
			d.size = sizeNewFailure
		}
		return d, true
	}

	var moved, unclear []string
	for _, m := range c.metrics {
		change := judge.Change(m, c.comparisons, base, result)
		from, to := m.Estimate(base).Median, m.Estimate(result).Median
		size := math.Abs(math.Log(max(to, 1e-9) / max(from, 1e-9)))
		text := movement(m, from, to)
		if change.Clear() {
			moved, d.size = append(moved, text), max(d.size, size)
		} else if size >= math.Log(judge.Doubling) && min(from, to) > 0 {
			unclear = append(unclear, text)
		}
	}
	var went string
	switch {
	case len(moved) > 0:
		went = "went " + words.List(moved) + when(len(unclear) > 0, ", and perhaps "+words.List(unclear))
	case len(unclear) > 0:
		went = "went " + words.List(unclear) + ", which the repeats cannot confirm"
	}
	switch now, before := result.ImproperShare(), base.ImproperShare(); {
	case max(now, before) > manyErrors:
		d.size += sizeErrors
		d.text = fmt.Sprintf("%s left %s of its requests without a proper answer, where %s left %s", who, words.Percent(now),
			cmp.Or(when(other, name(base.Strategy)), "it"), words.Percent(before)) + when(went != "", ", and the figures "+went)
	case went == "":
	case other:
		d.text = "from " + name(base.Strategy) + " to " + who + ", the figures " + went
	default:
		d.text = who + " " + went
	}
	return d, d.text != ""
}

// movement is "from 410 to 820 sales/s (2×)".
func movement(m record.Metric, from, to float64) string {
	what := " " + m.Unit
	if m.Unit == record.UnitMS || m.Unit == record.UnitShare {
		what = " in " + strings.ToLower(m.Name)
	}
	return "from " + m.Format(from) + " to " + m.Format(to) + what + when(from > 0 && to > 0, " ("+words.Delta(to/from)+")")
}
